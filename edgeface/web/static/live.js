// The camera's picture with its faces and, on the page for aiming, the region and the smallest face.
import { OFFLINE, ask, pause, problemIn, repeat } from "./requests.js";

const FRAME_MS = 150;
const RETRY_MS = 2000;
const EDGES = ["left", "top", "right", "bottom"];
const NARROWEST = 20; // per cent of the picture
const GRIP = 22; // pixels from an edge, within which a finger takes hold of it
const FACE_HEIGHT = 1.3; // of its width
const [GREEN, AMBER] = ["#6fe3bd", "#ffc861"];

export function showLive(figure) {
  const [canvas, caption] = ["canvas", "figcaption"].map((tag) => figure.querySelector(tag));
  const form = figure.closest("[data-aim]");
  let picture, faces;
  const redraw = () => picture && draw(canvas, picture, faces, form);
  if (form) letAim(form, canvas, redraw);

  repeat(FRAME_MS, async () => {
    const response = await ask(figure.dataset.live).catch(() => null);
    const body = await response?.blob().catch(() => null);
    if (!body || !response.ok) {
      const problem = body ? problemIn(await body.text()) : OFFLINE;
      if (caption.textContent !== problem) caption.textContent = problem;
      return pause(RETRY_MS);
    }
    const next = await createImageBitmap(body);
    picture?.close();
    [picture, faces] = [next, JSON.parse(response.headers.get("X-Faces"))];
    caption.textContent = "";
    canvas.ariaLabel = `What the door's camera sees now. Faces in view: ${faces.length}`;
    redraw();
  });
}

function draw(canvas, picture, faces, form) {
  const { width, height } = picture;
  Object.assign(canvas, { width, height });
  const pen = canvas.getContext("2d");
  const box = ([left, top, right, bottom]) =>
    [left * width, top * height, (right - left) * width, (bottom - top) * height];
  pen.drawImage(picture, 0, 0);
  pen.lineWidth = Math.max(2, width / 200);
  let least = 0;
  if (form) {
    const [x, y, across, down] = box(EDGES.map((edge) => form.elements[edge].value / 100));
    least = (form.elements.min_face.value / 100) * Math.min(across, down);
    pen.fillStyle = "#000a";
    pen.rect(0, 0, width, height);
    pen.rect(x, y, across, down);
    pen.fill("evenodd");
    pen.strokeStyle = "#fff";
    pen.strokeRect(x, y, across, down);
    pen.beginPath();
    pen.setLineDash([8, 6]);
    pen.ellipse(x + across / 2, y + down / 2, least / 2, (FACE_HEIGHT * least) / 2, 0, 0, 2 * Math.PI);
    pen.stroke();
    pen.setLineDash([]);
  }
  for (const face of faces.map(box)) {
    pen.strokeStyle = face[2] >= least ? GREEN : AMBER;
    pen.strokeRect(...face);
  }
}

function letAim(form, canvas, redraw) {
  const sliders = EDGES.map((edge) => form.elements[edge]);
  const clamp = (value) => Math.min(100, Math.max(0, value));
  const place = (event) => {
    const area = canvas.getBoundingClientRect();
    return [(event.clientX - area.x) / area.width, (event.clientY - area.y) / area.height]
      .map((share) => clamp(100 * share));
  };
  const moveEdge = (edge, value) => {
    const opposite = Number(sliders[(edge + 2) % 4].value);
    sliders[edge].value = edge < 2
      ? Math.min(value, opposite - NARROWEST)
      : Math.max(value, opposite + NARROWEST);
  };
  // The edges that a finger at this point holds: one on a side, two at a corner, or none.
  const edgesAt = (point) => {
    const { width, height } = canvas.getBoundingClientRect();
    const grip = [width, height].map((pixels) => (100 * GRIP) / pixels);
    const box = sliders.map((slider) => Number(slider.value));
    const isAtBox = point.every((at, axis) => box[axis] - grip[axis] < at && at < box[axis + 2] + grip[axis]);
    if (!isAtBox) return [];
    const distance = (edge) => Math.abs(point[edge % 2] - box[edge]);
    return [0, 1]
      .map((axis) => (distance(axis) < distance(axis + 2) ? axis : axis + 2))
      .filter((edge) => distance(edge) < grip[edge % 2]);
  };
  form.addEventListener("input", ({ target }) => {
    if (sliders.includes(target)) moveEdge(sliders.indexOf(target), target.value);
    redraw();
  });
  canvas.addEventListener("pointerdown", (down) => {
    const [x0, y0] = place(down);
    const held = edgesAt([x0, y0]);
    canvas.setPointerCapture(down.pointerId);
    canvas.onpointermove = (move) => {
      const [x, y] = place(move);
      if (held.length) held.forEach((edge) => moveEdge(edge, edge % 2 ? y : x));
      else if (Math.min(Math.abs(x - x0), Math.abs(y - y0)) >= NARROWEST) {
        [Math.min(x, x0), Math.min(y, y0), Math.max(x, x0), Math.max(y, y0)]
          .forEach((value, edge) => (sliders[edge].value = value));
      }
      redraw();
    };
    canvas.onlostpointercapture = () => (canvas.onpointermove = null);
  });
}
