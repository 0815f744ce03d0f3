import os

import numpy as np
import pytest

from slabtrace.errors import BadInput
from slabtrace_models.vision import cache
from slabtrace_models.vision.cache import cached


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("SLABTRACE_FEATURE_CACHE", str(tmp_path / "cache"))
    monkeypatch.delenv("SLABTRACE_FEATURE_CACHE_MB", raising=False)
    return tmp_path / "cache"


def entries(folder):
    return [path for path in folder.rglob("*") if path.is_file()]


def look_up(value, data=b"photo", extractor="one", length=3):
    """`value` if the features were computed now, else what was stored."""
    return cached(extractor, data, lambda: np.full(length, value, np.float32))[0]


def test_features_are_computed_once_for_a_content_and_an_extractor():
    assert [look_up(1), look_up(2)] == [1, 1]
    assert [look_up(3, data=b"other"), look_up(4, extractor="two")] == [3, 4]


@pytest.mark.parametrize(
    "damage", [lambda _: b"", lambda b: b[:-5], lambda b: b"\1" + b[1:], lambda b: bytes(len(b))]
)
def test_a_damaged_entry_is_computed_again(folder, damage):
    look_up(1)
    (entry,) = entries(folder)
    entry.write_bytes(damage(entry.read_bytes()))
    assert [look_up(2), look_up(3)] == [2, 2]


def test_a_folder_that_cannot_be_written_costs_only_time(folder):
    folder.write_text("a file in the way")
    assert [look_up(1), look_up(2)] == [1, 2]


def test_a_limit_of_zero_turns_the_cache_off(folder, monkeypatch):
    monkeypatch.setenv("SLABTRACE_FEATURE_CACHE_MB", "0")
    assert [look_up(1), look_up(2)] == [1, 2]
    assert not folder.exists()


def test_a_limit_that_is_no_number_is_refused(monkeypatch):
    monkeypatch.setenv("SLABTRACE_FEATURE_CACHE_MB", "2 GB")
    with pytest.raises(BadInput, match="SLABTRACE_FEATURE_CACHE_MB"):
        look_up(1)


def test_the_entry_longest_unused_makes_room(folder, monkeypatch):
    monkeypatch.setenv("SLABTRACE_FEATURE_CACHE_MB", "1")
    monkeypatch.setattr(cache, "_entry_path", lambda _, data: folder / data.decode())
    length = 2**20 // cache.SHARDS // 10  # two entries fit in a shard
    for age, name in enumerate("ab"):
        look_up(1, name.encode(), length=length)
        os.utime(folder / name, (age, age))
    look_up(2, b"a", length=length)
    look_up(2, b"c", length=length)
    assert sorted(path.name for path in entries(folder)) == ["a", "c"]
