"""A small yard for the tests of orders."""

import msgspec

from slabtrace.config.catalogue import Variety
from slabtrace.storage import keys
from tests.support.line import message
from tests.support.stone_curves import GRID, reflectance

GREY = Variety(
    name="Grey",
    aliases=["Gris Perla"],
    traditional_name="Gris Perla",
    petrological_family="granite",
    typical_colour="grey",
    place_of_origin="Meis, Spain",
)
SLAB_MM = [2500, 2000, 20]


def use_catalogue(line):
    line.redis.hset(keys.PLANT, "catalogue", msgspec.json.encode([GREY, Variety(name="Red")]))


def shade(slab, gain, minute=3, stone="Grey"):
    curve = [round(value * gain, 4) for value in reflectance(stone, 3)]
    return message("spectrum", minute, slab=slab, wavelengths_nm=GRID, reflectance=curve)


def block(id, gains, *, location="Bay 1", variety="Grey", size_mm=SLAB_MM, minute=0):
    """A slab of 5 m² for each gain, which sets its shade; with None it has no shade."""
    slabs = [f"{id}/{number + 1}" for number in range(len(gains))]
    return [
        message("label", minute, slab=id, variety=variety, size_mm=[2500, 2000, 400]),
        message("move", minute + 1, slab=id, location=location),
        message("cut", minute + 2, slab=id, pieces=slabs, size_mm=size_mm),
        *(
            shade(s, gain, minute + 3, variety)
            for s, gain in zip(slabs, gains, strict=True)
            if gain
        ),
    ]


def yard(line):
    """The block A is even in shade, and B is not."""
    use_catalogue(line)
    line.send(
        *block("A", [1.0, 1.01, 1.02, 1.03]),
        *block("B", [0.5, 0.7, 0.85, 1.3], location="Bay 2"),
    )


def ship(slabs, crate, order, minute):
    return [
        message("pack", minute, container=crate, slabs=slabs, order=order),
        message("ship", minute + 1, container=crate, order=order),
    ]
