// Keeps a page current: at each event it fetches the page again and swaps what has changed.
const REST_MS = 700;
const ATTENTION_MS = 3000;
const IDLE_MS = 10_000; // a station's health changes with no event

const stale = document.getElementById("stale");
const shown = new Map(regions(document).map((region) => [region.id, region.outerHTML]));
// Whose events matter: one slab's, all (true) or none (false). With null the page stays as it is.
const followed = JSON.parse(document.querySelector("main").dataset.follows ?? "null");
let source = null;
let busy = false;
let wanted = false;
let touched = 0;
let fetches = 0;

function regions(page) {
  return [...page.querySelectorAll("[data-live]")];
}

function inLocalTime(root) {
  for (const time of root.querySelectorAll("time")) {
    const style = { dateStyle: "medium", timeStyle: "short" };
    time.textContent = new Date(time.dateTime).toLocaleString(undefined, style);
  }
}

// What a person is typing in or pointing at must not move: the click would land on another slab.
function isInUse(region) {
  const attended = Date.now() - touched < ATTENTION_MS;
  return attended && region.querySelector(":active, input:focus, select:focus, [data-post]:hover");
}

function fieldsOf(region) {
  const key = (field) =>
    field.id || [field.form?.dataset.body, field.name, isTicked(field) && field.value].join();
  const fields = region.querySelectorAll("input:not([type=hidden], [type=file]), select, textarea");
  return new Map([...fields].map((field) => [key(field), field]));
}

function isTicked(field) {
  return ["checkbox", "radio"].includes(field.type);
}

function replaceKeepingInput(old, fresh) {
  const [before, focused] = [fieldsOf(old), document.activeElement];
  for (const { id } of old.querySelectorAll("details[open][id]")) {
    fresh.querySelector(`#${CSS.escape(id)}`)?.setAttribute("open", "");
  }
  old.replaceWith(fresh);
  for (const [key, field] of fieldsOf(fresh)) {
    const was = before.get(key);
    if (!was) continue;
    if (isTicked(was) && was.checked !== was.defaultChecked) field.checked = was.checked;
    else if (was.value !== was.defaultValue) field.value = was.value;
    if (was === focused) field.focus({ preventScroll: true });
  }
}

async function swap(force) {
  const number = ++fetches;
  const response = await fetch(location.href, { signal: AbortSignal.timeout(30_000) });
  if (response.redirected) return location.reload();
  if (!response.ok) throw new Error(response.statusText);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  if (number < fetches && !force) return;
  for (const fresh of regions(page)) {
    const old = document.getElementById(fresh.id);
    if (!old || shown.get(fresh.id) === fresh.outerHTML) continue;
    if (isInUse(old) && !force) {
      wanted = true;
    } else {
      shown.set(fresh.id, fresh.outerHTML);
      inLocalTime(fresh);
      replaceKeepingInput(old, fresh);
    }
  }
}

export async function refresh(force = false) {
  if (force) return swap(true);
  wanted = true;
  if (busy) return;
  busy = true;
  while (wanted) {
    wanted = false;
    stale.hidden = await swap(false).then(() => true, () => false);
    await new Promise((done) => setTimeout(done, REST_MS));
  }
  busy = false;
}

// A browser has six connections to a host, so a hidden tab gives its own up.
function listen() {
  source?.close();
  if (document.hidden) return;
  source = new EventSource("/api/v1/events");
  source.onopen = source.onerror = () => refresh();
  source.onmessage = ({ data }) => {
    const { slab, record } = JSON.parse(data);
    if ([true, slab, record?.parent].includes(followed)) refresh();
  };
}

inLocalTime(document);
if (followed !== null) {
  listen();
  for (const type of ["pointermove", "pointerdown", "keydown"]) {
    addEventListener(type, () => (touched = Date.now()));
  }
  document.addEventListener("visibilitychange", listen);
  addEventListener("pagehide", () => source?.close());
  setInterval(() => {
    if (document.hidden) return;
    if (source?.readyState === EventSource.CLOSED) listen();
    else refresh();
  }, Number(document.querySelector("main").dataset.pollMs ?? IDLE_MS));
}
