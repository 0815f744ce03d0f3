"""A running station: its devices, each on a thread, and the loop that acts on scans."""

import logging
import queue
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from slabtrace.errors import BadInput, SlabtraceError
from slabtrace.limits import MEGABYTE
from slabtrace.messages import check_text
from slabtrace.records import Record
from slabtrace_edge.agent import Agent
from slabtrace_edge.devices.barcodes import slab_in
from slabtrace_edge.devices.camera import Camera, jpeg
from slabtrace_edge.devices.scanner import Scanner, scanner_for
from slabtrace_edge.devices.serial_port import DeviceError
from slabtrace_edge.devices.watched_folder import WatchedFolder
from slabtrace_edge.instruments.base import Instrument
from slabtrace_edge.instruments.drivers import driver_for
from slabtrace_edge.measurements import Surface
from slabtrace_edge.operator.scans import ScanInterpreter, names_slab
from slabtrace_edge.settings import StationSettings

log = logging.getLogger(__name__)

_TICK_S = 0.2
_RETRY_S = 1
_CONDITION_EVERY_S = 10
# A code that flickers out of sight for less than this is still the same pass of the slab.
_QR_GONE_S = 5


class _Scan(NamedTuple):
    """`photo` is the picture in which the camera read the text."""

    text: str
    photo: bytes | None = None


