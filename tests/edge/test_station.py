import io
import logging
import os
import threading
from contextlib import contextmanager

import pytest
from rich.console import Console

from slabtrace.config.settings import Broker
from slabtrace.errors import BadInput
from slabtrace.records import Alert, Flag, Record
from slabtrace_edge.devices.scanner import Keyboard
from slabtrace_edge.operator.terminal import verdict_line
from slabtrace_edge.settings import (
    CameraSettings,
    ScannerSettings,
    StationSettings,
    read_station,
    starter_text,
)
from slabtrace_edge.station import Station
from tests.edge.instruments.emulators import Cable, Cm700d, NetworkCamera, Printer, marked, plain
from tests.support.waiting import wait_for


@pytest.fixture
def scanner(tmp_path):
    with Cable(tmp_path / "scanner") as cable:
        yield cable


@pytest.fixture
def said(caplog):
    caplog.set_level(logging.INFO)
    return lambda words: wait_for(lambda: words in caplog.text, words)


@pytest.fixture
def station(tmp_path, mosquitto, receiver, scanner, caplog, said):
    @contextmanager
    def running(**devices):
        settings = StationSettings(
            name="saw",
            finish="Honed",
            outbox=str(tmp_path / "outbox"),
            broker=mosquitto.login,
            scanner=ScannerSettings(port=str(scanner.path)),
            **devices,
        )
        one = Station(settings, print)
        thread = threading.Thread(target=one.run)
        thread.start()
        try:
            # Opening a port empties it, so scan until one is heard.
            heard = caplog.text.count("no command @hello")
            wait_for(
                lambda: scanner.write(b"@hello\r") or caplog.text.count("no command @hello") > heard
            )
            yield
        finally:
            one.stop()
            thread.join()

    return running


def levels(receiver):
    return [(each.slab, each.reflectance[0]) for each in receiver.of_kind("spectrum")]


def test_scan_labels_photographs_and_measures_its_slab(station, scanner, receiver, tmp_path):
    with Cm700d(tmp_path / "port") as device, NetworkCamera(plain(90)) as stream:
        camera = CameraSettings(source=stream.url, delay_s=0, mm_per_pixel=2, timeout_s=60)
        with station(instrument=device.settings(readings=2), camera=camera):
            scanner.write(b"@code red\rB-1/07\r")
            wait_for(lambda: len(receiver.messages) == 4)
    assert levels(receiver) == [("B-1/07", 0.25)] * 2
    (label,), (frame,) = receiver.of_kind("label"), receiver.of_kind("frame")
    assert (label.slab, label.colour_code) == ("B-1/07", "red")
    assert (frame.slab, frame.finish, frame.mm_per_pixel) == ("B-1/07", "honed", 2)


def test_reading_that_ends_after_the_next_scan_is_not_put_on_the_previous_slab(
    station, scanner, receiver, said, tmp_path
):
    with Printer(tmp_path / "port", command=None) as device:
        with station(instrument=device.settings(timeout_s=120)):
            scanner.write(b"A\rB\r")
            said("A: NO reading: another slab was scanned")
            wait_for(lambda: device.press() or threading.Event().wait(0.2) or levels(receiver))
            device.level = 0.5
            device.press()
            scanner.write(b"C\r")
            device.level = 0.75
            said(" C\n")
            wait_for(lambda: device.press() or threading.Event().wait(0.2) or levels(receiver)[1:])
        assert levels(receiver) == [("B", 0.25), ("C", 0.75)]


def test_lost_devices_are_reported_and_come_back(station, scanner, receiver, said, tmp_path):
    with Cm700d(tmp_path / "port") as device, station(instrument=device.settings()):
        device.unplug()
        scanner.write(b"A\r")
        said("A: NO reading")
        scanner.unplug()
        wait_for(lambda: receiver.statuses and str(receiver.statuses[-1]).count("unplugged") == 2)
        device.plug()
        scanner.plug()
        wait_for(lambda: "scanner is unplugged" not in str(receiver.statuses[-1]))
        scanner.write(b"B\r")
        wait_for(lambda: levels(receiver) and "unplugged" not in str(receiver.statuses[-1]))
    assert levels(receiver) == [("B", 0.25)]


def test_qr_code_in_view_takes_one_photo_of_its_slab(station, receiver, said):
    with NetworkCamera(marked("A")) as stream:
        with station(camera=CameraSettings(source=stream.url, qr=True)):
            said("A: photo")
            stream.scene = marked("A", "B")
            said("several QR codes")
            stream.scene = marked("Ñ-2/1")
            wait_for(lambda: len(receiver.messages) == 2)
        assert [frame.slab for frame in receiver.of_kind("frame")] == ["A", "Ñ-2/1"]


def test_keyboard_gives_whole_lines_and_outlives_its_end():
    source, keys = os.pipe()
    keyboard = Keyboard(source)
    os.write(keys, b"B-1\nB-")
    assert [keyboard.read_line(60), keyboard.read_line(0.05)] == ["B-1", None]
    os.write(keys, b"2\rB-3")
    os.close(keys)
    assert [keyboard.read_line(60), keyboard.read_line(0.05)] == ["B-2", None]
    os.close(source)


