"""The retention of frames, on real Redis."""

import hashlib
import io
from datetime import UTC, datetime, timedelta

import numpy as np
from PIL import Image

from slabtrace_stream.ingest.validation import Delivery
from slabtrace_stream.retention.frames import sweep
from tests.support.line import START, message

NOW = (datetime.now(UTC) - START) // timedelta(minutes=1)


def frame(slab, seed):
    image = io.BytesIO()
    Image.fromarray(np.random.default_rng(seed).integers(0, 256, (96, 96, 3), "u1")).save(
        image, "PNG"
    )
    fields = {"id": f"{slab} {seed}", "time": START.isoformat(), "slab": slab}
    return Delivery("camera", "frame", image.getvalue(), fields)


def kept(line, frames):
    names = set(line.store.names())
    return {f.properties["slab"] for f in frames if hashlib.sha256(f.payload).hexdigest() in names}


def test_only_the_unlabelled_frames_of_stone_long_gone_are_deleted(empty_line):
    line = empty_line
    needed = ["in stock", "labelled", "lately shipped", "parent of stock", "twin"]
    gone = ["shipped", "scrapped", "parent of shipped"]
    frames = [frame(slab, seed) for seed, slab in enumerate(needed + gone)]
    line.send(
        *frames,
        frame("twin in stock", needed.index("twin")),
        message("label", 1, slab="labelled", variety="Red"),
        message("cut", 1, slab="parent of stock", pieces=["a", "strip"]),
        message("cut", 2, slab="strip", pieces=["b"]),
        message("cut", 1, slab="parent of shipped", pieces=["c"]),
        *(message("ship", 3, slab=slab) for slab in ("shipped", "labelled", "twin", "a", "c")),
        message("scrap", 3, slab="scrapped"),
        message("ship", NOW, slab="lately shipped"),
    )
    records = list(line.client.records())
    list(sweep(line.client, line.store, days=1))
    assert kept(line, frames) == set(needed)
    assert list(line.client.records()) == records


def test_a_piece_that_returns_during_the_sweep_keeps_its_frame(empty_line):
    line, photo = empty_line, frame("S", 0)
    line.send(photo, message("ship", 1, slab="S"))
    steps = sweep(line.client, line.store, days=1)
    next(steps)
    line.send(message("return", 2, slab="S"))
    list(steps)
    assert kept(line, [photo]) == {"S"}
