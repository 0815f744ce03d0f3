"""Reads a camera all the time, so that no buffer holds an old picture for the next slab."""

import os
import re
import threading
import time
from pathlib import Path

import cv2
from cv2.typing import MatLike

from slabtrace_edge.devices.serial_port import DeviceError
from slabtrace_edge.health import StationWarnings
from slabtrace_edge.settings import CameraSettings

# A picture out of a buffer comes at once; a live one has to be waited for.
_WAITED_S = 0.003
_JPEG_QUALITY = 95

# OpenCV and FFmpeg would print a stream's address, with its password.
os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)


class Camera(threading.Thread):
    """Opens its source again after a failure. A video file plays once, at its own speed."""

    def __init__(self, settings: CameraSettings, health: StationWarnings) -> None:
        super().__init__(name="camera", daemon=True)
        self.settings = settings
        self.title = f"the camera {public_name(settings.source)}"
        self._health = health
        self._is_file = isinstance(settings.source, str) and Path(settings.source).is_file()
        self._failure = f"{self.title} gives no picture"
        self._wanted_after: float | None = None
        self._picture: MatLike | None = None
        self._taken = threading.Event()
        self._stopping = threading.Event()

    def stop(self) -> None:
        self._stopping.set()
        self.join(self.settings.timeout_s)

    def fresh(self, delay_s: float | None = None) -> MatLike:
        """A picture from after this call, in BGR. `delay_s` covers the camera's own lag."""
        delay_s = self.settings.delay_s if delay_s is None else delay_s
        after = time.perf_counter() + delay_s
        self._taken.clear()
        self._wanted_after = after
        taken = self._taken.wait(delay_s + self.settings.timeout_s)
        self._wanted_after = None
        if not taken or self._picture is None:
            raise DeviceError(self._failure)
        return self._picture

    def run(self) -> None:
        while not self._stopping.is_set():
            capture = self._open()
            try:
                pictures = self._follow(capture)
            finally:
                capture.release()
            if self._stopping.is_set():
                return
            ended = self._is_file and pictures
            cause = "has reached the end of its video" if ended else "is unplugged or unreachable"
            self._failure = f"{self.title} {cause}"
            self._health.set("camera", self._failure)
            self._stopping.wait(None if ended else 1)

    def _open(self) -> cv2.VideoCapture:
        source = self.settings.source
        if isinstance(source, str) and "://" in source:
            wait_ms = round(1000 * self.settings.timeout_s)
            waits = [
                cv2.CAP_PROP_OPEN_TIMEOUT_MSEC,
                wait_ms,
                cv2.CAP_PROP_READ_TIMEOUT_MSEC,
                wait_ms,
            ]
            # Each of a decoder's threads would hold back one picture.
            return cv2.VideoCapture(source, cv2.CAP_FFMPEG, [*waits, cv2.CAP_PROP_N_THREADS, 1])
        capture = cv2.VideoCapture(source)
        if self.settings.size:
            capture.set(cv2.CAP_PROP_FRAME_WIDTH, self.settings.size[0])
            capture.set(cv2.CAP_PROP_FRAME_HEIGHT, self.settings.size[1])
        return capture

    def _follow(self, capture: cv2.VideoCapture) -> int:
        """Reads until the source fails, and gives the count of pictures."""
        period_s = 1 / (capture.get(cv2.CAP_PROP_FPS) or 25) if self._is_file else 0
        pictures = live = 0
        while not self._stopping.is_set():
            began, busy_s = time.perf_counter(), time.thread_time()
            time.sleep(max(0, period_s))
            if not capture.grab():
                break
            waited_s = (time.perf_counter() - began) - (time.thread_time() - busy_s)
            # After a stall the first picture is waited for too, yet old: so ask for three.
            live = live + 1 if self._is_file or waited_s > _WAITED_S else 0
            pictures += 1
            self._failure = f"{self.title} gives no fresh picture"
            self._health.set("camera", None)
            if live >= 3 and (after := self._wanted_after) is not None and began >= after:
                self._hand_over(capture, after)
        return pictures

    def _hand_over(self, capture: cv2.VideoCapture, after: float) -> None:
        ok, picture = capture.retrieve()
        if ok and self._wanted_after == after:
            self._picture, self._wanted_after = picture, None
            self._taken.set()


def public_name(source: int | str) -> str:
    """A stream's address without its login or query, which may hold a password."""
    return re.sub(r"(?<=://).*@|\?[^@]*$", "", str(source))


def jpeg(picture: MatLike) -> bytes:
    return cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])[1].tobytes()
