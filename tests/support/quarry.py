"""Made-up spectra that vary as stone does: by variety, by specimen and by spot."""

from functools import cache

import numpy as np

from slabtrace_models.data.samples import Curve, Example
from slabtrace_models.inference.fusion import fuse
from slabtrace_models.training.fit import train

GRID = tuple(np.arange(400.0, 701, 20).tolist())
VARIETIES = ("Ash", "Birch", "Clay", "Dune")

_WAVES = np.cos(np.outer(np.arange(6), np.linspace(0, np.pi, len(GRID))))


def typical(variety):
    """Ash and Birch are look-alikes. Clay and Dune are far from them and from each other."""
    number = VARIETIES.index(variety)
    return 0.4 + [0.0, 0.014, 0.09, 0.09][number] * _WAVES[number]


def readings(variety, specimen, count, *, off=0.0, **state):
    """Different spots of one specimen, with `off` added to each."""
    rng = np.random.default_rng([VARIETIES.index(variety), specimen])
    stone = typical(variety) + off + rng.normal(0, 0.003, 6) @ _WAVES
    spots = rng.normal(0, 0.005, (count, 6)) @ _WAVES + rng.normal(0, 0.0005, (count, len(GRID)))
    return [Curve(GRID, (stone + spot).tolist(), **state) for spot in spots]


def examples(varieties=VARIETIES, specimens=range(10), count=4, **state):
    return [
        Example(curve, variety, str(specimen), f"{variety} {specimen}")
        for variety in varieties
        for specimen in specimens
        for curve in readings(variety, specimen, count, **state)
    ]


def table(examples):
    """X, y and groups, for scikit-learn."""
    return (
        np.array([example.sample.reflectance for example in examples]),
        np.array([example.variety for example in examples]),
        np.array([f"{example.variety} {example.specimen}" for example in examples]),
    )


@cache
def model():
    """Of dry, polished stone, in SCI."""
    return train(examples(specimens=range(14), count=8, specular="SCI"))


def verdict(model, curves):
    return fuse(model.card, model.score_curves(curves), [])
