"""The simulated varieties. Their names and recipes are invented."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from slabtrace.config.catalogue import Catalogue, Variety
from slabtrace_edge.simulator.minerals import (
    BIOTITE,
    CHLORITE,
    GARNET,
    HORNBLENDE,
    LABRADORITE,
    MICROCLINE,
    PINK_PERTHITE,
    PLAGIOCLASE,
    QUARTZ,
    RED_PERTHITE,
    Mineral,
)


@dataclass(frozen=True)
class Composition:
    """How a variety is made up.

    `grains` gives each mineral's share, light ones first. Flakes of `mica` cover `mica_share` of
    the face. `rust` is goethite that weathering left in patches, `clouds` is how unevenly the
    minerals lie, and `foliation` is how far the grains are drawn out in one direction.
    """

    name: str
    colour_code: str
    grain_mm: float
    grains: tuple[tuple[Mineral, float], ...]
    mica_share: float
    mica: Mineral = BIOTITE
    rust: float = 0.03
    clouds: float = 0.25
    veins: float = 0
    foliation: float = 1


def _tinted(recipe: Composition, name: str, colour_code: str, **absorbers: float) -> Composition:
    """The same grain with a trace more of some absorbers: a camera hardly sees the difference."""
    grains = tuple(
        (mineral._replace(**{k: getattr(mineral, k) + v for k, v in absorbers.items()}), share)
        for mineral, share in recipe.grains
    )
    return replace(recipe, name=name, colour_code=colour_code, grains=grains)


_GREY = ((PLAGIOCLASE, 0.25), (MICROCLINE, 0.30), (QUARTZ, 0.40), (BIOTITE, 0.05))
_WHITE = ((PLAGIOCLASE, 0.55), (MICROCLINE, 0.25), (QUARTZ, 0.20))
_PINK = ((PLAGIOCLASE, 0.17), (PINK_PERTHITE, 0.48), (QUARTZ, 0.30), (BIOTITE, 0.05))
_GOLD = ((PLAGIOCLASE, 0.30), (MICROCLINE, 0.42), (QUARTZ, 0.24), (GARNET, 0.04))
_RED = ((PINK_PERTHITE, 0.12), (RED_PERTHITE, 0.58), (QUARTZ, 0.18), (HORNBLENDE, 0.12))
_BLACK = ((QUARTZ, 0.04), (LABRADORITE, 0.46), (HORNBLENDE, 0.50))
_GREEN = ((QUARTZ, 0.14), (CHLORITE, 0.58), (HORNBLENDE, 0.28))
_BROWN = ((PINK_PERTHITE._replace(albedo=0.27), 0.55), (LABRADORITE, 0.20), (BIOTITE, 0.25))
_BLUE = ((Mineral(0.34, -0.25, ferrous_iron=0.35), 0.45), (QUARTZ, 0.25), (LABRADORITE, 0.30))

_SILVER = Composition("Silver Grey", "white-black", 4.0, _GREY, 0.10)
_ROSE = Composition("Coarse Rose", "red-white", 8.0, _PINK, 0.07)
_WHEAT = Composition("Wheat Gold", "yellow-white", 6.0, _GOLD, 0.09, rust=0.55, clouds=0.4)
_FROST = Composition("Frost White", "white-white", 5.0, _WHITE, 0.04, clouds=0.4)

KNOWN = (
    _SILVER,
    _tinted(_SILVER, "Harbour Grey", "white-blue", ferrous_iron=0.09),
    replace(_SILVER, name="Pebble Grey", colour_code="white-green", grain_mm=6.5),
    _ROSE,
    replace(_ROSE, name="Fine Rose", colour_code="red-yellow", grain_mm=5.0),
    _tinted(_ROSE, "Dusk Rose", "red-blue", ferrous_iron=0.10),
    _WHEAT,
    _tinted(_WHEAT, "Honey Gold", "yellow-red", hematite=0.10),
    Composition("Dune Gold", "yellow-black", 5.0, _GOLD, 0.12, rust=0.5, veins=0.7, foliation=1.8),
    _FROST,
    replace(_FROST, name="River White", colour_code="white-red", veins=0.8, foliation=1.6),
    Composition("Ember Red", "red-red", 7.0, _RED, 0.06),
    Composition("Night Black", "black-black", 3.0, _BLACK, 0.08, HORNBLENDE),
    Composition("Slate Black", "black-blue", 5.0, _BLACK, 0.05, HORNBLENDE),
    Composition("Moss Green", "green-green", 6.0, _GREEN, 0.08, rust=0.15, clouds=0.45),
    Composition("Chestnut Brown", "red-black", 11.0, _BROWN, 0.10, rust=0.35),
)

# No model is trained on this one unless a test or the learning loop asks for it.
NEWCOMER = Composition("Glacier Blue", "blue-blue", 7.0, _BLUE, 0.06, clouds=0.4)

# For the simulated year. Each differs from a known variety by little in both tint and grain.
CLOSE_LOOK_ALIKES = {
    "Silver Grey": replace(
        _tinted(_SILVER, "Mist Grey", "grey-blue", ferrous_iron=0.04), grain_mm=4.6
    ),
    "Coarse Rose": replace(
        _tinted(_ROSE, "Blush Rose", "pink-blue", ferrous_iron=0.05), grain_mm=7.0
    ),
    "Wheat Gold": replace(_tinted(_WHEAT, "Sand Gold", "sand-red", hematite=0.05), grain_mm=5.2),
}

RECIPES = {recipe.name: recipe for recipe in (*KNOWN, NEWCOMER)}
COMPOSITIONS = RECIPES | {recipe.name: recipe for recipe in CLOSE_LOOK_ALIKES.values()}
NAMES = tuple(recipe.name for recipe in KNOWN)

LOOK_ALIKES = (
    ("Silver Grey", "Harbour Grey", "Pebble Grey"),
    ("Coarse Rose", "Fine Rose", "Dusk Rose"),
    ("Wheat Gold", "Honey Gold", "Dune Gold"),
    ("Frost White", "River White"),
    ("Night Black", "Slate Black"),
)


def catalogue(names: Iterable[str] = RECIPES) -> Catalogue:
    """The varieties with their edge codes. `.varieties` goes into a plant's settings."""
    return Catalogue(
        Variety(name=r.name, colour_code=r.colour_code, petrological_family="simulated granite")
        for r in map(COMPOSITIONS.__getitem__, names)
    )
