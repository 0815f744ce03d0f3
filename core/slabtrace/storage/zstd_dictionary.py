"""What most dossiers have in common, as a Zstandard dictionary. It saves a sixth of each.

It is part of the stored format: one changed byte here makes every stored dossier unreadable.
"""

import struct

import msgspec

_MESSAGES = [
    *("kind", "cut", "pieces", "kind", "pack", "container", "slabs", "kind", "move", "location"),
    *("kind", "ship", "order", "carried", "children", "placed", "place", "centre", "outline"),
    *("kind", "label", "id", "colour_code", "by", "size_mm", "specular", "SCI", "wet", True),
    *("kind", "frame", "id", "finish", "polished", "mm_per_pixel", "unlabelled", True, "image"),
    *("facts", "station", "message", "kind", "spectrum", "id", "time", "stage", "slab", "grid"),
    struct.pack("<39f", *range(360, 741, 10)),
    *("values", "digest", "score", "lab_100", "taught"),
]
_RECORD: list[object] = [
    *("status", "unverified", "source", "inherited", "status", "identified", "source", "measured"),
    *("record", "id", "variety", "status", "confirmed", "source", "declared", "measured"),
    *("confidence", "model", "parent", None, "pieces", [], "container", None, "stage", None),
    *("location", None, "state", "in_stock", "readings", 0, "frames", 0, "ranking", "probability"),
    *("reasons", [], "enough", True, "alerts", [], "flags", [], "block", None, "place", None),
    *("same_as", None, "renamed_to", None, "photo", None, "lab", "finish", None, "size_mm", None),
    *("order", None, "updated", "void", False),
]

DOSSIER_DICTIONARY = msgspec.msgpack.encode([*_RECORD, *_MESSAGES])
