import numpy as np
import pytest
from scipy.special import erf, softmax
from skimage import data

from slabtrace_models.backbones import dinov2, resnet, siglip
from slabtrace_models.backbones.graph import Graph, standardised
from slabtrace_models.backbones.quantisation import quantised_linear, scaled_tokens
from slabtrace_models.backbones.weights import load_weights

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


def test_a_quantised_layer_stays_accurate_beside_a_huge_token_and_a_huge_channel():
    random = np.random.default_rng(0)
    x, weight, bias = (random.standard_normal(s, "f4") for s in [(1, 9, 128), (64, 128), 64])
    x[0, 0] *= 1000
    x[..., 5] *= 30
    graph = Graph()
    output = quantised_linear(graph, scaled_tokens(graph, graph.input("x", *x.shape)), weight, bias)
    (got,), exact = graph.session([output]).run(None, {"x": x}), x @ weight.T + bias
    assert (np.linalg.norm(got - exact, axis=2) < 0.03 * np.linalg.norm(exact, axis=2)).all()


def test_siglip_follows_its_definition_on_a_small_network_of_random_weights(monkeypatch):
    random, width = np.random.default_rng(0), 64
    layers = {"blocks.0.attn.qkv": 3, "blocks.0.attn.proj": 1, "attn_pool.kv": 2}
    layers |= {f"{part}.mlp.fc{n}": 1 for part in ("blocks.0", "attn_pool") for n in (1, 2)}
    layers |= {"attn_pool.q": 1, "attn_pool.proj": 1}
    shapes = {name: (times * width, width) for name, times in layers.items()}
    shapes["patch_embed.proj"] = (width, 3, 16, 16)
    shapes |= dict.fromkeys(
        ["blocks.0.norm1", "blocks.0.norm2", "norm", "attn_pool.norm"], (width,)
    )
    weights = {"pos_embed": (1, 196, width), "attn_pool.latent": (1, 1, width)}
    weights = {name: random.standard_normal(shape, "f4") for name, shape in weights.items()}
    for name, shape in shapes.items():
        weights[f"{name}.weight"] = (
            random.standard_normal(shape, "f4") / float(np.prod(shape[1:])) ** 0.5
        )
        weights[f"{name}.bias"] = random.standard_normal(shape[0], "f4") / 10
    replaced = {"WIDTH": width, "HEADS": 4, "LAYERS": 1, "load_weights": lambda _: weights}
    for name, value in (replaced | {"_session": siglip._session.__wrapped__}).items():
        monkeypatch.setattr(siglip, name, value)

    def linear(x, name):
        return x @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]

    def norm(x, name):
        x = (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-6)
        return x * weights[f"{name}.weight"] + weights[f"{name}.bias"]

    def attend(*parts):
        heads = zip(*(np.split(part, 4, axis=1) for part in parts), strict=True)
        return np.hstack([softmax(q @ k.T / 4, 1) @ v for q, k, v in heads])

    def with_perceptron(x, name, norm_name):
        hidden = linear(norm(x, f"{name}.{norm_name}"), f"{name}.mlp.fc1")
        return x + linear(hidden * (1 + erf(hidden / np.sqrt(2))) / 2, f"{name}.mlp.fc2")

    pooled, (x, after) = siglip.encode(data.chelsea()[:224, :224])
    projected = np.split(linear(norm(x, "blocks.0.norm1"), "blocks.0.attn.qkv"), 3, axis=1)
    x = with_perceptron(x + linear(attend(*projected), "blocks.0.attn.proj"), "blocks.0", "norm2")
    assert np.linalg.norm(after - x) < 0.03 * np.linalg.norm(x)
    query = linear(weights["attn_pool.latent"][0], "attn_pool.q")
    y = attend(query, *np.split(linear(norm(after, "norm"), "attn_pool.kv"), 2, axis=1))
    expected = with_perceptron(linear(y, "attn_pool.proj"), "attn_pool", "norm")
    np.testing.assert_allclose(pooled, expected[0], atol=5e-3)
