"""Each of the papers' methods, through training and a model file."""

import pytest

from slabtrace.errors import BadInput
from slabtrace_models.inference import modelfile
from slabtrace_models.inference.identification import verdict_on
from slabtrace_models.readers.datasets import load_dataset
from slabtrace_models.training.fit import train
from slabtrace_models.vision.gems.classifiers import CLASSIFIERS
from slabtrace_models.vision.methods import image_method
from tests.support.paper_photos import write_photos


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("papers")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SLABTRACE_FEATURE_CACHE", str(folder / "cache"))
        parts = write_photos(folder / "train", range(4)), write_photos(folder / "test", [9])
        yield [load_dataset([part]).examples for part in parts]


@pytest.mark.parametrize(
    "method",
    [
        "gem-paper",
        "gem:lab-kmeans:knn",
        "gem:hsv4+haralick:lda",
        *(f"gem:rgb4:{name}:untuned" for name in CLASSIFIERS if name != "forest"),
        "gem-resnet18",
        "rock-paper",
        "rock-paper:dct",
        "rock-dictionary",
        "rock-dictionary:d-albpcsf",
    ],
)
def test_a_method_names_new_photos_before_and_after_a_model_file(method, photos):
    training, test = photos
    model, pictures = train(training, method), [example.sample for example in test]
    loaded = modelfile.loads(modelfile.dumps(model))
    verdicts = [
        verdict_on(loaded, [pair])
        for pair in zip(pictures, loaded.score_pictures(pictures), strict=True)
    ]
    assert [verdict.best for verdict in verdicts] == [example.variety for example in test]
    assert loaded.score_pictures(pictures) == model.score_pictures(pictures)


@pytest.mark.parametrize(
    "name",
    ["gem", "gem:rgb8", "gem:rgb5:forest", "gem:rgb8:forest:x", "rock-paper:", "rock-paper:x"],
)
def test_a_wrong_name_is_answered_with_the_right_ones(name):
    with pytest.raises(BadInput, match=r"gem-paper.*rock-dictionary"):
        image_method(name)
