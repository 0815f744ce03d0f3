"""Simulated readings, frames and a model of them, for the benchmarks of the line."""

import json
import uuid
from datetime import UTC, datetime
from functools import cache

import numpy as np

from slabtrace_edge.simulator import instruments
from slabtrace_edge.simulator.examples import examples
from slabtrace_edge.simulator.minerals import WAVELENGTHS_NM
from slabtrace_edge.simulator.stone import Block
from slabtrace_edge.simulator.varieties import NAMES
from slabtrace_models.inference import modelfile
from slabtrace_models.training.fit import train
from slabtrace_stream.ingest.validation import Delivery

GRID = [float(nm) for nm in WAVELENGTHS_NM]
READINGS_A_SLAB = 10
_noise = np.random.default_rng(0)


@cache
def spectra_examples():
    return list(examples(seeds=range(4), readings=8, slab_photos=0, piece_photos=0))


@cache
def model_file(frames=False):
    """The default model of the 16 simulated varieties."""
    photos = examples(seeds=range(4), readings=0, slab_photos=0) if frames else ()
    return modelfile.dumps(train([*spectra_examples(), *photos]))


@cache
def _faces():
    slabs = {variety: Block(variety, 900).slab() for variety in NAMES}
    return [
        (variety, np.array([instruments.spectrum(slab, shot) for shot in range(READINGS_A_SLAB)]))
        for variety, slab in slabs.items()
    ]


@cache
def photos():
    """A slab of each variety as a JPEG, with its mm a pixel."""
    return [instruments.photo(Block(variety, 900).slab(), 0) for variety in NAMES]


def stamp():
    return {"id": str(uuid.uuid4()), "time": datetime.now(UTC).isoformat()}


def message(kind, station="saw", **fields):
    return Delivery(station, kind, json.dumps(stamp() | fields).encode())


def readings(slab, number, station="saw"):
    """The readings of the `number`th slab, each unlike any other."""
    _, curves = _faces()[number % len(NAMES)]
    noisy = (curves + _noise.normal(0, 0.0005, curves.shape)).round(4).tolist()
    return [
        message("spectrum", station, slab=slab, wavelengths_nm=GRID, reflectance=curve)
        for curve in noisy
    ]


def frame(slab, number, station="camera"):
    jpeg, mm_per_pixel = photos()[number % len(NAMES)]
    fields = stamp() | {"slab": slab, "mm_per_pixel": str(mm_per_pixel)}
    return Delivery(station, "frame", jpeg + uuid.uuid4().bytes, fields)


def shift(count, prefix, together=20):
    """`count` readings, with `together` slabs on the line at a time."""
    found = []
    for first in range(0, -(-count // READINGS_A_SLAB), together):
        slabs = [readings(f"{prefix}-{n}", n) for n in range(first, first + together)]
        found += [reading for turn in zip(*slabs, strict=True) for reading in turn]
    return found[:count]


def slab_of(reading):
    return json.loads(reading.payload)["slab"]


def variety(number):
    return NAMES[number % len(NAMES)]
