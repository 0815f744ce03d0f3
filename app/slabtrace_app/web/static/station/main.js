// The phone as a station: which view is open, and what a scan means in it.
import { readLabel } from "../actions.js";
import { ask, element } from "../dialogs.js";
import { alarm } from "./activity.js";
import { scanWithCamera } from "./camera.js";
import { addPiece, nextPieceId, prepare, valuesOf } from "./forms.js";
import { add, outbox, undo, waiting } from "./outbox.js";
import { showPieces } from "./pallet.js";
import { checkLink, commandOf, lookUp } from "./stones.js";
import { nameOf, recordCount, work } from "./work.js";

// A task that was left open would catch the next person's scans.
const TASK_LAPSES_MS = 5 * 60_000;
const LINK_CHECK_MS = 10_000;
const COUNT = "count-in-progress";
const TASK_TITLES = {
  move: ({ location }) => `Move to ${location}`,
  pack: ({ crate, order }) => `Pack into ${crate.id}${order ? ` for order ${order}` : ""}`,
  unpack: ({ crate }) => `Take out of ${crate.id}`,
  ship: ({ order }) => `Ship${order ? ` for order ${order}` : ""}`,
  return: () => "Return",
  scrap: () => "Scrap",
};

const $ = (selector) => document.querySelector(selector);
const viewNamed = (name) => $(`[data-view="${name}"]`);
let view, stone, task, lapse, awaitedPhoto;
let count = JSON.parse(localStorage.getItem(COUNT));
let steps = Promise.resolve();

// Steps run one at a time, so that quick scans keep their order.
function inTurn(step) {
  steps = steps.then(() => {
    $("#problem").hidden = true;
    return step();
  }).catch((error) => {
    Object.assign($("#problem"), { textContent: error.message, hidden: false });
    scrollTo(0, 0);
    alarm();
  });
}

function show(name) {
  view = name;
  clearTimeout(lapse);
  for (const section of document.querySelectorAll("[data-view]")) section.hidden = section.dataset.view !== name;
  for (const slot of document.querySelectorAll("[data-subject]")) slot.textContent = stone ? nameOf(stone) : "";
  scrollTo(0, 0);
}

function goHome() {
  stone = task = null;
  if (count) showCount();
  else show("home");
}

function drawStone() {
  const unseen = [element("h2", { className: "id" }, nameOf(stone)), element("p", { className: "soft" }, "No connection, so the stone cannot be shown.")];
  if (stone.card) $("#card").innerHTML = stone.card;
  else $("#card").replaceChildren(...unseen);
  for (const button of viewNamed("stone").querySelectorAll("[data-do]")) {
    const offline = button.dataset.offline.split(" ").includes(stone.kind);
    button.hidden = !(stone.actions?.includes(button.dataset.do) ?? offline);
  }
  Object.assign($("#print"), { href: `/labels?${new URLSearchParams({ [stone.kind]: stone.id })}`, hidden: !stone.known });
}

function showStone(found) {
  stone = found;
  drawStone();
  show("stone");
}

async function refreshStone() {
  const shown = stone;
  const fresh = await lookUp(shown.raw ? shown.id : `@${shown.kind} ${shown.id}`);
  if (stone !== shown || view !== "stone" || !fresh.card || fresh.card === shown.card) return;
  stone = fresh;
  drawStone();
}

function begin(action, given = {}) {
  const form = viewNamed(action);
  if (!form) return perform(action, {});
  prepare(form, stone);
  for (const [name, value] of Object.entries(given)) if (form.elements[name]) form.elements[name].value = value;
  show(action);
}

async function perform(action, values) {
  if (action === "count") return saveCount({ location: values.location, stones: [] });
  if (!stone) return startTask(action, values);
  if (await work[action](stone, values)) show("stone");
}

function startTask(action, values) {
  task = { action, values };
  $("#task").textContent = TASK_TITLES[action](values);
  show("task");
  lapse = setTimeout(goHome, TASK_LAPSES_MS);
}

function saveCount(changed) {
  count = changed;
  localStorage.setItem(COUNT, JSON.stringify(count));
  goHome();
}

function showCount() {
  $("#counting").textContent = `${count.stones.length} at ${count.location}`;
  const row = (counted) => {
    const without = () => saveCount({ ...count, stones: count.stones.filter((each) => each !== counted) });
    const note = counted.known === false && element("span", { className: "chip wary" }, "Not in the records");
    const words = element("div", { className: "words" }, element("span", { className: "id" }, nameOf(counted)), note);
    return element("li", {}, words, element("button", { onclick: without }, "Remove"));
  };
  $("#counted").replaceChildren(...count.stones.map(row).reverse());
  show("counting");
}

async function finishCount() {
  if (!count.stones.length && (await ask(`Record that ${count.location} is empty?`, ["It is empty"])) < 0) return;
  await recordCount(count.location, count.stones);
  saveCount(null);
}

