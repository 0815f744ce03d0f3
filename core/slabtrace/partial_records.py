"""Reads a few fields of many records, several times faster than the whole records."""

from collections.abc import Iterator, Sequence

import msgspec

from slabtrace.records import Record
from slabtrace.storage import keys
from slabtrace.storage.connection import Redis, unavailable_on_error

# A script keeps Redis to itself, so each call is kept to a few milliseconds.
_PAGE = 500
# What filters, totals and picks need. In the hash, these are plain text and those are JSON.
_TEXT = (
    *("id", "variety", "status", "state", "location", "container", "finish"),
    *("block", "parent", "reserved", "shade_source"),
)
_JSON = (
    "stock",
    "area_m2",
    "size_mm",
    "lab",
    "held",
    "attributes",
    "alerts",
    "shade_error",
    "shade_readings",
)
_SCRIPT = """
local texts, records = tonumber(ARGV[1]), {}
local names = {unpack(ARGV, 2)}
for _, key in ipairs(KEYS) do
  local values, fields = redis.call('HMGET', key, unpack(names)), {}
  for at, name in ipairs(names) do
    local value = values[at]
    if value and value ~= '' then
      fields[#fields + 1] = '"' .. name .. '":' .. (at <= texts and cjson.encode(value) or value)
    end
  end
  if #fields > 0 then records[#records + 1] = '{' .. table.concat(fields, ',') .. '}' end
end
return '[' .. table.concat(records, ',') .. ']'
"""
_decode = msgspec.json.Decoder(list[Record]).decode


def partial_records(redis: Redis, ids: Sequence[str]) -> Iterator[Record]:
    """Records with only the fields above filled in, for those of `ids` that have one."""
    for start in range(0, len(ids), _PAGE):
        names = [keys.slab(id_) for id_ in ids[start : start + _PAGE]]
        with unavailable_on_error():
            found = redis.eval(_SCRIPT, len(names), *names, len(_TEXT), *_TEXT, *_JSON)
        yield from _decode(found)
