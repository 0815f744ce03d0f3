import io
import tarfile
import threading

import pytest

from slabtrace.config.plant import Plant
from slabtrace.errors import BadInput, Unavailable
from slabtrace.messages import Cut, Label, Move, stamp
from slabtrace.storage.connection import connect
from slabtrace.storage.file_store import FileStore
from slabtrace_app.servers.backup import back_up
from slabtrace_app.servers.restore import restore_plant
from slabtrace_app.servers.setup.logins import is_accepted
from slabtrace_app.servers.setup.stations import add_station
from slabtrace_edge.agent import Agent
from tests.support.plant import bare_servers, slabtrace
from tests.support.waiting import wait_for


def test_restored_plant_gives_the_same_export(running_plant, tmp_path):
    saw = running_plant.add_station("saw")
    with Agent("saw", saw.broker, tmp_path / "outbox") as agent:
        agent.send(Label(**stamp(), slab="B-1", variety="Rosa Porriño"))
        agent.send(Cut(**stamp(), slab="B-1", pieces=["B-1/1", "B-1/2"]))
        agent.send(Move(**stamp(), slab="B-1/2", location="yard"))
        assert agent.drain(90) == []
    before = running_plant.run("export", "--format", "jsonl").stdout
    running_plant.run("backup", tmp_path / "plant.tar")
    running_plant.stop()

    slabtrace("restore", tmp_path / "plant.tar", "--plant", tmp_path / "new")
    for _start in range(2):
        with bare_servers(tmp_path / "new") as restored:
            assert (
                slabtrace("export", "--format=jsonl", "--plant", restored.folder).stdout == before
            )
            assert is_accepted(saw.broker)
    assert len(before.splitlines()) == 3
    assert (tmp_path / "plant.tar").stat().st_mode & 0o777 == 0o600


def test_backup_amid_writes_holds_every_file_that_it_names(bare_plant, tmp_path):
    redis, store = connect(bare_plant.servers().redis_url), FileStore(bare_plant.store_url())
    done = threading.Event()

    def write():
        while not done.is_set():
            redis.rpush("frames", store.put(b"frame %d" % redis.llen("frames")))

    writer = threading.Thread(target=write)
    writer.start()
    try:
        wait_for(lambda: redis.llen("frames") >= 20)
        back_up(bare_plant, tmp_path / "plant.tar")
    finally:
        done.set()
        writer.join()
    restore_plant(tmp_path / "plant.tar", Plant(tmp_path / "new"))
    with bare_servers(tmp_path / "new") as restored:
        names = connect(restored.servers().redis_url).lrange("frames", 0, -1)
    assert len(names) >= 20
    assert {name.decode() for name in names} <= set(FileStore(restored.store_url()).names())


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """A plant that has stopped, and its backup."""
    folder = tmp_path_factory.mktemp("backup")
    with bare_servers(folder / "plant", tls=True, redis_host="localhost") as plant:
        add_station(plant, "saw")
        connect(plant.servers().redis_url).set("slab", "a record")
        store = FileStore(plant.store_url())
        store.put(b"a frame")
        rotten = store.put(b"another")
        next(plant.folder.rglob(rotten)).write_bytes(b"rot")
        manifest = back_up(plant, folder / "plant.tar")
    assert (manifest.stored_files, manifest.damaged_files) == (1, [rotten])
    return plant, folder / "plant.tar"


def test_restore_keeps_the_authority_and_the_stations(saved, tmp_path):
    plant, backup = saved
    restore_plant(backup, Plant(tmp_path))
    for name in ("tls/ca.crt", "plant.toml", "stages.json", "stations/saw.toml"):
        assert (tmp_path / name).read_bytes() == (plant.folder / name).read_bytes()


def archive_of(files):
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w") as archive:
        for name, content in files.items():
            header = tarfile.TarInfo(name)
            header.size = len(content)
            archive.addfile(header, io.BytesIO(content))
    return data.getvalue()


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda data: b"", "not a Slabtrace backup"),
        (lambda data: data[:1700], "damaged"),
        (lambda data: data[: data.index(b"manifest.json")], "cut short"),
        (lambda data: data.replace(b"a record", b"a recorD"), "checksum"),
        (lambda data: data.replace(b"a frame", b"a framE"), "checksum"),
        (lambda data: archive_of({"notes.txt": b""}), "not a Slabtrace backup"),
        (lambda data: archive_of({"slabtrace-backup": b"2\n"}), "newer Slabtrace"),
        (lambda data: archive_of({"slabtrace-backup": b"1\n", "../x": b""}), "holds no file"),
    ],
)
def test_restore_refuses_a_bad_file_and_leaves_nothing(saved, tmp_path, spoil, cause):
    (tmp_path / "bad.tar").write_bytes(spoil(saved[1].read_bytes()))
    with pytest.raises(BadInput, match=cause):
        restore_plant(tmp_path / "bad.tar", Plant(tmp_path / "new"))
    assert [path.name for path in tmp_path.iterdir()] == ["bad.tar"]


def test_nothing_is_overwritten(saved):
    plant, backup = saved
    with pytest.raises(BadInput, match="not empty"):
        restore_plant(backup, plant)
    with pytest.raises(BadInput, match="exists"):
        back_up(plant, backup)


def test_backup_of_a_stopped_plant_leaves_no_file(saved, tmp_path):
    with pytest.raises(Unavailable, match="is the plant up"):
        back_up(saved[0], tmp_path / "plant.tar")
    assert not list(tmp_path.iterdir())
