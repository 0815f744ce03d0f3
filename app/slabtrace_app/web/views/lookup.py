"""The varieties and locations that a person may mean by what they type."""

import unicodedata

from slabtrace.client import Client
from slabtrace.names import name_key, normalise_name
from slabtrace.stock import Filter, Stock
from slabtrace.storage.indexes import Facet

# Of a yard with more locations than this, the smallest are found by their whole name only.
_SEARCHED = 500
_MOST = 12


def names_like(client: Client, facet: Facet, text: str) -> dict[str, int]:
    """The pieces in stock under each name with a word that starts so, in any case or accents."""
    if not (wanted := _plain(text)):
        return {}
    found = Stock(client, Filter().narrowed(facet, normalise_name(text))).names(facet)
    for name, pieces in Stock(client).names(facet, _SEARCHED).items():
        if len(found) < _MOST and f" {wanted}" in f" {_plain(name)}":
            found[name] = pieces
    return found


def as_spelt_in_stock(client: Client, variety: str) -> str:
    """Case and spacing never make a second variety."""
    alike = [name for name in Stock(client).names("variety") if name_key(name) == name_key(variety)]
    return alike[0] if alike and variety not in alike else variety


def _plain(name: str) -> str:
    if (key := name_key(name)).isascii():
        return key
    return "".join(c for c in unicodedata.normalize("NFD", key) if not unicodedata.combining(c))
