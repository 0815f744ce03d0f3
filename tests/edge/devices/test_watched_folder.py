import errno
import itertools
import os
import sys
from pathlib import Path

import pytest

from slabtrace_edge.agent import Agent
from slabtrace_edge.devices.camera import jpeg
from slabtrace_edge.devices.serial_port import DeviceError
from slabtrace_edge.devices.watched_folder import WatchedFolder
from slabtrace_edge.measurements import Surface
from slabtrace_edge.settings import FolderSettings
from tests.edge.instruments.emulators import marked

PHOTO = jpeg(marked("B-1021/07"))
EXPORT = "name,400,500,600,700\nB-1,10.5,20.5,30.5,40.5\n"


class Watch:
    def __init__(self, tmp_path, receiver, login):
        self.path = tmp_path / "incoming"
        self.path.mkdir()
        self._receiver, self._clock = receiver, itertools.count(0, 3)
        self._agent = lambda: Agent("scan", login, tmp_path / "outbox", announce=False)
        self.agent = None

    def start(self, **settings):
        if self.agent:
            self.agent.close()
        self.agent = self._agent()
        self.agent.start()
        self.folder = WatchedFolder(
            FolderSettings(path=str(self.path), **settings), Surface(), self.agent
        )

    def look(self, times=2):
        """All that has arrived, after so many looks 3 s apart."""
        for _ in range(times):
            self.folder.look(next(self._clock))
        self.agent.drain(60)
        return list(self._receiver.messages.values())

    def slabs(self, times=2):
        return sorted(message.slab for message in self.look(times))


@pytest.fixture
def watch(tmp_path, receiver, mosquitto):
    watching = Watch(tmp_path, receiver, mosquitto.login)
    watching.start()
    yield watching
    watching.agent.close()


def test_photo_is_taken_once_through_touches_and_restarts(watch):
    (photo := watch.path / "B-1021%2F07.JPG").write_bytes(PHOTO)
    os.utime(photo, (1.6e9, 1.6e9))
    for ignored in (".hidden.jpg", "~$lock.xlsx", "B-2.jpg.part"):
        (watch.path / ignored).write_bytes(PHOTO)
    assert watch.look(1) == []
    (frame,) = watch.look()
    assert (frame.slab, frame.time.year) == ("B-1021/07", 2020)
    watch.start()
    assert watch.look() == [frame]
    photo.touch()
    assert watch.look() == [frame]


def test_half_a_photo_is_reported_and_taken_once_whole(watch):
    (watch.path / "B-1.jpg").write_bytes(PHOTO[:-500])
    assert watch.look() == []
    assert "truncated" in str(watch.agent.health.warnings())
    (watch.path / "B-1.jpg").write_bytes(PHOTO)
    assert watch.slabs() == ["B-1"]
    assert "truncated" not in str(watch.agent.health.warnings())


def test_export_that_pauses_in_mid_number_is_not_taken(watch):
    with (watch.path / "B-1.csv").open("w") as file:
        file.write(EXPORT[:-4])
        file.flush()
        assert watch.look(20 if sys.platform == "linux" else 4) == []
        file.write(EXPORT[-4:])
    assert [each.reflectance for each in watch.look()] == [[0.105, 0.205, 0.305, 0.405]]


def test_export_with_no_last_line_end_is_taken_after_a_longer_wait(watch):
    (watch.path / "B-1.csv").write_text(EXPORT.strip())
    assert watch.look(4) == []
    assert watch.slabs(5) == ["B-1"]


def test_export_saved_again_gives_only_its_new_rows(watch):
    watch.start(slab_from="sample-name", pattern=r"(B-\d+).*")
    (watch.path / "today.csv").write_text(EXPORT)
    assert watch.slabs() == ["B-1"]
    (watch.path / "today.csv").write_text(EXPORT + "B-2 left,11,12,13,14\nB-2 right,11,12,13,14\n")
    assert watch.slabs() == ["B-1", "B-2", "B-2"]


def test_row_that_names_no_slab_is_reported_and_holds_back_no_other(watch):
    watch.start(slab_from="sample-name", pattern=r"(B-\d+)")
    (watch.path / "today.csv").write_text(EXPORT + "Target1,11,12,13,14\nB-2,11,12,13,14\n")
    assert watch.slabs(4) == ["B-1", "B-2"]
    assert "rows left out: 1; 'Target1'" in str(watch.agent.health.warnings())
    watch.start(slab_from="sample-name")
    assert watch.slabs() == ["B-1", "B-2", "Target1"]


@pytest.mark.parametrize("failing", ["open", "read_bytes"])
def test_file_is_taken_once_it_can_be_read_though_it_has_not_changed(watch, monkeypatch, failing):
    def fail(*_, **__):
        raise OSError(errno.EIO, "Input/output error")

    (watch.path / "B-1.jpg").write_bytes(PHOTO)
    with monkeypatch.context() as share_is_away:
        share_is_away.setattr(Path, failing, fail)
        assert watch.slabs(3) == []
    assert "Input/output error" in str(watch.agent.health.warnings())
    assert watch.slabs(1) == ["B-1"]
    assert "Input/output error" not in str(watch.agent.health.warnings())


def test_slab_from_a_qr_code_and_never_from_a_guess(watch):
    watch.start(slab_from="qr")
    for name, picture in {"1": marked("B-1021/07"), "2": marked(), "3": marked("A", "B")}.items():
        (watch.path / f"{name}.jpg").write_bytes(jpeg(picture))
    assert watch.slabs() == ["B-1021/07"]
    assert "2, such as '2.jpg' (no QR code" in str(watch.agent.health.warnings())


def test_unmarked_piece_gets_one_new_id(watch):
    watch.start(slab_from="new")
    for name in ("piece.jpg", "piece copy.jpg"):
        (watch.path / name).write_bytes(PHOTO)
    (slab,) = watch.slabs()
    assert slab.startswith("scan-")


def test_folder_that_goes_away_is_named(watch):
    watch.path.rmdir()
    with pytest.raises(DeviceError, match="cannot watch"):
        watch.look()
