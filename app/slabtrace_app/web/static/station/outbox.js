// The device's outbox: work is saved in IndexedDB first, and sent in order when the plant answers.
//
// A job has `text`, a `state` (waiting, stored or refused), and either `messages` or a `photo` to
// identify. Its messages keep their IDs and times, so one that is sent twice counts once.
import { post, stamped } from "../api.js";

const RETRY_MS = 2000;
const SEND_WITHIN_MS = 20_000;
const UPLOAD_WITHIN_MS = 180_000;
const CHECK_FOR_MS = 60 * 60_000;
const FINISHED_KEPT = 30;

export const outbox = Object.assign(new EventTarget(), { jobs: [], link: "up" });

const database = await requested(
  Object.assign(indexedDB.open("slabtrace"), {
    onupgradeneeded: ({ target }) => target.result.createObjectStore("jobs", { keyPath: "key", autoIncrement: true }),
  }),
);
let flushing = false;

function requested(request) {
  return new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });
}

async function reload() {
  outbox.jobs = await requested(database.transaction("jobs").objectStore("jobs").getAll());
  localStorage.setItem("jobs-waiting", waiting().length);
  outbox.dispatchEvent(new Event("change"));
}

async function write(change) {
  const transaction = database.transaction("jobs", "readwrite", { durability: "strict" });
  change(transaction.objectStore("jobs"));
  await new Promise((resolve, reject) => {
    transaction.oncomplete = resolve;
    transaction.onabort = () => reject(transaction.error);
  });
  await reload();
}

// Read and written in one transaction, since another tab may hold an older copy of the job.
export function update(key, fields) {
  return write((jobs) => {
    jobs.get(key).onsuccess = ({ target }) => target.result && jobs.put({ ...target.result, ...fields });
  });
}

export function waiting() {
  return outbox.jobs.filter((job) => job.state === "waiting");
}

// Red lines that nobody has acknowledged yet.
export function unseenProblems(job) {
  return job.overruled ? [] : job.problems.filter((text) => !job.seen.includes(text));
}

export async function add({ messages = [], ...fields }) {
  const job = { state: "waiting", problems: [], seen: [], rawScans: [], ...fields, messages: messages.map(stamped) };
  const finished = outbox.jobs.filter((each) => each.state !== "waiting" && !unseenProblems(each).length);
  await write((jobs) => {
    jobs.add(job);
    for (const old of finished.slice(0, -FINISHED_KEPT)) jobs.delete(old.key);
  });
  flush();
}

// Even a job that still waits is retracted, since its answer may be all that was lost.
export async function undo(job) {
  const retract = ({ id, time }) => ({ kind: "retract", station: "office", message: id, message_time: time });
  await add({ text: `Undo: ${job.text}`, isUndo: true, messages: job.messages.map(retract) });
  await update(job.key, { undone: true, problems: [] });
}

// Out of range, a scan could be neither cleaned of its prefix nor told from a crate's ID.
async function withScansResolved(job) {
  const found = await post("/api/v1/station/ids", job.rawScans);
  const resolved = new Map(job.rawScans.map((raw, at) => [raw, found[at]]));
  const idOf = (raw) => resolved.get(raw)?.id ?? raw;
  const isCrate = (raw) => resolved.get(raw)?.kind === "crate";
  return job.messages.map((message) => {
    const fields = { ...message };
    if (message.kind === "count") {
      fields.containers = [...message.containers, ...message.slabs.filter(isCrate)];
      fields.slabs = message.slabs.filter((raw) => !isCrate(raw));
    }
    for (const name of ["slab", "container", "slabs", "containers", "pieces"].filter((name) => name in fields)) {
      fields[name] = Array.isArray(fields[name]) ? fields[name].map(idOf) : idOf(fields[name]);
    }
    return fields;
  });
}

async function deliver(job) {
  const isLarge = job.photo || job.messages.some(({ image }) => image);
  const options = { signal: AbortSignal.timeout(isLarge ? UPLOAD_WITHIN_MS : SEND_WITHIN_MS) };
  if (job.photo) {
    const upload = new FormData();
    upload.append("file", new Blob([job.photo]), "photo");
    return update(job.key, { state: "stored", answer: await post("/api/v1/identify", upload, options) });
  }
  if (job.rawScans.length) return update(job.key, { messages: await withScansResolved(job), rawScans: [] });
  await post("/api/v1/messages", job.messages, options);
  const messages = job.messages.map(({ image, ...fields }) => fields);
  await update(job.key, { state: "stored", messages, checks: job.isUndo ? 0 : 3, storedAt: Date.now() });
}

// The alerts that a job raised. It asks a few times, since a record may follow its acknowledgement.
async function check(job) {
  const { recorded, problems } = await post("/api/v1/station/alerts", job.messages);
  const checks = Date.now() - job.storedAt < CHECK_FOR_MS ? job.checks - recorded : 0;
  await update(job.key, { checks, ...(recorded && { problems }) });
}

// Whether trying again cannot help. A photo is only a question, so any failure ends it.
function isFinal(error, job) {
  return [400, 413].includes(error.status) || (job.photo && error.status >= 500);
}

// Messages go before photos, which are slow and record nothing.
function nextJob() {
  return waiting().find((job) => !job.photo) ?? waiting()[0];
}

async function sendAll() {
  await reload();
  for (let job; (job = nextJob()); ) {
    await deliver(job).catch((error) => {
      if (!isFinal(error, job)) throw error;
      return update(job.key, { state: "refused", problems: [`Not done: ${error.message}`] });
    });
    setLink("up");
  }
  for (const job of outbox.jobs.filter((each) => each.checks && !each.undone)) {
    await check(job).catch((error) => {
      if (!isFinal(error, job)) throw error;
      return update(job.key, { checks: 0, problems: [`Saved, but not checked: ${error.message}`] });
    });
    if (nextJob()) return sendAll();
  }
}

export function setLink(link) {
  if (outbox.link === link) return;
  outbox.link = link;
  outbox.dispatchEvent(new Event("change"));
}

export function noteFailure(error) {
  setLink([401, 403].includes(error.status) ? "signed-out" : "down");
}

async function flush() {
  if (flushing) return;
  flushing = true;
  await sendAll().catch(noteFailure);
  flushing = false;
}

await reload();
flush();
addEventListener("online", flush);
setInterval(() => outbox.jobs.some((job) => job.state === "waiting" || (job.checks && !job.undone)) && flush(), RETRY_MS);
