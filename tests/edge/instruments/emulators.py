"""Devices at the wire: instruments and scanners on a pty, and a camera that streams over HTTP."""

import os
import select
import threading
import time
import tty
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import cv2
import numpy as np
import segno

from slabtrace_edge.devices.camera import jpeg
from slabtrace_edge.settings import InstrumentSettings, LineFormat


class Cable:
    """A pty behind a fixed name, as under /dev/serial/by-id. `answer` replies to each line."""

    def __init__(self, path):
        self.path = path
        self.heard = []
        self._thread = None

    def __enter__(self):
        self.plug()
        return self

    def __exit__(self, *_):
        if self.path.is_symlink():
            self.unplug()

    def plug(self):
        # A device that unplugged itself may still be closing its ends, which must not be the new.
        if self._thread:
            self._thread.join()
        self._device, self._port = os.openpty()
        tty.setraw(self._port)
        self.path.symlink_to(os.ttyname(self._port))
        self._unplugged = threading.Event()
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def unplug(self):
        self.path.unlink()
        self._unplugged.set()
        if self._thread is not threading.current_thread():
            self._thread.join()

    def write(self, data):
        os.write(self._device, data)

    def answer(self, command):
        pass

    def _serve(self):
        pending = b""
        while not self._unplugged.is_set():
            if select.select([self._device], [], [], 0.02)[0]:
                *lines, pending = (pending + os.read(self._device, 4096)).split(b"\r\n")
                for line in lines:
                    self.heard.append(line.decode())
                    self.answer(line.decode())
        os.close(self._device)
        os.close(self._port)


class Emulator(Cable):
    """Measures a grey of `level` that rises by 0.0001 a band.

    `faulty_write` sends the next spectrum.
    """

    line = None

    def __init__(self, path):
        super().__init__(path)
        self.level = 0.25
        self.faulty_write = None

    def settings(self, **changes):
        return InstrumentSettings(model=self.model, port=str(self.path), line=self.line, **changes)

    def truth(self):
        return [round(self.level + band / 10_000, 4) for band in range(self.bands)]

    def percents(self):
        return ",".join(f"{100 * value:.2f}" for value in self.truth())

    def say(self, line):
        self.write(f"{line}\r\n".encode())

    def say_spectrum(self, line):
        faulty_write, self.faulty_write = self.faulty_write, None
        (faulty_write or self.write)(f"{line}\r\n".encode())


class Cm700d(Emulator):
    model, bands, first_nm = "cm-700d", 31, 400

    def __init__(self, path):
        super().__init__(path)
        self.battery, self.calibration, self.code = 0, 3, "OK00"
        self.mode, self.busy_polls = "2,1,5,3,2", 0
        self._busy, self._stored = 0, []

    def answer(self, command):
        word, _, arguments = command.partition(",")
        if word == "MDR":
            gloss = 400 if arguments == "2" else 0
            values = ",".join(f"{round(value * 10_000) - gloss:06d}" for value in self._stored)
            return self.say_spectrum(f"{self.code},{values}")
        if word == "STR" and self._busy:
            self._busy -= 1
            return self.say("ER35")
        if word == "MES":
            self._stored, self._busy = self.truth(), self.busy_polls
        self.mode = arguments if word == "CPS" else self.mode
        self.calibration = {"ZRC": 1, "CAL": 3}.get(word, self.calibration)
        replies = dict.fromkeys(("MES", "CPS", "ZRC", "CAL"), "OK00") | {
            "IDR": "OK00,0100,123,10012345,1,400,700,10",
            "STR": f"OK00,1,{self.battery},{self.calibration},4000,0,0,0,0",
            "CPR": f"OK00,{self.mode}",
        }
        return self.say(replies.get(word, "ER00"))


class Cm2600d(Emulator):
    model, bands, first_nm = "cm-2600d", 39, 360

    def __init__(self, path):
        super().__init__(path)
        self.battery, self.calibration, self.code, self.further_lines = 0, 2, "OK00", 0

    def answer(self, command):
        if command == "MES":
            self.say_spectrum(f"{self.code},{self.percents()}")
            for _ in range(self.further_lines):
                time.sleep(0.1)
                self.say("OK00" + ",1.00" * 39)
            return
        self.calibration = {"UZC": 1, "CAL": 2}.get(command, self.calibration)
        replies = dict.fromkeys(("UZC", "CAL"), "OK00") | {
            "IDR": "OK00,03,141,D1001234,1,360,740,10",
            "STR": f"OK00,0,{self.battery},{self.calibration},1700,0,0",
        }
        self.say(replies.get(command, "ER00"))


class Printer(Emulator):
    """Prints a reading on the command M, or at a press of its button."""

    model, bands, first_nm = "line", 16, 400

    def __init__(self, path, command="M"):
        super().__init__(path)
        self.line = LineFormat(first_nm=400, step_nm=20, bands=16, full_scale=100, command=command)

    def answer(self, command):
        self.press()

    def press(self):
        self.say_spectrum(self.percents())


def plain(level):
    return np.full((48, 64, 3), level, np.uint8)


def marked(*slabs):
    """Grey stone with a QR label for each slab."""
    picture = np.full((240, 480, 3), 140, np.uint8)
    for place, slab in enumerate(slabs):
        modules = np.array(list(segno.make_qr(slab).matrix_iter(scale=6)), np.uint8)
        left = 20 + 230 * place
        picture[20 : 20 + len(modules), left : left + len(modules)] = 255 - 255 * modules[..., None]
    return picture


def write_video(path, pictures, per_second=25):
    size = pictures[0].shape[1::-1]
    video = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), per_second, size)
    for picture in pictures:
        video.write(picture)
    video.release()


class NetworkCamera(ThreadingHTTPServer):
    """Streams `scene` as MJPEG. What its reader does not take piles up, as with a real one."""

    def __init__(self, scene):
        super().__init__(("127.0.0.1", 0), _Stream)
        self.scene, self.plugged, self.shown = scene, True, 0
        self.url = f"http://127.0.0.1:{self.server_port}/stream.mjpg"
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def __exit__(self, *_):
        self.plugged = False
        self.shutdown()
        self.server_close()


class _Stream(BaseHTTPRequestHandler):
    def do_GET(self):
        with suppress(OSError):
            self.send_response(200)
            self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=cut")
            self.end_headers()
            while self.server.plugged:
                data = jpeg(self.server.scene)
                head = f"--cut\r\nContent-Type: image/jpeg\r\nContent-Length: {len(data)}\r\n\r\n"
                self.wfile.write(head.encode() + data + b"\r\n")
                self.server.shown += 1
                time.sleep(0.02)

    def log_message(self, *_):
        pass
