// Forms that call the API, and a scanner that types.
import { refresh } from "./live.js";

const toast = document.getElementById("toast");
let toastTimer;

function say(text) {
  toast.textContent = text;
  toast.hidden = false;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (toast.hidden = true), 8000);
}

async function post(form) {
  const response = await fetch(form.dataset.post, {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify({ ...JSON.parse(form.dataset.body), ...Object.fromEntries(new FormData(form)) }),
  });
  const answer = await response.json();
  if (!response.ok) return say(`Not done: ${answer.error}`);
  const waits = "Saved. The plant is not answering, so it takes effect when it is back.";
  say(response.status === 202 ? waits : form.dataset.done);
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
