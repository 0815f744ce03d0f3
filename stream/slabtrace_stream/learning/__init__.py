"""The learning loop: retraining from the labels, the exam before a swap, and drift."""
