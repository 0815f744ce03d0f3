"""DINOv2-small (Oquab et al., 2023), a vision transformer."""

from functools import cache, lru_cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from slabtrace_models.backbones.graph import Graph, standardised
from slabtrace_models.backbones.weights import Weights, load_weights

PATCH_PX = 14
WIDTH = 384
HEADS = 6
LAYERS = 12
TRAINED_GRID = 37
NORM_EPSILON = 1e-6


def layer_tokens(batch: NDArray[np.uint8], layers: int = LAYERS) -> list[NDArray[np.float32]]:
    """The embedding, each layer's output, and the last one's again after the final norm.

    Each is [n, 1 + patches, 384], the class token first. The sides are multiples of PATCH_PX.
    The network stops after `layers` layers.
    """
    positions = _positions(batch.shape[1] // PATCH_PX, batch.shape[2] // PATCH_PX)
    tokens: list[NDArray[np.float32]] = _session(layers).run(
        None, {"pixels": standardised(batch), "positions": positions}
    )
    return tokens


@cache
def _trained_positions() -> NDArray[np.float32]:
    """With the class token added to its own position, since neither depends on the image."""
    weights = load_weights("dinov2-small")
    positions: NDArray[np.float32] = weights["embeddings.position_embeddings"][0].copy()
    positions[0] += weights["embeddings.cls_token"].ravel()
    return positions


@lru_cache(maxsize=64)
def _positions(rows: int, columns: int) -> NDArray[np.float32]:
    trained = _trained_positions()
    planes = trained[1:].T.reshape(WIDTH, TRAINED_GRID, TRAINED_GRID)
    resized = [cv2.resize(p, (columns, rows), interpolation=cv2.INTER_CUBIC) for p in planes]
    return np.concatenate([trained[:1], np.reshape(resized, (WIDTH, -1)).T])


@cache
def _session(layers: int) -> Any:
    weights, graph = load_weights("dinov2-small"), Graph()
    tokens = [_embedding(graph, weights)]
    for layer in range(layers):
        prefix = f"encoder.layer.{layer}."
        own = {name.removeprefix(prefix): w for name, w in weights.items() if prefix in name}
        x = graph.op("Add", tokens[-1], _attention(graph, own, tokens[-1]))
        tokens.append(graph.op("Add", x, _perceptron(graph, own, x)))
    return graph.session([*tokens, _norm(graph, weights, tokens[-1], "layernorm")])


def _embedding(graph: Graph, weights: Weights) -> str:
    name = "embeddings.patch_embeddings.projection"
    pixels = graph.input("pixels", None, 3, None, None)
    x = graph.op(
        "Conv", pixels, weights[f"{name}.weight"], weights[f"{name}.bias"], strides=[PATCH_PX] * 2
    )
    x = graph.op("Transpose", graph.op("Reshape", x, np.array([0, WIDTH, -1])), perm=[0, 2, 1])
    x = graph.op("Pad", x, np.array([0, 1, 0, 0, 0, 0]))
    return graph.op("Add", x, graph.input("positions", None, WIDTH))


def _attention(graph: Graph, weights: Weights, x: str) -> str:
    x = _norm(graph, weights, x, "norm1")

    def heads(name: str, order: list[int], gain: float = 1.0) -> str:
        y = _linear(graph, weights, x, f"attention.attention.{name}", gain)
        y = graph.op("Reshape", y, np.array([0, 0, HEADS, WIDTH // HEADS]))
        return graph.op("Transpose", y, perm=order)

    queries = heads("query", [0, 2, 1, 3], (WIDTH // HEADS) ** -0.5)
    shares = graph.op("Softmax", graph.op("MatMul", queries, heads("key", [0, 2, 3, 1])))
    y = graph.op("MatMul", shares, heads("value", [0, 2, 1, 3]))
    y = graph.op("Reshape", graph.op("Transpose", y, perm=[0, 2, 1, 3]), np.array([0, 0, WIDTH]))
    return _linear(graph, weights, y, "attention.output.dense", weights["layer_scale1.lambda1"])


def _perceptron(graph: Graph, weights: Weights, x: str) -> str:
    y = graph.op("Gelu", _linear(graph, weights, _norm(graph, weights, x, "norm2"), "mlp.fc1"))
    return _linear(graph, weights, y, "mlp.fc2", weights["layer_scale2.lambda1"])


def _norm(graph: Graph, weights: Weights, x: str, name: str) -> str:
    scale, bias = weights[f"{name}.weight"], weights[f"{name}.bias"]
    return graph.op("LayerNormalization", x, scale, bias, epsilon=NORM_EPSILON)


def _linear(
    graph: Graph, weights: Weights, x: str, name: str, gain: float | NDArray[np.float32] = 1.0
) -> str:
    y = graph.op("MatMul", x, weights[f"{name}.weight"].T * gain)
    return graph.op("Add", y, weights[f"{name}.bias"] * gain)
