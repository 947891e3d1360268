// Helpers for the scripts' requests to the door.
export const OFFLINE = "The door does not answer. Is this phone on the same network?";
const ANSWER_MS = 4000;

// A door that hangs keeps its connections open, so only a time limit tells it from a slow one.
export const ask = (url, headers) => fetch(url, { headers, signal: AbortSignal.timeout(ANSWER_MS) });
export const pause = (ms) => new Promise((resume) => setTimeout(resume, ms));
export const parse = (html) => new DOMParser().parseFromString(html, "text/html");
export const problemIn = (html) =>
  parse(html).querySelector("[role=alert], .hero p")?.textContent || OFFLINE;

// Runs `work` again and again, one run at a time, while the page is visible.
export async function repeat(ms, work) {
  for (;;) {
    await pause(ms);
    if (!document.hidden) await work().catch(() => {});
  }
}
