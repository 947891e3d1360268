"""A model as a graph of standard ONNX operators: `crop` in, `scores` out.

The device runs the Numba kernels instead. The graph is the same computation for any other runtime,
and an independent statement of what the stored arrays mean.
"""

from typing import Any

import numpy as np

from edgeface.common.arrays import Array
from edgeface.kernels.lbp import Lbp
from edgeface.model.model import Model
from edgeface.model.recognizer import TINY_LENGTH
from edgeface.networks import onnx_file

OPSET = 18
IR_VERSION = 8  # the oldest that has this opset


def stored_arrays(model: Model) -> dict[str, Array]:
    """The initializers that a model is read back from, by name."""
    arrays = {
        "weights": model.projection.weights,
        "scales": model.projection.scales,
        "offsets": model.projection.offsets,
        "templates": model.templates.vectors,
        "owners": model.templates.owners,
        "blocks": model.templates.blocks,
    }
    if verification := model.verification:
        arrays["verifier_templates"] = verification.templates.vectors
        arrays["verifier_owners"] = verification.templates.owners
    return arrays


def build_onnx(model: Model) -> Any:
    graph = _Builder()
    for name, array in stored_arrays(model).items():
        graph.constant(array, name)
    features = graph.op("Identity", _features(graph, Lbp(model.lbp)), output="features")
    embedding = graph.op("Identity", _embedding(graph, features), output="embedding")
    graph.op("Identity", _scores(graph, model, embedding), output="scores")
    return onnx_file.new_model(
        ir_version=IR_VERSION,
        opset_import=[{"domain": "", "version": OPSET}],
        graph={
            "name": "edgeface",
            "node": graph.nodes,
            "initializer": graph.initializers,
            "input": [onnx_file.value_info("crop", np.uint8, model.lbp.size[::-1])],
            "output": [onnx_file.value_info("scores", np.float32, [len(model.names)])],
        },
    )


class _Builder:
    """Collects nodes. An input is a value's name, or an array that becomes a constant."""

    def __init__(self) -> None:
        self.nodes: list[dict[str, Any]] = []
        self.initializers: list[dict[str, Any]] = []

    def constant(self, value: Any, name: str = "") -> str:
        name = name or f"c{len(self.initializers)}"
        self.initializers.append(onnx_file.tensor(name, np.asarray(value)))
        return name

    def op(self, operator: str, *inputs: Any, output: str = "", **attributes: Any) -> str:
        names = [value if isinstance(value, str) else self.constant(value) for value in inputs]
        output = output or f"v{len(self.nodes)}"
        described = [onnx_file.attribute(name, value) for name, value in attributes.items()]
        node = {"op_type": operator, "input": names, "output": [output]}
        self.nodes.append(node | {"attribute": described})
        return output

    def int32(self, value: Any) -> str:
        return self.op("Cast", value, to=onnx_file.type_number(np.int32))

    def shifted(self, image: str, reach: tuple[int, int], down: int, right: int) -> str:
        """The pixels `down` and `right` of those that lie `reach` or more inside the edges."""
        starts = [reach[0] + down, reach[1] + right]
        ends = [down - reach[0] or 1 << 30, right - reach[1] or 1 << 30]
        return self.op("Slice", image, _int64(*starts), _int64(*ends))


def _int64(*values: int) -> Array:
    return np.array(values, np.int64)


