"""Maps varieties to families of rock."""

import re
from collections.abc import Iterable, Mapping

from slabtrace.errors import BadInput
from slabtrace.names import name_key, normalise_name

_ROCKS = {
    "igneous": "andesite anorthosite basalt dacite diabase diorite dolerite gabbro granite "
    "granodiorite norite obsidian pegmatite peridotite porphyry pumice rhyolite syenite tuff",
    "metamorphic": "amphibolite anthracite cipolin eclogite gneiss hornfels marble migmatite "
    "phyllite quartzite schist serpentinite slate soapstone",
    "sedimentary": "breccia chalk chert coal conglomerate dolomite gypsum limestone micrite "
    "mudstone salt sandstone shale siltstone travertine",
}
_FAMILY_OF = {rock: family for family, rocks in _ROCKS.items() for rock in rocks.split()}


def families_of(varieties: Iterable[str], stated: Mapping[str, str]) -> dict[str, str]:
    """As stated, else from a rock's name that ends the variety's, as in "Black granite".

    A rock's name elsewhere says little: "Slate Black" and "Salt and Pepper" are granites.
    """
    families = {}
    for variety in varieties:
        last_word = re.split(r"[\W_]+", variety.casefold())[-1]
        if family := stated.get(variety) or _FAMILY_OF.get(last_word):
            families[variety] = family
    return families


def stated_families(pairs: Iterable[str], varieties: Iterable[str]) -> dict[str, str]:
    """From texts such as "Black Galaxy=igneous"."""
    known = {name_key(variety): variety for variety in varieties}
    families = {}
    for pair in pairs:
        variety, equals, family = pair.rpartition("=")
        if not equals or not normalise_name(family):
            raise BadInput(f"give a family as VARIETY=FAMILY, not {pair!r}")
        if name_key(variety) not in known:
            raise BadInput(f"the data has no variety {variety!r} to put in a family")
        families[known[name_key(variety)]] = normalise_name(family).casefold()
    return families
