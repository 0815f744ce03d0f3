"""A stone's size, and the rules by which neither a cut nor a photo adds area."""

from collections.abc import Container, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from math import hypot, prod
from typing import NamedTuple

import numpy as np

from slabtrace.messages import Cut, Describe, Label, SizeMm
from slabtrace.movements import face_m2
from slabtrace.records import Geometry, Place
from slabtrace.storage.dossiers import FoundPiece, StatedSize
from slabtrace.storage.facts import Fact, Photo, Reading

_MM2_IN_M2 = 1e6
# Sizes are often nominal, or leave out a slab's rough edge.
_SLACK = 1.05


class Origin(NamedTuple):
    """The thickness of a piece's parent, and the most that this measured when it was cut."""

    thickness_mm: float = 0
    size_mm: SizeMm | None = None


@dataclass(slots=True)
class Size:
    """What a stone's own facts say of its size.

    Attributes:
        declared: From a label, a description or a cut. It outranks any photo.
        source: The fact that gave the size in force.
        photo: Its latest photo with a geometry, unless it was cut since.
        oversize: By digest, its cuts whose pieces are more than it could give.
        oversize_pieces: Those whose own size is more than their siblings left of it.
        first_source, first_size_mm: As they were before it became a remnant.
        limit, room: The size of the stone that it comes from, and the share that it may have.
        wholes: By digest, the most that it measured at each of its cuts.
        taken: The share of it that the declared pieces of its last cuts have.
        cut_off: The pieces that it lost before it became the present remnant.
    """

    declared: SizeMm | None = None
    thickness_mm: float = 0
    source: Fact | None = None
    photo: Fact | None = None
    oversize: dict[bytes, Fact] = field(default_factory=dict)
    oversize_pieces: list[str] = field(default_factory=list)
    is_remnant: bool = False
    first_source: Fact | None = None
    first_size_mm: SizeMm | None = None
    limit: SizeMm | None = None
    room: float = _SLACK
    wholes: dict[bytes, SizeMm] = field(default_factory=dict)
    taken: float = 0
    cut_off: set[str] = field(default_factory=set)

    @property
    def size_mm(self) -> SizeMm | None:
        if self.declared or not (self.photo and self.photo.geometry):
            return self.declared
        return *self.photo.geometry.size_mm, self.thickness_mm


def size_of(
    facts: list[Fact], ids: Container[str], origin: Origin, restated: Mapping[str, StatedSize]
) -> Size:
    """A size given after the last cut corrects the one before, unless that cut left a remnant.

    `restated` has its pieces whose size is their own label's or description's, not their cut's.
    """
    now = Size(thickness_mm=origin.thickness_mm, limit=origin.size_mm)
    cuts: list[Fact] = []
    for fact in facts:
        message = fact.message
        if isinstance(message, Reading):
            continue
        if isinstance(message, (Label, Describe)) and message.size_mm:
            _declare(now, message.size_mm, fact)
        elif isinstance(message, Photo) and fact.geometry and not cuts:
            now.photo = fact
            now.source = now.source if now.declared else fact
        elif isinstance(message, Cut) and message.slab not in ids:
            if message.size_mm and not now.is_remnant:
                _declare(now, message.sizes()[0], fact)
        elif isinstance(message, Cut):
            cuts.append(fact)
            is_double_scan = len(cuts) == len(message.pieces) == 1 and not message.size_mm
            if message.slab in message.pieces and not is_double_scan:
                _note_first(now)
                shares = _check_cuts(now, cuts, restated)
                shares.pop(message.slab, None)
                now.limit, now.room = _whole(now), _SLACK - sum(shares.values())
                now.cut_off.update(shares)
                _declare(now, message.sizes()[message.pieces.index(message.slab)], fact)
                cuts, now.photo, now.is_remnant = [], None, True
    _note_first(now)
    now.taken = min(1, sum(_check_cuts(now, cuts, restated).values()))
    return now


