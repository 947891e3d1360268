// Every page works without this file. It adds refreshing, questions, progress and the live picture.
import { showLive } from "./live.js";
import { OFFLINE, ask, parse, problemIn, repeat } from "./requests.js";

const REFRESH_MS = 3000;
const STEP_MS = 300;

function keepFresh(part) {
  let shown = part.innerHTML;
  repeat(REFRESH_MS, async () => {
    let html;
    try {
      const response = await ask(location.href, { "X-Refresh": "1" });
      if (response.status === 401) return location.reload();
      html = parse(await response.text()).querySelector("[data-refresh]").innerHTML;
    } catch {
      // An old "Locked and watching" must not be mistaken for the present state.
      html = `<h1>No answer</h1><p class="notice bad" role="alert">${OFFLINE}</p>`;
    }
    if (html === shown) return;
    document.querySelector("main > [role=status]")?.remove(); // it may no longer be true
    const controls = () => [...part.querySelectorAll("a, button")];
    const label = controls().includes(document.activeElement) && document.activeElement.textContent;
    part.innerHTML = shown = html;
    controls().find((control) => control.textContent === label)?.focus();
  });
}

function followJob(card) {
  const [text, bar] = card.children;
  repeat(STEP_MS, async () => {
    const response = await ask(card.dataset.job).catch(() => null);
    if (response && !response.ok && response.status !== 429) return location.reload();
    const step = response?.ok ? await response.json() : { text: OFFLINE };
    if (step.ended) return location.reload();
    if (text.textContent !== step.text) text.textContent = step.text;
    if (step.total) Object.assign(bar, { max: step.total, value: step.done });
    else bar.removeAttribute("value");
  });
}

// Sent from here, a form keeps its chosen files when the door refuses another field.
function upload(form, submitter) {
  const [bar, alert] = [form.querySelector("progress"), document.querySelector("[role=alert]")];
  const fields = new FormData(form);
  fields.set("source", submitter?.value ?? "photos");
  if (fields.get("source") === "camera") fields.delete("photos");
  const fail = (problem) => {
    [alert.textContent, alert.hidden, bar.hidden, form.ariaBusy] = [problem, false, true, "false"];
    alert.scrollIntoView({ block: "center" });
  };
  const files = fields.getAll("photos");
  const bytes = files.reduce((sum, file) => sum + file.size, 0);
  if (files.length > form.dataset.mostFiles || bytes > form.dataset.mostBytes) {
    return fail("That is too much at once. Choose fewer photos, or a shorter video.");
  }
  const request = new XMLHttpRequest();
  request.upload.onprogress = (sent) => Object.assign(bar, { max: sent.total, value: sent.loaded });
  request.onerror = () => fail(OFFLINE);
  request.onload = () => {
    if (request.status === 200) location.assign(request.responseURL);
    else fail(problemIn(request.responseText));
  };
  bar.hidden = !bytes;
  request.open("POST", form.action);
  request.send(fields);
}

function showChosen(gallery) {
  const input = gallery.closest("form").elements.photos;
  input.addEventListener("change", () => {
    gallery.querySelectorAll("img").forEach((old) => URL.revokeObjectURL(old.src));
    gallery.replaceChildren(...[...input.files].slice(0, input.form.dataset.mostFiles).map((file) => {
      const item = document.createElement("li");
      const onerror = () => item.replaceChildren(file.name); // a video, or a kind that it cannot show
      item.append(Object.assign(new Image(), { alt: file.name, src: URL.createObjectURL(file), onerror }));
      return item;
    }));
    gallery.hidden = !input.files.length;
  });
}

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.method === "get") return; // it changes nothing, so it may be sent again
  const { confirm: question, download, mostFiles } = form.dataset;
  if (form.ariaBusy === "true" || (question && !confirm(question))) return event.preventDefault();
  form.ariaBusy = "true";
  if (download !== undefined) setTimeout(() => (form.ariaBusy = "false"), REFRESH_MS);
  if (mostFiles) {
    event.preventDefault();
    upload(form, event.submitter);
  }
});
// Going back may restore a page whose form is still marked as busy.
addEventListener("pageshow", () => [...document.forms].forEach((form) => (form.ariaBusy = "false")));

document.querySelectorAll("[data-refresh]").forEach(keepFresh);
document.querySelectorAll("[data-chosen]").forEach(showChosen);
document.querySelectorAll("[data-job]").forEach(followJob);
document.querySelectorAll("[data-live]").forEach(showLive);
