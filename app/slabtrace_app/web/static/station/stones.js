// What a scan names: asked of the plant, or taken as it stands while there is no connection.
import { get, setClock } from "../api.js";
import { noteFailure, outbox, setLink } from "./outbox.js";

const ANSWER_WITHIN_MS = { up: 8000, down: 1500, "signed-out": 1500 };

export function inTime() {
  return { signal: AbortSignal.timeout(ANSWER_WITHIN_MS[outbox.link]) };
}

export function commandOf(scan) {
  const [, word, text = ""] = scan.trim().match(/^(?:\][a-z]\d)?@(\w+)(?: +(.*))?$/i) ?? [];
  return word ? { word: word.toLowerCase(), text } : { word: null, text: scan.trim() };
}

// Gives `kind` and `id`, and either `known` with a `card` of HTML, or `raw` where nothing answered.
export async function lookUp(scan) {
  try {
    const found = await get("/api/v1/station/stone", { scan }, inTime());
    setLink("up");
    return found;
  } catch (error) {
    if (error.status === 400) throw error;
    noteFailure(error);
    const { word, text } = commandOf(scan);
    return { kind: word === "crate" ? "crate" : "slab", id: text, raw: !word };
  }
}

export function rawScansOf(...stones) {
  return stones.filter((stone) => stone.raw).map((stone) => stone.id);
}

export async function checkLink() {
  try {
    setClock((await get("/api/v1/station/clock", {}, inTime())).now_ms);
    setLink("up");
  } catch (error) {
    noteFailure(error);
  }
}
