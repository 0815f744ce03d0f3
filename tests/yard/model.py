"""A plain model of a yard, which does random work and says what messages it would send."""

import random
import unicodedata
from dataclasses import dataclass, field, replace

from slabtrace.records import Place
from tests.support.line import message, photo, retraction

VARIETIES = ["Grey", "Red", "Green"]
LOCATIONS = ["Yard 3", "Bay 1", "Bay 2", "Saw"]
CRATES = [f"K-{number}" for number in range(1, 9)]


@dataclass
class Stone:
    """`holds` has the stones whose holds apply to it, and `label` is its own, if it has one."""

    id: str
    size: tuple | None = None
    label: str | None = None
    parent: "Stone | None" = None
    pieces: list = field(default_factory=list)
    state: str = "in_stock"
    location: str | None = None
    crate: str | None = None
    reserved: str | None = None
    order: str | None = None
    holds: set = field(default_factory=set)

    @property
    def variety(self):
        return self.label or self.parent.variety

    @property
    def area_m2(self):
        has_area = self.size and self.size[2] < 300 and self.state != "cut"
        return round(self.size[0] * self.size[1] / 1e6, 4) if has_area else None

    def family(self):
        return [self, *(stone for piece in self.pieces for stone in piece.family())]

    def ancestry(self):
        return {self.id} | (self.parent.ancestry() if self.parent else set())


