// The import page: previews a stock list as its columns are chosen, then sends it and its photos.
import { post, Refusal } from "./api.js";
import { ask, element } from "./dialogs.js";

const form = document.getElementById("import");
const [problem, columns, preview, done] = ["problem", "columns", "preview", "done"].map((id) => document.getElementById(id));
const MEASURED = ["length", "width", "thickness", "size"];
const MOST_PROBLEMS = 200;
const UNHURRIED = { signal: undefined };
let chosen = { columns: {}, units: {} };
let latest = 0;

function complain(error) {
  const text = typeof error === "string" ? error : error instanceof Refusal ? error.message : "No answer from the dashboard. It is safe to try again.";
  // The hints name command-line options, for which this page has fields.
  problem.textContent = (text[0].toUpperCase() + text.slice(1)).replace(/ \(--[^)]*\)/g, "").replace(/state its encoding.*/, "choose its text encoding above.");
  problem.hidden = false;
}

function photos() {
  const files = [...form.photos.files, ...form.folder.files].filter((file) => !file.name.startsWith("."));
  return new Map(files.map((file) => [file.webkitRelativePath.replace(/^[^/]*\//, "") || file.name, file]));
}

function upload(file, options) {
  const body = new FormData();
  body.set("file", file);
  if (options) body.set("options", JSON.stringify(options));
  return body;
}

function sendList(path) {
  const options = { ...chosen, sheet: form.sheet.value || null, encoding: form.encoding.value || null, photos: [...photos().keys()] };
  return post(path, upload(form.list.files[0], options), UNHURRIED);
}

function showSheets(names) {
  if (names.length < 2) return;
  form.sheet.replaceChildren(new Option("Choose the sheet", ""), ...names.map((name) => new Option(name)));
  form.sheet.parentElement.hidden = false;
}

function showColumns(answer) {
  const cards = answer.columns.flatMap(({ heading, field, unit }, at) => {
    if (!heading) return [];
    const card = document.getElementById("column").content.firstElementChild.cloneNode(true);
    const [fields, units] = card.querySelectorAll("select");
    card.dataset.heading = card.querySelector("b").textContent = heading;
    card.querySelector("span").textContent = answer.cells.slice(0, 3).map((row) => row[at]).filter(Boolean).join(" · ");
    Object.assign(fields, { value: field, ariaLabel: heading });
    Object.assign(units, { value: unit ?? "", hidden: !MEASURED.includes(field), ariaLabel: `Unit of ${heading}` });
    return card;
  });
  columns.querySelector(".fields").replaceChildren(...cards);
  columns.hidden = false;
}

function showProblems(section, texts) {
  const more = texts.length > MOST_PROBLEMS ? [`And ${texts.length - MOST_PROBLEMS} more.`] : [];
  section.querySelector(".problems").replaceChildren(...[...texts.slice(0, MOST_PROBLEMS), ...more].map((text) => element("li", {}, text)));
}

function problemsOf(summary) {
  return [
    ...summary.refused.map(({ row, reason }) => `Row ${row} is left out: ${reason}.`),
    ...summary.notes.map(({ row, reason }) => `Row ${row}: ${reason}.`),
    ...Object.entries(summary.unknown_varieties).map(([name, nearest]) => `The catalogue lacks ${name}.${nearest ? ` Is it ${nearest}?` : " Add it in Set-up if it is new."}`),
    ...summary.photos.filter((photo) => photo.problem).map(({ file, problem }) => `The photo ${file} is left out: ${problem}.`),
  ];
}

function showSummary({ summary, sample }) {
  const figures = {
    slabs: summary.slabs, "m²": summary.area_m2, new: summary.new, changed: summary.changed,
    photos: summary.photos.filter((photo) => photo.slab).length, "rows left out": summary.refused.length,
  };
  const number = (value) => element("b", {}, value.toLocaleString("en", { maximumFractionDigits: 1 }));
  preview.querySelector(".figures").replaceChildren(...Object.entries(figures).map(([name, value]) => element("span", {}, number(value), name)));
  const headings = [...preview.querySelectorAll("th")].map((cell) => cell.textContent.trim());
  preview.querySelector("tbody").replaceChildren(...sample.map((slab) => {
    const size = slab.size_mm && `${slab.size_mm.join(" × ")} mm`;
    const cells = [slab.id, slab.block, slab.variety, size, slab.finish, slab.bundle, slab.location].map((text) => element("td", {}, text ?? "–"));
    cells.forEach((cell, at) => (cell.dataset.label = headings[at]));
    return element("tr", {}, ...cells);
  }));
  showProblems(preview, problemsOf(summary));
  preview.hidden = false;
}

async function refreshPreview() {
  const turn = ++latest;
  preview.hidden = done.hidden = problem.hidden = true;
  if (!form.list.files.length) return;
  const answer = await sendList("/api/v1/imports/preview");
  if (turn !== latest) return;
  showSheets(answer.sheets);
  showColumns(answer);
  if (answer.question) complain(answer.question);
  else showSummary(answer);
}

function choose(select) {
  const card = select.closest(".mapping");
  if (select.dataset.choice === "unit") {
    const field = card.querySelector("select").value;
    if (select.value) chosen.units[field] = select.value;
    else delete chosen.units[field];
    return;
  }
  for (const [heading, field] of Object.entries(chosen.columns)) {
    if (field === select.value && !["attribute", "ignore"].includes(field)) delete chosen.columns[heading];
  }
  chosen.columns[card.dataset.heading] = select.value;
}

async function sendPhotos(id, matches, progress) {
  const files = photos();
  Object.assign(progress, { max: matches.length || 1, value: 0 });
  for (const match of matches) {
    const query = new URLSearchParams({ slab: match.slab, ...(form.scale.value && { mm_per_pixel: form.scale.value }) });
    await post(`/api/v1/imports/${id}/photos?${query}`, upload(files.get(match.file)), UNHURRIED).catch((error) => {
      if (![400, 413].includes(error.status)) throw error;
      Object.assign(match, { slab: null, problem: error.message });
    });
    progress.value += 1;
  }
}

async function runImport(progress) {
  const { id, stored, summary } = await sendList("/api/v1/imports");
  await sendPhotos(id, summary.photos.filter((photo) => photo.slab), progress);
  const counts = `${summary.new} new, ${summary.changed} changed, ${summary.unchanged} unchanged`;
  done.querySelector("p").textContent = stored ? `Imported: ${counts}.` : `Saved: ${counts}. It takes effect when the plant answers.`;
  showProblems(done, problemsOf(summary));
  preview.hidden = columns.hidden = true;
  done.hidden = false;
  await refreshHistory();
}

async function refreshHistory() {
  const page = new DOMParser().parseFromString(await (await fetch("/import")).text(), "text/html");
  document.getElementById("imports").replaceWith(page.getElementById("imports"));
}

async function whileBusy(button, work) {
  const leaving = (event) => event.preventDefault();
  addEventListener("beforeunload", leaving);
  button.disabled = problem.hidden = true;
  await work().catch(complain);
  button.disabled = false;
  removeEventListener("beforeunload", leaving);
}

form.addEventListener("change", ({ target }) => {
  if (target === form.list || target === form.sheet) chosen = { columns: {}, units: {} };
  if (target === form.list) {
    form.sheet.replaceChildren();
    form.sheet.parentElement.hidden = columns.hidden = true;
  }
  if (target.dataset.choice) choose(target);
  if (target !== form.scale) refreshPreview().catch(complain);
});

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  if (preview.hidden) return;
  const progress = preview.querySelector("progress");
  progress.removeAttribute("value");
  progress.hidden = false;
  await whileBusy(preview.querySelector("button"), () => runImport(progress));
  progress.hidden = true;
});

document.addEventListener("click", async ({ target }) => {
  const { undo, file } = target.dataset;
  const details = ["What was done with its stone since then stays."];
  if (!undo || (await ask(`Take back the whole import of ${file}?`, ["Take it back"], { details })) < 0) return;
  whileBusy(target, async () => {
    await post(`/api/v1/imports/${undo}/undo`, {}, UNHURRIED);
    done.hidden = true;
    await refreshHistory();
  });
});
