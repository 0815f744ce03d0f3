"""Messages that end their process, by real kills."""

import subprocess
import sys

import msgspec
import pytest

from slabtrace.storage import keys
from slabtrace_edge.simulator import instruments, stone
from slabtrace_stream.ingest.validation import Delivery
from slabtrace_stream.retry import MAX_CRASHES
from tests.support.line import reading

# Imports once, and forks a process for each delivery of the batch until one survives it.
RESTARTS = """
import os, secrets, signal, sys
import msgspec
from slabtrace.storage.connection import connect
from slabtrace.storage.facts import Fact
from slabtrace.storage.file_store import FileStore
from slabtrace_stream.fingerprints.plant_index import PlantIndex
from slabtrace_stream.pipeline import pipeline
from slabtrace_stream.retry import crashes

redis_url, store, stage, guarded = sys.argv[1:]
owner, name = {
    "scoring": (pipeline, "score_photo"),
    "enrolment": (PlantIndex, "enrol"),
    "colour": (pipeline, "colour_readings"),
}[stage]
original = getattr(owner, name)

def fatal(*arguments, **options):
    if "slab='fatal'" in repr(arguments):
        os.kill(os.getpid(), signal.SIGKILL)
    return original(*arguments, **options)

setattr(owner, name, fatal)
pipeline._GUARDED_BATCHES = int(guarded)
facts = msgspec.msgpack.decode(sys.stdin.buffer.read(), type=list[Fact])
for kills in range(20):
    if not os.fork():
        crashes._PROCESS_TOKEN = secrets.token_hex(6).encode()
        pipeline.Pipeline(connect(redis_url), FileStore(store)).process(facts)
        os._exit(0)
    if os.wait()[1] == 0:
        break
print(kills)
"""


def frame(slab, seed):
    image = instruments.photo(stone.Block("Silver Grey", seed).slab(0, "polished"), 0)[0]
    return Delivery(
        "saw", "frame", image, {"id": slab, "time": "2026-01-05T08:00:00Z", "slab": slab}
    )


@pytest.mark.parametrize(("stage", "guarded"), [("scoring", 0), ("enrolment", 0), ("colour", 1)])
def test_a_message_that_kills_its_process_is_set_aside_and_its_batch_is_recorded(
    line, redis_url, tmp_path, stage, guarded
):
    if stage == "colour":
        batch = [reading(slab, "Red", 0, id=slab) for slab in ("sound", "fatal", "last")]
    else:
        batch = [frame("sound", 1), frame("fatal", 2)]
    facts, _ = line.validator.admit(batch)
    done = subprocess.run(
        [sys.executable, "-c", RESTARTS, redis_url, tmp_path / "store", stage, str(guarded)],
        input=msgspec.msgpack.encode(facts),
        capture_output=True,
    )
    assert int(done.stdout) == MAX_CRASHES, done.stderr.decode()
    [entry] = line.client.rejected()
    assert (entry.id, entry.replay) == ("fatal", True)
    assert f"died {MAX_CRASHES} times" in entry.reason
    assert line["sound"].frames + line["sound"].readings == 1

    assert [each.id for each in line.pipeline.replay()] == ["fatal"]
    assert line["fatal"].frames + line["fatal"].readings == 1
    assert not line.redis.exists(keys.CRASH_COUNTS)
