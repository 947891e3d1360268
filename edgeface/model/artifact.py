"""The model: an ONNX file with a version and a checksum (see docs/reference/model-format.md)."""

import hashlib
import re
from pathlib import Path
from typing import Any

from google.protobuf.message import DecodeError
from pydantic import BaseModel, ConfigDict, Field, FiniteFloat, TypeAdapter, ValidationError

from edgeface.common.arrays import Array
from edgeface.common.files import write_private
from edgeface.errors import InputError
from edgeface.kernels.lbp import LbpParams
from edgeface.model.graph import build_onnx
from edgeface.model.model import (
    Condition,
    Method,
    Metric,
    Model,
    Preset,
    Projection,
    SecondStage,
    Templates,
)
from edgeface.networks import onnx_file
from edgeface.networks.catalogue import Network

FORMAT_VERSION = 1
MAX_BYTES = 64 << 20
PRODUCER = "edgeface"
HEADER_KEY = "edgeface.header"
STRANGER_BARS_KEY = "edgeface.stranger_bars"
CHECKSUM_KEY = "edgeface.sha256"

# The checksum is the file's last 64 bytes, and covers every byte before them.
DIGITS = 64

_BARS = TypeAdapter(tuple[FiniteFloat, FiniteFloat])


class _SecondStage(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, from_attributes=True)

    detector: Network
    verifier: Network
    liveness: Network
    threshold: float
    floor: float


class _Header(BaseModel):
    """All of a model that is not an array."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, populate_by_name=True)

    names: tuple[str, ...]
    lbp: LbpParams
    metric: Metric
    method: Method
    preset: Preset
    cropped: bool
    threshold: float | None
    verification: _SecondStage | None = Field(alias="second_opinion")
    conditions: tuple[Condition, ...]


def save(model: Model, path: Path) -> str:
    """Write `model` privately, whole or not at all, and return its checksum."""
    content = encode(model)
    try:
        write_private(path, content)
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError, PermissionError) as error:
        raise InputError(f"cannot write the model to {path}: {error.strerror}") from error
    return content[-DIGITS:].decode()


def encode(model: Model) -> bytes:
    fields = {name: getattr(model, name) for name in _Header.model_fields if name != "conditions"}
    header = _Header(**fields, conditions=model.templates.conditions)
    proto = build_onnx(model)
    proto.producer_name, proto.model_version = PRODUCER, FORMAT_VERSION
    proto.metadata_props.add(key=HEADER_KEY, value=header.model_dump_json(by_alias=True))
    if any(model.stranger_bars):
        proto.metadata_props.add(key=STRANGER_BARS_KEY, value=_BARS.dump_json(model.stranger_bars))
    content = seal(proto)
    if len(content) > MAX_BYTES:
        raise InputError(
            f"the model would take {len(content) >> 20} MB and the limit is {MAX_BYTES >> 20} MB; "
            "enrol fewer people"
        )
    return content


def seal(proto: Any) -> bytes:
    """Serialise an ONNX model with its checksum as a last metadata entry."""
    trailer = type(proto)()  # appended bytes merge into the message before them
    trailer.metadata_props.add(key=CHECKSUM_KEY, value="0" * DIGITS)
    covered = proto.SerializeToString() + trailer.SerializeToString()[:-DIGITS]
    return covered + _checksum(covered)


def load(path: Path) -> Model:
    """Read a model, or say why the file is not one that can be trusted."""
    return decode(read_file(path), str(path))


def load_for_door(path: Path) -> Model:
    return decode_for_door(read_file(path), str(path))


def decode_for_door(content: bytes, label: str) -> Model:
    """Like `decode`, but refuses a model that may not drive a real lock."""
    if (model := decode(content, label)).unfit_for_door:
        raise InputError(
            f"{label} may not drive a real lock: {model.unfit_for_door}. "
            "Train one with the default settings, or try it with `edgeface run --simulate`."
        )
    return model


def is_whole(path: Path) -> bool:
    content = read_file(path)
    return _checksum(content[:-DIGITS]) == content[-DIGITS:]


def decode(content: bytes, label: str) -> Model:
    """`label` is what an error calls these bytes."""

    def damaged(cause: object) -> InputError:
        return InputError(f"{label} is damaged: {cause}; copy it again, or train a new model")

    if PRODUCER.encode() not in content[:16]:
        raise InputError(f"{label} is not an edgeface model; make one with `edgeface train`")
    if not re.fullmatch(b"[0-9a-f]+", content[-DIGITS:]):
        raise damaged("it does not end in its checksum, so it was cut short or changed")
    if _checksum(content[:-DIGITS]) != content[-DIGITS:]:
        raise damaged("its checksum does not match, so it was changed after training")
    try:
        proto = onnx_file.parse(content)
        if proto.model_version > FORMAT_VERSION:
            raise InputError(
                f"{label} has format version {proto.model_version} and this edgeface reads up to "
                f"{FORMAT_VERSION}; upgrade edgeface"
            )
        model = _parse(proto)
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"])) or "header"
        raise damaged(f"{where}: {first['msg']}") from error
    except KeyError as error:
        raise damaged(f"{error} is missing") from error
    except (DecodeError, TypeError, ValueError) as error:
        raise damaged(error) from error
    object.__setattr__(model, "checksum", content[-DIGITS:].decode())
    return model


def _checksum(covered: bytes) -> bytes:
    return hashlib.sha256(covered).hexdigest().encode()


def read_file(path: Path) -> bytes:
    try:
        size = path.stat().st_size
        if not path.is_file():
            raise InputError(f"{path} is not a file; give the model that `edgeface train` wrote")
        if size > MAX_BYTES:
            raise InputError(f"{path} is not an edgeface model: it is over {MAX_BYTES >> 20} MB")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot read the model {path}: {error.strerror}") from error


def _parse(proto: Any) -> Model:
    tensors = {tensor.name: tensor for tensor in proto.graph.initializer}

    def array(name: str) -> Array:
        return onnx_file.to_array(tensors[name])

    metadata = {entry.key: entry.value for entry in proto.metadata_props}
    fields = dict(_Header.model_validate_json(metadata[HEADER_KEY]))
    conditions = fields.pop("conditions")
    if verification := fields["verification"]:
        templates = Templates.of(array("verifier_templates"), array("verifier_owners"))
        fields["verification"] = SecondStage(**dict(verification), templates=templates)
    return Model(
        projection=Projection(array("weights"), array("scales"), array("offsets")),
        templates=Templates(array("templates"), array("owners"), array("blocks"), conditions),
        stranger_bars=_BARS.validate_json(metadata.get(STRANGER_BARS_KEY, "[0, 0]")),
        **fields,
    )
