// Turns what an operator does into jobs for the outbox, after the check at the dock.
import { post } from "../api.js";
import { ask } from "../dialogs.js";
import { alarm } from "./activity.js";
import { add, noteFailure } from "./outbox.js";
import { inTime, rawScansOf } from "./stones.js";

function target({ kind, id }) {
  return kind === "crate" ? { container: id } : { slab: id };
}

export function nameOf({ kind, id }) {
  return kind === "crate" ? `Crate ${id}` : id;
}

function forOrder(order) {
  return order ? ` for order ${order}` : "";
}

// Out of range there is no answer, and the alerts come back once the job is stored.
async function problemsOf(message) {
  return post("/api/v1/station/dock-check", message, inTime()).catch((error) => {
    if (error.status === 400) throw error;
    noteFailure(error);
    return [];
  });
}

async function record(stone, text, message, others = []) {
  const details = ["pack", "ship"].includes(message.kind) ? await problemsOf(message) : [];
  const overruled = details.length > 0;
  if (overruled) {
    alarm();
    const anyway = `${message.kind === "pack" ? "Pack" : "Ship"} it anyway`;
    if ((await ask(`Stop: ${nameOf(stone)}`, [anyway], { details, cancel: "Leave it out", tone: "bad" })) < 0) return false;
  }
  const rawScans = rawScansOf(stone, ...others);
  await add({ text: `${nameOf(stone)} ${text}`, messages: [message], overruled, rawScans });
  return true;
}

// Each gives whether anything was recorded.
export const work = {
  move: (stone, { location }) => record(stone, `moved to ${location}`, { kind: "move", ...target(stone), location }),
  pack(stone, { crate, order }) {
    if (stone.kind === "crate") throw new Error(`${stone.id} is a crate. Scan a piece.`);
    const message = { kind: "pack", container: crate.id, slabs: [stone.id], order };
    return record(stone, `packed in ${crate.id}${forOrder(order)}`, message, [crate]);
  },
  unpack(stone, { crate = { id: stone.container } }) {
    return record(stone, `taken out of ${crate.id}`, { kind: "unpack", container: crate.id, slabs: [stone.id] });
  },
  ship: (stone, { order }) => record(stone, `shipped${forOrder(order)}`, { kind: "ship", ...target(stone), order }),
  return: (stone) => record(stone, "returned", { kind: "return", ...target(stone) }),
  async scrap(stone) {
    const all = stone.kind === "crate" ? ", with all that it holds" : "";
    if ((await ask(`Scrap ${nameOf(stone)}${all}?`, ["Scrap it"])) < 0) return false;
    return record(stone, "scrapped", { kind: "scrap", ...target(stone) });
  },
  size(stone, { size_mm, finish }) {
    return record(stone, `is ${size_mm.join(" × ")} mm`, { kind: "describe", slab: stone.id, size_mm, finish });
  },
  async label(stone, { variety }) {
    const key = (name) => name.normalize().trim().replace(/[\s_-]+/g, " ").toLowerCase();
    const names = (option) => [option.value, ...option.text.split(", ")].map(key);
    const known = [...document.getElementById("varieties").options].find((o) => names(o).includes(key(variety)));
    const question = `The plant has no variety called “${variety}”.`;
    if (!known && (await ask(question, [`Add ${variety} as a new variety`])) < 0) return false;
    const message = { kind: "label", slab: stone.id, variety: known?.value ?? variety, new_variety: !known };
    return record(stone, `labelled ${message.variety}`, message);
  },
  async cut(stone, { pieces }) {
    const cut = { kind: "cut", slab: stone.id, pieces: pieces.map(({ id }) => id) };
    if (pieces.some(({ size_mm }) => size_mm)) cut.size_mm = pieces.map(({ size_mm }) => size_mm ?? null);
    const text = `${stone.id} cut into ${cut.pieces.join(", ")}`;
    await add({ text, messages: [cut], labels: cut.pieces, rawScans: rawScansOf(stone, ...pieces) });
    return true;
  },
};

export function recordCount(location, stones) {
  const ids = (kind) => stones.filter((stone) => stone.kind === kind).map(({ id }) => id);
  const message = { kind: "count", location, slabs: ids("slab"), containers: ids("crate") };
  const text = `Counted ${stones.length} at ${location}`;
  return add({ text, messages: [message], counted: location, rawScans: rawScansOf(...stones) });
}
