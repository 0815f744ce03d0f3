"""Whether a stone that was found by its grain counts by itself, and what area each stone has."""

from typing import NamedTuple

from slabtrace.messages import Cut, Describe, Disposal, Label, Move, Offcut, Pack, SizeMm
from slabtrace.movements import face_m2
from slabtrace.records import Geometry, Place
from slabtrace.storage.facts import Fact, Photo
from slabtrace_stream.ledger.rules.sizes import Size, geometry_at

_CORNERS_OF_A_POLYGON = 3


class Separation(NamedTuple):
    """What is known of a stone that only its grain links to a parent.

    Attributes:
        counts: It is a stone of its own, and no close-up or second ID of another.
        has_area: Its area counts too.
        is_open: A person should say whether it is an offcut.
    """

    counts: bool = True
    has_area: bool = True
    is_open: bool = False


class Extent(NamedTuple):
    size_mm: SizeMm | None = None
    area_m2: float | None = None
    geometry: Geometry | None = None


def was_handled(facts: list[Fact]) -> bool:
    """Whether anyone did more with it than photograph and measure it."""
    kinds = Label, Describe, Cut, Pack, Move, Disposal, Offcut
    return any(isinstance(fact.message, kinds) for fact in facts)


def separation(facts: list[Fact], size: Size, *, parent_in_stock: bool) -> Separation:
    """A piece of a parent that had left stock is probably counted already, under another ID."""
    answers = [fact.message.is_offcut for fact in facts if isinstance(fact.message, Offcut)]
    if answers:
        return Separation(answers[-1], answers[-1])
    if was_handled(facts):
        return Separation(has_area=parent_in_stock or size.declared is not None)
    counts = parent_in_stock and any(map(shows_edges, facts))
    return Separation(counts, counts, not counts)


def shows_edges(fact: Fact) -> bool:
    return fact.edges_seen or (fact.place is not None and fact.place.edges_seen)


def extent_of(
    size: Size, place: Place | None, parent_photo: Fact | None, parent_m2: float | None
) -> Extent:
    """A declared size comes first, then its place on its parent's photo, then its own photo."""
    geometry = size.photo.geometry if size.photo else None
    if size.declared:
        return Extent(size.declared, face_m2(size.declared), geometry)
    if size.source and isinstance(size.source.message, Cut):
        place = None
    scale = getattr(parent_photo.message, "mm_per_pixel", None) if parent_photo else None
    if place and scale and len(place.outline) >= _CORNERS_OF_A_POLYGON:
        measured = geometry_at(place, scale)
        return Extent((*measured.size_mm, size.thickness_mm), measured.area_m2, geometry)
    if geometry:
        return Extent(size.size_mm, geometry.area_m2, geometry)
    return Extent(area_m2=place.share * parent_m2 if place and place.share and parent_m2 else None)


def is_only_photographed(size: Size, facts: list[Fact]) -> bool:
    """Whether its size is from a photo of unlabelled stone, which may be counted already."""
    photo = size.source.message if size.source else None
    return isinstance(photo, Photo) and photo.unlabelled and not was_handled(facts)
