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
from slabtrace.records import Container, Record
from slabtrace_edge.agent import Agent
from slabtrace_edge.devices.barcodes import slab_id_in
from slabtrace_edge.devices.camera import Camera, jpeg
from slabtrace_edge.devices.scanner import Scanner, scanner_for
from slabtrace_edge.devices.serial_port import DeviceError
from slabtrace_edge.devices.watched_folder import WatchedFolder
from slabtrace_edge.instruments.base import Instrument
from slabtrace_edge.instruments.drivers import driver_for
from slabtrace_edge.measurements import Surface
from slabtrace_edge.operator.open_work_file import OpenWorkFile
from slabtrace_edge.operator.scan_decoder import check_id_pattern
from slabtrace_edge.operator.scans import ScanAction, ScanInterpreter, stone_named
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
        self._settings, self._on_record = settings, on_record
        self._instrument = driver_for(settings.instrument) if settings.instrument else None
        self._agent = Agent(
            settings.name,
            settings.broker,
            Path(settings.outbox),
            settings.stage,
            self._received,
            on_container=_show_alerts,
            reserve_bytes=settings.reserve_mb * MEGABYTE,
        )
        self._health = self._agent.health
        self._camera = Camera(settings.camera, self._health) if settings.camera else None
        self._surface = Surface(settings.finish, settings.wet)
        measures = bool(self._instrument or self._scan_camera)
        self._interpreter = ScanInterpreter(settings.name, settings.id_pattern, measures=measures)
        self._open_work = OpenWorkFile(Path(f"{settings.outbox}-open.json"))
        self._doubted: queue.SimpleQueue[Record] = queue.SimpleQueue()
        self._scans: queue.SimpleQueue[tuple[_Scan, int]] = queue.SimpleQueue()
        self._stone: str | None = None
        self._stone_number = 0  # goes up whenever another stone is scanned
        self._in_view: dict[str, float] = {}
        self._stopping = threading.Event()

    def stop(self) -> None:
        self._stopping.set()

    def run(self) -> None:
        """Returns after `stop`."""
        with self._agent, ExitStack() as devices:
            work = self._open_work.load()
            self._start_devices(devices)
            devices.callback(self.stop)
            log.info("%s is running; in its outbox: %d", self._agent.name, self._agent.outbox.count)
            if still_open := self._interpreter.restore(work, time.monotonic()):
                log.warning("%s", still_open)
            asked_at = -float("inf")
            while not (self._stopping.is_set() and self._scans.empty()):
                self._between_scans()
                try:
                    self._act(*self._scans.get(timeout=_TICK_S))
                except queue.Empty:
                    if self._instrument and time.monotonic() - asked_at > _CONDITION_EVERY_S:
                        self._ask_condition(self._instrument)
                        asked_at = time.monotonic()
            if (task := self._interpreter.work.task) and task.has_unrecorded:
                log.warning("NOT recorded yet, and kept for the next start: %s", task.summary())

    def _received(self, record: Record) -> None:
        """Runs on the agent's thread, so the interpreter gets the record through a queue."""
        self._on_record(record)
        if record.alerts:
            self._doubted.put(record)

    def _between_scans(self) -> None:
        while not self._doubted.empty():
            if question := self._interpreter.question_about(self._doubted.get()):
                log.error("%s", question)
        if lapsed := self._interpreter.lapse(time.monotonic()):
            log.warning("%s", lapsed)
            self._save_open_work()
        self._health.set("lapsed work", self._interpreter.suspended_warning())

    def _save_open_work(self) -> None:
        try:
            self._open_work.save(self._interpreter.work)
        except SlabtraceError as error:
            log.error("%s", error)

    def _start_devices(self, devices: ExitStack) -> None:
        scanner = devices.enter_context(closing(scanner_for(self._settings.scanner)))
        jobs = {"scanner": (partial(self._listen, scanner), 0.0)}
        if self._instrument:
            devices.callback(self._instrument.close)
        if self._camera:
            self._camera.start()
            devices.callback(self._camera.stop)
            if self._camera.settings.qr:
                jobs["QR codes"] = partial(self._read_code_in_view, self._camera), _TICK_S / 2
        for each in self._settings.folders:
            unlabelled = each.slab_from == "new"
            surface = replace(self._surface, mm_per_pixel=each.mm_per_pixel, unlabelled=unlabelled)
            folder = WatchedFolder(each, surface, self._agent)
            jobs[each.path] = partial(self._poll, folder), each.settle_s / 4
        for name, (job, pause_s) in jobs.items():
            thread = threading.Thread(target=self._repeat, args=(name, job, pause_s), daemon=True)
            thread.start()
            devices.callback(thread.join, 5)

    def _repeat(self, name: str, job: Callable[[], None], pause_s: float) -> None:
        """No failure ends a device's thread, and none goes unreported."""
        while not self._stopping.is_set():
            try:
                job()
                failure = None
            except SlabtraceError as error:
                failure = str(error)
            except Exception as error:
                log.exception("%s failed", name)
                failure = f"{name} failed: {error!r}"
            self._health.set(name, failure)
            self._stopping.wait(_RETRY_S if failure else pause_s)

    def _listen(self, scanner: Scanner) -> None:
        if text := (scanner.read_line(_TICK_S) or "").strip():
            self._queue(_Scan(text), stone_named(text))

    def _poll(self, folder: WatchedFolder) -> None:
        folder.poll(time.monotonic())
        self._stopping.wait(4 * folder.listing_s)  # a vast folder is listed less often

    def _read_code_in_view(self, camera: Camera) -> None:
        picture = camera.fresh(delay_s=0)
        slab, now = slab_id_in(picture, camera.settings.encoding), time.monotonic()
        if slab and slab not in self._in_view:
            self._queue(_Scan(slab, jpeg(picture)), stone=slab)
        self._in_view = {code: at for code, at in self._in_view.items() if now - at < _QR_GONE_S}
        if slab:
            self._in_view[slab] = now

    def _queue(self, scan: _Scan, stone: str | None) -> None:
        if stone and (stone != self._stone or stone == "@"):
            self._stone, self._stone_number = stone, self._stone_number + 1
        self._scans.put((scan, self._stone_number))

    def _act(self, scan: _Scan, stone_number: int) -> None:
        try:
            if scan.photo and self._camera:
                if self._settings.id_pattern:
                    check_id_pattern(scan.text, self._settings.id_pattern)
                # A slab that only passes the camera is no part of the operator's cut or packing.
                self._agent.send(self._pictured(self._camera).frame(scan.text), scan.photo)
                log.info("%s: photo", scan.text)
                self._measure(scan.text, stone_number, unlabelled=False)
                return
            action = self._interpret(scan.text)
            if action.warning:
                log.error("%s", action.warning)
            log.info("%s", action.say)
            if action.measure:
                self._measure(action.measure, stone_number, unlabelled=action.unlabelled)
        except SlabtraceError as error:
            log.error("%s", error)

    def _interpret(self, scan: str) -> ScanAction:
        """On return the scan's effect is on disk. A cut that the outbox refuses stays open."""
        task = self._interpreter.work.task
        action = self._interpreter.read(scan, time.monotonic())
        try:
            if action.messages:
                self._agent.send_many(action.messages)
        except SlabtraceError:
            self._interpreter.work.task = task
            raise
        self._save_open_work()
        return action

    @property
    def _scan_camera(self) -> Camera | None:
        return self._camera if self._camera and not self._camera.settings.qr else None

    def _measure(self, slab: str, stone_number: int, *, unlabelled: bool) -> None:
        """One device's failure does not cost the other's measurement."""
        jobs = []
        if camera := self._scan_camera:
            jobs.append(("photo", partial(self._photograph, camera, unlabelled)))
        if self._instrument:
            jobs.append(("reading", partial(self._read, self._instrument)))
        for what, job in jobs:
            try:
                self._still_there(stone_number)
                job(slab, stone_number)
            except SlabtraceError as error:
                log.error("%s: NO %s: %s", slab, what, error)

    def _photograph(self, camera: Camera, unlabelled: bool, slab: str, stone_number: int) -> None:
        picture = camera.fresh()
        self._still_there(stone_number)
        surface = replace(self._pictured(camera), unlabelled=unlabelled)
        self._agent.send(surface.frame(slab), jpeg(picture))
        log.info("%s: photo", slab)

    def _read(self, instrument: Instrument, slab: str, stone_number: int) -> None:
        wanted = instrument.settings.readings
        for number in range(1, wanted + 1):
            try:
                reading = instrument.measure(lambda: self._moved_on(stone_number))
            except DeviceError as error:
                self._still_there(stone_number)
                self._health.set("instrument", f"the instrument: {error}")
                raise
            self._report(instrument.warnings)
            self._still_there(stone_number)
            self._agent.send(self._surface.spectrum(slab, reading))
            log.info("%s: reading %d of %d", slab, number, wanted)

    def _pictured(self, camera: Camera) -> Surface:
        return replace(self._surface, mm_per_pixel=camera.settings.mm_per_pixel)

    def _moved_on(self, stone_number: int) -> bool:
        return stone_number != self._stone_number or self._stopping.is_set()

    def _still_there(self, stone_number: int) -> None:
        if self._moved_on(stone_number):
            cause = (
                "the station stopped"
                if stone_number == self._stone_number
                else "another slab was scanned"
            )
            raise BadInput(f"{cause} before it was done; scan it again")

    def _ask_condition(self, instrument: Instrument) -> None:
        try:
            _, fault, warnings = instrument.condition()
        except DeviceError as error:
            fault, warnings = str(error), ()
        self._report((fault, *warnings) if fault else warnings)

    def _report(self, faults: tuple[str, ...]) -> None:
        self._health.set("instrument", f"the instrument: {'; '.join(faults)}" if faults else None)


def _show_alerts(crate: Container) -> None:
    for alert in crate.alerts:
        log.error("crate %s: %s", crate.id, alert.text)
