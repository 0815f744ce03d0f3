// Asks before a form that removes something is sent.
import { ask } from "./dialogs.js";

document.addEventListener("submit", async (event) => {
  const { target: form, submitter } = event;
  if (!form.dataset.confirm) return;
  event.preventDefault();
  if ((await ask(form.dataset.confirm, [submitter.textContent])) === 0) form.submit();
});
