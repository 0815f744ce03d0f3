"""Resolves what a person types to the varieties, locations and pages that it may mean."""

from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from typing import Literal, cast

import msgspec

from slabtrace.client import Client
from slabtrace.config.catalogue import Catalogue, Variety
from slabtrace.errors import NotFound
from slabtrace.learning import ModelInfo
from slabtrace.names import normalise_id, normalise_name, variety_key
from slabtrace.records import Container, OrderRecord, Record
from slabtrace.scans import parse_scan, scan_text
from slabtrace.search import fold
from slabtrace.stock import Stock
from slabtrace.storage import indexes, keys
from slabtrace.storage.indexes import Facet
from slabtrace_app.web.rendering import url

# Of a yard with more locations than this, the smallest are found by their whole name only.
_SEARCHED = 500
_MOST = 12
# Parsing one reply is far quicker than parsing hundreds. No name holds a control character.
_NAMES_AS_LINES = r"return table.concat(redis.call('ZRANGE', KEYS[1], 0, ARGV[1]), '\n')"

Kind = Literal["slab", "crate"]


class Target(msgspec.Struct):
    """What a scan names."""

    kind: Kind
    id: str


def known_varieties(client: Client) -> Catalogue:
    """The catalogue, with the other names that the stock or the live model has."""
    catalogue = client.catalogue()
    card = client.redis.hget(keys.MODEL_CARDS, client.redis.hget(keys.PLANT, "model") or "")
    learnt = msgspec.json.decode(card, type=ModelInfo).varieties if card else []
    others = {
        variety_key(name): Variety(name=name)
        for name in (*learnt, *Stock(client).names("variety"))
        if name and not catalogue.by_name(name)
    }
    return Catalogue(sorted([*catalogue.varieties, *others.values()], key=lambda v: v.name))


def names_like(client: Client, facet: Facet, text: str) -> dict[str, int]:
    """The pieces in stock under each name, or alias, that contains the text."""
    if not (wanted := fold(text)):
        return {}
    catalogue = client.catalogue() if facet == "variety" else Catalogue()
    aliases = {variety.name: variety.aliases for variety in catalogue.varieties}
    key = indexes.counts(facet, None, None)
    listing = client.redis.eval(_NAMES_AS_LINES, 1, key, _SEARCHED - 1)
    alike = [
        name
        for name, folded in _folded_lines(listing)
        if wanted in folded or any(wanted in fold(alias) for alias in aliases.get(name, ()))
    ]
    names = [normalise_name(text), *alike[:_MOST]]
    scores = zip(names, client.redis.zmscore(key, names), strict=True)
    return {name: -round(score) for name, score in scores if score}


@lru_cache(maxsize=4)
def _folded_lines(listing: bytes) -> list[tuple[str, str]]:
    return [(name, fold(name)) for name in listing.decode().split("\n")]


def parsed(scan: str) -> tuple[Kind | None, str]:
    """The kind that a scan or a typed ID names, or None for any, and the ID."""
    command, text = parse_scan(scan)
    if command in ("slab", "crate") and text:
        return cast(Kind, command), normalise_id(text)
    return None, normalise_id(scan_text(scan))


def stone_or_crate(client: Client, scan: str) -> tuple[Target, Record | Container | None]:
    """A bare ID is a slab's, unless only a crate has it."""
    kind, id_ = parsed(scan)
    if kind != "crate" and (records := client.records_of([id_])) and _is_own_id(client, records[0]):
        return Target("slab", records[0].id), records[0]
    if kind != "slab" and (crates := client.containers_of([id_])):
        return Target("crate", crates[0].id), crates[0]
    return Target(kind or "slab", id_), None


def _is_own_id(client: Client, record: Record) -> bool:
    """A crate's bare ID that a station sent as a slab's leaves a record that is no stone."""
    return not (record.void or (record.unconfirmed and client.containers_of([record.id])))


def pages_of(client: Client, scan: str) -> list[str]:
    """The pages of the slab, the crate and the order that have exactly this ID."""
    kind, id_ = parsed(scan)
    readers: dict[str, Callable[[str], Record | Container | OrderRecord]]
    readers = {"slab": client.record, "crate": client.container, "order": client.order}
    pages = []
    for page in [kind] if kind else readers:
        with suppress(NotFound):
            pages.append(url(f"/{page}", id=readers[page](id_).id))
    return pages
