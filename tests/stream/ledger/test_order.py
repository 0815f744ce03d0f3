"""The same messages, in any order and any number of times, give the same records."""

import json
from concurrent.futures import ThreadPoolExecutor
from itertools import count

from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from tests.support.line import Line, message, reading, state_of

SLABS = st.sampled_from([*"ABCDE", "a", "X"])
SOME_SLABS = st.lists(SLABS, min_size=1, max_size=3, unique=True)
CRATES = st.sampled_from("XY")
VARIETIES = st.sampled_from(["Red", "red", "Grey", "New one", "NEW ONE"])
STATIONS = st.sampled_from(["saw", "yard"])
ORDERS = st.sampled_from("PQ")
SIZES = st.sampled_from([None, [600, 300, 20], [3000, 2000, 20]])
IDS = st.integers(0, 11).map(str)
MINUTES = st.integers(0, 6) | st.integers(100_000, 100_002)


def messages(kind, **fields):
    return st.builds(message, st.just(kind), MINUTES, by_station=STATIONS, id=IDS, **fields)


def either(kinds, **fields):
    return st.sampled_from(kinds).flatmap(lambda kind: messages(kind, **fields))


DISPOSALS = ["ship", "ship", "return", "scrap"]
MESSAGE = st.one_of(
    st.builds(reading, SLABS, st.sampled_from(["Red", "Grey", "Stranger"]), MINUTES, id=IDS),
    messages("label", slab=SLABS, variety=VARIETIES),
    messages("decide", slab=SLABS, variety=VARIETIES, by=st.just("QA")),
    messages("cut", slab=SLABS, pieces=SOME_SLABS, size_mm=SIZES),
    messages("describe", slab=SLABS, size_mm=SIZES, finish=st.sampled_from([None, "a", "b"])),
    messages("pack", container=CRATES, slabs=SOME_SLABS, order=st.none() | ORDERS),
    messages("order", order=ORDERS, variety=VARIETIES),
    either(["reserve", "unreserve"], order=ORDERS, slabs=SOME_SLABS),
    either(["hold", "release", "dismiss"], slab=SLABS, by=st.just("QA")),
    either(["hold", "release", "dismiss"], container=CRATES, by=st.just("QA")),
    messages("unpack", container=CRATES, slabs=SOME_SLABS),
    messages("move", slab=SLABS, location=st.sampled_from(["Bay", "bay", "2"])),
    messages("move", container=CRATES, location=st.sampled_from("34")),
    either(DISPOSALS, slab=SLABS, order=st.none() | ORDERS),
    either(DISPOSALS, container=CRATES, order=st.none() | ORDERS),
    messages("retract", station=STATIONS, message=IDS, by=st.just("QA")),
)


def outcome(line, batches):
    line.forget_records()
    for batch in batches:
        line.send(*batch)
    return state_of(line)


@settings(
    max_examples=40,
    phases=[Phase.generate],
    derandomize=True,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
@given(st.lists(MESSAGE, min_size=8, max_size=24), st.randoms(use_true_random=False))
def test_any_order_and_repetition_gives_equal_records(line, plant, random):
    shuffled = plant + random.sample(plant, 4)
    random.shuffle(shuffled)
    expected = outcome(line, [plant])
    assert expected["rejected"] == []
    assert outcome(line, [[one] for one in shuffled]) == expected


def test_racing_workers_give_the_records_that_one_would(line, redis_url, tmp_path):
    minutes = count()
    plant = [message("label", 0, slab="B", variety="Grey")]
    for slab in (f"S{n}" for n in range(25)):
        plant += [
            message("cut", next(minutes), slab="B", pieces=[slab]),
            reading(slab, "Red", next(minutes)),
            message("label", next(minutes), slab="B", variety=["Red", "Green"][len(plant) % 2]),
            message("pack", next(minutes), container="C", slabs=[slab]),
            message("move", next(minutes), container="C", location=slab),
        ]

    def work(share):
        worker = Line(redis_url, tmp_path)
        for delivery in share:
            worker.send(delivery)

    with ThreadPoolExecutor() as pool:
        list(pool.map(work, [plant[0::3], plant[1::3], plant[2::3], plant[::-2]]))
    assert state_of(line) == outcome(line, [plant])


def test_a_repeat_has_no_second_effect(line):
    first = reading("S", "Red", 0)
    respaced = first._replace(payload=json.dumps(json.loads(first.payload), indent=1).encode())
    line.send(first, first)
    events = len(line.events())
    acks = line.send(respaced)
    assert (line["S"].readings, line["S"].flags, len(line.events())) == (1, [], events)
    assert acks["saw"].stored == [json.loads(first.payload)["id"]]


def test_an_id_reused_for_other_content_is_kept_and_flagged(line):
    line.send(reading("A", "Red", 0, id="1"), reading("C", "Red", 0, id="1", by_station="yard"))
    line.send(reading("B", "Grey", 0, id="1"))
    assert [[flag.kind for flag in line[s].flags] for s in "ABC"] == [["reused_id"]] * 2 + [[]]
    assert line["B"].readings == 1


def test_a_time_in_the_future_is_flagged_and_counts_as_its_arrival(line):
    line.send(message("move", 0, slab="S", location="ahead", time="2999-01-01T00:00:00Z"))
    arrived = line["S"].updated
    line.send(
        message("move", 0, slab="S", location="next", time=arrived.isoformat(), by_station="yard")
    )
    assert (line["S"].location, [flag.kind for flag in line["S"].flags]) == (
        "next",
        ["future_time"],
    )
