"""Layers as ncnn's two files: the graph in text, and the weights."""

import io
from collections import Counter
from collections.abc import Mapping

import numpy as np

from edgeface.common.arrays import Array
from edgeface.kernels.projection import quantise
from edgeface.networks.layers import Layer

_MAGIC = 7767517
_FLOATS, _BYTES = np.uint32(0), np.uint32(0x000D4B38)  # ncnn's tags for a block of weights
_ROWS_AT_ONCE = 8  # of a dense layer


def to_ncnn(layers: list[Layer], ranges: Mapping[str, Array]) -> tuple[str, bytes]:
    """A matrix product whose input is among `ranges` is made in 8 bits.

    A range is how far each channel of that value reaches. ncnn has one scale for all of a layer's
    inputs, so the convolution that makes them is rescaled to bring every channel to a range of 1;
    a positive scale passes unchanged through the PReLU between the two.
    """
    makers = {layer.output: layer for layer in layers}
    for name, reach in ranges.items():
        makers[makers[name].inputs[0]].rescale(1 / reach)

    uses = Counter(name for layer in layers for name in layer.inputs)
    lines, weights = [f"Input input 0 1 {layers[0].inputs[0]}"], io.BytesIO()
    copies: dict[str, list[str]] = {}
    for number, layer in enumerate(layers):
        kind, settings = _write(layer, ranges.get(layer.inputs[0]), weights)
        inputs = [copies[name].pop() if name in copies else name for name in layer.inputs]
        lines.append(
            f"{kind} l{number} {len(inputs)} 1 {' '.join(inputs)} {layer.output} {settings}"
        )
        if (count := uses[layer.output]) > 1:  # in ncnn, a value has one reader
            names = copies[layer.output] = [f"{layer.output}#{n}" for n in range(count)]
            lines.append(f"Split s{number} 1 {count} {layer.output} {' '.join(names)}")
    values = sum(int(line.split()[3]) for line in lines)
    return "\n".join([str(_MAGIC), f"{len(lines)} {values}", *lines, ""]), weights.getvalue()


def _write(layer: Layer, reach: Array | None, file: io.BytesIO) -> tuple[str, str]:
    """Append a layer's weights, and return its type and its numbered settings."""
    channels = len(layer.gain)
    match layer.kind:
        case "add":
            return "BinaryOp", "0=0"
        case "relu":
            return "ReLU", ""
        case "halve":  # the largest of each 2 x 2
            return "Pooling", "0=0 1=2 2=2"
        case "double":  # by repeating each pixel
            return "Interp", "0=1 1=2.0 2=2.0"
        case "prelu":
            file.write(_floats(layer.gain))
            return "PReLU", f"0={channels}"
        case "scale":  # of the three colours
            file.write(_floats(np.resize(layer.gain, 3), np.resize(layer.bias, 3)))
            return "Scale", "0=3 1=1"
    size, eight_bit = _write_weights(layer, reach, file), int(reach is not None)
    if layer.kind == "dense":
        return "InnerProduct", f"0={channels} 1=1 2={size} 8={eight_bit}"
    settings = f"0={channels} 1={layer.side} 3={layer.stride} 4={layer.padding} 5=1 6={size}"
    if layer.groups > 1:
        return "ConvolutionDepthWise", f"{settings} 7={layer.groups}"
    return "Convolution", f"{settings} 8={eight_bit}"


def _write_weights(layer: Layer, reach: Array | None, file: io.BytesIO) -> int:
    assert layer.rows
    file.write((_FLOATS if reach is None else _BYTES).tobytes())
    bias, steps, size = layer.bias.copy(), [], 0
    at_once = _ROWS_AT_ONCE if layer.kind == "dense" else len(bias)
    for first in range(0, len(bias), at_once):
        some = slice(first, first + at_once)
        rows = layer.rows(some) * layer.gain[some, None]
        size += rows.size
        if layer.input_gain is not None and layer.input_bias is not None:
            bias[some] += _by_channel(rows, layer.input_bias).sum(axis=1)
            rows = _by_channel(rows, layer.input_gain)
        if reach is None:
            file.write(_floats(rows))
        else:
            levels, step = quantise(_by_channel(rows, reach))
            file.write(levels.tobytes())
            steps.append(step)
    file.write(_floats(bias))
    if steps:
        file.write(_floats(1 / np.concatenate(steps), np.array([127])))
    return size


def _by_channel(rows: Array, factors: Array) -> Array:
    return rows * factors.repeat(rows.shape[1] // len(factors))


def _floats(*arrays: Array) -> bytes:
    return b"".join(array.astype("<f4").tobytes() for array in arrays)
