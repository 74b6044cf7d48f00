"""A small builder for ONNX graphs."""

from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from doorsight.base.arrays import Array

# By default onnx writes newer versions than onnxruntime reads. 21 is the first with blocked DequantizeLinear.
IR_VERSION, OPSET = 10, 21


class Graph:
    """Standard operators only, so that a graph made on an x86 laptop runs on ARM."""

    INPUT = "input"

    def __init__(self, input_shape: list[int | str]) -> None:
        self._input = helper.make_tensor_value_info(self.INPUT, TensorProto.FLOAT, input_shape)
        self._nodes: list[Any] = []
        self._constants: list[TensorProto] = []

    def add(self, operator: str, *inputs: str | Array, **attributes: Any) -> str:
        """Append a node and return the name of its output. Arrays among the inputs become constants."""
        names = [item if isinstance(item, str) else self._constant(item) for item in inputs]
        output = f"n{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def serialise(self, output: str) -> bytes:
        result = helper.make_tensor_value_info(output, TensorProto.FLOAT, None)
        graph = helper.make_graph(self._nodes, "doorsight", [self._input], [result], self._constants)
        model = helper.make_model(graph, ir_version=IR_VERSION, opset_imports=[helper.make_opsetid("", OPSET)])
        serialised: bytes = model.SerializeToString()
        return serialised

    def _constant(self, values: Array) -> str:
        name = f"c{len(self._constants)}"
        stored = values.astype(np.float32) if values.dtype == np.float64 else values
        self._constants.append(numpy_helper.from_array(stored, name))
        return name