def test_verdict_is_coloured_on_a_terminal_and_ids_stay_text():
    record = Record(id="[bold]B-1", status="mismatch", variety="A", measured="B", confidence=0.97)
    terminal = Console(
        file=io.StringIO(), force_terminal=True, color_system="standard", no_color=False
    )
    assert "\x1b[1;37;41m  MISMATCH" in verdict_line(record, terminal)
    piped = verdict_line(record, Console(file=io.StringIO(), force_terminal=False))
    assert piped == "  MISMATCH   [bold]B-1  A  (measured: B, 97%)"


def test_verdict_tells_of_a_code_that_means_nothing_and_names_no_unknown_stone():
    record = Record(id="B-1", status="unknown", measured="B", confidence=0.94, reasons=["strange"])
    record.alerts = [Alert("unknown_stone", "Strange")]
    record.flags = [Flag("unknown_colour_code", "No such code")]
    line = verdict_line(record, Console(file=io.StringIO(), force_terminal=False))
    assert line.endswith("B-1  no variety yet  ! Strange  ! No such code")


def test_an_alert_makes_a_confirmed_slabs_line_red():
    record = Record(id="B-1", status="confirmed", alerts=[Alert("held", "On hold: crack")])
    terminal = Console(
        file=io.StringIO(), force_terminal=True, color_system="standard", no_color=False
    )
    assert "\x1b[1;37;41m   ALERT" in verdict_line(record, terminal)
    assert "On hold: crack" in verdict_line(record, terminal)


def test_an_uncertain_verdict_gives_its_shortlist_and_the_photos_advice():
    record = Record(id="B-1", shortlist=["Rosa Beta", "Rosa Porriño"], advice="Hold still")
    line = verdict_line(record, Console(file=io.StringIO(), force_terminal=False))
    assert "Rosa Beta or Rosa Porriño)  ! Photo: Hold still" in line


def test_an_open_cut_is_on_disk_at_each_scan_and_goes_on_after_a_restart(
    station, scanner, receiver, said, tmp_path
):
    with station():
        scanner.write(b"@cut\rA\rA/1\r")
        said("cut A into: A/1")
        at_power_cut = (tmp_path / "outbox-open.json").read_bytes()
    (tmp_path / "outbox-open.json").write_bytes(at_power_cut)
    with station():
        said("still open: cut A into: A/1")
        scanner.write(b"A/2\r@done\r")
        wait_for(lambda: receiver.messages)
    assert [(cut.slab, cut.pieces) for cut in receiver.of_kind("cut")] == [("A", ["A/1", "A/2"])]
    assert (tmp_path / "outbox-open.json").read_text() == "{}"


STARTER = starter_text("saw", "sawing", Broker(host="127.0.0.1", port=1, password='a"b'))


def test_starter_file_works_as_it_is_and_with_its_examples(tmp_path):
    (file := tmp_path / "saw.toml").write_text(STARTER)
    assert read_station(file).broker.password == 'a"b'
    head, _, examples = STARTER.partition("# [scanner]")
    file.write_text("\ufeff" + head + "[scanner]" + examples.replace("\n# ", "\r\n"))
    settings = read_station(file)
    assert (settings.instrument.model, settings.camera.source) == ("cm-700d", 0)
    assert settings.folders[0].path == str(tmp_path.resolve() / "incoming")


def test_ports_are_relative_to_the_file(tmp_path):
    devices = "[scanner]\nport = 'gun'\n[instrument]\nmodel = 'cm-700d'\nport = '/dev/ttyACM0'"
    (file := tmp_path / "saw.toml").write_text(STARTER + devices)
    settings = read_station(file)
    assert settings.scanner.port == str(tmp_path.resolve() / "gun")
    assert settings.instrument.port == "/dev/ttyACM0"
    file.write_text(STARTER + devices.replace("gun", "COM4"))
    assert read_station(file).scanner.port == "COM4"


@pytest.mark.parametrize(
    ("addition", "cause"),
    [
        ("[camera]\nsorce = 0", "sorce"),
        ("[[folders]]\npath = 'in'\nencoding = 'turkish'", "no text encoding"),
        ("[[folders]]\npath = 'in'\npattern = 'B-.*'", "one .group"),
        ("[instrument]\nmodel = 'line'\nport = 'p'\nreadings = 0", "readings"),
    ],
)
def test_bad_settings_name_the_cause(tmp_path, addition, cause):
    (file := tmp_path / "saw.toml").write_text(STARTER + addition)
    with pytest.raises(BadInput, match=cause):
        read_station(file)


def test_a_station_with_only_a_scanner_records_that_the_slab_passed(station, scanner, receiver):
    with station(stage="resin"):
        scanner.write(b"]C0A\r")
        wait_for(lambda: receiver.messages)
    assert [(each.slab, each.stage) for each in receiver.of_kind("describe")] == [("A", "resin")]
