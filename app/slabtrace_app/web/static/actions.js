// Forms that call the API, and a scanner that types.
import { refresh } from "./live.js";

const toast = document.getElementById("toast");
const undo = toast.querySelector("form");
const TOAST_MS = 15_000;
let toastTimer;

// With the messages that a click sent, it offers to take them back.
function say(text, { station, messages } = {}) {
  toast.firstElementChild.textContent = text;
  undo.hidden = !messages;
  undo.dataset.body = JSON.stringify({ station, messages });
  toast.hidden = false;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (toast.hidden = true), TOAST_MS);
}

function isOffered(variety) {
  const key = (name) => name.normalize().trim().replace(/\s+/g, " ").toLowerCase();
  return [...document.getElementById("varieties").options].some((o) => key(o.value) === key(variety));
}

// A scanner types into whichever field was touched last, and ends with Enter.
async function isScan(text) {
  if (/^@(slab|crate) /.test(text)) return true;
  const response = await fetch(`/api/v1/search?${new URLSearchParams({ q: text, count: 1 })}`);
  return response.ok && (await response.json()).slabs[0]?.id === text;
}

async function post(form) {
  const typed = Object.fromEntries(new FormData(form));
  const isNew = typed.variety && !isOffered(typed.variety);
  if (isNew && (await isScan(typed.variety))) {
    form.reset();
    return location.assign(`/search?${new URLSearchParams({ q: typed.variety })}`);
  }
  const body = { ...JSON.parse(form.dataset.body), ...typed };
  const response = await fetch(form.dataset.post, {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify(body),
  });
  const answer = await response.json();
  if (!response.ok) return say(`Not done: ${answer.error}`);
  const done = [form.dataset.done, body.variety, isNew && "(a new variety)"].filter(Boolean).join(" ");
  const waits = "Saved. The plant is not answering, so it takes effect when it is back.";
  say(response.status === 202 ? waits : done, form === undo ? {} : answer);
  form.reset();
  form.closest(".case")?.classList.add("settled");
  await refresh(true).catch(() => {});
}

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (!form.dataset.post) return;
  event.preventDefault();
  if (form.dataset.ask && !confirm(form.dataset.ask)) return;
  const button = form.querySelector("button");
  button.disabled = true;
  await post(form).catch(() => say("No answer from the dashboard. Look again before you repeat it."));
  button.disabled = false;
});

document.addEventListener("change", ({ target }) => {
  if (target.matches("select[data-goes]")) location.assign(target.value);
  if (target.matches("select[data-paper]")) document.body.dataset.paper = target.value;
  if (!target.matches("[data-submit-on-change] [type=file]") || !target.files.length) return;
  target.form.classList.add("working");
  target.form.requestSubmit();
});

addEventListener("pageshow", () => document.querySelector(".working")?.classList.remove("working"));

document.addEventListener("click", (event) => {
  if (event.target.closest("[data-print]")) print();
  // The second half of a double click would fall on the next slab in the queue.
  if (event.detail > 1 && event.target.closest("[data-post] button")) event.preventDefault();
});

// A photo that retention has taken leaves its measured colour to show.
document.addEventListener("error", ({ target }) => target.matches?.(".face img") && target.remove(), true);

// A scanner is a keyboard: what it types outside a field is a search.
document.addEventListener("keydown", (event) => {
  const shortcut = (event.ctrlKey || event.metaKey) && !event.getModifierState("AltGraph");
  if (event.key?.length !== 1 || event.key === " " || shortcut) return;
  if (!event.target.closest("input, select, textarea")) document.getElementById("q")?.focus();
});
