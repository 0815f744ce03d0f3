// Remembers the paper, since a plant has one printer. The stylesheet follows the control itself.
const paper = document.querySelector("select[data-paper]");
if (paper) {
  paper.value = localStorage.getItem("label-paper") ?? paper.value;
  paper.onchange = () => localStorage.setItem("label-paper", paper.value);
}
