"""From an aligned crop to a score for each person: one projection and one search."""

import math
from typing import NamedTuple

import numpy as np
from numba import njit

from edgeface.arrays import Array, Image
from edgeface.lbp import Lbp
from edgeface.model.model import Condition, Model

TINY_LENGTH = 1e-12  # a shorter vector has no direction, and its cosines come out as 0

# Sums may be reordered, which lets them vectorise. NaN and infinity keep their meaning.
REORDER = {"reassoc", "contract"}


class Match(NamedTuple):
    """The nearest person, however far. Whether that is near enough is the caller's decision."""

    name: str
    score: float
    condition: Condition | None


class Recognizer:
    """Runs a `Model` on grey crops of any size. It keeps nothing from one crop to the next."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self._lbp = Lbp(model.lbp)
        self._cosine = model.metric == "cosine"
        vectors = model.templates.vectors
        self._vectors = unit_rows(vectors) if self._cosine else vectors
        self._blocks, self._owners = model.templates.blocks, model.templates.owners

    def embed(self, crop: Image) -> Array:
        return self.model.projection.apply(self._lbp.features(crop))

    def scores(self, crop: Image) -> Array:
        """A score for each of the model's names; all -inf if the arithmetic overflowed."""
        return self._search(self.embed(crop))[0]

    def match(self, crop: Image) -> Match | None:
        """The nearest person, with a finite score; None if the arithmetic overflowed."""
        scores, nearest = self._search(self.embed(crop))
        owner = self._owners[nearest]
        score = float(scores[owner])
        if not math.isfinite(score):
            return None
        conditions = self.model.templates.conditions
        return Match(self.model.names[owner], score, conditions[nearest] if conditions else None)

    def _search(self, embedding: Array) -> tuple[Array, int]:
        people = len(self.model.names)
        return _search(embedding, self._vectors, self._blocks, self._owners, people, self._cosine)


def unit_rows(vectors: Array) -> Array:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), TINY_LENGTH)


@njit(cache=True, nogil=True, fastmath=REORDER)
def _search(
    embedding: Array, vectors: Array, blocks: Array, owners: Array, people: int, cosine: bool
) -> tuple[Array, int]:
    """Each person's best score, and the index of the best template of all."""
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
        if not (np.isfinite(score) and np.isfinite(lengths[block])):
            return np.full(people, -np.inf, np.float32), 0
        scores[owners[template]] = max(scores[owners[template]], score)
        if score > best:
            nearest, best = template, score
    return scores, nearest
