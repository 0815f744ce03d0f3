"""A plant's records as files for other systems. Each format is written a page at a time."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import msgspec

from slabtrace.client import Client
from slabtrace_app.exports import epcis, table


class Format(NamedTuple):
    media_type: str
    write: Callable[[Client], Iterator[str]]


def _json_lines(client: Client) -> Iterator[str]:
    encoder = msgspec.json.Encoder()
    for ids in client.pages_of_ids():
        yield encoder.encode_lines(client.records_of(ids)).decode()


FORMATS = {
    "jsonl": Format("application/jsonl", _json_lines),
    "csv": Format("text/csv", table.write),
    "epcis": Format("application/ld+json", epcis.write),
}
