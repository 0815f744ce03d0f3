"""Tests a station's devices, broker and clock, without measuring or storing anything."""

import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import closing
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import msgspec
from msgspec import Struct

from slabtrace.errors import SlabtraceError, Unavailable
from slabtrace.limits import CLOCK_TOLERANCE_S
from slabtrace.messages import Time
from slabtrace.mqtt import topics
from slabtrace.mqtt.connection import BrokerConnection
from slabtrace_edge.devices.camera import Camera
from slabtrace_edge.devices.scanner import scanner_for
from slabtrace_edge.devices.serial_port import DeviceError
from slabtrace_edge.health import StationWarnings
from slabtrace_edge.instruments.drivers import driver_for
from slabtrace_edge.operator.keyboard_layouts import check_test_text
from slabtrace_edge.operator.scan_decoder import decode_scan
from slabtrace_edge.settings import (
    KEYBOARD,
    CameraSettings,
    InstrumentSettings,
    ScannerSettings,
    StationSettings,
)
from slabtrace_models.data.images import blank_reason

WAIT_S = 10
SCAN_WAIT_S = 60


class CheckResult(Struct):
    part: str
    ok: bool
    detail: str


def check_station(
    settings: StationSettings, ask_for_scan: Callable[[str], None] | None = None
) -> Iterator[CheckResult]:
    """With `ask_for_scan`, which shows its prompt, the scanner must read the test code."""
    checks: list[tuple[str, Callable[[], str]]] = []
    if settings.instrument:
        checks.append(("instrument", partial(_instrument, settings.instrument)))
    if settings.camera:
        checks.append(("camera", partial(_camera, settings.camera)))
    if ask_for_scan:
        checks.append(("scanner", partial(_test_code, settings.scanner, ask_for_scan)))
    elif settings.scanner.port != KEYBOARD:
        checks.append(("scanner", partial(_scanner, settings.scanner)))
    checks += [("folder", partial(_folder, Path(each.path))) for each in settings.folders]
    checks += [("broker", partial(_broker, settings)), ("clock", partial(_clock, settings))]
    for part, check in checks:
        try:
            yield CheckResult(part, True, check())
        except (SlabtraceError, OSError) as error:
            yield CheckResult(part, False, str(error))


def _instrument(settings: InstrumentSettings) -> str:
    with closing(driver_for(settings)) as instrument:
        description, fault, warnings = instrument.condition()
    if fault:
        raise DeviceError(f"{description}: {fault}")
    return "; ".join((description, *warnings))


def _camera(settings: CameraSettings) -> str:
    camera = Camera(settings, StationWarnings())
    camera.start()
    try:
        picture = camera.fresh()
    finally:
        camera.stop()
    blank = blank_reason(picture.astype("uint8"))
    return f"{picture.shape[1]} x {picture.shape[0]} pixels" + (f", but {blank}" if blank else "")


def _scanner(settings: ScannerSettings) -> str:
    with closing(scanner_for(settings)) as scanner:
        scanner.read_line(0.1)
    return f"{settings.port} is open"


def _test_code(settings: ScannerSettings, ask: Callable[[str], None]) -> str:
    with closing(scanner_for(settings)) as scanner:
        scan = scanner.read_line(0.1)  # opening a port empties it, so that comes first
        ask("Scan the test code on the sheet that `slabtrace station sheet` makes.")
        scan = scan or scanner.read_line(SCAN_WAIT_S)
    if not scan:
        raise DeviceError(f"no scan came within {SCAN_WAIT_S} s; it must end in Enter")
    word, text, _ = decode_scan(scan)
    if word != "test":
        raise DeviceError(f"{scan!r:.80} is not the test code")
    check_test_text(text)
    return "the test code arrived as it is printed"


def _folder(path: Path) -> str:
    return f"{path} holds {sum(1 for _ in path.iterdir()):,} entries"


def _broker(settings: StationSettings) -> str:
    _listen(settings, topics.ack_topic(settings.name), until_message=False)
    return f"logged in at {settings.broker.host}:{settings.broker.port}"


def _clock(settings: StationSettings) -> str:
    told = _listen(settings, topics.CLOCK, until_message=True)
    theirs: datetime = msgspec.convert(told.decode(), Time)
    ahead_s = (datetime.now(UTC) - theirs).total_seconds()
    detail = f"{abs(ahead_s):,.1f} s {'ahead of' if ahead_s > 0 else 'behind'} the server's"
    if abs(ahead_s) > CLOCK_TOLERANCE_S:
        raise SlabtraceError(f"{detail}: set the clock. Until then, the station corrects its times")
    return detail


def _listen(settings: StationSettings, topic: str, *, until_message: bool) -> bytes:
    client_id = f"{settings.name}-{uuid.uuid4().hex[:12]}-check"
    link = BrokerConnection(settings.broker, client_id, keepalive_s=2 * WAIT_S, topics=[topic])
    deadline = time.monotonic() + WAIT_S
    try:
        while time.monotonic() < deadline:
            BrokerConnection.wait([link], 0.1)
            messages = link.exchange()
            if link.denied:
                raise Unavailable(link.denied)
            if messages or (link.ready and not until_message):
                return bytes(messages[0].payload) if messages else b""
    finally:
        link.close(with_will=False)
    raise Unavailable(f"the {'plant server' if link.ready else 'broker'} does not answer")
