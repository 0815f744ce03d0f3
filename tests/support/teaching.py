"""Labelled slabs for the learning loop, as deliveries."""

import random
from zlib import crc32

from tests.support.line import GRID, message, reflectance

STONES = ("Grey", "Red", "Green")


def measured(slab, stone, *, readings=2, gain=1, station="saw"):
    seeds = (crc32(f"{slab} {station} {shot}".encode()) for shot in range(readings))
    curves = ([round(gain * value, 4) for value in reflectance(stone, seed)] for seed in seeds)
    fields = {"slab": slab, "wavelengths_nm": GRID, "by_station": station}
    return [message("spectrum", 2, reflectance=curve, **fields) for curve in curves]


def coded(slab, stone, variety=None, **measuring):
    label = message("label", 1, slab=slab, variety=variety or stone)
    return [label, *measured(slab, stone, **measuring)]


def lot(name, count, stones=STONES, **measuring):
    """`count` slabs of each stone, with true codes and no declared block."""
    ids = [(f"{name}-{stone}-{n}", stone) for n in range(count) for stone in stones]
    return [each for slab, stone in ids for each in coded(slab, stone, **measuring)]


def shuffled_lot(name, count, seed=0):
    stones = list(STONES) * count
    varieties = random.Random(seed).sample(stones, len(stones))
    slabs = enumerate(zip(stones, varieties, strict=True))
    return [each for n, pair in slabs for each in coded(f"{name}-{n}", *pair)]


def block(name, stone, slabs=4):
    ids = [f"{name}/{n}" for n in range(slabs)]
    return [message("cut", 0, slab=name, pieces=ids), *(d for i in ids for d in coded(i, stone))]
