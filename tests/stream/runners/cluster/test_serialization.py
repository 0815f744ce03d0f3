import msgspec
import pytest
from aiokafka.partitioner import DefaultPartitioner
from hypothesis import given, settings
from hypothesis import strategies as st

from slabtrace.errors import NewerFormat
from slabtrace.messages import Cut, Move
from slabtrace.storage.facts import Fact
from slabtrace.storage.file_store import FileStore
from slabtrace_stream.operations.heartbeat import HeartbeatReporter
from slabtrace_stream.runners.cluster import serialization
from slabtrace_stream.runners.cluster.recorder import Recorder
from tests.support.line import START, reading


def fact(message):
    return Fact(station="saw", message=message, digest=message.id.encode())


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(st.text("B-1/ñ石", min_size=1, max_size=4), max_size=60), st.integers(1, 12))
def test_each_fact_goes_to_the_partition_that_kafka_gives_its_slab(slabs, count):
    facts = [
        fact(Move(id=str(n), time=START, slab=s, location="yard")) for n, s in enumerate(slabs)
    ]
    partitions, seen = list(range(count)), []
    for kafka_record in serialization.pack(facts, count, store=None):
        inside = serialization.unpack(kafka_record.value, store=None)
        keys = {kafka_record.key, *(each.message.slab.encode() for each in inside)}
        assert {DefaultPartitioner()(key, partitions, partitions) for key in keys} == {
            kafka_record.partition
        }
        seen += inside
    assert sorted(seen, key=lambda each: int(each.message.id)) == facts


def test_no_record_is_too_large_for_kafka(tmp_path):
    store = FileStore(str(tmp_path))
    facts = [
        fact(Cut(id=str(n), time=START, slab="B", pieces=[f"{p:0100}" for p in range(pieces)]))
        for n, pieces in enumerate([1500, 1500, 9500, 1])
    ]
    packed = list(serialization.pack(facts, 3, store))
    assert max(len(kafka_record.value) for kafka_record in packed) < serialization.MAX_BYTES + 100
    assert [
        each for kafka_record in packed for each in serialization.unpack(kafka_record.value, store)
    ] == facts


def test_a_newer_format_waits_for_an_upgrade():
    with pytest.raises(NewerFormat):
        serialization.unpack(msgspec.msgpack.encode({"version": 99, "facts": "new"}), store=None)


def test_a_foreign_record_is_set_aside_and_its_neighbours_are_recorded(empty_line):
    line = empty_line
    facts, _ = line.validator.admit([reading("S1", "Red", 0)])
    [sound] = serialization.pack(facts, 1, line.store)
    recorder = Recorder(line.redis, line.store, HeartbeatReporter(line.redis, "worker", []))
    recorder.record([b"hello", b"", sound.value], waited_s=0)
    assert line["S1"].readings == 1
    assert {line.store.get(entry.sha256) for entry in line.client.rejected()} == {b"hello", b""}
