from types import SimpleNamespace

import pytest
from faust.types import TP

from slabtrace.errors import SlabtraceError
from slabtrace_stream.runners.cluster.offsets import Offsets

FIRST = TP("readings", 0)


def record(offset):
    return SimpleNamespace(tp=FIRST, topic=FIRST.topic, partition=0, offset=offset)


@pytest.fixture
def offsets():
    offsets = Offsets()
    offsets.start_at({FIRST: 5})
    return offsets


def test_only_what_is_recorded_may_be_committed(offsets):
    for offset in (5, 6, 5, 6, 7):
        offsets.note_taken(record(offset))
    assert offsets.recorded == {FIRST: 5}
    offsets.note_recorded([record(5), record(6), record(5)])
    assert offsets.recorded == {FIRST: 7}


def test_a_record_that_faust_dropped_stops_the_worker(offsets):
    with pytest.raises(SlabtraceError, match="offsets 5 to 6 of readings"):
        offsets.note_taken(record(7))


def test_a_partition_that_has_moved_is_not_committed(offsets):
    offsets.note_taken(record(5))
    offsets.start_at({})
    offsets.note_recorded([record(5)])
    assert offsets.recorded == {}