function onCommand({ word, text }) {
  if (word === "done" && view === "counting") return finishCount();
  if (word === "done" && view === "cut") return viewNamed("cut").requestSubmit();
  if (["done", "cancel"].includes(word)) return goHome();
  if (word === "undo") {
    const last = outbox.jobs.findLast((job) => job.messages.length);
    if (!last || last.isUndo || last.state === "refused") throw new Error("There is nothing to undo.");
    return undo(last);
  }
  if (!Object.hasOwn(TASK_TITLES, word)) throw new Error(`This page has no command @${word}.`);
  if (!text && ["move", "pack", "unpack"].includes(word)) throw new Error(`@${word} needs its text after a space.`);
  stone = null;
  startTask(word, { move: { location: text }, ship: { order: text || undefined } }[word] ?? { crate: { id: text } });
}

async function onScan(scan) {
  const command = commandOf(scan);
  const field = viewNamed(view).querySelector("[data-takes-scan]");
  if (field && !["done", "cancel", "undo"].includes(command.word)) {
    field.value = scan;
    return perform(view, await valuesOf(field.form));
  }
  if (![null, "slab", "crate"].includes(command.word)) return onCommand(command);
  const found = await lookUp(scan);
  navigator.userActivation?.hasBeenActive && navigator.vibrate?.(40);
  if (view === "cut") return addPiece(stone, found);
  if (view === "counting") {
    const { kind, id, raw, known } = found;
    const others = count.stones.filter((each) => each.kind !== kind || each.id !== id);
    return saveCount({ ...count, stones: [...others, { kind, id, raw, known }] });
  }
  if (view !== "task") return showStone(found);
  // A piece may be unknown only because its cut or its label still waits here.
  if (found.known === false && !waiting().length) throw new Error(`${found.problem} Nothing was recorded.`);
  const { action, values } = task;
  await work[action](found, values);
  startTask(action, values);
}

function openPhoto(job) {
  showPieces($("#found"), job);
  show("pallet");
}

const controls = {
  back: () => (stone && view !== "stone" ? show("stone") : goHome()),
  "new-piece": () => {
    const queued = outbox.jobs.flatMap((job) => (job.undone ? [] : (job.labels ?? [])));
    return addPiece(stone, { id: nextPieceId(stone, queued) });
  },
  remnant: () => addPiece(stone, stone),
  "finish-count": finishCount,
  "drop-count": async () => (await ask("Discard this count?", ["Discard it"])) === 0 && saveCount(null),
  camera: () => {
    scanWithCamera().then((text) => text && inTurn(() => onScan(text)), () => $("#label-photo").click());
  },
};

document.addEventListener("scan", (event) => {
  event.preventDefault();
  inTurn(() => onScan(event.detail.text));
});

// A question blocks the page, so a scan that comes meanwhile is not taken.
addEventListener("keydown", ({ key, target }) => key === "Enter" && target.matches("dialog") && alarm());

$("main").addEventListener("click", ({ target }) => {
  const { do: action, control, scan } = target.closest("button")?.dataset ?? {};
  if (action) inTurn(() => begin(action));
  if (control) inTurn(controls[control]);
  if (scan) inTurn(() => onScan(scan));
});

$("main").addEventListener("submit", (event) => {
  const form = event.target;
  if (form.method === "dialog") return;
  event.preventDefault();
  if (form.id === "typed") {
    const scan = form.elements.scan.value;
    form.reset();
    return inTurn(() => onScan(scan));
  }
  // A second press finds the form closed, and so records nothing twice.
  inTurn(async () => view === form.dataset.view && perform(view, await valuesOf(form)));
  document.activeElement.blur();
});

function onPhoto(input, use) {
  input.addEventListener("change", () => {
    const [file] = input.files;
    input.value = "";
    if (file) inTurn(() => use(file));
  });
}

onPhoto($("#label-photo"), async (file) => onScan(await readLabel(file)));
onPhoto($("#pallet-photo"), async (file) => {
  await add({ text: "Photo of a pallet", photo: await file.arrayBuffer() });
  awaitedPhoto = outbox.jobs.findLast((job) => job.photo).key;
});

outbox.addEventListener("open", ({ detail }) => openPhoto(detail));
outbox.addEventListener("change", () => {
  const answered = outbox.jobs.find((job) => job.key === awaitedPhoto && job.answer);
  if (answered) awaitedPhoto = null;
  if (answered && view === "home") openPhoto(answered);
  if (view === "stone" && outbox.link === "up" && !waiting().length) refreshStone().catch(() => {});
});

async function keepForOffline() {
  await navigator.serviceWorker.register("/station-worker.js", { scope: "/station" });
  await (await caches.open("station")).addAll(JSON.parse($("#station").dataset.files));
  await navigator.serviceWorker.ready;
  $("#station").dataset.cached = true;
  navigator.storage.persist();
}

goHome();
const query = Object.fromEntries(new URLSearchParams(location.search));
history.replaceState(null, "", "/station");
if (query.scan) inTurn(() => onScan(query.scan));
if (!count && ["move", "pack", "ship", "count"].includes(query.do)) begin(query.do, query);
$("#station").inert = false;
checkLink();
keepForOffline().catch(() => ($("#untrusted").hidden = Boolean(navigator.serviceWorker?.controller)));
setInterval(() => document.hidden || checkLink(), LINK_CHECK_MS);
for (const type of ["online", "offline"]) addEventListener(type, checkLink);
