"""Resolves what a person types to the varieties, locations and pages that it may mean."""

import unicodedata
from contextlib import suppress

import msgspec

from slabtrace.client import Client
from slabtrace.config.catalogue import Catalogue, Variety
from slabtrace.errors import NotFound
from slabtrace.learning import ModelInfo
from slabtrace.names import name_key, normalise_id, normalise_name, variety_key
from slabtrace.stock import Filter, Stock
from slabtrace.storage import keys
from slabtrace.storage.indexes import Facet
from slabtrace_app.web.rendering import url
from slabtrace_app.web.views import qr_codes

# Of a yard with more locations than this, the smallest are found by their whole name only.
_SEARCHED = 500
_MOST = 12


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
    found = Stock(client, Filter().narrowed(facet, normalise_name(text))).names(facet)
    for name, pieces in Stock(client).names(facet, _SEARCHED).items():
        if len(found) < _MOST and any(wanted in fold(n) for n in (name, *aliases.get(name, ()))):
            found[name] = pieces
    return found


def as_spelt_in_stock(client: Client, variety: str) -> str:
    """Case, spacing and aliases never make a second variety."""
    if variety in (names := Stock(client).names("variety")):
        return variety
    if listed := client.catalogue().by_name(variety):
        return listed.name
    return next((name for name in names if variety_key(name) == variety_key(variety)), variety)


def pages_of(client: Client, scan: str) -> list[str]:
    """The pages of the slab, the crate and the order that have exactly this ID."""
    kind, id_ = qr_codes.meaning(scan)
    readers = {"slab": client.record, "crate": client.container, "order": client.order}
    pages = []
    for page in [kind] if kind else readers:
        with suppress(NotFound):
            pages.append(url(f"/{page}", id=readers[page](normalise_id(id_)).id))
    return pages


def fold(name: str) -> str:
    if (key := name_key(name)).isascii():
        return key
    return "".join(c for c in unicodedata.normalize("NFD", key) if not unicodedata.combining(c))
