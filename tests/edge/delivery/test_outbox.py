import sqlite3
from contextlib import closing

import pytest

from slabtrace.errors import SlabtraceError
from slabtrace.limits import MEGABYTE
from slabtrace_edge.delivery.outbox import Outbox, OutboxEntry, OutboxFull, OutboxInUse

MOVE = OutboxEntry("m", "move", b"{}")
FRAME = OutboxEntry("f", "frame", b"{}", b"x" * MEGABYTE)


@pytest.fixture
def outbox(tmp_path):
    with closing(Outbox(tmp_path / "outbox")) as opened:
        yield opened


def test_entries_and_sources_outlive_the_process(outbox):
    assert outbox.put([FRAME, MOVE], source="file")
    outbox.close()
    with closing(Outbox(outbox.path)) as again:
        assert not again.put([MOVE], source="file")
        assert (again.count, again.size) == (2, FRAME.size + MOVE.size)
        assert again.entries(again.refs(frames=False, after=0, limit=9)) == [MOVE]
        assert again.entries(again.refs(frames=True, after=0, limit=9)) == [FRAME]


def test_delivery_gives_the_disk_back(outbox):
    outbox.put([FRAME] * 10)
    outbox.remove(outbox.refs(frames=True, after=0, limit=10))
    assert (outbox.count, outbox.size, outbox.age_s()) == (0, 0, 0)
    outbox.close()
    assert outbox.path.stat().st_size < MEGABYTE / 10


def test_filling_disk_warns_then_refuses_frames_then_all_and_drops_nothing(outbox, monkeypatch):
    def free(megabytes):
        monkeypatch.setattr(outbox, "_free_bytes", lambda: megabytes * MEGABYTE)

    free(5000)
    assert outbox.warning() is None
    free(1000)
    outbox.put([FRAME])
    assert "room for 744 MB" in outbox.warning()
    free(200)
    with pytest.raises(OutboxFull, match="not kept"):
        outbox.put([FRAME], source="photo")
    outbox.put([MOVE])
    free(10)
    with pytest.raises(OutboxFull):
        outbox.put([MOVE])
    assert outbox.count == 2
    assert not outbox.has_taken("photo")


def test_second_user_is_refused(outbox):
    with pytest.raises(OutboxInUse, match="another station"):
        Outbox(outbox.path)


def test_newer_or_foreign_file_is_refused_and_left_alone(tmp_path):
    with closing(sqlite3.connect(tmp_path / "newer")) as db:
        db.execute("PRAGMA user_version = 2")
    with pytest.raises(SlabtraceError, match="format 2"):
        Outbox(tmp_path / "newer")
    (tmp_path / "notes").write_text("notes " * 200)
    with pytest.raises(SlabtraceError, match="not a database"):
        Outbox(tmp_path / "notes")
    assert (tmp_path / "notes").read_text() == "notes " * 200
