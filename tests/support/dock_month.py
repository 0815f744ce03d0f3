"""A made-up month of loads, right and wrong, sent through the real ledger."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from slabtrace.shades.difference import delta_e
from slabtrace_models.data.colorimetry import lab
from tests.support.line import message
from tests.support.stone_curves import GRID, reflectance

FAULTS = (
    *("held", "doubtful", "other order", "variety", "thickness"),
    *("two crates apart", "one crate of two shades"),
)
_MINUTES_IN_A_MONTH = 30 * 24 * 60
_BATCH = 400


class Stone(NamedTuple):
    """`spots(block, slab, count)` gives that many reflectance curves of a slab."""

    name: str
    wavelengths_nm: list[float]
    spots: Callable


class Load(NamedTuple):
    """`packing` is all that happens before the truck comes, and `shipping` the rest."""

    fault: str | None
    order: str
    slabs: list[str]
    crates: list[str]
    packing: list
    shipping: list


def even_stone(name):
    """Fine-grained: its readings scatter by about 1 in L*."""

    def spots(block, slab, count):
        gains = np.random.default_rng([block, slab]).normal(1, 0.03, (count, 1))
        return gains * reflectance(name, block)

    return Stone(name, GRID, spots)


def month(seed, stones, wrong, right, *, readings=3, gap=14, faults=FAULTS, most_slabs=12):
    """Each load has one or two crates, each from a block of its own, in shades up to 1.5 apart.

    A load that is off shade has them `gap` apart.
    """
    rng = np.random.default_rng(seed)
    kinds = [faults[number % len(faults)] for number in range(wrong)] + [None] * right
    for number, at in enumerate(rng.permutation(len(kinds))):
        minute = number * _MINUTES_IN_A_MONTH / len(kinds)
        stone = stones[rng.integers(len(stones))]
        count = int(rng.integers(2, most_slabs + 1))
        yield _load(rng, seed * 10**5 + number, minute, stone, kinds[at], count, readings, gap)


def _load(rng, number, minute, stone, fault, count, readings, gap):
    order, is_off_shade = f"O-{number}", fault in FAULTS[-2:]
    count = 2 if fault == "one crate of two shades" else count
    split = count // 2 if is_off_shade or rng.random() < 0.5 else count
    gain = _gain(stone, number, gap if is_off_shade else rng.uniform(0, 1.5))
    slabs = [f"B{number}{'ab'[at >= split]}/{at}" for at in range(count)]
    crate_of = {s: f"C-{s.split('/')[0]}" for s in slabs}
    if fault == "one crate of two shades":
        crate_of = dict.fromkeys(slabs, f"C-{number}")
    odd = slabs[rng.integers(count)]
    sent = [message("order", minute, order=order, variety=stone.name, thickness_mm=20)]
    for at, slab in enumerate(slabs):
        own = fault if slab == odd else None
        size = [2800, 1700, 30 if own == "thickness" else round(rng.uniform(19.5, 20.5), 1)]
        sent.append(message("cut", minute, slab=slab.split("/")[0], pieces=[slab], size_mm=size))
        if own != "doubtful":
            variety = "Another" if own == "variety" else stone.name
            sent.append(message("label", minute + 0.1, slab=slab, variety=variety))
        for spot in stone.spots(number, at, readings) * (gain if at >= split else 1):
            curve = {"wavelengths_nm": stone.wavelengths_nm, "reflectance": spot.round(4).tolist()}
            sent.append(message("spectrum", minute + 0.2, slab=slab, **curve))
        sent.append(_set_aside(minute + 1, slab, order, own))
        packing = {"container": crate_of[slab], "slabs": [slab], "order": order}
        sent.append(message("pack", minute + 2 + at / 10, **packing))
    crates = list(dict.fromkeys(crate_of.values()))
    shipping = [message("ship", minute + 10, container=crate, order=order) for crate in crates]
    return Load(fault, order, slabs, crates, sent, shipping)


def _set_aside(minute, slab, order, fault):
    if fault == "held":
        return message("hold", minute, slab=slab, by="QA")
    holder = f"{order}x" if fault == "other order" else order
    return message("reserve", minute, order=holder, slabs=[slab])


def _gain(stone, block, gap):
    """The factor on the reflectance that moves the block's mean shade by `gap`."""
    mean = np.mean(stone.spots(block, 0, 24), axis=0)
    shade = lab(stone.wavelengths_nm, mean)
    gains = np.geomspace(1, 0.3 if shade[0] > 50 else 6, 300)
    shades = lab(stone.wavelengths_nm, gains[:, None] * mean)
    return next(g for g, other in zip(gains, shades, strict=True) if delta_e(shade, other) >= gap)


def send_all(line, deliveries):
    for start in range(0, len(deliveries), _BATCH):
        line.send(*deliveries[start : start + _BATCH])


def with_alerts(line, loads):
    """The loads that have a red line on any of their pieces."""
    return [load for load in loads if any(r.alerts for r in line.client.records_of(load.slabs))]
