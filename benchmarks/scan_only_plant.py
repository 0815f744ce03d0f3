"""The stock of a plant that only scans labels: it believes every scan, and measures nothing."""

from slabtrace.messages import Cut, Describe, Label, Move, Pack, Return, Ship


class ScanOnlyPlant:
    def __init__(self):
        self._areas = {}
        self._containers = {}
        self._in_stock = set()
        self._last_loads = {}

    def take(self, message):
        if isinstance(message, Describe | Label) and message.size_mm:
            self._add(message.slab, message.size_mm)
        elif isinstance(message, Cut):
            self._in_stock.discard(message.slab)
            for piece, size in zip(message.pieces, message.sizes(), strict=True):
                self._add(piece, size)
        elif isinstance(message, Pack):
            self._containers |= dict.fromkeys(message.slabs, message.container)
        elif isinstance(message, Move) and message.slab:
            self._containers.pop(message.slab, None)
        elif isinstance(message, Ship):
            load = {s for s in self._in_stock if self._containers.get(s) == message.container}
            self._last_loads[message.container] = load
            self._in_stock -= load
        elif isinstance(message, Return):
            self._in_stock |= self._last_loads.get(message.container, set())

    def stock(self):
        return {id_: self._areas[id_] for id_ in self._in_stock}

    def set_stock(self, areas):
        self._areas |= areas
        self._in_stock = set(areas)

    def _add(self, id, size_mm):
        self._areas[id] = size_mm[0] * size_mm[1] / 1e6 if size_mm else 0
        self._in_stock.add(id)
