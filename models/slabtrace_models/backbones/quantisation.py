"""Linear layers in 8-bit integers, which take about half the time of floating-point ones.

A transformer's activations have a few very large tokens and channels, which would use up an 8-bit
range. So channels are mixed by a Hadamard rotation, and each token is scaled on its own.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import hadamard

from slabtrace_models.backbones.graph import RUNTIME_DOMAIN, Graph

GROUP = 32
ROTATION = (hadamard(GROUP) / GROUP**0.5).astype(np.float32)
# Seven bits: with eight, the 16-bit sums of AVX2 overflow, and results depend on the processor.
MAX_WEIGHT = 63


class ScaledTokens(NamedTuple):
    """The graph's names for rotated tokens within ±1, and for the factor that restores each."""

    values: str
    scales: str


def scaled_tokens(graph: Graph, x: str) -> ScaledTokens:
    groups = graph.op("Reshape", x, np.array([-1, GROUP]))
    x = graph.op("Reshape", graph.op("MatMul", groups, ROTATION), graph.op("Shape", x))
    highest, lowest = (graph.op(kind, x, np.array([-1])) for kind in ("ReduceMax", "ReduceMin"))
    scales = graph.op("Max", highest, graph.op("Neg", lowest))
    return ScaledTokens(graph.op("Div", x, scales), scales)


def quantised_linear(
    graph: Graph, x: ScaledTokens, weight: NDArray[np.float32], bias: NDArray[np.float32]
) -> str:
    """`weight` is [outputs, inputs]."""
    rotated = (weight.reshape(-1, GROUP) @ ROTATION).reshape(weight.shape)
    steps = np.abs(rotated).max(axis=1) / MAX_WEIGHT
    integers = np.round(rotated / steps[:, None]).astype(np.int8).T
    zero = np.zeros(len(steps), np.int8)
    y = graph.op("DynamicQuantizeMatMul", x.values, integers, steps, zero, domain=RUNTIME_DOMAIN)
    return graph.op("Add", graph.op("Mul", y, x.scales), bias)
