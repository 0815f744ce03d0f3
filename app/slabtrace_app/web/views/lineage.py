"""Finds ancestors' photos and pieces' outlines, and groups a family's alerts."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from slabtrace.client import Client
from slabtrace.errors import SlabtraceError
from slabtrace.records import Place, Record
from slabtrace.storage.file_store import FileStore
from slabtrace_app.web.views import photos

_GENERATIONS_FOR_A_PHOTO = 3


class Layout(NamedTuple):
    """A slab's photo, and by their IDs the pieces that were found on it."""

    slab: str
    image: str
    width: int
    height: int
    places: dict[str, Place]


class Family(NamedTuple):
    slab: Record
    pieces: list[Record]


def pictured(client: Client, slabs: Iterable[Record]) -> list[Record]:
    """For lists: a piece that has no photo shows the stone that it was cut from."""
    found = list(slabs)
    wanted = {at: slab.origin for at, slab in enumerate(found) if not slab.photo}
    for _ in range(_GENERATIONS_FOR_A_PHOTO):
        if not (ids := list(set(filter(None, wanted.values())))):
            break
        parents = {parent.id: parent for parent in client.records_of(ids)}
        known = {at: parents[id_] for at, id_ in wanted.items() if id_ in parents}
        for at, parent in known.items():
            found[at] = replace(found[at], photo=parent.photo)
        wanted = {at: parent.origin for at, parent in known.items() if not parent.photo}
    return found


def families(slabs: Sequence[Record]) -> list[Family]:
    """Pieces that only repeat the verdict of a stone in the list stand under it.

    A decision on that stone reaches them, so a piece with a label of its own stands alone.
    """
    by_id = {slab.id: slab for slab in slabs}
    found: dict[str, Family] = {}
    for slab in slabs:
        head, seen = slab, {slab.id}
        while (up := by_id.get(head.origin or "")) and up.id not in seen and _repeats(head, up):
            head = up
            seen.add(up.id)
        family = found.setdefault(head.id, Family(head, []))
        if head is not slab:
            family.pieces.append(slab)
    return list(found.values())


def _repeats(piece: Record, stone: Record) -> bool:
    return (
        piece.source != "declared"
        and (piece.status, piece.variety) == (stone.status, stone.variety)
        and (piece.status != "mismatch" or piece.measured == stone.measured)
    )


def layout_of_pieces(store: FileStore, slab: Record, pieces: Sequence[Record]) -> Layout | None:
    places = {p.id: p.place for p in pieces if p.place and p.place.slab == slab.id}
    return layout(store, places)


def layout(store: FileStore, places: Mapping[str, Place]) -> Layout | None:
    """On the photo that has most of the places. None where retention has taken that photo."""
    for (slab, image), _ in Counter((p.slab, p.image) for p in places.values()).most_common(1):
        try:
            size = photos.stored_size(store, image)
        except SlabtraceError:
            return None
        return Layout(slab, image, *size, {k: p for k, p in places.items() if p.image == image})
    return None
