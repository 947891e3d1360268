"""A pinned network's ONNX graph as a list of layers, with its normalisations folded away.

It knows the operators of the networks that the tests compare with OpenCV, and no others.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from edgeface.common.arrays import Array
from edgeface.networks import onnx_file

type Rows = Callable[[slice], Array]
"""Some of a layer's rows of weights. All of SFace's last layer would take 26 MB as floats."""

Kind = Literal["convolution", "dense", "prelu", "relu", "add", "scale", "halve", "double"]
_UNWEIGHTED: dict[str, Kind] = {"Relu": "relu", "MaxPool": "halve", "Resize": "double"}


@dataclass
class Layer:
    kind: Kind
    inputs: list[str]
    output: str

    rows: Rows | None = None

    gain: Array = field(default_factory=lambda: np.ones(1, np.float32))
    """On each output channel; for a PReLU, on its negative values."""

    bias: Array = field(default_factory=lambda: np.zeros(1, np.float32))

    input_gain: Array | None = None
    input_bias: Array | None = None
    """Of a dense layer, on each channel before it is flattened."""

    side: int = 1
    stride: int = 1
    padding: int = 0
    groups: int = 1

    @property
    def is_matrix_product(self) -> bool:
        return self.rows is not None and self.side == self.groups == 1

    def rescale(self, gain: Array, bias: Array | float = 0) -> None:
        self.gain, self.bias = self.gain * gain, self.bias * gain + bias


def read_layers(content: bytes) -> list[Layer]:
    graph = onnx_file.parse(content).graph
    arrays = {tensor.name: onnx_file.to_array(tensor) for tensor in graph.initializer}
    quantised: dict[str, tuple[Rows, tuple[int, ...]]] = {}
    layers: list[Layer] = []

    def weights(name: str, transposed: bool = False) -> tuple[Rows, tuple[int, ...]]:
        if name in quantised:
            return quantised[name]
        array = arrays[name].T if transposed else arrays[name]
        return array.reshape(len(array), -1).__getitem__, array.shape

    for node in graph.node:
        inputs, output = list(node.input), node.output[0]
        given: Any = [arrays.get(name) for name in inputs]
        options = {a.name: a.ints[0] if a.ints else a.f or a.i for a in node.attribute}
        match node.op_type:
            case "DequantizeLinear" if given[0].ndim == 1:
                rows = _dequantised(*(each[None] for each in given), block=options["block_size"])
                arrays[output] = rows(slice(None))[0]
            case "DequantizeLinear":
                rows = _dequantised(*given, block=options["block_size"])
                quantised[output] = rows, given[0].shape
            case "Reshape" if inputs[0] in quantised:
                quantised[output] = quantised[inputs[0]][0], tuple(given[1])
            case "Conv" | "Gemm" | "MatMul":
                rows, shape = weights(inputs[1], node.op_type == "MatMul")
                layer = Layer("dense", inputs[:1], output, rows, np.ones(shape[0], np.float32))
                layer.bias = given[2] if len(given) > 2 else np.zeros(shape[0], np.float32)
                if node.op_type == "Conv":
                    layer.kind, layer.side = "convolution", shape[2]
                    layer.stride, layer.padding = options["strides"], options["pads"]
                    layer.groups = options["group"]
                elif layers[-1].kind == "scale":
                    before = layers.pop()
                    layer.inputs = before.inputs
                    layer.input_gain, layer.input_bias = before.gain, before.bias
                layers.append(layer)
            case "BatchNormalization" | "Sub" | "Mul":
                if not layers or layers[-1].kind in ("prelu", "add"):
                    layers.append(Layer("scale", inputs[:1], output))
                layers[-1].rescale(*_gain_and_bias(node.op_type, given[1:], options))
                layers[-1].output = output
            case "PRelu":
                layers.append(Layer("prelu", inputs[:1], output, gain=given[1].ravel()))
            case "Add":
                layers.append(Layer("add", inputs, output))
            case "Relu" | "MaxPool" | "Resize":
                layers.append(Layer(_UNWEIGHTED[node.op_type], inputs[:1], output))
            case "Dropout" | "Flatten" | "Transpose" | "Reshape" | "Sigmoid":
                # The last three end YuNet's heads, which its caller reads as planes of logits.
                next(each for each in layers if each.output == inputs[0]).output = output
            case "Constant":  # the dropout's ratio
                pass
            case _:
                raise ValueError(f"no layer is known for {node.op_type}")
    return layers


def _dequantised(levels: Array, steps: Array, zeros: Array, *, block: int) -> Rows:
    def rows(some: slice) -> Array:
        step, zero = (each[some].repeat(block, 1)[:, : levels.shape[1]] for each in (steps, zeros))
        return (levels[some].astype(np.float32) - zero) * step

    return rows


def _gain_and_bias(operator: str, given: list[Array], options: Any) -> tuple[Array, Array]:
    if operator == "BatchNormalization":
        scale, shift, mean, variance = given
        gain = scale / np.sqrt(variance + options["epsilon"])
        return gain, shift - mean * gain
    number = given[0].ravel()
    return (number, 0 * number) if operator == "Mul" else (np.ones_like(number), -number)
