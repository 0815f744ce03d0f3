import threading
import time
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from slabtrace.errors import BadInput
from slabtrace_edge.devices.serial_port import DeviceError, SerialPort
from slabtrace_edge.instruments.drivers import DRIVERS, driver_for
from slabtrace_edge.instruments.line import split_values
from slabtrace_edge.settings import InstrumentSettings
from tests.edge.instruments.emulators import Cable, Cm700d, Cm2600d, Printer

EMULATORS = [Cm700d, Cm2600d, Printer]
every_driver = pytest.mark.parametrize("device", EMULATORS, indirect=True)
konicas = pytest.mark.parametrize("device", [Cm700d, Cm2600d], indirect=True)


@pytest.fixture
def device(request, tmp_path):
    with request.param(tmp_path / "port") as emulator:
        yield emulator


@pytest.fixture
def driver(device):
    with closing(driver_for(device.settings())) as instrument:
        yield instrument


def assert_measures_afresh(driver, device):
    device.level += 0.1
    assert driver.measure().reflectance == device.truth()


def lose_patience(driver, device, then):
    """The driver gives up on the spectrum's reply; `then` gets that reply afterwards."""
    gave_up = threading.Event()
    device.faulty_write = lambda reply: (gave_up.wait(60), then(reply))
    driver.settings.timeout_s = 0.6
    with pytest.raises(DeviceError, match="no reply"):
        while device.faulty_write:
            driver.measure()
    driver.settings.timeout_s = 20
    gave_up.set()


def test_every_driver_has_an_emulator():
    assert {DRIVERS[each.model] for each in EMULATORS} == set(DRIVERS.values())


@every_driver
class TestContract:
    def test_gives_fractions_on_its_grid(self, driver, device):
        reading = driver.measure()
        assert reading.reflectance == device.truth()
        assert (reading.wavelengths_nm[0], len(reading.wavelengths_nm)) == (
            device.first_nm,
            device.bands,
        )
        assert driver.condition().fault is None

    def test_reply_in_single_bytes(self, driver, device):
        device.faulty_write = lambda reply: [
            (device.write(bytes([b])), time.sleep(5e-4)) for b in reply
        ]
        assert_measures_afresh(driver, device)
        assert_measures_afresh(driver, device)

    def test_late_reply_is_never_the_next_reading(self, driver, device):
        lose_patience(driver, device, lambda reply: (time.sleep(0.15), device.write(reply)))
        assert_measures_afresh(driver, device)

    def test_reply_that_stops_in_its_last_number(self, driver, device):
        def stall(reply):
            device.write(reply[:-4])
            gave_up.wait(60)
            device.write(reply[-4:])

        gave_up, device.faulty_write, driver.settings.timeout_s = threading.Event(), stall, 0.6
        with pytest.raises(DeviceError, match="no reply"):
            driver.measure()
        driver.settings.timeout_s, device.faulty_write = 20, None
        gave_up.set()
        assert_measures_afresh(driver, device)

    def test_garbled_and_error_replies(self, driver, device):
        for damage in (
            lambda reply: reply[:20] + b"\xff\x00" + reply[22:],
            lambda reply: reply[:20] + reply[40:],
            lambda reply: reply[:40] + b"\r\n" + reply[40:],
            lambda reply: reply.rpartition(b",")[0] + b",nan\r\n",
            lambda reply: reply.rpartition(b",")[0] + b",999999\r\n",
            lambda reply: b"ER05\r\n",
        ):
            device.faulty_write = lambda reply, damage=damage: device.write(damage(reply))
            with pytest.raises(DeviceError):
                driver.measure()
        assert_measures_afresh(driver, device)

    def test_unplugged_in_mid_reply_and_plugged_in_again(self, driver, device):
        device.faulty_write = lambda reply: (device.write(reply[:30]), device.unplug())
        for _ in range(2):
            with pytest.raises(DeviceError, match="unplugged"):
                driver.measure()
        device.plug()
        assert_measures_afresh(driver, device)


@konicas
def test_state_reaches_the_operator_in_words(driver, device):
    device.battery, device.code = 1, "OK02"
    driver.measure()
    assert set(driver.warnings) == {"the battery is low", "the lamp is weak"}
    for device.code, words in (("ER02", "battery is flat"), ("OK09", "over its range")):
        with pytest.raises(DeviceError, match=words):
            driver.measure()


@konicas
def test_measures_only_after_zero_and_white(driver, device):
    device.calibration = 0
    for step in driver.calibration_steps:
        with pytest.raises(DeviceError, match="not calibrated"):
            driver.measure()
        driver.calibrate(step)
    assert_measures_afresh(driver, device)


@pytest.mark.parametrize("device", [Cm700d], indirect=True)
def test_cm700d_transcript(driver, device):
    device.busy_polls, driver.settings.specular = 1, "SCE"
    reading = driver.measure()
    assert device.heard == ["IDR", "STR", "CPR", "CPS,2,3,0,3,1", "MES,1", "STR", "STR", "MDR,2"]
    assert (reading.specular, reading.reflectance[0]) == ("SCE", 0.21)


@pytest.mark.parametrize("device", [Cm2600d], indirect=True)
def test_cm2600d_further_lines_are_never_the_next_reading(driver, device):
    device.further_lines = 2
    assert_measures_afresh(driver, device)
    assert_measures_afresh(driver, device)


def test_button_press_from_before_the_scan_is_not_used(tmp_path, caplog):
    with (
        Printer(tmp_path / "port", command=None) as device,
        closing(driver_for(device.settings())) as driver,
    ):
        driver.condition()
        device.press()
        device.write(b"1")
        rest = [b"9.00" + b",19.00" * 15 + b"\r\n" + b"40," * 16 + b"\r\n"]
        reading = driver.measure(lambda: bool(rest) and device.write(rest.pop()))
    assert reading.reflectance == [0.4] * 16
    assert "no slab scanned" in caplog.text


def test_line_split_at_any_byte_comes_whole(tmp_path):
    line = b"OK00,12.5,7\r\n"
    with Cable(tmp_path / "port") as cable, closing(SerialPort(str(cable.path), 9600)) as port:
        port.discard(to_line_end=True)
        for split in range(1, len(line)):
            cable.write(line[:split])
            early = port.read_line(0.01)
            cable.write(line[split:])
            assert (early or port.read_line(60)) == "OK00,12.5,7"


@settings(derandomize=True, deadline=None)
@given(
    st.lists(st.integers(0, 10_000), min_size=2, max_size=40),
    st.sampled_from([(",", "."), (", ", "."), (";", ","), ("; ", "."), ("\t", ","), ("  ", ",")]),
    st.booleans(),
)
def test_values_in_any_spelling(hundredths, marks, trailing):
    between, point = marks
    line = between.join(f"{value / 100:.2f}".replace(".", point) for value in hundredths)
    values = split_values(line + between * trailing)
    assert [round(100 * float(value)) for value in values] == hundredths


@pytest.mark.parametrize(("model", "cause"), [("cm-9", "cm-700d"), ("line", "instrument.line")])
def test_bad_model(model, cause):
    with pytest.raises(BadInput, match=cause):
        driver_for(InstrumentSettings(model=model, port="none"))
