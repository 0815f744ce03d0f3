"""A record of origin: one HTML file, with each piece outlined on its slab's photo."""

from base64 import b64encode
from collections import defaultdict
from datetime import UTC, datetime
from typing import NamedTuple

from slabtrace.client import Client
from slabtrace.errors import SlabtraceError
from slabtrace.movements import face_m2
from slabtrace.records import Point, Record
from slabtrace.shades.lots import natural_key
from slabtrace.storage.file_store import FileStore
from slabtrace_app.exports.documents import Consignment
from slabtrace_app.web.rendering import templates
from slabtrace_app.web.views import photos

# The file is for e-mail, so the more photos it has, the smaller each is.
_PIXELS_IN_A_FILE = 60_000_000
_SMALLEST_SIDE, _LARGEST_SIDE = 320, 1400


class EmbeddedPhoto(NamedTuple):
    """`width` and `height` are those that outlines are given in."""

    data_url: str
    width: int
    height: int


class SourceSlab(NamedTuple):
    """A slab with the load's pieces of it, and by their IDs the outlines that are known."""

    id: str
    block: str | None
    photo: EmbeddedPhoto | None
    pieces: list[Record]
    outlines: dict[str, tuple[Point, ...]]


def record_of_origin(client: Client, store: FileStore, load: Consignment, simulated: bool) -> str:
    pieces = load.whole.pieces
    parents = {r.id: r for r in client.records_of(list({p.parent for p in pieces if p.parent}))}
    groups: dict[tuple[str, str | None], list[Record]] = defaultdict(list)
    for piece in pieces:
        groups[_source(piece, parents.get(piece.parent or ""))].append(piece)
    side = int((_PIXELS_IN_A_FILE / max(len(groups), 1)) ** 0.5)
    side = min(max(side, _SMALLEST_SIDE), _LARGEST_SIDE)
    slabs = [
        SourceSlab(
            id_,
            members[0].block,
            _embedded(store, image, side) if image else None,
            members,
            {piece.id: outline for piece in members if (outline := _outline(piece, id_))},
        )
        for (id_, image), members in sorted(groups.items(), key=lambda g: natural_key(g[0][0]))
    ]
    template = templates.get_template("orders/origin.html")
    return template.render(load=load, slabs=slabs, now=datetime.now(UTC), simulated=simulated)


def _source(piece: Record, parent: Record | None) -> tuple[str, str | None]:
    """The stone and the photo to show it on. A slab sawn from a block is shown by itself."""
    if piece.place:
        return piece.place.slab, piece.place.image
    is_slab = parent and (parent.parent or face_m2(parent.size_mm) or parent.geometry)
    if parent and is_slab and (parent.photo or not piece.photo):
        return parent.id, parent.photo
    return piece.id, piece.photo


def _outline(piece: Record, shown_on: str) -> tuple[Point, ...]:
    if piece.place:
        return piece.place.outline
    return piece.geometry.outline if piece.geometry and piece.id == shown_on else ()


def _embedded(store: FileStore, image: str, side: int) -> EmbeddedPhoto | None:
    """None where retention has removed the photo."""
    try:
        jpeg, size = photos.stored_jpeg(store, image, side), photos.stored_size(store, image)
    except SlabtraceError:
        return None
    return EmbeddedPhoto(f"data:image/jpeg;base64,{b64encode(jpeg).decode()}", *size)
