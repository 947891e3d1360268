"""What a trained model holds, whichever method made it."""

import math
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple, Self

import numpy as np

from edgeface.common.arrays import Array, Image
from edgeface.errors import InputError
from edgeface.kernels.lbp import LbpParams
from edgeface.kernels.projection import project, quantise
from edgeface.networks.catalogue import Network

Method = Literal["fisher", "tensor"]
Preset = Literal["door", "paper"]
Metric = Literal["cosine", "euclidean"]


class Condition(NamedTuple):
    """How a face was turned and lit."""

    view: str
    light: str


ANY_CONDITION = Condition("any", "any")  # of someone who joined a tensor model later


@dataclass(frozen=True, eq=False)
class Projection:
    """embedding = scales * (weights @ features) + offsets"""

    weights: Array
    """int8, (rows, features)."""

    scales: Array
    """float32, (rows,)."""

    offsets: Array
    """float32, (rows,)."""

    def __post_init__(self) -> None:
        _check_array("weights", self.weights, np.int8, (None, None))
        _check_array("scales", self.scales, np.float32, (len(self.weights),))
        _check_array("offsets", self.offsets, np.float32, (len(self.weights),))

    @classmethod
    def of(cls, matrix: Array, origin: Array) -> Self:
        """The 8-bit form of `matrix @ (features - origin)`. `origin` still maps to zero."""
        weights, scales = quantise(matrix)
        offsets = -scales * (weights @ origin.astype(np.float64))
        return cls(weights, scales, offsets.astype(np.float32))

    def apply(self, features: Image) -> Array:
        return project(self.weights, self.scales, self.offsets, features)

    def apply_to_rows(self, rows: Image) -> Array:
        return np.stack([self.apply(features) for features in rows])

    @property
    def matrix(self) -> Array:
        """The weights as float32, scales included."""
        return self.weights * self.scales[:, None]


@dataclass(frozen=True, eq=False)
class Templates:
    """The embeddings that a face is compared with; a person may own several."""

    vectors: Array
    """float32, (templates, dimensions). Under the cosine metric their length does not matter."""

    owners: Array
    """int32, (templates,): an index into the model's names."""

    blocks: Array
    """int32, (templates,). The projection's rows come in blocks of `dimensions`, and a template
    is compared with one of them. Only the published tensor method has more than one."""

    conditions: tuple[Condition, ...] = ()
    """One for each template, or none at all."""

    def __post_init__(self) -> None:
        _check_array("templates", self.vectors, np.float32, (None, None))
        _check_array("owners", self.owners, np.int32, (len(self.vectors),))
        _check_array("blocks", self.blocks, np.int32, (len(self.vectors),))
        if len(self.conditions) not in (0, len(self.vectors)):
            raise ValueError("there must be a condition for every template or for none")

    @classmethod
    def of(
        cls,
        vectors: Array,
        owners: Array,
        blocks: Array | None = None,
        conditions: tuple[Condition, ...] = (),
    ) -> Self:
        """From arrays of any numeric type."""
        return cls(
            np.ascontiguousarray(vectors, np.float32),
            np.array(owners, np.int32),
            np.zeros(len(vectors), np.int32) if blocks is None else np.array(blocks, np.int32),
            conditions,
        )

    def without(self, owner: int) -> Self:
        """The others' templates, with the owners after `owner` moved up."""
        kept = np.flatnonzero(self.owners != owner)
        return self.of(
            self.vectors[kept],
            self.owners[kept] - (self.owners[kept] > owner),
            self.blocks[kept],
            tuple(self.conditions[i] for i in kept) if self.conditions else (),
        )


@dataclass(frozen=True, eq=False)
class SecondStage:
    """The networks that confirm every opening, and what the verifier knows of the residents."""

    detector: Network
    verifier: Network
    liveness: Network
    templates: Templates

    threshold: float
    """The lowest cosine that is accepted when only the verifier recognises the face."""

    floor: float
    """The lowest that is accepted when LBP is sure of the same person."""

    def __post_init__(self) -> None:
        if not 0 < self.floor <= self.threshold < math.inf or self.templates.blocks.any():
            raise ValueError("the verifier's thresholds or templates are not valid")


