from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from slabtrace_stream.learning import gate
from slabtrace_stream.learning.holdout import TrainedOn, examples_of, split
from slabtrace_stream.learning.holdout_metrics import Prediction
from slabtrace_stream.learning.label_index import LabelledClass, ranks
from slabtrace_stream.learning.sample import LabelledStone
from slabtrace_stream.learning.schedule import DAY_S, Attempt, due

quick = settings(derandomize=True, deadline=None, max_examples=150)


def stones(*lots):
    """Each lot is a variety, a block and a number of slabs."""
    slabs = [(variety, block) for variety, block, count in lots for _ in range(count)]
    return [LabelledStone(f"s{n}", *slab, f"s{n}", curves=[n]) for n, slab in enumerate(slabs)]


@quick
@given(
    st.lists(st.tuples(st.sampled_from("ABC"), st.sampled_from("uvwxyz"), st.integers(1, 6))),
    st.sets(st.sampled_from("uvwxyz")),
)
def test_split_holds_out_nothing_seen_and_leaves_half_of_each_variety(lots, seen_blocks):
    every = stones(*lots)
    seen = TrainedOn.of([stone for stone in every if stone.block in seen_blocks])
    training, held = split(every, seen)
    assert Counter(training + held) == Counter(every)
    assert not TrainedOn.of(held).slabs & seen.slabs
    left, all_ = (Counter(stone.variety for stone in some) for some in (training, every))
    assert all(2 * left[variety] >= count for variety, count in all_.items())


def test_whole_blocks_are_held_out_and_slabs_where_there_is_one_block():
    every = stones(*(("A", f"a{n}", 4) for n in range(10)), ("B", "b", 5))
    training, held = split(every, TrainedOn())
    assert Counter(stone.variety for stone in held) == {"A": 8, "B": 1}
    assert TrainedOn.of(training).blocks & TrainedOn.of(held).blocks == {"b"}
    specimens = Counter(
        variety for variety, _ in {(e.variety, e.specimen) for e in examples_of(every)}
    )
    assert specimens == {"A": 10, "B": 5}


@quick
@given(st.integers(0, 300_000), st.integers(3, 200))
def test_a_draw_is_bounded_and_has_the_newest(size, most):
    drawn = ranks(size, most)
    assert drawn == sorted(set(drawn))
    assert min(size, most // 2) <= len(drawn) <= most
    assert drawn[-1:] == list(range(size)[-1:])


def classes(*slabs):
    return [LabelledClass(f"spectrum:V{n}", count, 8 * count) for n, count in enumerate(slabs)]


@pytest.mark.parametrize(
    ("before", "now", "rested_s", "is_due"),
    [
        ((), (9, 2), 0, False),
        ((), (3, 3), 0, True),
        ((900, 900, 2), (900, 900, 3), 0, True),
        ((900, 900, 4), (900, 900, 5), 60, True),
        ((900, 900, 3), (900, 900, 45), 60, True),
        ((900, 900, 30), (900, 900, 45), 60, False),
        ((900, 900), (950, 950), 3600, False),
        ((900, 900), (1000, 1000), 60, False),
        ((900, 900), (1000, 1000), 3600, True),
        ((900, 900), (2000, 2000), 0, True),
        ((900, 900), (900, 901), DAY_S, True),
        ((900, 900), (900, 900), 9 * DAY_S, False),
    ],
)
def test_when_a_retraining_is_due(before, now, rested_s, is_due):
    last = Attempt(classes(*before), ended=0, seconds=60)
    assert bool(due(classes(*now), last, rested_s)) == is_due


def predictions(sure_right=0, right=0, wrong=0, sure_wrong=0):
    kinds = [("A", True)] * sure_right + [("A", False)] * right
    kinds += [("B", False)] * wrong + [("B", True)] * sure_wrong
    return [Prediction("A", "block", best, sure) for best, sure in kinds]


@pytest.mark.parametrize(
    ("ours", "theirs", "chosen", "learns_more", "passes"),
    [
        (predictions(30), predictions(30), False, False, True),
        (predictions(29, wrong=1), predictions(30), False, False, False),
        (predictions(29, wrong=1), predictions(30), False, True, True),
        (predictions(29, wrong=1), predictions(30), True, True, False),
        (predictions(20, wrong=10), predictions(30), False, True, False),
        (predictions(right=30), predictions(30), False, True, False),
        (predictions(27, sure_wrong=3), predictions(25, right=2, wrong=3), False, False, False),
        (predictions(5), predictions(5), True, False, False),
        (predictions(30), predictions(30), True, False, True),
        ([], [], False, True, False),
    ],
)
def test_no_worse_than_the_running_model(ours, theirs, chosen, learns_more, passes):
    assert (gate.is_worse(ours, theirs, chosen=chosen, learns_more=learns_more) is None) == passes
