// Calls to the API, and messages stamped with an ID and the server's time.
const CLOCK = "clock-offset-ms";
const TIMEOUT_MS = 60_000;
let lastStamp = 0;

// The server answered, and refused. Any other error means that no answer came.
export class Refusal extends Error {
  constructor(status, answer) {
    super(answer.error);
    Object.assign(this, { status, answer });
  }
}

async function call(path, options) {
  const response = await fetch(path, { signal: AbortSignal.timeout(TIMEOUT_MS), ...options });
  const isFault = response.status === 500 && !response.headers.get("content-type")?.includes("json");
  const answer = isFault ? { error: "the dashboard failed; its log has the cause" } : await response.json();
  if (!response.ok) throw new Refusal(response.status, answer);
  return answer;
}

export function get(path, query = {}, options = {}) {
  return call(`${path}?${new URLSearchParams(query)}`, options);
}

export function post(path, body, options = {}) {
  if (body instanceof FormData) return call(path, { method: "POST", body, ...options });
  const headers = { "content-type": "application/json" };
  return call(path, { method: "POST", headers, body: JSON.stringify(body), ...options });
}

// Messages are ordered by their time, and a device's own clock may be wrong.
export function setClock(serverMs, localMs = Date.now()) {
  localStorage.setItem(CLOCK, Math.round(serverMs - localMs));
}

export function newId(bytes = 16) {
  const random = crypto.getRandomValues(new Uint8Array(bytes));
  return [...random].map((byte) => byte.toString(16).padStart(2, "0")).join("");
}

export function stamped(message) {
  lastStamp = Math.max(lastStamp + 1, Date.now() + Number(localStorage.getItem(CLOCK)));
  return { id: newId(), time: new Date(lastStamp).toISOString(), ...message };
}

export function send(messages) {
  return post("/api/v1/messages", messages.map(stamped));
}

// The messages that take back those of an answer.
export function retractions({ station, messages }) {
  return messages.map((message) => ({ kind: "retract", station, message }));
}

const { now } = document.documentElement.dataset;
const [navigation] = performance.getEntriesByType("navigation");
if (now) setClock(Number(now), Date.now() - performance.now() + navigation.responseStart);
