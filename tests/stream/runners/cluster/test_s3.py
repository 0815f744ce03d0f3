"""The file store on a real S3 server. The scenarios also run on it."""

import pytest
from s3fs import S3FileSystem

from slabtrace.errors import BadInput, NotFound, Unavailable
from slabtrace.storage.file_store import FileStore
from slabtrace_app.servers.setup.network import free_port

pytestmark = pytest.mark.usefixtures("s3")
ABSENT = "0" * 64


def test_a_file_is_kept_once_and_plants_share_a_bucket():
    store, other = FileStore("s3://stone/north"), FileStore("s3://stone/north-2")
    frame = bytes(range(256)) * 30_000
    name = store.put(frame)
    assert (store.put(frame), store.get(name), store.names()) == (name, frame, [name])
    assert other.names() == []
    assert other.get(other.put(b"")) == b""
    for _ in range(2):
        store.delete(name)
    with pytest.raises(NotFound):
        store.get(name)


def assert_unavailable(store):
    for use in (lambda: store.put(b"granite"), lambda: store.get(ABSENT), store.names):
        with pytest.raises(Unavailable, match="cannot use the file store"):
            use()


def test_a_wrong_password_is_no_missing_file(monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    assert_unavailable(FileStore("s3://stone/north"))


def test_an_outage_is_no_missing_file(monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{free_port()}")
    monkeypatch.setattr(S3FileSystem, "retries", 1)
    assert_unavailable(FileStore("s3://stone/north"))


def test_a_missing_bucket_is_not_an_empty_one():
    store = FileStore("s3://misspelt/north")
    for use in (lambda: store.get(ABSENT), store.names):
        with pytest.raises(Unavailable, match="misspelt"):
            use()


def test_an_unknown_scheme_is_bad_input():
    with pytest.raises(BadInput, match="store_url"):
        FileStore("s4://stone")
