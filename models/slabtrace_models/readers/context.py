"""What every reader is given, and where it reports a bad record."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import StrEnum

from slabtrace.errors import BadInput


class Scale(StrEnum):
    PERCENT = "percent"
    FRACTION = "fraction"


class NoSpectra(BadInput):
    """The file gives no reflectance: it is about something else, or in a form that is not read."""


@dataclass
class ReadContext:
    """`stem` names a spectrum that has no name in its file. `scale` is the user's choice."""

    stem: str
    scale: Scale | None = None
    faults: list[str] = field(default_factory=list)

    @contextmanager
    def record(self) -> Iterator[None]:
        """Bad input within the block costs that one record, and is kept in `faults`."""
        try:
            yield
        except BadInput as error:
            self.faults.append(str(error))
