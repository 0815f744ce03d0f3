from concurrent.futures import ThreadPoolExecutor

import pytest

from slabtrace.errors import Unavailable
from slabtrace_app.servers import programs


@pytest.fixture(autouse=True)
def bare_machine(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setattr(programs.platformdirs, "user_cache_path", lambda name: tmp_path / name)
    monkeypatch.setattr(programs, "SYSTEM_FOLDERS", [str(tmp_path / "sbin")])


def put_program(path):
    path.parent.mkdir(parents=True)
    path.touch(0o755)
    return path


def test_program_on_path_is_preferred(tmp_path):
    program = put_program(tmp_path / "bin/mosquitto")
    assert programs.find_program("mosquitto") == program


def test_racing_callers_install_once(monkeypatch):
    installed = []

    def install(name, prefix):
        installed.append(put_program(prefix / "sbin" / name))

    monkeypatch.setattr(programs, "_install_in_child", install)
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(programs.find_program, ["mosquitto"] * 4))
    assert found == installed * 4


def test_failed_install_says_what_to_do(monkeypatch):
    monkeypatch.setitem(programs.PACKAGES, "mosquitto", "[not a package")
    with pytest.raises(Unavailable, match="package manager"):
        programs.find_program("mosquitto")


def test_a_mac_is_told_to_use_homebrew(monkeypatch):
    monkeypatch.setattr(programs.sys, "platform", "darwin")
    monkeypatch.setattr(programs, "_install_in_child", lambda *_: "no candidates")
    with pytest.raises(Unavailable, match="brew install mosquitto"):
        programs.find_program("mosquitto")


def test_a_server_in_a_system_folder_is_found_although_path_lacks_it(tmp_path):
    program = put_program(tmp_path / "sbin/mosquitto")
    assert programs.find_program("mosquitto") == program
