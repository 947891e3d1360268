"""From an aligned crop to a score for each person: one projection and one search."""

import inspect
import math
import zlib
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from edgeface.common.arrays import Arguments, Array, Image
from edgeface.kernels.cache import kernel
from edgeface.kernels.lbp import Lbp, crop_features
from edgeface.kernels.projection import project
from edgeface.kernels.resize import box_means, ready_for_boxes
from edgeface.model.model import Condition, Metric, Model, Templates

TINY_LENGTH = 1e-12  # a shorter vector has no direction, and its cosines come out as 0

# Sums may be reordered, which lets them vectorise. NaN and infinity keep their meaning.
REORDER = {"reassoc", "contract"}


class Match(NamedTuple):
    """The nearest person, however far. Whether that is near enough is the caller's decision."""

    name: str
    score: float
    condition: Condition | None

    lead: float
    """Over the next nearest person."""


class Gallery:
    """The residents' templates, to be searched with an embedding."""

    def __init__(
        self,
        names: tuple[str, ...],
        templates: Templates,
        metric: Metric,
        handicaps: Array | float = 0.0,
    ) -> None:
        """A template's handicap is subtracted from each of its scores."""
        self._names, self._conditions, self._owners = names, templates.conditions, templates.owners
        cosine = metric == "cosine"
        vectors = unit_rows(templates.vectors) if cosine else templates.vectors
        handicaps = np.full(len(vectors), handicaps, np.float32)
        self.arguments = vectors, handicaps, templates.blocks, templates.owners, len(names), cosine

    def scores(self, embedding: Array) -> Array:
        """A score for each name; all -inf if the arithmetic overflowed."""
        return _search(embedding, *self.arguments)[0]

    def match(self, embedding: Array) -> Match | None:
        """The nearest person, with a finite score; None if the arithmetic overflowed."""
        return self.as_match(*_search(embedding, *self.arguments)[1:])

    def as_match(self, nearest: int, score: float, lead: float) -> Match | None:
        if not math.isfinite(score):
            return None
        condition = self._conditions[nearest] if self._conditions else None
        return Match(self._names[self._owners[nearest]], score, condition, lead)


class Recognizer:
    """Runs a `Model` on grey crops of any size. It keeps nothing from one crop to the next."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.gallery = Gallery(model.names, model.templates, model.metric)
        self._lbp = Lbp(model.lbp)
        linear = model.projection.weights, model.projection.scales, model.projection.offsets
        self._arguments = model.lbp.size, self._lbp.arguments, linear, self.gallery.arguments

    def embed(self, crop: Image) -> Array:
        return self.model.projection.apply(self._lbp.features(crop))

    def scores(self, crop: Image) -> Array:
        return self.gallery.scores(self.embed(crop))

    def match(self, crop: Image) -> Match | None:
        crop = ready_for_boxes(crop, self.model.lbp.size)
        return self.gallery.as_match(*_nearest_to_crop(crop, *self._arguments))


def unit_rows(vectors: Array) -> Array:
    return vectors / np.maximum(np.sqrt(np.vecdot(vectors, vectors))[..., None], TINY_LENGTH)


@kernel(nogil=True, fastmath=REORDER)
def _search(
    embedding: Array,
    vectors: Array,
    handicaps: Array,
    blocks: Array,
    owners: Array,
    people: int,
    cosine: bool,
) -> tuple[Array, int, float, float]:
    """Each person's best score; then the best template of all, its score and its owner's lead."""
    dimensions = vectors.shape[1]
    parts = embedding.reshape(-1, dimensions)
    lengths = np.empty(len(parts), np.float32)
    for block in range(len(parts)):
        total = np.float32(0)
        for i in range(dimensions):
            total += parts[block, i] * parts[block, i]
        lengths[block] = math.sqrt(total)

    scores = np.full(people, -np.inf, np.float32)
    nearest, best = 0, np.float32(-np.inf)
    for template in range(len(vectors)):
        block = blocks[template]
        part, vector, total = parts[block], vectors[template], np.float32(0)
        if cosine:
            for i in range(dimensions):
                total += part[i] * vector[i]
            score = total / max(lengths[block], np.float32(TINY_LENGTH))
        else:
            for i in range(dimensions):
                total += (part[i] - vector[i]) * (part[i] - vector[i])
            score = -np.sqrt(total)
        score -= handicaps[template]
        if not (np.isfinite(score) and np.isfinite(lengths[block])):
            return np.full(people, -np.inf, np.float32), 0, -np.inf, 0.0
        scores[owners[template]] = max(scores[owners[template]], score)
        if score > best:
            nearest, best = template, score
    runner_up = -np.inf
    for person in range(people):
        if person != owners[nearest]:
            runner_up = max(runner_up, scores[person])
    return scores, nearest, float(best), float(best - runner_up)


def _chain_kernels() -> Any:
    """A crop's kernels as one: each call from Python costs as much as a small kernel."""
    # Numba's cache misses an edit to a callee in another file, so a checksum of those files goes
    # into the closure, which is part of the cache's key.
    files = (inspect.getfile(kernel.py_func) for kernel in (box_means, crop_features, project))
    callees = zlib.crc32(b"".join(Path(file).read_bytes() for file in files))

    @kernel(nogil=True)
    def nearest_to_crop(
        crop: Image, size: tuple[int, int], lbp: Arguments, linear: Arguments, gallery: Arguments
    ) -> tuple[int, float, float]:
        _ = callees
        if crop.shape[::-1] == size:
            features = crop_features(crop, *lbp)
        else:
            features = crop_features(box_means(crop, *size), *lbp)
        weights, scales, offsets = linear
        return _search(project(weights, scales, offsets, features), *gallery)[1:]

    return nearest_to_crop


_nearest_to_crop = _chain_kernels()
