"""Stored readings as matrices."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from slabtrace.storage.facts import Fact, Reading

Group = tuple[list[tuple[Fact, Reading]], list[float], NDArray[np.float64]]


def by_grid(facts: Sequence[Fact]) -> Iterator[Group]:
    """Readings that share a grid, with that grid and their reflectances as one matrix."""
    groups: dict[tuple[bytes, int], list[tuple[Fact, Reading]]] = defaultdict(list)
    for fact in facts:
        if isinstance(reading := fact.message, Reading):
            groups[reading.grid, len(reading.values)].append((fact, reading))
    for group in groups.values():
        first = group[0][1]
        code, divisor = first.packing
        values = np.frombuffer(b"".join([reading.values for _, reading in group]), code)
        rows = np.divide(values.reshape(len(group), -1), divisor, dtype=np.float64)
        yield group, first.wavelengths_nm, rows
