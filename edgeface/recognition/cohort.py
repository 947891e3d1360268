"""Corrects LBP's score, so that strangers in the same light do not match.

A plain cosine also measures the light and the camera: two backlit faces look alike. The "cohort" is
thousands of people from LFW (tools/fit_cohort.py). A face that matches a resident only through the
light matches some of the cohort just as well, so its likeness to them is subtracted.
"""

from collections.abc import Callable
from functools import cache
from itertools import product

import numpy as np

from edgeface.common.arrays import Array, Image
from edgeface.kernels.projection import project, quantise
from edgeface.learned import learned
from edgeface.model.model import Model, Templates
from edgeface.model.recognizer import Gallery, Match, unit_rows
from edgeface.vision.face import CROP, Face

_NEAREST = 5  # how many of the most alike in the cohort are averaged
_OF_FACE, _OF_TEMPLATE = 0.7, 0.5  # the share of each one's likeness to them that is subtracted
_SHIFT = 0.34  # brings the scores back to the scale of the thresholds that models hold
# Degrees of yaw that are free, and the cost of each further one.
_FRONTAL, _PER_DEGREE = 10.0, 0.0005
_VARIED, _ONE_CLIP = 0.95, 0.98  # mean cosines among a person's templates
_PER_SAMENESS = 3.0  # the cost for each unit by which a person's mean cosine exceeds _VARIED
_SLIP = 0.02  # how far a crop is shifted, in face widths; about the landmarks' own error
_CROPS = [
    CROP._replace(half_width=CROP.half_width + out, top=CROP.top + down, bottom=CROP.bottom + down)
    for out, down in sorted(product((0, _SLIP, -_SLIP), repeat=2), key=all)
]
TEMPLATE_CROPS = 5  # with more, templates come nearer to the cohort and _SHIFT would not fit


def steady_embedding(
    embed: Callable[[Image], Array], face: Face, crops: int = len(_CROPS)
) -> Array:
    """The mean embedding of slightly shifted crops, which evens out errors in the landmarks."""
    embeddings = np.array([embed(face.crop(crop)) for crop in _CROPS[:crops]])
    return unit_rows(unit_rows(embeddings).sum(axis=0))


def turn_discount(face: Face) -> float:
    """What to subtract from a turned face's score. Turned faces are all stretched over the same
    average head, which makes strangers alike."""
    return _PER_DEGREE * max(abs(face.yaw) - _FRONTAL, 0)


def has_cohort(model: Model) -> bool:
    """Whether the model embeds faces as the cohort was embedded."""
    prior = learned("prior")["weights"]
    return not model.cropped and np.array_equal(model.projection.weights, prior)


class CorrectedGallery(Gallery):
    def __init__(self, names: tuple[str, ...], templates: Templates, handicap: float = 0.0) -> None:
        commonness = np.array([_commonness(vector) for vector in templates.vectors])
        handicaps = handicap + _OF_TEMPLATE * commonness + _sameness_handicaps(templates) - _SHIFT
        super().__init__(names, templates, "cosine", handicaps)

    def scores(self, embedding: Array) -> Array:
        return super().scores(embedding) - _OF_FACE * _commonness(embedding)

    def match(self, embedding: Array) -> Match | None:
        match = super().match(embedding)
        return match and match._replace(score=match.score - _OF_FACE * _commonness(embedding))


def _sameness_handicaps(templates: Templates) -> Array:
    """What to subtract for a person whose templates are all very alike, as from one clip. They all
    hold that clip's light and glasses, which a stranger can share."""
    handicaps = np.empty(len(templates.owners))
    for owner in np.unique(templates.owners):
        own = unit_rows(templates.vectors[templates.owners == owner])
        pairs = (own @ own.T)[np.triu_indices(len(own), 1)]
        sameness = pairs.mean() if pairs.size else _ONE_CLIP
        handicaps[templates.owners == owner] = _PER_SAMENESS * max(sameness - _VARIED, 0)
    return handicaps


def _commonness(embedding: Array) -> float:
    """The embedding's mean cosine to the most alike people in the cohort."""
    if not np.isfinite(embedding).all():
        return 0.0  # the gallery gives it no score
    (levels,), (step,) = quantise(unit_rows(embedding)[None])
    cosines = project(*_cohort(), levels.view(np.uint8) ^ 128)
    return float(step * np.partition(cosines, -_NEAREST)[-_NEAREST:].mean())


@cache
def _cohort() -> tuple[Array, Array, Array]:
    """The cohort as arguments for `project`. That kernel takes unsigned input, so the input is
    raised by 128 and the offsets undo that."""
    weights, scales = learned("cohort")["weights"], learned("cohort")["scales"]
    return weights, scales, (-128 * scales * weights.sum(axis=1)).astype(np.float32)
