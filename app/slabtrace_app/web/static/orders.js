// The forms that make or change an order, and then open its page.
import { Refusal, get, post, send } from "./api.js";

function fieldsOf(form) {
  const given = [...form.elements].filter((field) => field.name && field.value.trim());
  return Object.fromEntries(given.map((field) => [field.name, field.type === "number" ? field.valueAsNumber : field.value]));
}

// The ID goes in a query, since a browser drops "." and ".." from a path.
async function exists(order) {
  try {
    return Boolean(await get("/api/v1/recall", { id: order, scope: "order" }));
  } catch (error) {
    if (error.status === 404) return false;
    throw error;
  }
}

async function submit(form, fields) {
  const { reservation, newOrder } = form.dataset;
  if (reservation) return post("/api/v1/reservations", { ...JSON.parse(reservation), ...fields });
  // The latest terms replace an order's others, so a number used twice must not pass as new.
  if (newOrder !== undefined && (await exists(fields.order))) throw new Refusal(409, { error: `order ${fields.order} exists already` });
  return send([{ kind: "order", ...fields }]);
}

// On a cluster, a message is stored a moment before its record exists.
async function open(order) {
  for (let tries = 0; tries < 20 && !(await exists(order)); tries++) await new Promise((done) => setTimeout(done, 250));
  location.assign(`/order?${new URLSearchParams({ id: order })}`);
}

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (!form.matches("[data-reservation], [data-new-order], [data-order-terms]")) return;
  event.preventDefault();
  const [fields, button, notice] = [fieldsOf(form), form.querySelector("button"), form.querySelector("[role=alert]")];
  const show = (text) => Object.assign(notice, { hidden: false, textContent: text });
  button.disabled = true;
  try {
    if ((await submit(form, fields)).stored) await open(fields.order);
    else show("Saved. The plant is not answering, so it takes effect when it is back.");
  } catch (error) {
    const again = error.status === 409 && form.dataset.reservation ? " Find a lot again." : "";
    show(error instanceof Refusal ? `Not done: ${error.message}.${again}` : "No answer from the dashboard. Look again before you repeat it.");
  }
  button.disabled = false;
});

// Back restores fields as they were left, which would not fit the figures that the page shows.
addEventListener("pageshow", ({ persisted }) => {
  if (persisted) for (const form of document.querySelectorAll("main form")) form.reset();
});
