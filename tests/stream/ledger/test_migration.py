"""Format 1 opens under the present rules. `tests/stored/make_records.py` made the sample."""

import lzma
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import msgspec
import pytest
from msgspec.structs import asdict

from slabtrace.errors import Unavailable
from slabtrace.stock import Stock
from slabtrace.storage import keys
from slabtrace.storage.label_index import class_key
from slabtrace_stream.ingest.validation import Delivery
from slabtrace_stream.ledger import Ledger, migrate, migration
from slabtrace_stream.ledger.judgement import VERDICT_FIELDS
from tests.support.line import kinds, state_of
from tests.support.waiting import wait_for

FILE = Path(__file__).parents[2] / "stored" / "records-format-1.xz"
SAMPLE = msgspec.msgpack.decode(lzma.decompress(FILE.read_bytes()))
SENT = [Delivery(*each) for each in SAMPLE["messages"]]


def restore(line):
    line.redis.flushall()
    with line.redis.pipeline() as pipe:
        for key, kind, value in SAMPLE["redis"]:
            if kind == b"hash":
                pipe.hset(key, mapping=value)
            elif kind == b"zset":
                pipe.zadd(key, value)
            else:
                for entry_id, fields in value:
                    pipe.xadd(key, fields, entry_id)
        pipe.execute()


@pytest.fixture
def old(empty_line):
    restore(empty_line)
    return empty_line


def test_ids_that_are_now_one_are_merged_and_every_fact_is_kept(old):
    with pytest.raises(Unavailable, match="upgraded"):
        old["bit"]
    migrate(old.redis)
    slab = old["Porriño-1"]
    assert (slab.readings, slab.pieces, slab.location, slab.area_m2) == (2, ["bit"], "Yard 3", 0.81)
    assert (old["BIT"].stock, kinds(old["BIT"].alerts)) == (False, ["unknown_id"])
    assert (old["id 0"].void, old["id 5"].void) == (False, True)
    steps = (step for trace in state_of(old)["traces"] for step in trace.history)
    crates = (f for id_ in ("frame", "crate") for f in old.client.container_dossier(id_).facts)
    assert len({step.digest for step in steps} | {f.digest.hex() for f in crates}) == len(SENT)
    assert len(old.redis.keys(keys.slab("*"))) == len(list(old.client.records()))
    assert old.events() == []


def test_verdicts_and_training_labels_are_carried_over(old):
    migrate(old.redis)
    assert (old["gone"].variety, old["kept"].variety) == ("Red", "Ruby")
    assert old.redis.zrange(class_key("spectrum:Grey"), 0, -1) == ["Porriño-1".encode()]
    assert state_of(old)["taught"] == {each.key: each.variety for each in old.client.examples()}


def test_it_gives_the_records_that_the_same_messages_give_afresh(old):
    def outcome():
        state, ignored = state_of(old), {*VERDICT_FIELDS, "alerts"}
        records = [asdict(trace.record) for trace in state["traces"]]
        physical = [{k: v for k, v in record.items() if k not in ignored} for record in records]
        shipments = [[each.slabs for each in crate.shipments] for crate in state["containers"]]
        return physical, shipments, Stock(old.client).by("location")

    # The ledger upgrades a plant by itself, and still knows a repeat afterwards.
    Ledger(old.redis).record(old.validator.admit(SENT[-50:]).facts, lambda _: None)
    migrated = outcome()
    old.redis.flushall()
    old.send(*SENT)
    assert outcome() == migrated


def test_a_kill_at_any_point_and_racing_workers_change_nothing(old, redis_url, monkeypatch):
    migrate(old.redis)
    expected = state_of(old)

    monkeypatch.setattr(migration, "_STEP", 40)
    restore(old)
    restarts = 0
    while next(migration.migration_steps(old.redis), False) is None:
        restarts += 1
    assert restarts > 10
    assert state_of(old) == expected

    restore(old)
    script = (
        "import sys; from slabtrace import Client; from slabtrace_stream.ledger import migration;"
        "migration._STEP = 1; migration.migrate(Client(sys.argv[1]).redis)"
    )
    with subprocess.Popen([sys.executable, "-c", script, redis_url]) as worker:
        wait_for(lambda: old.redis.exists(keys.MIGRATION_FACTS))
        worker.kill()
    with ThreadPoolExecutor() as pool:
        list(pool.map(migrate, [old.redis] * 3))
    assert state_of(old) == expected