class Yard:
    """Each step is one minute's work, or one slip. `outbox` collects the messages."""

    def __init__(self, seed):
        self.stones = {}
        self.stock = {}
        self.crate_locations = {}
        self.shipments = {crate: [] for crate in CRATES}
        self.mis_scans = set()
        self.outbox = []
        self._random = random.Random(seed)
        self._minute = 0
        self._ever_packed = set()
        self._shipped = []
        self._photographed = set()
        self._to_retract = []

    def step(self):
        self._minute += 1
        work = {
            **{self.receive: 2, self.cut: 4, self.describe: 1, self.relabel: 1, self.move: 4},
            **{self.pack: 5, self.unpack: 1, self.move_crate: 2, self.ship_crate: 2},
            **{self.dispose: 3 + len(self.stock) // 20, self.take_back: 1, self.hold: 1},
            **{self.release: 1, self.reserve: 2, self.unreserve: 1, self.mis_scan: 2},
            **{self.close_up: 1, self.blunder: 2, self.ship_again: 0.5},
        }
        if len(self.stock) < 8:
            work = {self.receive: 1}
        self._random.choices(list(work), list(work.values()))[0]()
        if self._random.random() < 0.1:
            self.retract_blunders()

    def receive(self):
        size = self._random.choice([(3200, 2000, 1600), (3200, 2000, 20), None])
        stone = self._add(Stone(self._new_id(), size, self._random.choice(VARIETIES)))
        self._send("label", slab=self._typed(stone), variety=stone.label, size_mm=size)

    def cut(self):
        parent = self._any()
        if parent.size and parent.size[0] < 200:
            return
        count, keeps_remnant = self._random.randint(2, 4), self._random.random() < 0.4
        size = parent.size and (parent.size[0] // (count + 1), *parent.size[1:])
        if size and size[2] > 300:
            size, keeps_remnant = (*parent.size[:2], 20), False
        for _ in range(count):
            piece = replace(parent, id=self._new_id(), size=size, label=None, parent=parent)
            piece.pieces, piece.crate, piece.holds = [], None, set(parent.holds)
            parent.pieces.append(self._add(piece))
        pieces = [piece.id for piece in parent.pieces[-count:]] + [parent.id] * keeps_remnant
        self._send("cut", slab=self._typed(parent), pieces=pieces, size_mm=size)
        parent.crate = None
        if keeps_remnant:
            parent.size = size
        else:
            parent.state = "cut"
            del self.stock[parent.id]

    def describe(self):
        stone = self._any()
        stone.size = stone.size or (2400, 1200, 30)
        self._send("describe", slab=self._typed(stone), size_mm=stone.size)

    def relabel(self):
        stone = self._any()
        stone = stone.parent or stone
        stone.label = self._random.choice(VARIETIES)
        self._send("decide", slab=self._typed(stone), variety=stone.label.upper(), by="QA")

    def move(self):
        stone = self._any()
        stone.location, stone.crate = self._random.choice(LOCATIONS), None
        self._send("move", slab=self._typed(stone), location=self._place(stone.location))

    def pack(self):
        crate = self._random.choice(CRATES)
        stones = {stone.id: stone for stone in (self._any() for _ in range(3))}
        for stone in stones.values():
            stone.crate = crate
            stone.location = self.crate_locations.get(crate) or stone.location
        self._ever_packed.add(crate)
        self._send("pack", container=crate, slabs=list(map(self._typed, stones.values())))

    def unpack(self):
        if (stone := self._any()).crate:
            self._send("unpack", container=stone.crate, slabs=[stone.id])
            stone.crate = None

    def move_crate(self):
        crate, location = self._random.choice(CRATES), self._random.choice(LOCATIONS)
        self.crate_locations[crate] = location
        for stone in self.load(crate):
            stone.location = location
        self._send("move", **self._scanned(crate), location=self._place(location))

    def ship_crate(self):
        crate, order = self._random.choice(CRATES), self._order()
        if load := self.load(crate):
            for stone in load:
                self._leave(stone, "shipped", order)
            self.shipments[crate].append((order, sorted(stone.id for stone in load)))
            self.crate_locations[crate] = None
            self._send("ship", **self._scanned(crate), order=order)

    def dispose(self):
        stone, order = self._any(), self._order()
        stone.crate = None
        if self._random.random() < 0.7:
            self._leave(stone, "shipped", order)
            self._send("ship", slab=self._typed(stone), order=order)
        else:
            self._leave(stone, "scrapped", None)
            self._send("scrap", slab=self._typed(stone))

    def take_back(self):
        if self._shipped:
            stone = self._add(self._shipped.pop(self._random.randrange(len(self._shipped))))
            stone.state, stone.crate, stone.order = "in_stock", None, None
            self._send("return", slab=self._typed(stone))

    def hold(self):
        stone = self._any()
        stone = self._random.choice([stone, stone.parent or stone])
        for each in stone.family():
            each.holds.add(stone.id)
        self._send("hold", slab=self._typed(stone), by="QA")

    def release(self):
        stone = self._any()
        stone = self._random.choice([stone, stone.parent or stone])
        for each in stone.family():
            each.holds -= stone.ancestry()
        self._send("release", slab=self._typed(stone), by="QA")

    def reserve(self):
        stone, order = self._any(), self._order()
        stone.reserved = stone.reserved or order
        self._send("reserve", order=order, slabs=[self._typed(stone)])

    def unreserve(self):
        stone = self._any()
        order = self._random.choice([stone.reserved, None]) or self._order()
        stone.reserved = None if stone.reserved == order else stone.reserved
        self._send("unreserve", order=order, slabs=[self._typed(stone)])

    # The slips change nothing in the yard.

    def mis_scan(self):
        id_ = self._any().id
        typed = self._random.choice([id_.lower(), id_.replace("-", "-0"), id_.replace("-", " ")])
        self.mis_scans.add(typed)
        kind, fields = self._random.choice(
            [
                ("move", {"slab": typed, "location": self._place("Saw")}),
                ("ship", {"slab": typed}),
                ("describe", {"slab": typed, "size_mm": [3000, 2000, 20]}),
                ("reserve", {"order": self._order(), "slabs": [typed]}),
            ]
        )
        self._send(kind, **fields)

    def close_up(self):
        slab, id_ = self._any().id, f"close-up {self._minute}"
        if slab not in self._photographed:
            self._photographed.add(slab)
            self.outbox.append(photo(slab, self._minute, mm_per_pixel=1))
        place = Place(slab, slab, (50, 50), ((0, 0), (100, 0), (100, 100), (0, 100)))
        self.outbox.append(photo(id_, self._minute, unlabelled=True, place=place))

    def ship_again(self):
        if self._shipped:
            self._send("ship", slab=self._random.choice(self._shipped).id, order=self._order())

    def blunder(self):
        """A message about the wrong stone, which is taken back some time later."""
        slab, crate = self._any().id, self._random.choice(CRATES)
        kind, fields = self._random.choice(
            [
                ("ship", {"slab": slab}),
                ("ship", {"container": crate}),
                ("scrap", {"container": crate}),
                ("pack", {"container": crate, "slabs": [slab]}),
                ("move", {"slab": slab, "location": self._place("Saw")}),
                ("label", {"slab": slab, "variety": "Red", "size_mm": [9000, 3000, 20]}),
                ("cut", {"slab": slab, "pieces": [self._any().id, f"nothing {self._minute}"]}),
                ("hold", {"container": crate, "by": "QA"}),
            ]
        )
        self._send(kind, **fields)
        self._to_retract.append(self.outbox[-1])

    def retract_blunders(self):
        self.outbox += [retraction(wrong, self._minute + 0.5) for wrong in self._to_retract]
        self._to_retract = []

    def load(self, crate):
        return [stone for stone in self.stock.values() if stone.crate == crate]

    def _leave(self, stone, state, order):
        stone.state, stone.order, stone.location, stone.reserved = state, order, None, None
        del self.stock[stone.id]
        self._shipped += [stone] * (state == "shipped")

    def _add(self, stone):
        self.stones[stone.id] = self.stock[stone.id] = stone
        return stone

    def _new_id(self):
        return f"Porriño-{len(self.stones) + 1}"

    def _any(self):
        return self._random.choice(list(self.stock.values()))

    def _order(self):
        return f"SO-{self._minute // 100 + self._random.randrange(3)}"

    def _typed(self, stone):
        return self._random.choice([stone.id, unicodedata.normalize("NFD", stone.id) + " "])

    def _place(self, location):
        return self._random.choice([location, location.lower()])

    def _scanned(self, crate):
        """A scanner may give a crate's barcode as if it were a slab's."""
        is_bare = crate in self._ever_packed and self._random.random() < 0.3
        return {"slab" if is_bare else "container": crate}

    def _send(self, kind, **fields):
        station = self._random.choice(["saw", "yard", "dock"])
        self.outbox.append(message(kind, self._minute, by_station=station, **fields))
