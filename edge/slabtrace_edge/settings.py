"""Reads a station's TOML file. Paths in it are relative to the file."""

import re
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from slabtrace.config.settings import Broker, Section, read_toml
from slabtrace.errors import BadInput
from slabtrace.limits import MAX_BANDS
from slabtrace.messages import check_text
from slabtrace.mqtt.topics import check_station_name
from slabtrace_models.readers.tables import check_encoding

KEYBOARD = "keyboard"

_WINDOWS_PORT = re.compile(r"(\\\\\.\\)?COM\d+", re.IGNORECASE)

Seconds = Annotated[float, Meta(gt=0, le=3600)]
Baud = Annotated[int, Meta(gt=0, le=4_000_000)]
MmPerPixel = Annotated[float, Meta(gt=0, lt=1000)]


class LineFormat(Section, kw_only=True):
    """For an instrument that prints a line of values. `full_scale` is what stands for 100%."""

    first_nm: float
    step_nm: Annotated[float, Meta(gt=0)]
    bands: Annotated[int, Meta(ge=2, le=MAX_BANDS)]
    full_scale: Annotated[float, Meta(gt=0)]
    skip_fields: Annotated[int, Meta(ge=0)] = 0
    command: str | None = None


class InstrumentSettings(Section, kw_only=True):
    model: str
    port: str
    baud: Baud | None = None
    readings: Annotated[int, Meta(ge=1, le=100)] = 1
    specular: Literal["SCI", "SCE"] | None = None
    timeout_s: Seconds = 20
    line: LineFormat | None = None


class CameraSettings(Section, kw_only=True):
    source: int | str
    qr: bool = False
    mm_per_pixel: MmPerPixel | None = None
    size: tuple[int, int] | None = None
    delay_s: Annotated[float, Meta(ge=0, le=60)] = 0.5
    timeout_s: Seconds = 10
    encoding: str | None = None

    def __post_init__(self) -> None:
        check_encoding(self.encoding or "utf-8")


class ScannerSettings(Section, kw_only=True):
    port: str = KEYBOARD
    baud: Baud = 9600
    encoding: str = "utf-8"

    def __post_init__(self) -> None:
        check_encoding(self.encoding)


class FolderSettings(Section, kw_only=True):
    path: str
    slab_from: Literal["file-name", "sample-name", "qr", "new"] = "file-name"
    pattern: str = "(.+)"
    scale: Literal["percent", "fraction"] | None = None
    mm_per_pixel: MmPerPixel | None = None
    settle_s: Seconds = 2
    subfolders: bool = True
    encoding: str | None = None

    def __post_init__(self) -> None:
        check_encoding(self.encoding or "utf-8")
        if _compiled("pattern", self.pattern).groups != 1:
            raise BadInput("`pattern` needs exactly one (group), which is the slab's ID")


class StationSettings(Section, kw_only=True):
    name: str
    stage: str | None = None
    finish: str | None = None
    wet: bool = False
    id_pattern: str | None = None
    outbox: str = ""
    reserve_mb: Annotated[int, Meta(ge=0)] = 256
    broker: Broker
    scanner: ScannerSettings = msgspec.field(default_factory=ScannerSettings)
    instrument: InstrumentSettings | None = None
    camera: CameraSettings | None = None
    folders: list[FolderSettings] = []  # noqa: RUF012 (msgspec copies it)

    def __post_init__(self) -> None:
        check_station_name(self.name)
        _compiled("id_pattern", self.id_pattern or "")
        for field, text in (("stage", self.stage), ("finish", self.finish)):
            if text:
                check_text(field, text)


def _compiled(key: str, pattern: str) -> re.Pattern[str]:
    try:
        return re.compile(pattern)
    except re.error as error:
        raise BadInput(f"`{key}` is not a regular expression: {error}") from None


def read_station(path: Path) -> StationSettings:
    """The settings, with every path made absolute."""
    station = read_toml(path, StationSettings)

    def beside(name: str) -> str:
        return str(path.resolve().parent / Path(name).expanduser())

    station.outbox = beside(station.outbox or f"{station.name}.outbox")
    for folder in station.folders:
        folder.path = beside(folder.path)
    if station.instrument and not _WINDOWS_PORT.fullmatch(station.instrument.port):
        station.instrument.port = beside(station.instrument.port)
    if station.scanner.port != KEYBOARD and not _WINDOWS_PORT.fullmatch(station.scanner.port):
        station.scanner.port = beside(station.scanner.port)
    if station.camera and isinstance(source := station.camera.source, str) and "://" not in source:
        station.camera.source = int(source) if source.isdecimal() else beside(source)
    return station


def starter_text(name: str, stage: str | None, broker: Broker) -> str:
    """A file that runs as it is, with a keyboard scanner, and shows how to add devices."""
    settings = msgspec.toml.encode(StationSettings(name=name, stage=stage, broker=broker)).decode()
    return settings.partition("\n[scanner]")[0] + _EXAMPLES


_EXAMPLES = """
# Take the # off the tables that this station needs, then try `slabtrace station check`.

# [scanner]                  # without this table, scans come from the keyboard
# port = "/dev/ttyACM1"      # on Windows, such as "COM4"

# [instrument]
# model = "cm-700d"          # or cm-600d, cm-2600d, cm-2500d, line
# port = "/dev/ttyACM0"

# [camera]
# source = 0                 # a USB camera's number, "rtsp://..." or a video file
# qr = false                 # true: take a photo when a slab's QR code comes into view

# [[folders]]                # photos and spectra files that another program saves
# path = "incoming"
# slab_from = "file-name"    # or sample-name, qr, new
# encoding = "cp1252"        # of its text files, if they are not UTF-8
"""
