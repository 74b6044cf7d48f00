"""Rewrites YuNet and SFace into graphs that give the same outputs for less time and memory."""

from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from doorsight.base.arrays import Array
from doorsight.vision.detection.yunet import STRIDES
from doorsight_tools.models.graphs import Graph

QUANTISATION_BLOCK = 64


def rewrite_yunet(original: bytes) -> bytes:
    """Any input size in multiples of 32, float weights, and one output: a row of 16 values for each cell.

    A row is the class and object scores, the box (4) and the landmarks (10). Each stride's four heads become one.
    """
    source = _Source(original)
    graph = Graph([1, 3, "height", "width"])
    heads = {}
    for stride in STRIDES:
        depthwise = [source.last("Conv", f"{head}_{stride}") for head in ("cls", "obj", "bbox", "kps")]
        heads[stride] = [source.last("Conv", node.input[0]) for node in depthwise], depthwise
    in_heads = {node.output[0] for layers in heads.values() for layer in layers for node in layer}

    renamed = {"input": Graph.INPUT}
    for node in source.nodes:
        if node.input[0] in renamed and node.output[0] not in in_heads:
            inputs = [renamed.get(name) or (name and source.value(name)) for name in node.input]
            renamed[node.output[0]] = graph.add(node.op_type, *inputs, **_attributes(node))

    levels = []
    for pointwise, depthwise in heads.values():
        x = renamed[pointwise[0].input[0]]
        for layer, options in ((pointwise, {}), (depthwise, {"group": 16, "pads": [1, 1, 1, 1]})):
            weight, bias = (np.concatenate([source.value(node.input[i]) for node in layer]) for i in (1, 2))
            x = graph.add("Conv", x, weight, bias, **options)
        levels.append(graph.add("Reshape", graph.add("Transpose", x, perm=[0, 2, 3, 1]), np.array([1, -1, 16])))
    cells = graph.add("Concat", *levels, axis=1)
    scores, geometry = (graph.add("Slice", cells, *np.array([[a], [b], [2]])) for a, b in ((0, 2), (2, 16)))
    return graph.serialise(graph.add("Concat", graph.add("Sigmoid", scores), geometry, axis=2))


def rewrite_sface(original: bytes) -> bytes:
    """No weights among the inputs, batch norms folded away, no PRelu, and int8 weights in the file.

    Every layer gives the negative of its published output, which is what `_negated_prelu` needs.
    """
    source = _Source(original)
    graph = Graph([1, 3, 112, 112])
    subtract, multiply = (source.value(source.all(kind)[0].input[1]) for kind in ("Sub", "Mul"))
    x = graph.add("Mul", graph.add("Sub", subtract, Graph.INPUT), multiply)
    *norms, feature_norm, output_norm = source.all("BatchNormalization")
    for conv, norm, prelu in zip(source.all("Conv"), norms, source.all("PRelu"), strict=True):
        (gain, bias), floats = source.affine(norm), source.value(conv.input[1])
        large = floats.shape[1] > QUANTISATION_BLOCK
        weight = source.weight(graph, conv.input[1], gain) if large else floats * gain[:, None, None, None]
        x = graph.add("Conv", x, weight, -bias, **_attributes(conv))
        x = _negated_prelu(graph, x, source.value(prelu.input[1]).ravel())
    gain, bias = source.affine(feature_norm)
    x = graph.add("Add", graph.add("Mul", x, -gain[:, None, None]), bias[:, None, None])

    dense = source.all("Gemm")[0]
    x = graph.add("Add", _int8_product(graph, x, *source.quantised(dense.input[1])), source.value(dense.input[2]))
    gain, bias = source.affine(output_norm)
    return graph.serialise(graph.add("Add", graph.add("Mul", x, gain), bias))


def _negated_prelu(graph: Graph, y: str, slope: Array) -> str:
    """−PRelu(−y), as y + (a−1)·relu(y), because PRelu has no fast kernel.

    The product is written as a batch norm so that onnxruntime picks what the processor has: one NCHWc convolution
    that also adds, or else its own kernel for batch norms, which is faster there than a convolution or Mul.
    """
    zeros = np.zeros_like(slope)
    product = graph.add("BatchNormalization", graph.add("Relu", y), slope - 1, zeros, zeros, zeros + 1, epsilon=0.0)
    return graph.add("Add", product, y)


