import huggingface_hub
import numpy as np
import pytest
from scipy.special import erf, softmax
from skimage import data

from slabtrace.errors import Unavailable
from slabtrace_models.vision.backbones import dinov2, resnet
from slabtrace_models.vision.backbones.graph import standardised
from slabtrace_models.vision.backbones.weights import SOURCES, load_weights, weights_path

IMAGENET_CATS = range(281, 286)


@pytest.mark.parametrize("name", ["resnet18", "resnet50"])
def test_a_resnet_with_its_own_last_layer_knows_a_cat(name):
    weights = load_weights(name)
    features = resnet.pooled(name, data.chelsea()[None, 20:280, 90:350])[0]
    assert np.argmax(weights["fc.weight"] @ features + weights["fc.bias"]) in IMAGENET_CATS


def plain_layer(x, weights, prefix):
    """A pre-norm transformer layer with layer scale, from the definition."""

    def linear(x, name):
        return x @ weights[f"{prefix}{name}.weight"].T + weights[f"{prefix}{name}.bias"]

    def norm(x, name):
        x = (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-6)
        return x * weights[f"{prefix}{name}.weight"] + weights[f"{prefix}{name}.bias"]

    queries, keys, values = (
        np.split(linear(norm(x, "norm1"), f"attention.attention.{name}"), 6, axis=1)
        for name in ("query", "key", "value")
    )
    heads = [softmax(q @ k.T / 8, 1) @ v for q, k, v in zip(queries, keys, values, strict=True)]
    attended = linear(np.hstack(heads), "attention.output.dense")
    x = x + attended * weights[f"{prefix}layer_scale1.lambda1"]
    hidden = linear(norm(x, "norm2"), "mlp.fc1")
    hidden = hidden * (1 + erf(hidden / np.sqrt(2))) / 2
    return x + linear(hidden, "mlp.fc2") * weights[f"{prefix}layer_scale2.lambda1"]


def test_each_transformer_layer_follows_its_definition():
    weights = load_weights("dinov2-small")
    tokens = [layer[0] for layer in dinov2.layer_tokens(data.chelsea()[None, :42, :70])]
    assert np.shape(tokens) == (14, 1 + 3 * 5, 384)
    for layer in range(12):
        expected = plain_layer(tokens[layer], weights, f"encoder.layer.{layer}.")
        np.testing.assert_allclose(tokens[layer + 1], expected, atol=2e-3)


def test_patches_are_embedded_row_by_row():
    photo = data.chelsea()[None, :42, :70]
    changed = photo.copy()
    changed[0, 14:28, 42:56] = 0
    step = dinov2.layer_tokens(changed)[0][0] - dinov2.layer_tokens(photo)[0][0]
    kernel = load_weights("dinov2-small")["embeddings.patch_embeddings.projection.weight"]
    pixels = (standardised(changed) - standardised(photo))[0, :, 14:28, 42:56]
    assert np.flatnonzero(abs(step).max(axis=1) > 1e-4).tolist() == [1 + 5 + 3]
    np.testing.assert_allclose(step[9], np.tensordot(kernel, pixels, 3), atol=1e-4)


@pytest.fixture
def offline(monkeypatch):
    def refuse(*_):
        raise ConnectionError

    genuine = weights_path("resnet18")
    monkeypatch.delenv("SLABTRACE_BACKBONES", raising=False)
    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda *_: None)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", refuse)
    return genuine


def test_without_internet_the_error_says_where_the_file_goes(offline):
    with pytest.raises(Unavailable, match=r"FOLDER/timm/resnet18.*SLABTRACE_BACKBONES"):
        load_weights("resnet18")


def test_a_folder_stands_in_for_the_hub_and_is_checked_alike(offline, tmp_path, monkeypatch):
    monkeypatch.setenv("SLABTRACE_BACKBONES", str(tmp_path))
    path = tmp_path / SOURCES["resnet18"].repository / "model.safetensors"
    with pytest.raises(Unavailable, match="there is no"):
        load_weights("resnet18")
    path.parent.mkdir(parents=True)
    path.write_bytes(b"cut short")
    with pytest.raises(Unavailable, match="not the expected file"):
        load_weights("resnet18")
    path.unlink()
    path.symlink_to(offline)
    assert "conv1.weight" in load_weights("resnet18")
