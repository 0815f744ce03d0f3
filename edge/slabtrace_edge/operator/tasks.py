"""An open command, and the messages that it makes of the stone that is scanned under it."""

from msgspec import Struct

from slabtrace.errors import BadInput
from slabtrace.messages import (
    Count,
    Cut,
    Describe,
    Label,
    Message,
    Move,
    Pack,
    Return,
    Scrap,
    Ship,
    SizeMm,
    Unpack,
    stamp,
)
from slabtrace_edge.operator.arguments import size_text

LABELS = ("code", "variety")
HANDLINGS = ("move", "ship", "return", "scrap")
PACKINGS = ("pack", "unpack")
# These collect their stone, and record it all at `@done`.
COLLECTING = ("cut", "count")

_SHOWN_IDS = 6


class Task(Struct, omit_defaults=True):
    """`scanned` is what a cut or a count has collected: IDs in order, each with its size if any.

    `added_by_scan` has the number of IDs that each scan added, with 0 for a crate, for `@undo`.
    A cut's first ID is the slab. `size` and `order` apply to the stone that is scanned next.
    """

    word: str
    text: str = ""
    size: SizeMm | None = None
    size_is_used: bool = False
    order: str | None = None
    scanned: list[tuple[str, SizeMm | None]] = []
    crates: list[str] = []
    added_by_scan: list[int] = []
    has_declared: bool = False

    @property
    def has_unrecorded(self) -> bool:
        return bool(self.scanned or self.crates)

    @property
    def title(self) -> str:
        """Such as `pack C-1 for order O-7`."""
        size = self.size and size_text(self.size)
        order = self.order and f"for order {self.order}"
        return " ".join(filter(None, [self.word, self.text, size, order]))

    def summary(self) -> str:
        """What a cut or a count holds so far."""
        ids = [id for id, _ in self.scanned]
        if self.word == "cut":
            pieces = [f"{id} (the remnant)" if id == ids[0] else id for id in ids[1:]]
            return f"cut {ids[0]} into: {id_list(pieces)}"
        return f"count of {self.text}: {id_list(ids + [f'crate {id}' for id in self.crates])}"

    def collect(self, slabs: list[str]) -> None:
        """A repeat counts once. A cut's own slab, scanned again after a piece, is its remnant."""
        before = len(self.scanned)
        known = {id for id, _ in self.scanned[self.word == "cut" and before > 1 :]}
        for slab in (slab for slab in slabs if slab not in known):
            if self.word == "cut" and self.scanned and slab == self.scanned[0][0]:
                # A remnant never shares its size with the pieces before it or after it.
                self.scanned.append((slab, None if self.size_is_used else self.size))
                self.size = self.size if self.size_is_used else None
            else:
                self.size_is_used = bool(self.scanned)
                self.scanned.append((slab, self.size))
        if added := len(self.scanned) - before:
            self.added_by_scan.append(added)

    def collect_crate(self, crate: str) -> None:
        if crate not in self.crates:
            self.crates.append(crate)
            self.added_by_scan.append(0)

    def take_back(self) -> str:
        """Removes what the last scan added, and names it."""
        if not (added := self.added_by_scan.pop()):
            return f"crate {self.crates.pop()}"
        self.scanned, removed = self.scanned[:-added], self.scanned[-added:]
        return id_list([id for id, _ in removed])

    def message(self, slab: str) -> Message:
        """For a task that records each slab as it is scanned."""
        if self.word in LABELS:
            variety, code = (None, self.text) if self.word == "code" else (self.text, None)
            return Label(**stamp(), slab=slab, variety=variety, colour_code=code, size_mm=self.size)
        if self.word == "size":
            return Describe(**stamp(), slab=slab, size_mm=self.size)
        if self.word in HANDLINGS:
            return self.handling(slab, None)
        if self.word not in PACKINGS:
            raise BadInput(f"{slab}: NOT recorded. After @order, scan @pack or @ship")
        if not self.text:
            raise BadInput(f"{slab}: NOT recorded. After @{self.word}, scan the crate's label")
        if self.word == "pack":
            return Pack(**stamp(), container=self.text, slabs=[slab], order=self.order)
        return Unpack(**stamp(), container=self.text, slabs=[slab])

    def handling(self, slab: str | None, container: str | None) -> Message:
        if self.word == "move":
            return Move(**stamp(), slab=slab, container=container, location=self.text)
        kind = {"ship": Ship, "return": Return, "scrap": Scrap}[self.word]
        return kind(**stamp(), slab=slab, container=container, order=self.text or self.order)

    def finish(self) -> tuple[str, list[Message]]:
        """What `@done` says and records."""
        ids = [id for id, _ in self.scanned]
        if self.word == "count":
            count = Count(**stamp(), location=self.text, slabs=ids, containers=self.crates)
            return f"{self.text}: counted {len(ids) + len(self.crates)}", [count]
        if self.word != "cut":
            return "done", []
        if len(ids) < 2:
            raise BadInput("the cut has no pieces yet: scan them, or @cancel")
        sizes = [size and list(size) for _, size in self.scanned[1:]]
        cut = Cut(**stamp(), slab=ids[0], pieces=ids[1:], size_mm=[*sizes] if any(sizes) else None)
        return f"{cut.slab}: cut into {len(cut.pieces)}", [cut]


def id_list(ids: list[str]) -> str:
    """
    >>> id_list(list("ABCDEFGH"))
    'A, ..., G, H (8 in all)'
    """
    if len(ids) <= _SHOWN_IDS:
        return ", ".join(ids)
    return f"{ids[0]}, ..., {ids[-2]}, {ids[-1]} ({len(ids)} in all)"
