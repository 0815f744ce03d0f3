"""Frames of generated stone, for the tests of this folder."""

import hashlib
from datetime import timedelta
from itertools import count

from slabtrace_stream.fingerprints.plant_index import PlantIndex
from slabtrace_stream.ingest.validation import Delivery
from tests.support.line import START
from tests.support.stones import cut, shoot, stone

SLAB, NEIGHBOUR = stone(1, block=1), stone(2, block=1)
HALF = SLAB[:, 160:]
CENTRE = (290, 150)
PIECE = cut(SLAB, CENTRE, (130, 130))
_shots = count()


def frame(slab, image, minute, unlabelled=False):
    shot, time = next(_shots), START + timedelta(minutes=minute)
    fields = {"id": f"f{shot}", "time": time.isoformat(), "slab": slab}
    fields["unlabelled"] = str(unlabelled).lower()
    return Delivery("camera", "frame", shoot(image, shot), fields)


def name_of(delivery):
    return hashlib.sha256(delivery.payload).hexdigest()


def process(line, *deliveries):
    """With no catching up."""
    line.pipeline.process(line.validator.admit(deliveries).facts)


def record_searches(monkeypatch):
    """Gives a list that grows by the ID of each piece that is searched for."""
    sought, original = [], PlantIndex.parent_search

    def parent_search(index, stones, own=None):
        sought.append(own)
        return original(index, stones, own)

    monkeypatch.setattr(PlantIndex, "parent_search", parent_search)
    return sought
