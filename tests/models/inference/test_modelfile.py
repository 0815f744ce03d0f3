import pickle

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from slabtrace.errors import BadInput
from slabtrace_models.inference import modelfile
from slabtrace_models.spectra import views
from slabtrace_models.training.fit import train
from tests.support import quarry

NEW = [example.sample for example in quarry.examples(specimens=[100])]


@pytest.mark.parametrize(
    "method", ["auto", "puk-svm", "linear-regression", "linear-regression-columns"]
)
def test_a_loaded_model_has_the_same_card_and_scores(method, tmp_path):
    model = train(quarry.examples(specimens=range(3)), method)
    modelfile.save(model, tmp_path / "a.model")
    loaded = modelfile.load(tmp_path / "a.model")
    assert loaded.card == model.card
    assert loaded.score_curves(NEW) == model.score_curves(NEW)
    assert modelfile.dumps(loaded) == (tmp_path / "a.model").read_bytes()


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.floats(0, 1, exclude_max=True), st.integers(1, 255))
def test_any_changed_byte_or_cut_is_refused(place, flip):
    data = modelfile.dumps(quarry.model())
    at = int(place**4 * len(data))  # often within the header
    for damaged in (data[:at], data[:at] + bytes([data[at] ^ flip]) + data[at + 1 :]):
        with pytest.raises(BadInput):
            modelfile.loads(damaged)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (pickle.dumps({"model": 1}), "not a Slabtrace model file"),
        (b"slabtrace model 9\n" + bytes(99), "has format '9'; this release reads up to 2"),
        (None, "No such file"),
    ],
)
def test_another_file_is_refused_by_name(data, message, tmp_path):
    if data:
        (tmp_path / "a.model").write_bytes(data)
    with pytest.raises(BadInput, match=f"a.model: .*{message}"):
        modelfile.load(tmp_path / "a.model")


def test_a_model_that_would_now_predict_otherwise_is_refused(monkeypatch):
    data = modelfile.dumps(quarry.model())
    monkeypatch.setattr(views, "LOG_OFFSET", 0.05)
    with pytest.raises(BadInput, match="no longer predicts as it did"):
        modelfile.loads(data)
