import hashlib
import time

import pytest
import redis

from slabtrace.config.settings import Retention
from slabtrace.errors import EventsExpired, SlabtraceError
from slabtrace.storage import keys
from slabtrace_edge.simulator import instruments, stone
from slabtrace_stream import retry
from slabtrace_stream.ingest.validation import Delivery
from slabtrace_stream.pipeline import model_registry
from slabtrace_stream.retention import streams
from tests.support.line import Line, message, model_file, reading

FIELDS = {"id": "f1", "time": "2026-01-05T08:00:00Z", "slab": "S"}


@pytest.fixture(scope="module")
def jpeg():
    return instruments.photo(stone.Block("Silver Grey", 1).slab(0, "polished"), 0)[0]


def test_a_bad_message_is_kept_with_its_reason_and_the_next_goes_through(line, jpeg):
    broken, cut_short = Delivery("saw", "move", b"{"), Delivery("saw", "frame", jpeg[:9000], FIELDS)
    [ack] = line.send(broken, cut_short, reading("S", "Red", 0, id="good"), broken).values()
    assert ack.stored == ["good"]
    assert [refusal.id for refusal in ack.rejected] == [None, "f1", None]
    assert ack.rejected[0].sha256 == hashlib.sha256(b"{").hexdigest()
    assert "truncated" in ack.rejected[1].reason
    assert line.client.health().rejected == 2
    assert {line.store.get(entry.sha256) for entry in line.client.rejected()} == {b"{", jpeg[:9000]}
    assert (line["S"].readings, line["S"].frames) == (1, 0)


def test_a_frame_goes_to_the_file_store_even_if_the_model_cannot_score_it(line, jpeg):
    line.send(Delivery("saw", "frame", jpeg, FIELDS))
    record = line["S"]
    assert (record.frames, record.status, line.store.get(record.photo)) == (1, "uncertain", jpeg)
    assert record.reasons


def test_the_stage_defaults_to_the_stations(redis_url, tmp_path):
    line = Line(redis_url, tmp_path, stages=lambda: {"saw": "sawing"})
    line.send(reading("A", "Red", 0), reading("B", "Red", 0, stage="polishing"))
    assert (line["A"].stage, line["B"].stage) == ("sawing", "polishing")


def test_a_message_that_crashes_the_ledger_is_set_aside_for_replay(line):
    line.redis.hset(keys.DOSSIERS, "bad", b"not a dossier")
    line.send(reading("A", "Red", 0), reading("bad", "Red", 0), reading("B", "Red", 0))
    assert [record.id for record in line.client.records()] == ["A", "B"]
    assert [entry.replay for entry in line.client.rejected()] == [True]
    assert list(line.pipeline.replay()) == []

    line.redis.hdel(keys.DOSSIERS, "bad")
    assert len(list(line.pipeline.replay())) == 1
    assert (line["bad"].variety, line.client.health().rejected) == ("Red", 0)


def test_a_full_redis_is_a_transient_failure_and_the_write_then_takes_effect_once(line):
    facts, _ = line.validator.admit([reading("S", "Red", 0)])
    line.redis.config_set("maxmemory", 1)
    try:
        with pytest.raises(redis.RedisError):
            line.pipeline.process(facts)
        retry.retry_forever(
            lambda: line.pipeline.process(facts), lambda _: line.redis.config_set("maxmemory", 0)
        )
    finally:
        line.redis.config_set("maxmemory", 0)
    assert (line["S"].readings, line.client.health().rejected) == (1, 0)


def test_a_damaged_model_is_refused_while_the_running_one_stays(line):
    running = model_registry.live_version(line.redis)
    line.send(reading("A", "Red", 0))
    with pytest.raises(SlabtraceError):
        line.use_model(model_file(1)[:-40])

    newer = model_registry.activate(line.redis, line.store, model_file(1))
    line.store.delete(line.redis.hget(keys.MODEL_FILES, newer).decode())
    line.send(reading("B", "Red", 1))
    assert (line["B"].variety, line["B"].model) == ("Red", running)


def test_records_of_a_later_format_are_left_alone(line):
    line.send(reading("S", "Red", 0))
    line.redis.hset(keys.PLANT, "format", keys.FORMAT_VERSION + 1)
    with pytest.raises(SlabtraceError, match="newer Slabtrace"):
        line["S"]
    with pytest.raises(SlabtraceError, match="newer Slabtrace"):
        line.send(reading("S", "Red", 1))


def test_a_reader_that_resumes_from_before_the_retention_is_told(line):
    for slab in "AB":
        line.send(message("label", 0, slab=slab, variety="Red"))
    *_, missed_one, missed_none = (event.event_id for event in line.events())
    time.sleep(0.01)
    streams.trim_streams(line.redis, Retention(events_days=1e-9))
    line.send(message("label", 0, slab="C", variety="Red"))

    assert [event.slab for event in line.client.events(missed_none, follow=False)] == ["C"]
    with pytest.raises(EventsExpired):
        list(line.client.events(missed_one, follow=False))
    assert line["A"].variety == "Red"


def test_a_fault_in_background_work_stops_no_message(line, monkeypatch, caplog):
    monkeypatch.setattr(line.pipeline.ledger, "work", lambda: 1 / 0)
    line.send(reading("A", "Red", 0))
    line.send(reading("B", "Red", 0))
    assert (line["B"].variety, caplog.text.count("ZeroDivisionError")) == ("Red", 1)
