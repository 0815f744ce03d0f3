"""Validation and the pipeline on a real Redis, with no broker between a test and them."""

import json
import re
from datetime import UTC, datetime, timedelta
from functools import cache
from itertools import count

from msgspec.structs import replace

from slabtrace import Client
from slabtrace.mqtt import codec
from slabtrace.storage import keys
from slabtrace.storage.facts import Fact, Photo
from slabtrace.storage.file_store import FileStore
from slabtrace.verdicts import Score
from slabtrace_models.data.samples import Curve, Example
from slabtrace_models.inference import modelfile
from slabtrace_models.training.fit import train
from slabtrace_stream.ingest.validation import Delivery, Validator
from slabtrace_stream.pipeline.model_registry import activate, live_version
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


def photo(slab, minute, *, unlabelled=False, mm_per_pixel=None, **found):
    """A frame's fact, with what was `found` in it. Its image is named for its slab."""
    time = START + timedelta(minutes=minute)
    frame = Photo(
        id=slab, time=time, slab=slab, image=slab, unlabelled=unlabelled, mm_per_pixel=mm_per_pixel
    )
    return Fact(station="camera", message=frame, digest=slab.encode(), **found)


def labels(*slabs, variety="Grey", minute=0, **fields):
    return [message("label", minute, slab=slab, variety=variety, **fields) for slab in slabs]


def kinds(notes):
    return [note.kind for note in notes]


def delivery(step):
    """A step of the simulator, as its station would publish it."""
    station, message, image = step
    if image:
        return Delivery(station, message.kind, image, dict(codec.frame_properties(message)))
    return Delivery(station, message.kind, codec.encode(message))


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
        """One batch. Gives the acks. A `photo` goes straight to the ledger, unscored."""
        facts, acks = self.validator.admit([d for d in deliveries if not isinstance(d, Fact)])
        self.pipeline.process(facts)
        if photos := [each for each in deliveries if isinstance(each, Fact)]:
            version = live_version(self.redis)
            score = version and Score(version, unscored="not looked at")
            self.pipeline.ledger.record([replace(f, score=score) for f in photos], lambda _: None)
        self.catch_up()
        return acks

    def forget_records(self):
        """Leaves only the models."""
        self.redis.delete(
            "-", *(k for k in self.redis.scan_iter(count=9999) if not re.search(b"model|plant$", k))
        )
        self.redis.hdel(keys.PLANT, "catalogue", "spellings")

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


def state_of(line):
    """All that must not depend on the order in which messages arrive."""
    client = line.client
    taught = {example.key: example.variety for example in client.labelled(follow=False)}
    crates = [id_.decode() for id_ in line.redis.zrange(keys.CONTAINER_IDS, 0, -1)]
    return {
        "traces": [client.trace(record.id) for record in client.records()],
        "containers": [client.container(id_) for id_ in crates],
        "orders": client.orders(),
        "taught": {key: variety for key, variety in taught.items() if variety},
        "rejected": client.rejected(),
    }
