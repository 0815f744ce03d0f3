import pytest

from slabtrace.errors import NotFound, SlabtraceError
from slabtrace.storage.file_store import FileStore


def test_a_file_is_kept_once_under_its_hash(tmp_path):
    store = FileStore(str(tmp_path / "a [plant] folder"))
    name = store.put(b"granite")
    assert (store.put(b"granite"), store.get(name), store.names()) == (name, b"granite", [name])
    store.delete(name)
    with pytest.raises(NotFound):
        store.get(name)


def test_a_damaged_file_is_refused_and_mended_by_the_next_put(tmp_path):
    store = FileStore(str(tmp_path))
    name = store.put(b"granite")
    next(tmp_path.rglob(name)).write_bytes(b"marble")
    with pytest.raises(SlabtraceError, match="damaged"):
        store.get(name)
    assert store.get(store.put(b"granite")) == b"granite"


def test_a_name_is_never_a_path(tmp_path):
    with pytest.raises(NotFound):
        FileStore(str(tmp_path)).get("../plant.toml")