def _features(graph: _Builder, lbp: Lbp) -> str:
    params = lbp.params
    image = graph.op("Gather", lbp.tone.astype(np.int32), graph.int32("crop"))
    image = graph.op("Pad", image, _int64(*[params.margin] * 4), mode="edge")
    image = _blur(graph, image, params.smooth)
    if reach := sum(params.background):
        fine = graph.shifted(image, (reach, reach), 0, 0)
        image = graph.op("Sub", fine, _blur(graph, image, params.background))

    # The mirrored half of a folded crop looks its codes up in the second row of labels.
    label_row = 256 * (np.arange(params.size[0]) >= lbp.mirrored_from).astype(np.int32)
    table = graph.constant(lbp.labels.ravel().astype(np.int32))
    planes = []
    for taps in lbp.taps:
        codes = _codes(graph, image, taps, max(params.radii))
        planes.append(graph.op("Gather", table, graph.op("Add", codes, label_row)))
    if params.grid is not None:
        planes = _histograms(graph, lbp, planes)
    return graph.op("Reshape", graph.op("Concat", *planes, axis=0), _int64(-1))


def _blur(graph: _Builder, image: str, steps: tuple[int, ...]) -> str:
    for step in steps:
        for down, right in ((0, step), (step, 0)):
            first, middle, last = (
                graph.shifted(image, (down, right), side * down, side * right)
                for side in (-1, 0, 1)
            )
            total = graph.op("Add", graph.op("Add", first, last), graph.op("Add", middle, middle))
            image = graph.op("Div", graph.op("Add", total, np.int32(2)), np.int32(4))
    return image


def _codes(graph: _Builder, image: str, taps: Array, radius: int) -> str:
    reach = (radius, radius)
    centre = graph.op("Mul", graph.shifted(image, reach, 0, 0), np.int32(taps[0, :, 2].sum()))
    codes = zero = graph.constant(np.int32(0))
    for pixels in taps:
        neighbour = zero
        for down, right, weight in pixels[pixels[:, 2] > 0]:
            term = graph.op("Mul", graph.shifted(image, reach, down, right), np.int32(weight))
            neighbour = graph.op("Add", neighbour, term)
        bit = graph.int32(graph.op("GreaterOrEqual", neighbour, centre))
        codes = graph.op("Add", graph.op("Add", codes, codes), bit)
    return codes


def _histograms(graph: _Builder, lbp: Lbp, planes: list[str]) -> list[str]:
    def filled(count: int, value: int) -> str:
        return graph.op("Expand", np.int32(value), _int64(count))

    first_bins, levels = graph.int32(lbp.first_bins), graph.int32(lbp.levels)
    empty, ones = filled(lbp.params.length // len(planes), 0), filled(lbp.first_bins.size, 1)
    histograms = []
    for plane in planes:
        bins = graph.op("Reshape", graph.op("Add", first_bins, plane), _int64(-1))
        counts = graph.op("ScatterElements", empty, bins, ones, reduction="add")
        histograms.append(graph.op("Gather", levels, counts))
    return histograms


def _embedding(graph: _Builder, features: str) -> str:
    # Not MatMulInteger: onnxruntime lets that saturate on x86 processors without VNNI.
    sums = graph.op("MatMul", graph.int32("weights"), features)
    scaled = graph.op("Mul", graph.op("Cast", sums, to=onnx_file.type_number(np.float32)), "scales")
    return graph.op("Add", scaled, "offsets")


def _scores(graph: _Builder, model: Model, embedding: str) -> str:
    def unit_rows(rows: str) -> str:
        lengths = graph.op("ReduceL2", rows, _int64(1))
        return graph.op("Div", rows, graph.op("Max", lengths, np.float32(TINY_LENGTH)))

    parts = graph.op("Reshape", embedding, _int64(-1, model.templates.vectors.shape[1]))
    parts = graph.op("Gather", parts, "blocks")
    if model.metric == "cosine":
        products = graph.op("Mul", unit_rows(parts), unit_rows("templates"))
        scores = graph.op("ReduceSum", products, _int64(1), keepdims=0)
    else:
        gaps = graph.op("Sub", parts, "templates")
        scores = graph.op("Neg", graph.op("ReduceL2", gaps, _int64(1), keepdims=0))
    lowest = np.full(len(model.names), -np.inf, np.float32)
    return graph.op("ScatterElements", lowest, "owners", scores, reduction="max")
