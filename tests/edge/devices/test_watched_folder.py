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
from tests.support.spectra_files import FIELD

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

    def poll(self, times=2):
        """All that has arrived, after so many polls 3 s apart."""
        for _ in range(times):
            self.folder.poll(next(self._clock))
        self.agent.drain(60)
        return list(self._receiver.messages.values())

    def slabs(self, times=2):
        return sorted(message.slab for message in self.poll(times))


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
    assert watch.poll(1) == []
    (frame,) = watch.poll()
    assert (frame.slab, frame.time.year) == ("B-1021/07", 2020)
    watch.start()
    assert watch.poll() == [frame]
    photo.touch()
    assert watch.poll() == [frame]


def test_half_a_photo_is_reported_and_taken_once_whole(watch):
    (watch.path / "B-1.jpg").write_bytes(PHOTO[:-500])
    assert watch.poll() == []
    assert "truncated" in str(watch.agent.health.warnings())
    (watch.path / "B-1.jpg").write_bytes(PHOTO)
    assert watch.slabs() == ["B-1"]
    assert "truncated" not in str(watch.agent.health.warnings())


def test_export_that_pauses_in_mid_number_is_not_taken(watch):
    with (watch.path / "B-1.csv").open("w") as file:
        file.write(EXPORT[:-4])
        file.flush()
        assert watch.poll(20 if sys.platform == "linux" else 4) == []
        file.write(EXPORT[-4:])
    assert [each.reflectance for each in watch.poll()] == [[0.105, 0.205, 0.305, 0.405]]


def test_export_with_no_last_line_end_is_taken_after_a_longer_wait(watch):
    (watch.path / "B-1.csv").write_text(EXPORT.strip())
    assert watch.poll(4) == []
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


def test_files_of_any_name_are_taken_from_subfolders_and_the_others_are_named(watch):
    (day := watch.path / "2027" / "01").mkdir(parents=True)
    for name in ("MXF-1.mxf", "SP-1.sp", "photo.heic"):
        (day / name).write_bytes((FIELD / name).read_bytes())
    (day / "B-1.dat").write_text(EXPORT)
    (day / "notes.doc").write_text("Hello\n")
    assert watch.slabs() == ["B-1", "MXF-1", "SP-1", "SP-1", "photo"]
    assert all(message.from_file_name for message in watch.poll())
    assert "1, such as '2027/01/notes.doc'" in watch.agent.health.warnings()[0]


def test_a_reading_with_no_name_makes_no_slab(watch):
    watch.start(slab_from="sample-name")
    (watch.path / "a.csv").write_text(EXPORT + ",11,12,13,14\n")
    assert watch.slabs() == ["B-1"]
    assert "has no name" in watch.agent.health.warnings()[0]


def test_a_torn_row_is_named_and_holds_back_no_other(watch):
    watch.start(slab_from="sample-name")
    (watch.path / "a.csv").write_bytes((FIELD / "export-with-one-torn-row.csv").read_bytes())
    assert watch.slabs() == ["H-1", "H-3", "H-4"]
    assert "'H-2'" in watch.agent.health.warnings()[0]


def test_a_file_in_a_code_page_waits_for_the_setting(watch):
    watch.start(slab_from="sample-name")
    (watch.path / "a.csv").write_text(EXPORT.replace("B-1", "Muğla-Ş7"), "cp1254")
    assert watch.slabs() == []
    assert "`encoding`" in watch.agent.health.warnings()[0]
    watch.start(slab_from="sample-name", encoding="cp1254")
    assert watch.slabs() == ["Muğla-Ş7"]


@pytest.mark.parametrize(("growth", "cause"), [(b"", "it is empty"), (b"1", "keeps changing")])
def test_no_file_waits_without_a_warning(watch, growth, cause):
    for size in range(1, 10):
        (watch.path / "B-1.csv").write_bytes(growth * size)
        watch.poll(1)
    assert cause in watch.agent.health.warnings()[0]


def test_an_export_that_stays_open_all_day_is_taken_at_a_line_end(watch):
    with (watch.path / "B-1.csv").open("w") as file:
        print(EXPORT, end="", file=file, flush=True)
        assert watch.slabs(9) == ["B-1"]


def test_folder_that_goes_away_is_named(watch):
    watch.path.rmdir()
    with pytest.raises(DeviceError, match="cannot watch"):
        watch.poll()
