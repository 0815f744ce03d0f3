"""Stations as processes, against a whole plant."""

import json
import re
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from slabtrace.client import Client
from slabtrace.messages import Hold, stamp
from slabtrace.mqtt import topics
from slabtrace_edge.agent import Agent
from slabtrace_edge.devices.camera import jpeg
from slabtrace_edge.operator.checks import check_station
from slabtrace_edge.operator.keyboard_layouts import encode
from slabtrace_edge.settings import StationSettings, read_station, starter_text
from tests.edge.instruments.emulators import Cm700d, marked, write_video
from tests.support.mqtt import Peer
from tests.support.plant import SLABTRACE, RunningPlant, slabtrace
from tests.support.waiting import wait_for

SLABS, READINGS_EACH = 200, 50


@pytest.fixture(scope="module")
def plant(tmp_path_factory):
    (folder := tmp_path_factory.mktemp("station") / "plant").mkdir()
    (folder / "plant.toml").write_text('varieties = [{name = "Rosa"}, {name = "Golden Storm"}]\n')
    with RunningPlant(folder) as running:
        yield running


@pytest.fixture
def device(tmp_path):
    with Cm700d(tmp_path / "port") as emulator:
        yield emulator


def with_devices(plant, name, tables):
    file = plant.add_station(name, "sawing").settings_file
    file.write_text(file.read_text() + tables)
    return file


def instrument_table(device):
    return f'[instrument]\nmodel = "cm-700d"\nport = "{device.path}"\n'


def test_send_speaks_as_the_office_and_records_a_repeat_once(plant, tmp_path):
    (photo := tmp_path / "a.jpg").write_bytes(jpeg(marked("A")))
    plant.run("send", photo, "--slab", "office/1", "--variety", "Rosa")
    plant.run("send", photo, "--slab", "office/1", "--variety", "Rosa")
    (record,) = plant.json("show", "office/1")
    assert (record["variety"], record["frames"]) == ("Rosa", 1)


def test_scan_at_the_keyboard_brings_the_verdict_back(plant, device):
    file = with_devices(plant, "saw", instrument_table(device))
    command = [*SLABTRACE, "--json", "station", "run", file]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as station:
        try:
            station.stdin.write(b"@variety Rosa\nB-1/07\n")
            station.stdin.flush()
            record = next(r for r in map(json.loads, station.stdout) if r["readings"])
            assert "another station" in slabtrace("station", "run", file, status=1).stderr
        finally:
            station.terminate()
    assert station.returncode == 0
    assert (record["id"], record["variety"], record["stage"]) == ("B-1/07", "Rosa", "sawing")


def test_each_mistake_ends_in_the_right_record_or_a_red_line(plant, tmp_path):
    (incoming := tmp_path / "in").mkdir()
    file = with_devices(plant, "dock", f'[[folders]]\npath = "{incoming}"\nsettle_s = 0.1\n')
    client, screen = Client(plant.redis_url), tmp_path / "screen"
    command = [*SLABTRACE, "station", "run", file]

    def scan(*texts, shows):
        start = len(screen.read_text())
        station.stdin.write("".join(f"{text}\r" for text in texts).encode())
        station.stdin.flush()
        wait_for(lambda: re.search(shows, screen.read_text()[start:]), shows)

    with (
        screen.open("w") as out,
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=out, stderr=out) as station,
    ):
        try:
            scan(
                "@size 3000x2000x20",
                "@variety Golden Strom",
                "]C0AB-1021/07",
                shows="@accept if it is Golden Storm",
            )
            scan("@accept", shows="UNVERIFIED +AB-1021/07  Golden Storm")
            scan("ab-1021/07", shows="ALERT +ab-1021/07.*AB-1021/07")
            scan("ABß1021-07", shows="NOT recorded. It may be AB-1021/07")
            (incoming / "AB-1021_07.jpg").write_bytes(jpeg(marked("A")))
            wait_for(lambda: client.record("AB-1021/07").frames)
            pieces = ("@size 1000x2000x20", "AB-1a", "@size 2000x2000x20", "AB-1021/07")
            scan("@cut", "AB-1021/07", *pieces, '"done', shows="UNVERIFIED +AB-1a")
            stock = {r.id: r.area_m2 for r in client.records() if r.stock and r.id[0] in "Aa"}
            assert stock == {"AB-1021/07": 4, "AB-1a": 2}
            with Agent("dock", read_station(file).broker, tmp_path / "o", announce=False) as office:
                office.send(Hold(**stamp(), slab="AB-1a", by="Ana", reason="crack"))
                office.drain(60)
            scan("@order O-7", "@pack C-7", "AB-1a", "@done", shows="ALERT +AB-1a.*crack")
            scan("@ship O-7", "@crate C-7", "@done", shows="ALERT +AB-1a")
            scan("@count Yard 3", "AB-1021/07", "@done", shows="counted 1")
            wait_for(lambda: client.latest_count("Yard 3"))
        finally:
            station.terminate()
            print(screen.read_text())


