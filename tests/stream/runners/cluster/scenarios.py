"""What stations send, with some of what must then be true. Each scenario has IDs of its own."""

import random
from dataclasses import dataclass, field

from slabtrace_stream.ingest.validation import Delivery
from tests.support.line import START, message, reading, retraction
from tests.support.stones import shoot, stone


@dataclass
class Scenario:
    """`expected` has fields of records by ID, and `rejected` a part of each reason."""

    deliveries: list[Delivery]
    expected: dict[str, dict]
    rejected: list[str] = field(default_factory=list)


def frame(slab, image, id):
    return Delivery("saw", "frame", image, {"id": id, "time": START.isoformat(), "slab": slab})


def from_block_to_lorry():
    return Scenario(
        [
            message("label", 0, slab="B-1", variety="Red"),
            message("cut", 1, slab="B-1", pieces=["B-1/07", "B-1/ñ #+"]),
            reading("B-1/07", "Red", 2),
            message("pack", 3, by_station="yard", container="C-1", slabs=["B-1/07"]),
            message("ship", 4, by_station="yard", container="C-1", order=7),
        ],
        {
            "B-1": {"state": "cut"},
            "B-1/07": {"status": "confirmed", "source": "inherited", "state": "shipped"},
            "B-1/ñ #+": {"status": "unverified", "variety": "Red", "state": "in_stock"},
        },
    )


def verdicts_and_corrections():
    mis_scan = message("label", 1, slab="V-4", variety="Green")
    return Scenario(
        [
            reading("V-1", "Green", 0),
            reading("V-2", "Stranger", 0),
            message("label", 0, slab="V-3", variety="Grey"),
            reading("V-3", "Red", 1),
            retraction(mis_scan, 2),
            message("label", 0, slab="V-4", variety="Grey"),
            mis_scan,
            reading("V-5", "Red", 0),
            message("decide", 1, by_station="yard", slab="V-5", variety="Grey", by="QA"),
        ],
        {
            "V-1": {"status": "identified", "variety": "Green"},
            "V-2": {"status": "unknown", "variety": None},
            "V-3": {"status": "mismatch", "measured": "Red"},
            "V-4": {"variety": "Grey"},
            "V-5": {"status": "confirmed", "variety": "Grey"},
        },
    )


def repeats_and_a_reused_id():
    first = reading("R-1", "Red", 0, id="twice")
    return Scenario(
        [first, first, first, reading("R-2", "Grey", 1, id="twice")],
        {"R-1": {"readings": 1}, "R-2": {"readings": 1}},
    )


