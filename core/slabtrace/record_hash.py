"""A record as a Redis hash: text stands plain, null is empty, and the rest is JSON."""

from collections.abc import Mapping
from datetime import datetime

import msgspec
from msgspec.structs import astuple

from slabtrace.records import Record

_FIELDS = Record.__struct_fields__
_JSON_FIELDS = frozenset(
    {"confidence", "pieces", "readings", "frames", "ranking", "reasons", "enough"}
    | {"alerts", "flags", "place", "lab", "size_mm", "void"}
)
_UNWRITTEN = (object(),) * len(_FIELDS)


def changed_fields(old: Record | None, new: Record) -> list[str | bytes]:
    """The names and values, in turn, for the HSET that makes `old` into `new`."""
    pairs: list[str | bytes] = []
    before = astuple(old) if old else _UNWRITTEN
    for name, was, value in zip(_FIELDS, before, astuple(new), strict=True):
        if was != value:
            pairs += name, _encode(value)
    return pairs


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
