// Forms that call the API, and the small controls that every page shares.
//
// A form has `data-post` (the route), `data-body` (JSON), `data-done` (the confirmation), and may
// have `data-ask` (a question to put first). Its named fields are added to the body.
import { Refusal, post, retractions, send } from "./api.js";
import { ask, say } from "./dialogs.js";
import { refresh } from "./live.js";
import { scanned } from "./scanner.js";

const WAITS = "Saved. The plant is not answering, so it takes effect when it is back.";

export function sayFailure(error) {
  if (error.status === 401) return location.reload();
  if (error instanceof Refusal) return say(`Not done: ${error.message}`);
  say("No answer from the dashboard. Look again before you repeat it.");
}

async function confirmSent(answer, done, mayUndo = true) {
  const undo = () => send(retractions(answer)).then((sent) => confirmSent(sent, "Undone", false), sayFailure);
  say(answer.stored === false ? WAITS : (answer.outcome ?? done), mayUndo && answer.messages ? undo : null);
  await refresh(true).catch(() => {});
}

// Status 409 is a question. Each of its choices has the fields to send again with.
async function postWithQuestions(route, body) {
  if (route.endsWith("/messages")) return send(body);
  try {
    return await post(route, body);
  } catch (error) {
    const choices = error.status === 409 && error.answer.choices;
    if (!choices) throw error;
    if (error.answer.page) return location.assign(error.answer.page);
    const choice = choices[await ask(error.message, choices.map(({ label }) => label))];
    return choice?.fields ? postWithQuestions(route, { ...body, ...choice.fields }) : null;
  }
}

function fieldsOf(form) {
  const valueOf = (name, value) => (form.elements[name].type === "number" ? Number(value) : value);
  const given = [...new FormData(form)].filter(([, value]) => value !== "");
  return Object.fromEntries(given.map(([name, value]) => [name, valueOf(name, value)]));
}

async function submit(form) {
  const fields = fieldsOf(form);
  const given = JSON.parse(form.dataset.body ?? "{}");
  const body = Array.isArray(given) ? given.map((each) => ({ ...each, ...fields })) : { ...given, ...fields };
  if (form.dataset.ask) {
    const [question, ...details] = form.dataset.ask.split("\n");
    if ((await ask(question, [form.querySelector("button").textContent], { details })) < 0) return;
  }
  const answer = await postWithQuestions(form.dataset.post, body);
  form.reset();
  if (answer) await confirmSent(answer, form.dataset.done);
  else refresh();
}

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (form.matches("[action='/signout']")) globalThis.caches?.delete("station");
  if (!form.dataset.post) return;
  event.preventDefault();
  const button = form.querySelector("button");
  button.disabled = true;
  await submit(form).catch(sayFailure);
  button.disabled = false;
});

export async function readLabel(file) {
  const upload = new FormData();
  upload.append("file", file);
  return (await post("/api/v1/barcodes", upload)).text;
}

document.addEventListener("change", ({ target }) => {
  if (target.matches("select[data-goes]")) {
    const page = target.value;
    // Back restores a control as it was left, which would not fit this page's figures.
    for (const option of target.options) option.selected = option.defaultSelected;
    location.assign(page);
  }
  if (!target.files?.length) return;
  if (target.matches("[data-reads-label]")) {
    readLabel(target.files[0]).then(scanned, sayFailure);
    target.value = "";
  } else if (target.matches("[data-submit-on-change] *")) {
    target.form.classList.add("working");
    target.form.requestSubmit();
  }
});

addEventListener("pageshow", () => {
  const form = document.querySelector(".working");
  form?.classList.remove("working");
  for (const input of document.querySelectorAll("[data-submit-on-change] [type=file]")) input.value = "";
});

document.addEventListener("click", (event) => {
  if (event.target.closest("[data-print]")) print();
  // The second half of a double click would fall on the next slab in the queue.
  if (event.detail > 1 && event.target.closest("[data-post] button")) event.preventDefault();
});

// A photo that retention has taken leaves its measured colour to show.
document.addEventListener("error", ({ target }) => target.matches?.(".face img") && target.remove(), true);

// Work that waits on this device is sent from any page, and not only from the station's.
if (Number(localStorage.getItem("jobs-waiting"))) import("./station/outbox.js");
