// Shows the outbox: what waits, what was stored, and the red lines that came back.
import { element } from "../dialogs.js";
import { outbox, undo, unseenProblems, update, waiting } from "./outbox.js";

const SHOWN = 8;
const [status, redLines, list] = ["link", "red-lines", "activity"].map((id) => document.getElementById(id));
const drawn = new WeakMap();
let problemsShown = 0;

export function alarm() {
  if (!navigator.userActivation?.hasBeenActive) return;
  navigator.vibrate?.([300, 100, 300]);
  const audio = new AudioContext();
  const tone = new OscillatorNode(audio, { type: "square", frequency: 220 });
  tone.connect(audio.destination);
  tone.onended = () => audio.close();
  tone.start();
  tone.stop(audio.currentTime + 0.5);
}

function button(text, action) {
  const onclick = ({ target }) => {
    target.disabled = true;
    action();
  };
  return element("button", { onclick }, text);
}

function link(text, page, query) {
  return element("a", { className: "button", href: `${page}?${new URLSearchParams(query)}` }, text);
}

function mayUndo(job) {
  return job.messages.length && !job.isUndo && !job.undone && job.state !== "refused";
}

function chipOf(job) {
  const states = { waiting: ["wary", "Waiting"], refused: ["bad", "Refused"], stored: ["good", "Saved"] };
  const flagged = job.state === "stored" && job.problems.length;
  const [tone, text] = job.undone ? ["plain", "Undone"] : flagged ? ["bad", "Saved, with an alert"] : states[job.state];
  return element("span", { className: `chip ${tone}` }, job.answer ? "Ready" : text);
}

function row(job) {
  const isInForce = job.state === "stored" && !job.undone;
  const open = () => outbox.dispatchEvent(new CustomEvent("open", { detail: job }));
  return element(
    "li",
    {},
    element("div", { className: "words" }, element(job.undone ? "s" : "span", { className: "id" }, job.text), chipOf(job)),
    isInForce && job.labels && link("Print", "/labels", job.labels.map((id) => ["slab", id])),
    isInForce && job.counted && link("Compare", "/stocktake", { location: job.counted }),
    job.answer && element("button", { onclick: open }, "Open"),
    mayUndo(job) && button("Undo", () => undo(job)),
  );
}

function redLine(job) {
  return element(
    "div",
    { className: "red-line", role: "alert" },
    element("b", { className: "id" }, job.text),
    ...unseenProblems(job).map((text) => element("p", {}, text)),
    element(
      "div",
      { className: "buttons" },
      mayUndo(job) && button("Undo", () => undo(job)),
      button("Seen", () => update(job.key, { seen: job.problems })),
    ),
  );
}

function statusText(count) {
  const held = count ? `${count} waiting on this device` : "Work will wait on this device";
  if (outbox.link === "signed-out") return [`Signed out. ${held}. `, element("a", { href: "/signin?next=/station" }, "Sign in")];
  if (outbox.link === "down") return [`No connection. ${held}, and nothing is checked until it is back.`];
  return [count ? `Sending ${count}…` : "Connected. Everything is sent."];
}

// A button that is replaced between press and release would lose its click.
function drawIfChanged(container, children) {
  const html = children.map((child) => child.outerHTML ?? child).join();
  if (drawn.get(container) !== html) container.replaceChildren(...children);
  drawn.set(container, html);
}

function draw() {
  const jobs = [...outbox.jobs].reverse();
  const keyed = (make) => (job) => Object.assign(make(job), { id: `${make.name}-${job.key}` });
  status.className = outbox.link === "up" ? "" : "wary";
  drawIfChanged(status, statusText(waiting().length));
  drawIfChanged(list, jobs.filter((job, at) => at < SHOWN || job.state === "waiting").map(keyed(row)));
  const flagged = jobs.filter((job) => !job.undone && unseenProblems(job).length);
  drawIfChanged(redLines, flagged.map(keyed(redLine)));
  if (flagged.length > problemsShown) {
    alarm();
    scrollTo(0, 0);
  }
  problemsShown = flagged.length;
}

outbox.addEventListener("change", draw);
draw();
