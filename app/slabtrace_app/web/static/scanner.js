// Reads a barcode scanner that types, wherever the focus is.
//
// A scan fires a cancelable "scan" event on the document, and otherwise opens the search.
// Its keys come in a fast burst, which tells it from a stray key that was pressed before it.
const PAUSE_MS = 400;
const SCANNER_KEY_MS = 50;
const NOT_TEXT = ["checkbox", "radio", "file", "button", "submit", "range", "color"];
let burst = null;

export function scanned(text) {
  const event = new CustomEvent("scan", { detail: { text }, cancelable: true });
  if (document.dispatchEvent(event)) location.assign(`/search?${new URLSearchParams({ q: text })}`);
}

function takesText(target) {
  return target.matches("textarea") || (target.matches("input") && !NOT_TEXT.includes(target.type));
}

function scanField() {
  return document.querySelector("[data-scan-field]") ?? document.getElementById("q");
}

function isFast(times) {
  const gaps = times.slice(1).map((time, at) => time - times[at]);
  return gaps.sort((a, b) => a - b)[(gaps.length - 1) >> 1] < SCANNER_KEY_MS;
}

function onCharacter({ target, key, timeStamp }) {
  if (!takesText(target)) {
    if (key === " ") return;
    target = scanField();
    target?.focus({ preventScroll: true });
    if (document.activeElement !== target) return;
  }
  if (burst?.field !== target || timeStamp - burst.times.at(-1) > PAUSE_MS) {
    burst = { field: target, start: target.selectionStart, before: target.value, times: [] };
  }
  burst.times.push(timeStamp);
}

// Any other field may be meant for an ID, and keeps what is scanned into it.
function onEnd(event) {
  const ended = burst;
  burst = null;
  const field = event.target;
  if (ended?.field !== field || event.timeStamp - ended.times.at(-1) > PAUSE_MS) return;
  if (field !== scanField() && !field.matches("[data-no-scan]")) return;
  const text = field.value.slice(ended.start, field.selectionEnd);
  if (!text.trim() || !isFast([...ended.times, event.timeStamp])) return;
  event.preventDefault();
  field.value = field === scanField() ? "" : ended.before;
  scanned(text);
}

function onKey(event) {
  const isShortcut = (event.ctrlKey || event.metaKey) && !event.getModifierState("AltGraph");
  if (isShortcut || event.repeat) return;
  if (["Enter", "Tab"].includes(event.key)) onEnd(event);
  else if (event.key?.length === 1 || event.key === "Dead") onCharacter(event);
}

addEventListener("keydown", onKey, true);
