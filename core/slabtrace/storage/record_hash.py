"""A record as a Redis hash: text stands plain, null is empty, and the rest is JSON."""

from collections.abc import Mapping
from datetime import datetime
from itertools import compress
from operator import ne

import msgspec
from msgspec.structs import astuple

from slabtrace.records import Record

_FIELDS = Record.__struct_fields__
_JSON_FIELDS = frozenset(
    {"confidence", "pieces", "readings", "frames", "ranking", "reasons", "enough"}
    | {"alerts", "flags", "place", "lab", "size_mm", "void", "stock", "area_m2", "held"}
    | {"attributes", "decision", "shortlist", "geometry", "unconfirmed"}
    | {"shade_readings", "shade_error", "typical"}
)
_NEVER = object()
# The fields up to `frames` always stand in the hash; the later ones not while they have this value.
_LEFT_OUT_AS = tuple(
    default if index > _FIELDS.index("frames") else _NEVER
    for index, default in enumerate(astuple(Record(id="")))
)


def changed_fields(old: Record | None, new: Record) -> tuple[list[str | bytes], list[str]]:
    """To make `old` into `new`: the names and values, in turn, to set, and the names to delete."""
    pairs: list[str | bytes] = []
    gone = []
    before = astuple(old) if old else _LEFT_OUT_AS
    after = astuple(new)
    for at in compress(range(len(after)), map(ne, before, after)):
        if after[at] == _LEFT_OUT_AS[at]:
            gone.append(_FIELDS[at])
        else:
            pairs += _FIELDS[at], _encode(after[at])
    return pairs, gone


def _encode(value: object) -> str | bytes:
    if value is None:
        return ""
    if isinstance(value, str):
        return value
    return value.isoformat() if isinstance(value, datetime) else msgspec.json.encode(value)


def from_hash(fields: Mapping[bytes, bytes]) -> Record:
    values = {
        name: msgspec.json.decode(value) if name in _JSON_FIELDS else value.decode()
        for key, value in fields.items()
        if value and (name := key.decode())
    }
    return msgspec.convert(values, Record)
