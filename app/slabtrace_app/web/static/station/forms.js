// Reads the station's forms, and keeps the list of pieces in a cut.
import { ask, element } from "../dialogs.js";
import { outbox } from "./outbox.js";
import { commandOf, lookUp } from "./stones.js";

const RECENT_LOCATIONS = 4;
const pieceList = document.getElementById("pieces");
const pieceOf = new WeakMap();

function millimetres(input) {
  return Number(input.value.replace(",", "."));
}

// A label for a place or a crate may be a station's command, such as "@move Bay 2".
async function notAStone(scan, wanted) {
  const { word, text } = commandOf(scan);
  if (word === "slab") throw new Error(`${text} is a stone, and no ${wanted}.`);
  if (word) return { id: text };
  const found = await lookUp(text);
  if (found.known && (found.kind === "slab" || wanted !== "crate")) {
    throw new Error(`${found.id} is a ${found.kind === "slab" ? "stone" : "crate"}, and no ${wanted}.`);
  }
  return found;
}

function piecesOf(form) {
  const pieces = [...pieceList.children].map((row) => {
    const sides = [...row.querySelectorAll("input")];
    if (!sides.some((input) => input.value)) return pieceOf.get(row);
    const size_mm = [...sides, form.elements.thickness].map(millimetres);
    if (!size_mm.every((side) => side > 0)) throw new Error(`${pieceOf.get(row).id} needs a length, a width and a thickness.`);
    return { ...pieceOf.get(row), size_mm };
  });
  if (!pieces.length) throw new Error("Scan or add a piece first.");
  return pieces;
}

export async function valuesOf(form) {
  const given = [...new FormData(form)].map(([name, value]) => [name, value.trim()]);
  const values = Object.fromEntries(given.filter(([, value]) => value));
  if (values.location) values.location = (await notAStone(values.location, "location")).id;
  if (values.crate) values.crate = await notAStone(values.crate, "crate");
  if (values.order) values.order = (await notAStone(values.order, "order")).id;
  if (form.dataset.view === "size") values.size_mm = [...form.querySelectorAll("[inputmode]")].map(millimetres);
  if (form.dataset.view === "cut") values.pieces = piecesOf(form);
  return values;
}

export function prepare(form, stone) {
  form.reset();
  pieceList.replaceChildren();
  const used = new Set(outbox.jobs.flatMap((job) => job.messages.flatMap(({ location }) => location ?? [])).reverse());
  const shortcuts = [...used].slice(0, RECENT_LOCATIONS).map((name) => element("button", { type: "button" }, name));
  for (const button of shortcuts) button.dataset.scan = `@move ${button.textContent}`;
  form.querySelector(".recent")?.replaceChildren(...shortcuts);
  const [long, wide, thickness] = stone?.size_mm ?? [];
  for (const [name, value] of Object.entries({ long, wide, thickness, order: stone?.order })) {
    if (value && form.elements[name]) form.elements[name].value = value;
  }
}

function listedIds() {
  return [...pieceList.children].map((row) => pieceOf.get(row).id);
}

export async function addPiece(stone, piece) {
  if (piece.kind === "crate") throw new Error(`${piece.id} is a crate. Scan a piece.`);
  if (listedIds().includes(piece.id)) return;
  const question = `${piece.id} has a record already. Was it cut from ${stone.id}?`;
  if (piece.known && piece.id !== stone.id && (await ask(question, ["It was"])) < 0) return;
  const row = document.getElementById("piece").content.firstElementChild.cloneNode(true);
  row.querySelector("b").textContent = piece.id + (piece.id === stone.id ? " (remnant)" : "");
  row.querySelector("button").onclick = () => row.remove();
  // Pieces of one cut are mostly of one size.
  const above = piece.id !== stone.id && pieceList.lastElementChild?.querySelectorAll("input");
  row.querySelectorAll("input").forEach((input, at) => (input.value = above?.[at]?.value ?? ""));
  pieceOf.set(row, { id: piece.id, raw: piece.raw });
  pieceList.append(row);
}

export function nextPieceId(stone, alsoTaken) {
  const taken = new Set([...(stone.pieces ?? []), ...listedIds(), ...alsoTaken]);
  let number = 1;
  while (taken.has(`${stone.id}.${number}`)) number++;
  return `${stone.id}.${number}`;
}

// The keyboard's Go key, after one size, must not save a cut that has more pieces to come.
pieceList.addEventListener("keydown", (event) => event.key === "Enter" && event.target.matches("input") && event.preventDefault());
