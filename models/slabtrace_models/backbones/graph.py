"""Builds an ONNX graph operator by operator, and opens it in ONNX Runtime."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
import onnxruntime
from joblib import cpu_count
from numpy.typing import NDArray
from onnx import helper, numpy_helper

OPSET = 20
IR_VERSION = 9
# The operators that ONNX Runtime adds to the standard ones.
RUNTIME_DOMAIN = "com.microsoft"
IMAGENET_MEAN = np.array([0.485, 0.456, 0.406], np.float32) * 255
IMAGENET_DEVIATION = np.array([0.229, 0.224, 0.225], np.float32) * 255


class Graph:
    """Values are known by name; an array given as an operand becomes a constant."""

    def __init__(self) -> None:
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []
        self._weights: dict[str, onnxruntime.OrtValue] = {}
        self._inputs: list[onnx.ValueInfoProto] = []

    def input(self, name: str, *shape: int | None) -> str:
        self._inputs.append(helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape))
        return name

    def op(self, kind: str, *operands: str | NDArray[Any], **attributes: Any) -> str:
        names = [each if isinstance(each, str) else self._constant(each) for each in operands]
        result = f"{kind}{len(self._nodes)}"
        self._nodes.append(helper.make_node(kind, names, [result], **attributes))
        return result

    def session(self, outputs: Sequence[str]) -> onnxruntime.InferenceSession:
        results = [helper.make_tensor_value_info(n, onnx.TensorProto.FLOAT, None) for n in outputs]
        model = helper.make_model(
            helper.make_graph(self._nodes, "backbone", self._inputs, results, self._constants),
            opset_imports=[helper.make_opsetid("", OPSET), helper.make_opsetid(RUNTIME_DOMAIN, 1)],
            ir_version=IR_VERSION,
        )
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = thread_count()
        options.log_severity_level = 3
        # Frames come in many shapes, and a memory plan would be kept for each.
        options.enable_mem_pattern = False
        # Idle threads that spin would starve the broker and Redis on a small server.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        options.add_external_initializers(list(self._weights), list(self._weights.values()))
        return onnxruntime.InferenceSession(
            model.SerializeToString(), options, providers=["CPUExecutionProvider"]
        )

    def _constant(self, array: NDArray[Any]) -> str:
        name = f"constant{len(self._constants)}"
        array = np.ascontiguousarray(array)
        if array.dtype != np.float32:
            self._constants.append(numpy_helper.from_array(array, name))
            return name
        # Weights go to the runtime directly: inside the model they would be held three times over.
        tensor = onnx.TensorProto(name=name, dims=array.shape, data_type=onnx.TensorProto.FLOAT)
        tensor.data_location = onnx.TensorProto.EXTERNAL
        tensor.external_data.add(key="location", value=name)
        self._constants.append(tensor)
        self._weights[name] = onnxruntime.OrtValue.ortvalue_from_numpy(array)
        return name


def thread_count() -> int:
    """OMP_NUM_THREADS, which ONNX Runtime does not read itself, else the cores that we may use."""
    wanted = os.environ.get("OMP_NUM_THREADS", "")
    return int(wanted) if wanted.isdecimal() and int(wanted) else cpu_count()


def standardised(batch: NDArray[np.uint8]) -> NDArray[np.float32]:
    """[n, rows, columns, 3] pixels as the networks were trained on them: [n, 3, rows, columns]."""
    planes = batch.transpose(0, 3, 1, 2).astype(np.float32, order="C")
    planes -= IMAGENET_MEAN[:, None, None]
    planes /= IMAGENET_DEVIATION[:, None, None]
    return planes
