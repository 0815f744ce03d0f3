from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from slabtrace.errors import BadInput
from slabtrace_models.data.samples import Curve, Example
from slabtrace_models.evaluation.protocols import as_in_paper, by_specimen, on_test_data


def examples(pairs):
    curve = Curve([400, 500], [0.1, 0.2])
    return [
        Example(curve, variety, specimen, str(n)) for n, (variety, specimen) in enumerate(pairs)
    ]


def names(some):
    return sorted(example.name for example in some)


def test_a_specimens_fold_is_its_rank_by_name_modulo_three():
    protocol = by_specimen(examples((variety, name) for variety in "AB" for name in "dbca"))
    tested = [{example.specimen for example in split.test} for split in protocol.splits]
    assert tested == [{"a", "d"}, {"b"}, {"c"}]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.sampled_from("AaBC"), st.sampled_from([*"1234", None]))))
def test_each_example_is_tested_once_and_no_specimen_is_split(pairs):
    data = examples([*pairs, ("A", "1"), ("A", "2"), ("B", "1"), ("B", "2")])
    splits = by_specimen(data).splits
    assert names(example for split in splits for example in split.test) == names(data)
    for split in splits:
        training, tested = (
            {(e.variety.upper(), e.specimen or e.name * 9) for e in s} for s in split
        )
        assert not training & tested
        assert names(split.training + split.test) == names(data)


def test_one_specimen_a_variety_cannot_be_held_out():
    with pytest.raises(BadInput, match="two specimens each"):
        by_specimen(examples([("A", "1"), ("A", "1"), ("B", "1")]))


def test_the_papers_protocol_keeps_one_reading_a_variety_out_of_ten_seeded_folds():
    data = examples((variety, "1") for variety in "AB" * 11)
    protocol = as_in_paper(data, seed=3)
    kept = protocol.validation.test
    assert Counter(example.variety for example in kept) == {"A": 1, "B": 1}
    assert [len(split.test) for split in protocol.splits] == [2] * 10
    assert all(
        names(kept + split.training + split.test) == names(data) for split in protocol.splits
    )
    first, again, other = ([names(s.test) for s in as_in_paper(data, n).splits] for n in (3, 3, 4))
    assert first == again != other


def test_test_data_is_checked_for_new_varieties_and_shared_specimens():
    protocol = on_test_data(examples([("Rose", "1")]), examples([("ROSE", "1"), ("Grey", "2")]))
    new, shared = protocol.notes
    assert new.endswith(": Grey")
    assert shared.startswith("1 specimen names")
