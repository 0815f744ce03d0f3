"""ResNet-18 and ResNet-50 (He et al., 2016), from timm's weights."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from slabtrace_models.backbones.graph import Graph, standardised
from slabtrace_models.backbones.weights import Weights, load_weights

NORM_EPSILON = 1e-5


def pooled(name: str, batch: NDArray[np.uint8]) -> NDArray[np.float32]:
    """What the last layer of "resnet18" or "resnet50" is given: [n, 512] or [n, 2048]."""
    features: NDArray[np.float32] = block_maps(name, batch)[-1].mean(axis=(2, 3))
    return features


def block_maps(name: str, batch: NDArray[np.uint8], stages: int = 4) -> list[NDArray[np.float32]]:
    """The stem's output and then each residual block's, as [n, channels, rows, columns]."""
    maps: list[NDArray[np.float32]] = _session(name, stages).run(
        None, {"pixels": standardised(batch)}
    )
    return maps


@cache
def _session(name: str, stages: int) -> Any:
    weights, graph = load_weights(name), Graph()
    stem = _convolution(
        graph, weights, graph.input("pixels", None, 3, None, None), "conv1", "bn1", 2
    )
    stem = graph.op("Relu", stem)
    maps = [graph.op("MaxPool", stem, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)]
    for stage in range(1, stages + 1):
        block = 0
        while f"layer{stage}.{block}.conv1.weight" in weights:
            stride = 2 if stage > 1 and block == 0 else 1
            maps.append(_block(graph, weights, maps[-1], f"layer{stage}.{block}", stride))
            block += 1
    return graph.session(maps)


def _block(graph: Graph, weights: Weights, x: str, name: str, stride: int) -> str:
    # The stride belongs to the first 3 x 3 convolution, which in a bottleneck comes second.
    strides = (1, stride, 1) if f"{name}.conv3.weight" in weights else (stride, 1)
    y = x
    for i, step in enumerate(strides, start=1):
        y = _convolution(graph, weights, y, f"{name}.conv{i}", f"{name}.bn{i}", step)
        if i < len(strides):
            y = graph.op("Relu", y)
    if f"{name}.downsample.0.weight" in weights:
        x = _convolution(graph, weights, x, f"{name}.downsample.0", f"{name}.downsample.1", stride)
    return graph.op("Relu", graph.op("Add", y, x))


def _convolution(graph: Graph, weights: Weights, x: str, conv: str, norm: str, stride: int) -> str:
    """With the batch normalisation that follows folded into it."""
    gain = weights[f"{norm}.weight"] / np.sqrt(weights[f"{norm}.running_var"] + NORM_EPSILON)
    kernel = weights[f"{conv}.weight"] * gain[:, None, None, None]
    bias = weights[f"{norm}.bias"] - weights[f"{norm}.running_mean"] * gain
    return graph.op("Conv", x, kernel, bias, strides=[stride] * 2, pads=[kernel.shape[2] // 2] * 4)
