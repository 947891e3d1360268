"""The few fields of onnx.proto that edgeface reads and writes.

The door must not import the `onnx` package. With Raspberry Pi OS's numpy, that import stops every
thread for over a second even on a workstation, including the thread that closes the lock. Field
numbers are the ONNX file format itself, so they cannot change.
"""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from google.protobuf import descriptor_pb2, message_factory
from numpy.typing import DTypeLike

from edgeface.common.arrays import Array

_Field = descriptor_pb2.FieldDescriptorProto
_SCALARS = {
    "int": _Field.TYPE_INT64,
    "float": _Field.TYPE_FLOAT,
    "bytes": _Field.TYPE_BYTES,
    "str": _Field.TYPE_STRING,
}

# Message -> field -> (number, type); a star marks a repeated field.
_MESSAGES = {
    "Model": {
        "ir_version": (1, "int"),
        "producer_name": (2, "str"),
        "model_version": (5, "int"),
        "graph": (7, "Graph"),
        "opset_import": (8, "*Opset"),
        "metadata_props": (14, "*Entry"),
    },
    "Opset": {"domain": (1, "str"), "version": (2, "int")},
    "Graph": {
        "node": (1, "*Node"),
        "name": (2, "str"),
        "initializer": (5, "*Tensor"),
        "input": (11, "*Value"),
        "output": (12, "*Value"),
    },
    "Value": {"name": (1, "str"), "type": (2, "Type")},
    "Type": {"tensor_type": (1, "TensorType")},
    "TensorType": {"elem_type": (1, "int"), "shape": (2, "Shape")},
    "Shape": {"dim": (1, "*Dimension")},
    "Dimension": {"dim_value": (1, "int")},
    "Entry": {"key": (1, "str"), "value": (2, "str")},
    "Node": {
        "input": (1, "*str"),
        "output": (2, "*str"),
        "op_type": (4, "str"),
        "attribute": (5, "*Attribute"),
    },
    "Attribute": {
        "name": (1, "str"),
        "f": (2, "float"),
        "i": (3, "int"),
        "s": (4, "bytes"),
        "ints": (8, "*int"),
        "type": (20, "int"),
    },
    "Tensor": {
        "dims": (1, "*int"),
        "data_type": (2, "int"),
        "float_data": (4, "*float"),
        "name": (8, "str"),
        "raw_data": (9, "bytes"),
    },
}
_DTYPES = {1: "<f4", 2: "u1", 3: "i1", 4: "<u2", 5: "<i2", 6: "<i4", 7: "<i8", 10: "<f2"}
_TYPE_NUMBERS = {np.dtype(name): number for number, name in _DTYPES.items()}
_INT_ATTRIBUTE, _STRING_ATTRIBUTE = 2, 3


@cache
def _model_class() -> Any:
    file = descriptor_pb2.FileDescriptorProto(name="edgeface.proto")
    for message, fields in _MESSAGES.items():
        described = file.message_type.add(name=message)
        for name, (number, kind) in fields.items():
            label = _Field.LABEL_REPEATED if kind[0] == "*" else _Field.LABEL_OPTIONAL
            field = described.field.add(name=name, number=number, label=label)
            if (kind := kind.lstrip("*")) in _SCALARS:
                field.type = _SCALARS[kind]
            else:
                field.type_name = kind
    return message_factory.GetMessages([file])["Model"]


def parse(content: bytes) -> Any:
    """An ONNX file as a message with the fields above."""
    return _model_class().FromString(content)


def new_model(**fields: Any) -> Any:
    """A message of that kind. Its parts are given as dicts, such as those of `tensor`."""
    return _model_class()(**fields)


def type_number(dtype: DTypeLike) -> int:
    """ONNX's number for a numpy type."""
    return _TYPE_NUMBERS[np.dtype(dtype)]


def tensor(name: str, array: Array) -> dict[str, Any]:
    data_type = type_number(array.dtype)
    return {"name": name, "dims": array.shape, "data_type": data_type, "raw_data": array.tobytes()}


def attribute(name: str, value: int | str) -> dict[str, Any]:
    if isinstance(value, str):
        return {"name": name, "type": _STRING_ATTRIBUTE, "s": value.encode()}
    return {"name": name, "type": _INT_ATTRIBUTE, "i": value}


def value_info(name: str, dtype: DTypeLike, shape: Sequence[int]) -> dict[str, Any]:
    """Describes an input or an output of a graph."""
    dimensions = [{"dim_value": size} for size in shape]
    described = {"elem_type": type_number(dtype), "shape": {"dim": dimensions}}
    return {"name": name, "type": {"tensor_type": described}}


def input_name(content: bytes) -> str:
    """The name of a network's first real input. Some files list their weights as inputs too."""
    graph = parse(content).graph
    weights = {tensor.name for tensor in graph.initializer}
    return next((value.name for value in graph.input if value.name not in weights), "")


def to_array(tensor: Any) -> Array:
    if tensor.data_type not in _DTYPES:
        raise ValueError(f"the {tensor.name} have the unknown type {tensor.data_type}")
    if tensor.float_data:
        return np.array(tensor.float_data, np.float32).reshape(tensor.dims)
    array = np.frombuffer(tensor.raw_data, _DTYPES[tensor.data_type]).reshape(tensor.dims)
    return array.copy()  # Numba would compile its kernels again for a read-only array
