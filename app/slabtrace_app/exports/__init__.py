"""A plant's records as files for other systems. Each format is written a page at a time."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from slabtrace.client import Client
from slabtrace_app.exports import epcis, records
from slabtrace_app.exports.table import CSV_TYPE, XLSX_TYPE, as_csv, as_xlsx


class Format(NamedTuple):
    media_type: str
    write: Callable[[Client], Iterator[bytes]]


FORMATS = {
    "jsonl": Format("application/jsonl", records.json_lines),
    "csv": Format(CSV_TYPE, lambda client: as_csv(records.table(client.records()))),
    "xlsx": Format(XLSX_TYPE, lambda client: as_xlsx(records.table(client.records()))),
    "epcis": Format("application/ld+json", epcis.write),
}