def test_check_names_a_wrong_keyboard_layout(plant):
    command = [*SLABTRACE, "station", "check", "--scan", plant.add_station("typing").settings_file]
    arrived = f'{encode("test")} "ß-?.ÖAQWZYMIaqwzymi0123456789\n'
    done = subprocess.run(command, input=arrived, capture_output=True, text=True)
    assert (done.returncode, "layout (German)" in done.stdout) == (1, True)


def test_check_finds_the_missing_calibration_and_calibrate_fixes_it(plant, device, tmp_path):
    write_video(tmp_path / "belt.avi", [marked()] * 200, per_second=10)
    camera = f'[camera]\nsource = "{tmp_path}/belt.avi"\ndelay_s = 0\n'
    file = with_devices(plant, "checked", instrument_table(device) + camera)
    device.calibration = 0
    found = {each["part"]: each for each in plant.json("station", "check", file, status=1)}
    assert "CM-700d, serial number 10012345: not calibrated" in found.pop("instrument")["detail"]
    assert [part for part in found if found[part]["ok"]] == ["camera", "broker", "clock"]
    subprocess.run([*SLABTRACE, "station", "calibrate", file], input=b"\n\n", check=True)
    assert [each for each in device.heard if each in ("ZRC", "CAL")] == ["ZRC", "CAL"]


def test_check_finds_a_wrong_clock(mosquitto):
    with Peer(mosquitto.login) as server:
        told = (datetime.now(UTC) + timedelta(hours=1)).isoformat()
        server.publish(topics.CLOCK, told, retain=True)
    broker, clock = check_station(StationSettings(name="saw", broker=mosquitto.login))
    assert (broker.ok, clock.ok) == (True, False)
    assert "behind the server's" in clock.detail


CUT_OFF = f"""
import os, pathlib, sys
from slabtrace.messages import Frame, stamp
from slabtrace_edge.agent import Agent
from slabtrace_edge.settings import read_station
from tests.edge.line import reading

settings, photo = read_station(pathlib.Path(sys.argv[1])), pathlib.Path(sys.argv[2]).read_bytes()
with Agent(settings.name, settings.broker, pathlib.Path(settings.outbox)) as agent:
    for slab in map("cut-off/{{}}".format, range({SLABS}) if photo else ()):
        agent.send_many(reading(slab) for _ in range({READINGS_EACH}))
        agent.send(Frame(**stamp(), slab=slab), photo + os.urandom(2**20))
    print("ready", flush=True)
    agent.drain(400)
    pathlib.Path(sys.argv[1]).with_suffix(".drained").touch()
    input()
"""


def test_station_cut_off_and_killed_delivers_everything_once_in_flat_memory(
    plant, mosquitto, tmp_path, request
):
    """10,000 readings and 200 frames of 1 MB; killed while cut off, and again in mid-delivery."""
    mosquitto.kill()
    (offline := tmp_path / "offline.toml").write_text(starter_text("far", None, mosquitto.login))
    (online := tmp_path / "online.toml").write_text(
        plant.add_station("far").settings_file.read_text()
    )
    (photo := tmp_path / "photo").write_bytes(jpeg(marked()))
    (nothing := tmp_path / "nothing").touch()
    client = Client(plant.redis_url)
    peaks = []

    def counts():
        records = [record for record in client.records() if record.id.startswith("cut-off/")]
        return [(record.readings, record.frames) for record in records]

    def run_until(condition, *arguments):
        command, pipe = [sys.executable, "-c", CUT_OFF, *arguments], subprocess.PIPE
        with subprocess.Popen(command, stdin=pipe, stdout=pipe, cwd=request.config.rootpath) as one:
            try:
                assert one.stdout.readline()
                wait_for(condition, timeout_s=400)
                peak_kb = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{one.pid}/status").read_text())
                peaks.append(int(peak_kb[1]) // 1024)
            finally:
                one.kill()

    run_until(lambda: True, offline, nothing)
    run_until(lambda: True, offline, photo)
    run_until(lambda: len(counts()) > SLABS // 5, online, nothing)
    run_until(online.with_suffix(".drained").exists, online, nothing)
    assert counts() == [(READINGS_EACH, 1)] * SLABS
    print("MB when idle, cut off and delivering:", peaks)
    assert max(peaks) < peaks[0] + 50