def fits(piece: SizeMm | None, whole: SizeMm | None, room: float = _SLACK) -> bool:
    """Whether a piece takes no more than the share `room` of the whole, or either is not known."""
    return piece is None or whole is None or _share(piece, whole) <= room


def _declare(now: Size, size: SizeMm | None, fact: Fact) -> None:
    now.declared, now.source = size, fact
    if size and face_m2(size):
        now.thickness_mm = size[2]


def _whole(now: Size) -> SizeMm | None:
    """The most that it measures. A remnant of an oversize cut does not vouch for its own size."""
    is_doubted = now.source is not None and now.source.digest in now.oversize
    return now.limit if is_doubted or now.size_mm is None else now.size_mm


def _note_first(now: Size) -> None:
    if not now.is_remnant:
        now.first_source, now.first_size_mm = now.source, now.size_mm


def _check_cuts(
    now: Size, cuts: list[Fact], restated: Mapping[str, StatedSize]
) -> dict[str, float]:
    """Gives the share of the stone that each piece took.

    Each cut is checked together with those before it, since pieces may be scanned one by one.
    The pieces with a size of their own come last, so that a slip in one spoils no other.
    """
    if not cuts or (whole := _whole(now)) is None:
        return {}
    shares: dict[str, float] = {}
    later: dict[str, StatedSize] = {}
    for fact in cuts:
        assert isinstance(fact.message, Cut)
        now.wholes[fact.digest] = whole
        sizes = fact.message.sizes()
        share = {size: _share(size, whole) if size else 0 for size in set(sizes)}
        own = {}
        for piece, size in zip(fact.message.pieces, sizes, strict=True):
            if piece in now.cut_off:
                continue
            if piece in restated:
                later[piece] = restated[piece]
            else:
                own[piece] = share[size]
        if any(own.values()) and sum((shares | own).values()) > _SLACK:
            now.oversize[fact.digest] = fact
        else:
            shares |= own
    room = _SLACK - sum(shares.values())
    for piece, stated in sorted(later.items(), key=lambda item: (item[1].time, item[0])):
        if (taken := _share(stated.size_mm, whole)) > room:
            now.oversize_pieces.append(piece)
        else:
            shares[piece], room = taken, room - taken
    return shares


def _share(piece: SizeMm, whole: SizeMm) -> float:
    """How much of the whole a piece takes. A slab may be split into thinner layers."""
    if max(piece) > _SLACK * hypot(*whole):
        return float("inf")
    if face_m2(whole) is None:
        return prod(piece) / prod(whole)
    if min(piece[:2]) > _SLACK * min(whole[:2]):
        return float("inf")
    layers = max(1, whole[2] // piece[2]) if piece[2] else 1
    return piece[0] * piece[1] / max(whole[0] * whole[1], 1) / layers


def geometry_at(place: Place, mm_per_pixel: float) -> Geometry:
    """A piece's size from its outline on its parent's photo."""
    import cv2

    outline = np.array(place.outline, np.float32)
    width, length = sorted(side * mm_per_pixel for side in cv2.minAreaRect(outline)[1])
    area_m2 = cv2.contourArea(outline) * mm_per_pixel**2 / _MM2_IN_M2
    return Geometry((round(length, 1), round(width, 1)), round(area_m2, 4))


def share_out(
    area_m2: float, since: datetime | None, found: Mapping[str, FoundPiece]
) -> tuple[float, dict[str, float]]:
    """What is left of a stone, and the area of each found piece that exceeded what was left.

    A size that was given at `since` already leaves out the pieces found before that.
    """
    capped = {}
    for id_, piece in sorted(found.items(), key=lambda item: (item[1].time, item[0])):
        if since is None or piece.time >= since:
            if piece.area_m2 > area_m2:
                capped[id_] = round(area_m2, 4)
            area_m2 = max(0, area_m2 - piece.area_m2)
    return area_m2, capped