class Station:
    """A scan's ID serves that scan's measurements only, and only until another slab is scanned."""

    def __init__(self, settings: StationSettings, on_record: Callable[[Record], None]) -> None:
        self._settings = settings
        self._instrument = driver_for(settings.instrument) if settings.instrument else None
        self._agent = Agent(
            settings.name,
            settings.broker,
            Path(settings.outbox),
            settings.stage,
            on_record,
            reserve_bytes=settings.reserve_mb * MEGABYTE,
        )
        self._health = self._agent.health
        self._camera = Camera(settings.camera, self._health) if settings.camera else None
        self._surface = Surface(settings.finish, settings.wet)
        self._meaning = ScanInterpreter(settings.name)
        self._scans: queue.SimpleQueue[tuple[_Scan, int]] = queue.SimpleQueue()
        self._stone: str | None = None
        self._turn = 0  # goes up whenever another stone is scanned
        self._in_view: dict[str, float] = {}
        self._stopping = threading.Event()

    def stop(self) -> None:
        self._stopping.set()

    def run(self) -> None:
        """Returns after `stop`."""
        with self._agent, ExitStack() as devices:
            self._start_devices(devices)
            devices.callback(self.stop)
            log.info("%s is running; in its outbox: %d", self._agent.name, self._agent.outbox.count)
            asked_at = -float("inf")
            while not (self._stopping.is_set() and self._scans.empty()):
                if lapsed := self._meaning.lapse(time.monotonic()):
                    log.warning("%s", lapsed)
                try:
                    self._act(*self._scans.get(timeout=_TICK_S))
                except queue.Empty:
                    if self._instrument and time.monotonic() - asked_at > _CONDITION_EVERY_S:
                        self._ask_condition(self._instrument)
                        asked_at = time.monotonic()
            if left_open := self._meaning.abandon("was open when the station stopped"):
                log.warning("%s", left_open)

    def _start_devices(self, devices: ExitStack) -> None:
        scanner = devices.enter_context(closing(scanner_for(self._settings.scanner)))
        jobs = {"scanner": (partial(self._listen, scanner), 0.0)}
        if self._instrument:
            devices.callback(self._instrument.close)
        if self._camera:
            self._camera.start()
            devices.callback(self._camera.stop)
            if self._camera.settings.qr:
                jobs["QR codes"] = partial(self._look_for_code, self._camera), _TICK_S / 2
        for each in self._settings.folders:
            unlabelled = each.slab_from == "new"
            surface = replace(self._surface, mm_per_pixel=each.mm_per_pixel, unlabelled=unlabelled)
            jobs[each.path] = (
                partial(_look, WatchedFolder(each, surface, self._agent)),
                each.settle_s / 4,
            )
        for name, (job, pause_s) in jobs.items():
            thread = threading.Thread(target=self._repeat, args=(name, job, pause_s), daemon=True)
            thread.start()
            devices.callback(thread.join, 5)

    def _repeat(self, name: str, job: Callable[[], None], pause_s: float) -> None:
        """No failure ends a device's thread, and none goes unreported."""
        while not self._stopping.is_set():
            try:
                job()
                trouble = None
            except SlabtraceError as error:
                trouble = str(error)
            except Exception as error:
                log.exception("%s failed", name)
                trouble = f"{name} failed: {error!r}"
            self._health.set(name, trouble)
            self._stopping.wait(_RETRY_S if trouble else pause_s)

    def _listen(self, scanner: Scanner) -> None:
        if text := (scanner.read_line(_TICK_S) or "").strip():
            self._queue(_Scan(text), stone=text if names_slab(text) else None)

    def _look_for_code(self, camera: Camera) -> None:
        picture = camera.fresh(delay_s=0)
        slab, now = slab_in(picture), time.monotonic()
        if slab and slab not in self._in_view:
            self._queue(_Scan(check_text("the QR code", slab), jpeg(picture)), stone=slab)
        self._in_view = {code: at for code, at in self._in_view.items() if now - at < _QR_GONE_S}
        if slab:
            self._in_view[slab] = now

    def _queue(self, scan: _Scan, stone: str | None) -> None:
        if stone and (stone != self._stone or stone.startswith("@")):
            self._stone, self._turn = stone, self._turn + 1
        self._scans.put((scan, self._turn))

    def _act(self, scan: _Scan, turn: int) -> None:
        try:
            if scan.photo and self._camera:
                # A slab that only passes the camera is no part of the operator's cut or packing.
                self._agent.send(self._pictured(self._camera).frame(scan.text), scan.photo)
                log.info("%s: photo", scan.text)
                self._measure(scan.text, turn, unlabelled=False)
                return
            step = self._meaning.read(scan.text, time.monotonic())
            if step.message:
                self._agent.send(step.message)
            log.info("%s", step.say)
            if step.measure:
                if not (step.message or self._instrument or self._scan_camera):
                    raise BadInput(f"{step.measure}: NOT recorded, as a scan here measures nothing")
                self._measure(step.measure, turn, unlabelled=step.unlabelled)
        except SlabtraceError as error:
            log.error("%s", error)

    @property
    def _scan_camera(self) -> Camera | None:
        return self._camera if self._camera and not self._camera.settings.qr else None

    def _measure(self, slab: str, turn: int, *, unlabelled: bool) -> None:
        """One device's failure does not cost the other's measurement."""
        jobs = []
        if camera := self._scan_camera:
            jobs.append(("photo", partial(self._photograph, camera, unlabelled)))
        if self._instrument:
            jobs.append(("reading", partial(self._read, self._instrument)))
        for what, job in jobs:
            try:
                self._still_there(turn)
                job(slab, turn)
            except SlabtraceError as error:
                log.error("%s: NO %s: %s", slab, what, error)

    def _photograph(self, camera: Camera, unlabelled: bool, slab: str, turn: int) -> None:
        picture = camera.fresh()
        self._still_there(turn)
        surface = replace(self._pictured(camera), unlabelled=unlabelled)
        self._agent.send(surface.frame(slab), jpeg(picture))
        log.info("%s: photo", slab)

    def _read(self, instrument: Instrument, slab: str, turn: int) -> None:
        wanted = instrument.settings.readings
        for number in range(1, wanted + 1):
            try:
                reading = instrument.measure(lambda: self._moved_on(turn))
            except DeviceError as error:
                self._still_there(turn)
                self._health.set("instrument", f"the instrument: {error}")
                raise
            self._report(instrument.warnings)
            self._still_there(turn)
            self._agent.send(self._surface.spectrum(slab, reading))
            log.info("%s: reading %d of %d", slab, number, wanted)

    def _pictured(self, camera: Camera) -> Surface:
        return replace(self._surface, mm_per_pixel=camera.settings.mm_per_pixel)

    def _moved_on(self, turn: int) -> bool:
        return turn != self._turn or self._stopping.is_set()

    def _still_there(self, turn: int) -> None:
        if self._moved_on(turn):
            cause = "the station stopped" if turn == self._turn else "another slab was scanned"
            raise BadInput(f"{cause} before it was done; scan it again")

    def _ask_condition(self, instrument: Instrument) -> None:
        try:
            _, fault, warnings = instrument.condition()
        except DeviceError as error:
            fault, warnings = str(error), ()
        self._report((fault, *warnings) if fault else warnings)

    def _report(self, troubles: tuple[str, ...]) -> None:
        self._health.set(
            "instrument", f"the instrument: {'; '.join(troubles)}" if troubles else None
        )


def _look(folder: WatchedFolder) -> None:
    folder.look(time.monotonic())
