"""The plant's history as one GS1 EPCIS 2.0 document, in JSON-LD.

What a record says now, such as a slab's variety, may change, so it is master data in the header.
"""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from itertools import chain, islice

import msgspec

from slabtrace.client import Client
from slabtrace_app.exports.epcis_events import count_events, stone_events, urn

_CONTEXT = [
    "https://ref.gs1.org/standards/epcis/2.0.0/epcis-context.jsonld",
    {"slabtrace": "urn:slabtrace:term:"},
]
_SLAB_FIELDS = ("variety", "status", "stock", "area_m2")
_ORDER_FIELDS = ("customer", "variety", "thickness_mm", "area_m2", "max_delta_e")
_AT_ONCE = 500
_LIST = "\x00"


def write(client: Client) -> Iterator[bytes]:
    vocabularies = ("urn:slabtrace:vtype:Slab", "urn:epcglobal:epcis:vtype:BusinessTransaction")
    master_data = [{"type": name, "vocabularyElementList": _LIST} for name in vocabularies]
    document = {
        "@context": _CONTEXT,
        "type": "EPCISDocument",
        "schemaVersion": "2.0",
        "creationDate": datetime.now(UTC),
        "epcisHeader": {"epcisMasterData": {"vocabularyList": master_data}},
        "epcisBody": {"eventList": _LIST},
    }
    dossiers = (each for ids in client.pages_of_ids() for each in client.dossiers_of(ids))
    lists = (
        (_element("slab", r.id, r, _SLAB_FIELDS) for r in client.records()),
        (_element("order", order.id, order, _ORDER_FIELDS) for order in client.orders()),
        chain(
            (event for dossier in dossiers for event in stone_events(client, dossier)),
            count_events(client.counts()),
        ),
    )
    *parts, last = msgspec.json.encode(document).split(msgspec.json.encode(_LIST))
    for part, items in zip(parts, lists, strict=True):
        yield part
        yield from _json_list(items)
    yield last + b"\n"


def _element(kind: str, id: str, record: object, fields: Iterable[str]) -> dict[str, object]:
    values = ((name, getattr(record, name)) for name in fields)
    attributes = [
        {"id": f"slabtrace:{name}", "attribute": str(value).lower() if name == "stock" else value}
        for name, value in values
        if value is not None
    ]
    return {"id": urn(kind, id), "attributes": attributes}


def _json_list(items: Iterator[object]) -> Iterator[bytes]:
    yield b"["
    separator = b"\n"
    while page := list(islice(items, _AT_ONCE)):
        yield separator + b",\n".join(map(msgspec.json.encode, page))
        separator = b",\n"
    yield b"\n]"
