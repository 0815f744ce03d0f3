"""Validation and the pipeline on a real Redis, with no broker between a test and them."""

import json
from datetime import UTC, datetime, timedelta
from functools import cache
from itertools import count

from slabtrace import Client
from slabtrace.storage.file_store import FileStore
from slabtrace_models.data.samples import Curve, Example
from slabtrace_models.inference import modelfile
from slabtrace_models.training.fit import train
from slabtrace_stream.ingest.validation import Delivery, Validator
from slabtrace_stream.pipeline.model_registry import activate
from slabtrace_stream.pipeline.pipeline import Pipeline
from tests.support.stone_curves import GRID, reflectance

START = datetime(2026, 1, 5, 8, tzinfo=UTC)

_ids = count()


@cache
def model_file(seed=0, names=(("Grey", "Grey"), ("Red", "Red"), ("Green", "Green"))):
    """A model of the first three stones. `names` pairs each with the variety it is taught as."""
    seeds = count(10**6 * (seed + 1))
    examples = [
        Example(Curve(GRID, reflectance(stone, next(seeds))), variety, f"{stone} {specimen}")
        for stone, variety in names
        for specimen in range(30)
        for _ in range(3)
    ]
    return modelfile.dumps(train(examples))


def message(kind, minute, /, *, by_station="saw", **fields):
    """A delivery, `minute` minutes into the shift."""
    time = (START + timedelta(minutes=minute)).isoformat()
    payload = json.dumps({"id": f"m{next(_ids)}", "time": time} | fields)
    return Delivery(by_station, kind, payload.encode())


def reading(slab, stone, minute, **fields):
    """It is its stone's typical curve, which every model here is sure of."""
    curve = {"wavelengths_nm": GRID, "reflectance": reflectance(stone, 3)}
    return message("spectrum", minute, slab=slab, **curve | fields)


def labels(*slabs, variety="Grey", minute=0, **fields):
    return [message("label", minute, slab=slab, variety=variety, **fields) for slab in slabs]


def kinds(notes):
    return [note.kind for note in notes]


def retraction(target, minute, **fields):
    target_id = target.properties.get("id") or json.loads(target.payload)["id"]
    return message("retract", minute, station=target.station, message=target_id, by="QA", **fields)


class Line:
    def __init__(self, redis_url, folder, stages=dict):
        self.client = Client(redis_url)
        self.redis = self.client.redis
        self.store = FileStore(str(folder / "store"))
        self.validator = Validator(self.redis, self.store, stages)
        self.pipeline = Pipeline(self.redis, self.store)

    def send(self, *deliveries):
        """One batch. Gives the acks."""
        facts, acks = self.validator.admit(deliveries)
        self.pipeline.process(facts)
        self.catch_up()
        return acks

    def use_model(self, data):
        version = activate(self.redis, self.store, data)
        self.catch_up()
        return version

    def catch_up(self):
        while self.pipeline.catch_up():
            pass

    def __getitem__(self, slab):
        return self.client.record(slab)

    def events(self, kind=object):
        return [e for e in self.client.events("0", follow=False) if isinstance(e, kind)]
