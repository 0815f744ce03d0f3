"""Records as JSON Lines, and as a table with one row each."""

from collections.abc import Iterable, Iterator
from operator import attrgetter

import msgspec

from slabtrace.client import Client
from slabtrace.records import Record
from slabtrace_app.exports.table import ExportTable

_PLAIN = (
    *("id", "variety", "status", "source", "measured", "confidence", "model", "parent", "block"),
    *("container", "stage", "location", "state", "order", "readings", "frames", "finish"),
    *("same_as", "renamed_to", "void"),
)
_COLUMNS = (
    *_PLAIN,
    *("pieces", "length_mm", "width_mm", "thickness_mm", "L*", "a*", "b*"),
    *("alerts", "flags", "updated"),
    *("stock", "area_m2", "held", "reserved", "shade_source", "attributes"),
)
_plain_values = attrgetter(*_PLAIN)


def json_lines(client: Client) -> Iterator[bytes]:
    encoder = msgspec.json.Encoder()
    for ids in client.pages_of_ids():
        yield encoder.encode_lines(client.records_of(ids))


def table(records: Iterable[Record], name: str = "records") -> ExportTable:
    return ExportTable(name, _COLUMNS, map(_row, records))


def _row(record: Record) -> tuple[object, ...]:
    return (
        *_plain_values(record),
        _json(record.pieces),
        *(record.size_mm or (None, None))[:2],
        record.thickness_mm,
        *(record.lab or (None, None, None)),
        " ".join(alert.kind for alert in record.alerts),
        " ".join(flag.kind for flag in record.flags),
        record.updated,
        record.stock,
        record.area_m2,
        record.held and (record.held.reason or f"Held by {record.held.by}"),
        record.reserved,
        record.shade_source,
        _json(record.attributes),
    )


def _json(value: object) -> str | None:
    return msgspec.json.encode(value).decode() if value else None
