"""Records as CSV, one row each."""

import csv
import io
from collections.abc import Iterable, Iterator
from operator import attrgetter

import msgspec

from slabtrace.client import Client
from slabtrace.records import Record

_PLAIN = (
    *("id", "variety", "status", "source", "measured", "confidence", "model", "parent", "block"),
    *("container", "stage", "location", "state", "order", "readings", "frames", "finish"),
    *("same_as", "renamed_to", "void"),
)
_COLUMNS = (
    *_PLAIN,
    *("pieces", "length_mm", "width_mm", "thickness_mm", "L*", "a*", "b*"),
    *("alerts", "flags", "updated"),
)
_plain_values = attrgetter(*_PLAIN)
_FORMULA_SIGNS = tuple("=+-@＝＋－＠")
_THREE_BLANKS = (None, None, None)


def write(client: Client) -> Iterator[str]:
    yield _lines([_COLUMNS])
    for ids in client.pages_of_ids():
        yield _lines(map(_row, client.records_of(ids)))


def _row(record: Record) -> Iterable[object]:
    return (
        *_plain_values(record),
        msgspec.json.encode(record.pieces).decode() if record.pieces else None,
        *(record.size_mm or _THREE_BLANKS),
        *(record.lab or _THREE_BLANKS),
        " ".join(alert.kind for alert in record.alerts),
        " ".join(flag.kind for flag in record.flags),
        record.updated and record.updated.isoformat(),
    )


def _lines(rows: Iterable[Iterable[object]]) -> str:
    """Text is quoted, so that a spreadsheet that splits at semicolons keeps it in one cell."""
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(map(as_cell, row) for row in rows)
    return text.getvalue()


def as_cell(value: object) -> object:
    """Text that a spreadsheet would run as a formula gets an apostrophe before it."""
    if isinstance(value, str) and value.lstrip().startswith(_FORMULA_SIGNS):
        return f"'{value}"
    return value
