// The toast, and questions that need an answer before anything is sent.
const TOAST_MS = 15_000;
const toast = document.getElementById("toast");
const undoButton = toast.querySelector("button");
let toastTimer;

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

export function say(text, undo = null) {
  toast.firstElementChild.textContent = text;
  undoButton.hidden = !undo;
  undoButton.onclick = () => {
    undoButton.hidden = true;
    undo();
  };
  toast.hidden = false;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (toast.hidden = true), TOAST_MS);
}

// Gives the index of the chosen label, or -1. The dialog itself has the focus, and no button,
// so that the Enter at the end of a scan answers nothing.
export function ask(question, labels, { details = [], cancel = "Cancel", tone = "" } = {}) {
  const buttons = labels.map((label, value) => element("button", { value }, label));
  const dialog = element(
    "dialog",
    { className: `question ${tone}`, tabIndex: -1 },
    element("h2", {}, question),
    ...details.map((text) => element("p", {}, text)),
    element("form", { method: "dialog" }, ...buttons, element("button", { value: -1 }, cancel)),
  );
  document.body.append(dialog);
  // Chromium gives a field its focus back without its caret, and the next scan would be lost.
  document.activeElement.blur();
  dialog.showModal();
  dialog.focus();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      resolve(Number(dialog.returnValue || -1));
    };
  });
}
