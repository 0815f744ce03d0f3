"""The learning loop: retraining from the labels, the promotion gate, and drift detection."""
