// Draws the pieces that were found in a photo, and gives each a label.
import { newId } from "../api.js";
import { element } from "../dialogs.js";
import { add, update } from "./outbox.js";

const CROP_MARGIN = 0.1;
const JPEG_QUALITY = 0.95;

function svg(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

function boundsOf({ outline }) {
  const [xs, ys] = [0, 1].map((axis) => outline.map((point) => point[axis]));
  const [left, top] = [Math.min(...xs), Math.min(...ys)];
  return { left, top, width: Math.max(...xs) - left, height: Math.max(...ys) - top };
}

function drawing(photoUrl, pieces) {
  const [width, height] = pieces[0].photo_size;
  const unit = Math.max(width, height) / 24;
  const marks = pieces.flatMap((piece, at) => {
    const [points, box] = [piece.outline.join(" "), boundsOf(piece)];
    const [x, y] = [box.left + box.width / 2, box.top + box.height / 2];
    return [
      svg("polygon", { class: "halo", points }),
      svg("polygon", { points }),
      svg("circle", { cx: x, cy: y, r: unit }),
      svg("text", { x, y, "font-size": unit * 1.1 }, String(at + 1)),
    ];
  });
  const photo = svg("image", { href: photoUrl, width, height });
  return svg("svg", { class: "outlined", viewBox: `0 0 ${width} ${height}`, role: "img" }, photo, ...marks);
}

// The piece with some of its surroundings, so that the server sees its edges, in base64. Its
// neighbours are painted over, since the largest piece in a frame is the one that counts.
async function cropOf(photoUrl, piece, pieces) {
  const image = Object.assign(new Image(), { src: photoUrl });
  await image.decode();
  const box = boundsOf(piece);
  const margin = CROP_MARGIN * Math.min(box.width, box.height);
  const [left, top] = [box.left, box.top].map((edge) => Math.max(0, Math.round(edge - margin)));
  const width = Math.min(image.naturalWidth - left, box.width + 2 * margin);
  const height = Math.min(image.naturalHeight - top, box.height + 2 * margin);
  const canvas = element("canvas", { width, height });
  const context = canvas.getContext("2d");
  context.translate(-left, -top);
  context.drawImage(image, 0, 0);
  for (const other of pieces.filter((each) => each !== piece)) context.fill(new Path2D(`M${other.outline.join("L")}Z`));
  return canvas.toDataURL("image/jpeg", JPEG_QUALITY).split(",")[1];
}

function varietyOf({ parent, variety, shortlist, status }) {
  if (parent?.variety) return parent.variety + (parent.alerts.length ? " (not settled)" : "");
  if (variety) return variety;
  if (status === "unknown") return "Like no known variety";
  return shortlist?.length && shortlist.length <= 3 ? `Not sure: ${shortlist.join(" or ")}` : "Not sure";
}

function labelLink(id) {
  return element("a", { className: "button", href: `/labels?${new URLSearchParams({ slab: id })}` }, `Print ${id}`);
}

function labelButton(job, photoUrl, piece, at) {
  const button = element("button", {}, "Give it a label");
  button.onclick = async () => {
    button.disabled = true;
    const slab = `P-${newId(4).toUpperCase()}`;
    const frame = { kind: "frame", slab, unlabelled: true, image: await cropOf(photoUrl, piece, job.answer.pieces) };
    const offcut = { kind: "offcut", slab, is_offcut: true };
    await add({ text: `Piece ${at + 1} is now ${slab}`, messages: [frame, offcut], labels: [slab] });
    job.given = { ...job.given, [at]: slab };
    await update(job.key, { given: job.given });
    button.replaceWith(labelLink(slab));
  };
  return button;
}

function row(job, photoUrl, piece, at) {
  const { parent, place } = piece;
  const origin = !parent ? "Found on no slab's photo" : `${place.whole ? "It is" : "Cut from"} ${parent.id}`;
  const disagrees = piece.variety && parent?.variety && piece.variety !== parent.variety;
  const id = job.given?.[at] ?? (place?.whole && parent.id);
  return element(
    "li",
    {},
    element("b", { className: "number" }, String(at + 1)),
    element(
      "div",
      { className: "words" },
      element("span", { className: "name" }, varietyOf(piece)),
      element("span", { className: "id" }, origin),
      disagrees && element("span", { className: "notice wary" }, `By itself, it measures as ${piece.variety}`),
      piece.advice && element("span", { className: "notice wary" }, piece.advice),
      id ? labelLink(id) : labelButton(job, photoUrl, piece, at),
    ),
  );
}

export function showPieces(container, job) {
  URL.revokeObjectURL(container.dataset.photo);
  const photoUrl = (container.dataset.photo = URL.createObjectURL(new Blob([job.photo])));
  const { pieces, inputs } = job.answer;
  if (!pieces.length) {
    return container.replaceChildren(element("p", { className: "notice wary" }, inputs[0].advice ?? "No stone found"));
  }
  const rows = pieces.map((piece, at) => row(job, photoUrl, piece, at));
  container.replaceChildren(drawing(photoUrl, pieces), element("ol", { className: "answers" }, ...rows));
}
