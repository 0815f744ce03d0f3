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
        with pytest.raises(Unavailable, match="the file store"):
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


def log_in_as(monkeypatch, user):
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", user)
    return FileStore("s3://stone/rights")


def test_a_missing_right_is_named(monkeypatch):
    name = FileStore("s3://stone/rights").put(b"granite")
    with pytest.raises(Unavailable, match="s3:PutObject"):
        log_in_as(monkeypatch, "no-write").put(b"marble")
    with pytest.raises(Unavailable, match="s3:GetObject"):
        log_in_as(monkeypatch, "no-read").get(name)
    with pytest.raises(Unavailable, match="s3:ListBucket"):
        log_in_as(monkeypatch, "no-list").names()


def test_a_missing_file_is_not_retried_for_ever_without_the_right_to_list(monkeypatch):
    store = log_in_as(monkeypatch, "no-list")
    with pytest.raises(NotFound):
        store.get(ABSENT)

    cat_file = store._fs.cat_file

    def answer_as_amazon_does(path):
        try:
            return cat_file(path)
        except FileNotFoundError:
            raise PermissionError("Access Denied") from None

    monkeypatch.setattr(store._fs, "cat_file", answer_as_amazon_does)
    with pytest.raises(NotFound, match="s3:ListBucket"):
        store.get(ABSENT)
    assert store.get(store.put(b"granite")) == b"granite"
