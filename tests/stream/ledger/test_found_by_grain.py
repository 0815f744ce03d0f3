"""What a match of the grain does to the records, given the match."""

from datetime import timedelta

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from slabtrace.records import Place
from slabtrace.storage.facts import Fact, Photo
from slabtrace.verdicts import Score
from slabtrace_stream.pipeline.model_registry import live_version
from tests.stream.ledger.test_order import MESSAGE, MINUTES, SLABS, everything
from tests.support.line import START, message, model_file, reading


def photo(slab, minute, on=None, whole=False):
    frame = Photo(id=slab, time=START + timedelta(minutes=minute), slab=slab, image=slab)
    place = on and Place(on, on, (0, 0), (), whole)
    return Fact(station="camera", message=frame, digest=slab.encode(), place=place)


def send(line, *things):
    for thing in things:
        if isinstance(thing, Fact):
            score = Score(live_version(line.redis), unscored="not looked at")
            line.pipeline.ledger.record([replace(thing, score=score)], lambda _: None)
        else:
            line.send(thing)


def kinds(notes):
    return [note.kind for note in notes]


def test_a_piece_under_a_new_id_stays_in_its_crate_and_ships_with_it(line):
    send(
        line,
        message("label", 0, slab="X", variety="Grey", size_mm=[600, 300, 20]),
        reading("X", "Red", 0),
        photo("X", 0),
        message("pack", 1, container="C", slabs=["X"]),
        message("move", 2, container="C", location="Yard"),
        photo("Y", 3, on="X", whole=True),
    )
    piece = line["Y"]
    assert (piece.container, piece.location, piece.size_mm) == ("C", "Yard", (600, 300, 20))
    assert line.client.container("C").slabs == ["Y"]
    send(line, message("ship", 4, container="C"))
    assert (line["Y"].state, line["Y"].flags) == ("shipped", [])
    assert "doubtful_shipped" in kinds(line["Y"].alerts)


def test_once_packed_under_its_new_id_it_does_not_ship_with_the_old_crate(line):
    send(
        line,
        photo("X", 0),
        message("pack", 1, container="C", slabs=["X"]),
        photo("Y", 2, on="X", whole=True),
        message("pack", 3, container="D", slabs=["Y"]),
        message("ship", 4, container="C"),
    )
    assert (line["Y"].state, line["Y"].container) == ("in_stock", "D")


def test_a_match_to_stone_that_has_left_is_flagged(line):
    send(line, photo("H", 0), message("ship", 1, slab="H"))
    send(line, photo("part", 2, on="H"), photo("all", 2, on="H", whole=True))
    assert kinds(line["part"].flags) == kinds(line["all"].flags) == ["activity_after_leaving"]


MATCHES = st.fixed_dictionaries(
    {slab: st.tuples(MINUTES, st.none() | SLABS, st.booleans()) for slab in "ABCDE"}
)


@settings(max_examples=60, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.lists(MESSAGE, min_size=6, max_size=16), MATCHES, st.randoms(use_true_random=False))
def test_order_does_not_matter_with_matches_either(empty_line, messages, matches, random):
    plant = messages + [
        photo(slab, minute, None if on == slab else on, whole)
        for slab, (minute, on, whole) in matches.items()
    ]
    outcomes = []
    for order in (plant, random.sample(plant, len(plant))):
        empty_line.redis.flushall()
        empty_line.use_model(model_file())
        send(empty_line, *order)
        outcomes.append(everything(empty_line))
    assert outcomes[0] == outcomes[1]
