"""The few fields of onnx.proto that reading a model or a network needs.

Importing the `onnx` package takes about a second, which the door should not wait for. Field
numbers are the ONNX file format itself, so they cannot change.
"""

from typing import Any

import numpy as np
from google.protobuf import descriptor_pb2, message_factory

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
    "Model": {"model_version": (5, "int"), "graph": (7, "Graph"), "metadata_props": (14, "*Entry")},
    "Graph": {"node": (1, "*Node"), "initializer": (5, "*Tensor"), "input": (11, "*Value")},
    "Value": {"name": (1, "str")},
    "Entry": {"key": (1, "str"), "value": (2, "str")},
    "Node": {
        "input": (1, "*str"),
        "output": (2, "*str"),
        "op_type": (4, "str"),
        "attribute": (5, "*Attribute"),
    },
    "Attribute": {"name": (1, "str"), "f": (2, "float"), "i": (3, "int"), "ints": (8, "*int")},
    "Tensor": {
        "dims": (1, "*int"),
        "data_type": (2, "int"),
        "float_data": (4, "*float"),
        "name": (8, "str"),
        "raw_data": (9, "bytes"),
    },
}
_DTYPES = {1: "<f4", 2: "u1", 3: "i1", 6: "<i4", 7: "<i8", 10: "<f2"}


def parse(content: bytes) -> Any:
    """An ONNX file as a message with the fields above."""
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
    return message_factory.GetMessages([file])["Model"].FromString(content)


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
