"""The plant's varieties, and the other names and edge codes that stand for them."""

from collections.abc import Iterable
from difflib import get_close_matches

from msgspec import Struct

from slabtrace.errors import BadInput
from slabtrace.messages import check_text
from slabtrace.names import name_key, normalise_name, variety_key

# Two wrong letters in ten leave this much of a name alike.
_MISSPELLING_RATIO = 0.8


class Variety(Struct, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """A variety under its stable name.

    `max_delta_e` is the CIEDE2000 that two pieces of one order may differ by. The four fields
    before it are EN 12440's denomination.
    """

    name: str
    aliases: list[str] = []
    colour_code: str | None = None
    traditional_name: str | None = None
    petrological_family: str | None = None
    typical_colour: str | None = None
    place_of_origin: str | None = None
    max_delta_e: float | None = None

    def __post_init__(self) -> None:
        self.name = check_text("name", normalise_name(self.name))
        if self.max_delta_e is not None and not 0 < self.max_delta_e <= 100:
            raise BadInput(f"`max_delta_e` of {self.name!r} must be above 0 and at most 100")


class Catalogue:
    """Looks varieties up, whatever the letter case and spacing."""

    def __init__(self, varieties: Iterable[Variety] = ()) -> None:
        self.varieties = list(varieties)
        self._names: dict[str, Variety] = {}
        self._codes: dict[str, Variety] = {}
        self._loose: dict[str, Variety] = {}
        for variety in self.varieties:
            for name in (variety.name, *variety.aliases):
                _enter(self._names, "name", name, variety)
                self._loose.setdefault(variety_key(name), variety)
            if variety.colour_code:
                _enter(self._codes, "colour code", variety.colour_code, variety)

    def by_name(self, name: str) -> Variety | None:
        """By its name or an alias. `golden_storm` finds Golden Storm."""
        return self._names.get(name_key(name)) or self._loose.get(variety_key(name))

    def nearest(self, name: str) -> Variety | None:
        """The variety that an unknown name is probably a misspelling of."""
        close = get_close_matches(variety_key(name), self._loose, 1, _MISSPELLING_RATIO)
        return self._loose[close[0]] if close else None

    def by_code(self, colour_code: str) -> Variety | None:
        return self._codes.get(name_key(colour_code))


def _enter(table: dict[str, Variety], what: str, text: str, variety: Variety) -> None:
    holder = table.setdefault(name_key(text), variety)
    if holder is not variety:
        raise BadInput(f"the {what} {text!r} stands for both {holder.name!r} and {variety.name!r}")
