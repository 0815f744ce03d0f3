"""Names for the arrays that the numerics pass around, and their shared arithmetic."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]


def log_softmax(logits: Floats) -> Floats:
    shifted = logits - logits.max(axis=-1, keepdims=True)
    logs: Floats = shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True))
    return logs


def squared_distances(rows: Floats, others: Floats, plus: float = 0.0) -> Floats:
    """[len(rows), len(others)], by one matrix product, with `plus` added."""
    squares: Floats = (-2 * rows) @ others.T
    squares += np.vecdot(rows, rows)[:, None] + plus
    squares += np.vecdot(others, others)
    return np.abs(squares, out=squares)  # Rounding can take a zero just below.
