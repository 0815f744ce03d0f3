"""The image tower of SigLIP 2 base (Tschannen et al., 2025), a vision transformer."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from slabtrace_models.backbones.graph import Graph
from slabtrace_models.backbones.quantisation import quantised_linear, scaled_tokens
from slabtrace_models.backbones.weights import Weights, load_weights

SIDE_PX = 224
PATCH_PX = 16
WIDTH = 768
HEADS = 12
LAYERS = 12
NORM_EPSILON = 1e-6


def encode(rgb: NDArray[np.uint8]) -> tuple[NDArray[np.float32], list[NDArray[np.float32]]]:
    """The pooled output [768] of one square image, and its patches [196, 768] at each depth.

    Depth 0 is the embedding. Images go singly, so that none affects another's quantisation.
    """
    pixels = rgb.transpose(2, 0, 1)[None].astype(np.float32, order="C") / 127.5 - 1
    pooled, *tokens = _session().run(None, {"pixels": pixels})
    return pooled[0, 0], [layer[0] for layer in tokens]


@cache
def _session() -> Any:
    weights, graph = load_weights("siglip2-base"), Graph()
    tokens = [_embedding(graph, weights)]
    for layer in range(LAYERS):
        name, x = f"blocks.{layer}", tokens[-1]
        x = graph.op("Add", x, _self_attention(graph, weights, x, name))
        y = _quantised(graph, weights, _norm(graph, weights, x, f"{name}.norm2"), f"{name}.mlp.fc1")
        y = _quantised(graph, weights, _gelu(graph, y), f"{name}.mlp.fc2")
        tokens.append(graph.op("Add", x, y))
    pooled = _attention_pool(graph, weights, _norm(graph, weights, tokens[-1], "norm"))
    return graph.session([pooled, *tokens])


def _embedding(graph: Graph, weights: Weights) -> str:
    pixels = graph.input("pixels", 1, 3, SIDE_PX, SIDE_PX)
    x = graph.op("Conv", pixels, *_layer(weights, "patch_embed.proj"), strides=[PATCH_PX] * 2)
    x = graph.op("Transpose", graph.op("Reshape", x, np.array([0, WIDTH, -1])), perm=[0, 2, 1])
    return graph.op("Add", x, weights["pos_embed"])


def _self_attention(graph: Graph, weights: Weights, x: str, name: str) -> str:
    scaled = scaled_tokens(graph, _norm(graph, weights, x, f"{name}.norm1"))
    thirds = (np.split(array, 3) for array in _layer(weights, f"{name}.attn.qkv"))
    projected = (quantised_linear(graph, scaled, *third) for third in zip(*thirds, strict=True))
    return _quantised(graph, weights, _attend(graph, *projected), f"{name}.attn.proj")


def _attention_pool(graph: Graph, weights: Weights, x: str) -> str:
    def linear(y: str, name: str) -> str:
        return _linear(graph, y, *_layer(weights, f"attn_pool.{name}"))

    query = linear(graph.op("Identity", weights["attn_pool.latent"]), "q")
    halves = (np.split(array, 2) for array in _layer(weights, "attn_pool.kv"))
    keys, values = (_linear(graph, x, *half) for half in zip(*halves, strict=True))
    y = linear(_attend(graph, query, keys, values), "proj")
    hidden = _gelu(graph, linear(_norm(graph, weights, y, "attn_pool.norm"), "mlp.fc1"))
    return graph.op("Add", y, linear(hidden, "mlp.fc2"))


def _attend(graph: Graph, queries: str, keys: str, values: str) -> str:
    def heads(x: str, order: list[int]) -> str:
        x = graph.op("Reshape", x, np.array([0, 0, HEADS, WIDTH // HEADS]))
        return graph.op("Transpose", x, perm=order)

    queries = graph.op("Mul", queries, np.array([(WIDTH // HEADS) ** -0.5], np.float32))
    products = graph.op("MatMul", heads(queries, [0, 2, 1, 3]), heads(keys, [0, 2, 3, 1]))
    y = graph.op("MatMul", graph.op("Softmax", products), heads(values, [0, 2, 1, 3]))
    return graph.op("Reshape", graph.op("Transpose", y, perm=[0, 2, 1, 3]), np.array([0, 0, WIDTH]))


def _layer(weights: Weights, name: str) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    return weights[f"{name}.weight"], weights[f"{name}.bias"]


def _norm(graph: Graph, weights: Weights, x: str, name: str) -> str:
    return graph.op("LayerNormalization", x, *_layer(weights, name), epsilon=NORM_EPSILON)


def _gelu(graph: Graph, x: str) -> str:
    return graph.op("Gelu", x, approximate="tanh")


def _linear(graph: Graph, x: str, weight: NDArray[np.float32], bias: NDArray[np.float32]) -> str:
    return graph.op("Add", graph.op("MatMul", x, weight.T), bias)


def _quantised(graph: Graph, weights: Weights, x: str, name: str) -> str:
    return quantised_linear(graph, scaled_tokens(graph, x), *_layer(weights, name))
