"""A frame whose search ends its process, by real kills."""

import subprocess
import sys

import msgspec

from slabtrace.storage import keys
from slabtrace_stream.retry import MAX_CRASHES
from tests.stream.fingerprints.frames import PIECE, SLAB, frame

# Forks a worker that takes the batch and then catches up, until one survives both.
RESTARTS = """
import os, secrets, signal, sys
import msgspec
from slabtrace.storage.connection import connect
from slabtrace.storage.facts import Fact
from slabtrace.storage.file_store import FileStore
from slabtrace_stream.fingerprints.plant_index import PlantIndex
from slabtrace_stream.pipeline import pipeline
from slabtrace_stream.retry import crashes
import slabtrace_stream.fingerprints.matcher

PlantIndex.parent_search = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
pipeline._GUARDED_BATCHES = 0
facts = msgspec.msgpack.decode(sys.stdin.buffer.read(), type=list[Fact])
for kills in range(20):
    if not os.fork():
        crashes._PROCESS_TOKEN = secrets.token_hex(6).encode()
        worker = pipeline.Pipeline(connect(sys.argv[1]), FileStore(sys.argv[2]))
        worker.process(facts)
        while worker.catch_up():
            pass
        os._exit(0)
    if os.wait()[1] == 0:
        break
print(kills)
"""


def test_a_frame_whose_search_kills_its_process_is_set_aside(line, redis_url, tmp_path):
    line.send(frame("S", SLAB, 0))
    facts, _ = line.validator.admit([frame("U", PIECE, 1, True)])
    done = subprocess.run(
        [sys.executable, "-c", RESTARTS, redis_url, tmp_path / "store"],
        input=msgspec.msgpack.encode(facts),
        capture_output=True,
    )
    assert int(done.stdout) == MAX_CRASHES, done.stderr.decode()
    [entry] = line.client.rejected()
    assert f"died {MAX_CRASHES} times while searching" in entry.reason
    assert (line["U"].frames, line.redis.exists(keys.SEARCH_TASKS)) == (1, 0)

    assert len(list(line.pipeline.replay())) == 1
    assert line["U"].parent == "S"
