"""Which Redis a plant runs."""

import os

import pytest

from slabtrace.config.plant import Plant
from slabtrace.errors import Unavailable
from slabtrace_app.servers import programs
from slabtrace_app.servers.embedded import redis_server

# Answers as Debian 12's Redis does.
OLDER = """#!/bin/sh
[ "$1" = --version ] && echo "Redis server v={version} sha=00000000:0" && exit
echo "# Can't handle RDB format version 14"; exit 1
"""


def put_on_path(folder, monkeypatch, version):
    program = folder / "redis-server"
    program.write_text(OLDER.format(version=version))
    program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")
    return str(program)


def plant_with(folder, name, header):
    path = folder / "plant" / redis_server.FOLDER / name
    path.parent.mkdir(parents=True)
    path.write_bytes(header)
    return Plant(folder / "plant")


@pytest.mark.parametrize("name", ["appendonly.aof", "appendonlydir/appendonly.aof.1.base.rdb"])
def test_a_plant_keeps_a_redis_that_opens_its_data(tmp_path, monkeypatch, caplog, name):
    programs.find_program("redis-server", lambda path: None if "programs-v1" in str(path) else "no")
    older = put_on_path(tmp_path, monkeypatch, "7.0.15")
    assert redis_server.child(Plant(tmp_path / "new")).command[0] == older
    assert redis_server.child(plant_with(tmp_path, name, b"REDIS0011")).command[0] != older
    assert "Redis 7.0.15, which is too old for this plant's data" in caplog.text


@pytest.mark.parametrize(("version", "cause"), [("6.0.16", "needs 7.0"), ("7.0.15", "REDIS0099")])
def test_too_old_a_redis_is_named_where_no_other_will_do(tmp_path, monkeypatch, version, cause):
    """No real Redis opens this format either, which shows that the real one is asked."""
    programs.find_program("redis-server")
    put_on_path(tmp_path, monkeypatch, version)
    monkeypatch.setattr(programs, "_install_in_child", lambda *_: "offline")
    with pytest.raises(Unavailable, match=f"Redis {version}.*{cause}"):
        redis_server.child(plant_with(tmp_path, "appendonly.aof", b"REDIS0099"))
