from contextlib import contextmanager

import cv2
import pytest

from slabtrace_edge.devices.camera import Camera, public_name
from slabtrace_edge.devices.serial_port import DeviceError
from slabtrace_edge.health import StationWarnings
from slabtrace_edge.settings import CameraSettings
from tests.edge.instruments.emulators import NetworkCamera, plain, write_video
from tests.support.waiting import wait_for


@contextmanager
def running(source, health):
    camera = Camera(CameraSettings(source=source, delay_s=0.1, timeout_s=60), health)
    camera.start()
    yield camera
    camera.stop()


def test_trigger_never_gets_the_previous_slabs_buffered_picture():
    with NetworkCamera(plain(50)) as stream, running(stream.url, StationWarnings()) as camera:
        ordinary = cv2.VideoCapture(stream.url)
        for level in (100, 150, 200):
            wait_for(lambda shown=stream.shown: stream.shown > shown + 10)
            stream.scene = plain(level)
            assert camera.fresh().mean() == pytest.approx(level, abs=3)
        assert ordinary.read()[1].mean() == pytest.approx(50, abs=3)
        ordinary.release()


def test_unplugged_camera_gives_no_picture_and_recovers():
    health = StationWarnings()
    with NetworkCamera(plain(50)) as stream, running(stream.url, health) as camera:
        camera.fresh()
        stream.plugged = False
        wait_for(health.warnings)
        camera.settings.timeout_s = 0.1
        with pytest.raises(DeviceError, match="unplugged"):
            camera.fresh()
        camera.settings.timeout_s, stream.scene, stream.plugged = 60, plain(200), True
        assert camera.fresh().mean() == pytest.approx(200, abs=3)
        assert health.warnings() == []


def test_video_file_plays_on_and_does_not_repeat_its_last_picture(tmp_path):
    write_video(tmp_path / "long.avi", [plain(level) for level in range(250)], per_second=10)
    with running(str(tmp_path / "long.avi"), StationWarnings()) as camera:
        first = camera.fresh().mean()
        assert camera.fresh().mean() > first
    write_video(tmp_path / "short.avi", [plain(9)] * 3)
    with running(str(tmp_path / "short.avi"), health := StationWarnings()) as camera:
        wait_for(health.warnings)
        camera.settings.timeout_s = 0.1
        with pytest.raises(DeviceError, match="end of its video"):
            camera.fresh()


def test_cameras_password_is_never_shown():
    assert public_name("rtsp://admin:p@s?s@127.0.0.1/live?key=1") == "rtsp://127.0.0.1/live"