def bad_input_among_good():
    photo = shoot(stone(1))
    return Scenario(
        [
            Delivery("saw", "spectrum", b'{"id": "torn", "slab": '),
            Delivery("saw", "spectra", b'{"id": "misspelt"}'),
            reading("X-1", "Red", 0, reflectance=[0.5]),
            frame("X-1", photo[: len(photo) // 2], "half a photo"),
            reading("X-1", "Red", 1),
        ],
        {"X-1": {"readings": 1, "frames": 0}},
        ["broken JSON", "unknown kind", "reflectance", "JPEG"],
    )


def frames_by_reference():
    large = shoot(stone(3)) + bytes(2_000_000)  # more than a Kafka record may hold
    return Scenario(
        [
            message("label", 0, slab="F-1", variety="Grey"),
            frame("F-1", shoot(stone(2)), "small photo"),
            frame("F-2", large, "large photo"),
        ],
        {"F-1": {"frames": 1, "variety": "Grey"}, "F-2": {"frames": 1}},
    )


def a_cut_a_new_label_and_a_crates_move_racing():
    """The three have different keys, so over 40 families they meet on both workers."""
    deliveries, expected = [], {}
    for n in range(40):
        slab, crate, pieces = f"S{n}", f"crate {n}", [f"S{n}/a", f"S{n}/b"]
        family = [
            message("label", 0, slab=slab, variety="Grey"),
            message("cut", 1, slab=slab, pieces=pieces),
            message("cut", 2, slab=pieces[1], pieces=[f"S{n}/b1"]),
            reading(pieces[0], "Red", 2),
            message("pack", 3, by_station="yard", container=crate, slabs=[pieces[0], f"S{n}/b1"]),
            message("move", 4, by_station="yard", container=crate, location=f"bay {n}"),
            message("label", 5, by_station="yard", slab=slab, variety="Red"),
        ]
        deliveries += random.Random(n).sample(family, len(family))
        moved = {"variety": "Red", "container": crate, "location": f"bay {n}"}
        expected |= {pieces[0]: moved | {"status": "confirmed"}, f"S{n}/b1": moved}
    return Scenario(deliveries, expected)


def holds_orders_and_a_stocktake():
    """These kinds have no slab of their own, or reach others than the one that they name."""
    return Scenario(
        [
            message("reserve", 3, by_station="yard", order="O-1", slabs=["H-1", "H-2"]),
            message("unreserve", 4, by_station="yard", order="O-1", slabs=["H-2"]),
            message("hold", 2, slab="H-1", by="QA", reason="cracked"),
            message("hold", 2, slab="H-2", by="QA"),
            message("release", 3, slab="H-2", by="QA"),
            message("order", 0, by_station="yard", order="O-1", variety="Red"),
            *(message("label", 0, slab=slab, variety="Red") for slab in ("H-1", "H-2")),
            message("describe", 1, slab="H-2", attributes={"grade": "A"}),
            message("cut", 5, slab="H-1", pieces=["H-1a"]),
            message("count", 6, by_station="yard", location="Bay 9", slabs=["H-2"]),
        ],
        {
            "H-1a": {"reserved": "O-1"},
            "H-2": {"reserved": None, "held": None, "attributes": {"grade": "A"}},
        },
    )


def slips_of_the_hand():
    """Mis-scans, remnants and loads, in a shuffled order of arrival."""
    size = [3000, 2000, 20]
    slabs = ["M-1005/02", "Porriño-1", "M-2", "M-3", "M-4", "M-5", "M-6"]
    halves = [[1000, 2000, 20], [2000, 2000, 20]]
    deliveries = [
        *(message("label", 0, slab=slab, variety="Red", size_mm=size) for slab in slabs),
        message("move", 1, by_station="yard", slab="m-1005/02", location="Yard 3"),
        message("move", 1, by_station="yard", slab="Porrin\u0303o-1", location="Yard 3"),
        message("cut", 1, slab="M-2", pieces=["M-2a", "M-2"], size_mm=halves),
        message("cut", 1, slab="M-3", pieces=["M-3a", "M-3b"], size_mm=[9000, 3000, 20]),
        message("move", 1, by_station="yard", container="MC-1", location="North bay"),
        message("pack", 2, container="MC-1", slabs=["M-4"]),
        message("pack", 2, container="MC-2", slabs=["M-5", "M-6"]),
        message("move", 3, by_station="yard", slab="M-5", location="Bridge saw 2"),
        message("ship", 4, by_station="yard", container="MC-2", order="MO-1"),
        message("label", 5, slab="M-6", variety="Grey"),
    ]
    return Scenario(
        random.Random(0).sample(deliveries, len(deliveries)),
        {
            "m-1005/02": {"stock": False},
            "M-1005/02": {"stock": True, "location": None},
            "Porriño-1": {"location": "Yard 3"},
            "M-2": {"stock": True, "area_m2": 4},
            "M-3a": {"area_m2": None},
            "M-4": {"location": "North bay"},
            "M-5": {"state": "in_stock", "container": None},
            "M-6": {"state": "shipped", "location": None, "variety": "Grey"},
        },
    )


SCENARIOS = {
    make.__name__: make()
    for make in (
        from_block_to_lorry,
        verdicts_and_corrections,
        repeats_and_a_reused_id,
        bad_input_among_good,
        frames_by_reference,
        holds_orders_and_a_stocktake,
        slips_of_the_hand,
        a_cut_a_new_label_and_a_crates_move_racing,
    )
}