@dataclass(frozen=True, eq=False)
class Model:
    """Checked when it is made, because the kernels index its arrays without bounds checks."""

    names: tuple[str, ...]
    lbp: LbpParams
    projection: Projection
    templates: Templates

    metric: Metric
    """A score is the cosine, or minus the Euclidean distance: higher is always nearer."""

    method: Method
    preset: Preset

    cropped: bool
    """Trained on faces that were aligned already, so pictures are only resized."""

    threshold: float | None = None
    """The lowest score that is accepted, if one was calibrated on strangers."""

    verification: SecondStage | None = None

    stranger_bars: tuple[float, float] = (0.0, 0.0)
    """The lowest thresholds, for LBP and the verifier, that the `--strangers` pictures allow."""

    checksum: str = field(default="", init=False)
    """SHA-256 of the file that this model was loaded from; empty for any other model."""

    def __post_init__(self) -> None:
        rows, features = self.projection.weights.shape
        block_count, spare_rows = divmod(rows, self.templates.vectors.shape[1])
        blocks = self.templates.blocks
        if not all(self.names) or len(set(self.names)) != len(self.names):
            raise ValueError("names must be distinct and not empty")
        if features != self.lbp.length:
            raise ValueError(f"the projection takes {features} features, not {self.lbp.length}")
        if spare_rows or blocks.min() < 0 or blocks.max() >= block_count:
            raise ValueError("the templates do not fit the projection")
        for templates in (self.templates, (self.verification or self).templates):
            if set(templates.owners.tolist()) != set(range(len(self.names))):
                raise ValueError("every person must have a template, and every template a person")

    @property
    def networks(self) -> tuple[Network, ...]:
        """The files that are needed wherever the model is used."""
        if not (verification := self.verification):
            return ()
        return verification.detector, verification.verifier, verification.liveness

    @property
    def unfit_for_door(self) -> str | None:
        """Why this model must not drive a real lock, or None if it may."""
        if self.cropped:
            return "it was trained with --cropped, so it cannot find faces"
        if self.preset == "paper":
            return "it was trained with --preset paper, which cannot tell strangers from residents"
        if self.threshold is None or not math.isfinite(self.threshold):
            return "it has no calibrated threshold, so it cannot tell strangers from residents"
        return None

    def index(self, name: str) -> int:
        if name not in self.names:
            raise InputError(f"{name!r} is not in the model, which has {', '.join(self.names)}")
        return self.names.index(name)

    def renamed(self, old: str, new: str) -> Self:
        at = self.index(old)
        if new != old and new in self.names:
            raise InputError(f"{new!r} is in the model already")
        return replace(self, names=(*self.names[:at], new, *self.names[at + 1 :]))

    def without(self, name: str) -> Self:
        """This model without a person's name and templates. The thresholds stay as they are."""
        gone, verification = self.index(name), self.verification
        if len(self.names) == 1:
            raise InputError(f"{name!r} is the only person in the model; train a new one instead")
        if verification:
            verification = replace(verification, templates=verification.templates.without(gone))
        return replace(
            self,
            names=self.names[:gone] + self.names[gone + 1 :],
            templates=self.templates.without(gone),
            verification=verification,
        )


def _check_array(name: str, array: Array, dtype: type, shape: tuple[int | None, ...]) -> None:
    """None in `shape` stands for any length but zero."""
    fits = array.ndim == len(shape) and all(
        wanted in (None, actual) for wanted, actual in zip(shape, array.shape, strict=True)
    )
    if array.dtype != dtype or not fits or not array.size:
        raise ValueError(f"the {name} cannot be {array.dtype} {array.shape}")
    if not np.isfinite(array).all():
        raise ValueError(f"the {name} are not all finite")
