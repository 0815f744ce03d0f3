"""Finding IDs by any part."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from slabtrace.search import IdSearch, fold
from slabtrace.storage import indexes
from slabtrace.storage.connection import connect

KEY = "test:ids"
TEXTS = st.text("aB1ñN-/ ", min_size=1, max_size=5)


@pytest.fixture
def redis(redis_url):
    with connect(redis_url) as connection:
        yield connection


def add(redis, ids, kept):
    """As the ledger does, with a list of the latest IDs that is `kept` long."""
    for id_ in ids:
        if redis.zadd(KEY, {id_: 0}):
            redis.rpush(indexes.recent(KEY), id_)
    redis.ltrim(indexes.recent(KEY), -kept, -1)


def test_any_part_is_found_whatever_the_case_accents_and_separators(redis):
    add(redis, ["B-1021/07", "Rosa Porriño-1", "Łódź 4", "B-102/1"], 10)
    search = IdSearch(redis, KEY)

    assert search.find("1021", 9) == search.find("b 1021-0", 9) == ["B-1021/07"]
    assert search.find("PORRINO", 9) == ["Rosa Porriño-1"]
    assert search.find("lodz", 9) == ["Łódź 4"]
    assert (search.find("07 rosa", 9), search.find("--", 9), len(search.find("1", 2))) == (
        [],
        [],
        2,
    )


def test_it_agrees_with_a_plain_scan_as_ids_arrive_and_after_a_restore(redis, monkeypatch):
    monkeypatch.setattr("slabtrace.search._IDS_IN_A_CHUNK", 2)
    search = IdSearch(redis, KEY)

    @settings(max_examples=40, derandomize=True, deadline=None)
    @given(st.lists(st.tuples(st.lists(TEXTS, max_size=5), TEXTS), max_size=4))
    def check(steps):
        redis.delete(KEY, indexes.recent(KEY))
        assert search.find("a", 1) == []
        known = set()
        for ids, text in steps:
            add(redis, ids, 3)
            known.update(ids)
            expected = {id_ for id_ in known if fold(text) and fold(text) in fold(id_)}
            assert set(search.find(text, 99)) == expected

    check()
