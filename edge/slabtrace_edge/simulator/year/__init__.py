"""A year of a plant's work, with its people's mistakes and the truth beside them."""