def _int8_product(graph: Graph, x: str, weights: Array, scales: Array, zeros: Array) -> str:
    """x times block-quantised weights that stay int8 in memory, where as floats they would take 26 MB.

    x is split into two bytes, coarse and fine, so that the integer product is as good as a float one.
    """
    outputs, blocks = scales.shape
    x = graph.add("Reshape", x, np.array([blocks, 1, QUANTISATION_BLOCK]))
    largest = graph.add("ReduceMax", graph.add("Abs", x), np.array([2]))
    step = graph.add("Add", graph.add("Div", largest, np.array(127.0)), np.array(1e-12))
    steps = graph.add("Div", x, step)
    coarse = graph.add("Round", steps)
    fine = graph.add("Round", graph.add("Mul", graph.add("Sub", steps, coarse), np.array(254.0)))
    digits = graph.add("Add", graph.add("Concat", coarse, fine, axis=1), np.array(128.0))
    # Unsigned on both sides: the mixed kernel saturates on x86 processors without VNNI.
    unsigned = (weights.view(np.uint8) ^ 0x80).reshape(outputs, blocks, -1).transpose(1, 2, 0)
    middle = np.array(128, np.uint8)
    sums = graph.add("MatMulInteger", graph.add("Cast", digits, to=onnx.TensorProto.UINT8), unsigned, middle, middle)
    sums = graph.add("MatMul", np.array([[1, 1 / 254]]), graph.add("Cast", sums, to=onnx.TensorProto.FLOAT))
    products = graph.add("Mul", sums, step)
    offsets = graph.add("Cast", zeros.T[:, None].copy(), to=onnx.TensorProto.FLOAT)
    products = graph.add("Sub", products, graph.add("Mul", graph.add("ReduceSum", x, np.array([2])), offsets))
    return graph.add("ReduceSum", graph.add("Mul", products, scales.T[:, None].copy()), np.array([0]), keepdims=0)


def _attributes(node: onnx.NodeProto) -> dict[str, Any]:
    return {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute}


class _Source:
    """Reads the weights out of a block-quantised model."""

    def __init__(self, model: bytes) -> None:
        graph = onnx.load_from_string(model).graph
        self.nodes = list(graph.node)
        self._makers = {node.output[0]: node for node in self.nodes}
        self._constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}

    def all(self, operator: str) -> list[onnx.NodeProto]:
        return [node for node in self.nodes if node.op_type == operator]

    def last(self, operator: str, name: str) -> onnx.NodeProto:
        """The last node of this kind on the way to the value `name`."""
        node = self._makers[name]
        return node if node.op_type == operator else self.last(operator, node.input[0])

    def quantised(self, name: str) -> list[Array]:
        """The int8 values, scales and zero points behind a weight."""
        return [self._constants[part] for part in self.last("DequantizeLinear", name).input]

    def value(self, name: str) -> Array:
        if name in self._constants:
            return self._constants[name]
        node = self._makers[name]
        if node.op_type == "Reshape":
            return self.value(node.input[0]).reshape(self.value(node.input[1]))
        values, scales, zeros = self.quantised(name)
        block = np.arange(values.shape[-1]) // _attributes(node)["block_size"]
        dequantised: Array = (values.astype(np.float32) - zeros[..., block]) * scales[..., block]
        return dequantised

    def weight(self, graph: Graph, name: str, gain: Array) -> str:
        """A pointwise weight times a gain for each output, still int8: onnxruntime expands it once, on loading."""
        values, scales, zeros = self.quantised(name)
        parts = (part[..., None, None] for part in (values, scales * gain[:, None], zeros))
        return graph.add("DequantizeLinear", *parts, axis=1, block_size=QUANTISATION_BLOCK)

    def affine(self, norm: onnx.NodeProto) -> tuple[Array, Array]:
        """The gain and bias that a batch norm amounts to."""
        gamma, beta, mean, variance = (self.value(name) for name in norm.input[1:])
        gain = gamma / np.sqrt(variance + _attributes(norm)["epsilon"])
        return gain, beta - mean * gain
