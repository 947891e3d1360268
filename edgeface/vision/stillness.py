"""Signs that two sightings are not one still picture, however that was moved, tilted or bent."""

import numpy as np

from edgeface.vision.comparison import Comparison, mismatch, texture
from edgeface.vision.face import Face
from edgeface.vision.surface import Region

_EYES_MOVED = 1.8
_SWAYED = 1.2
_MOST_STRAIN = 0.028  # face widths

_FEATURES = Region(0.35, -0.35, 0.35, (12, 12))
_FACE = Region(0.4, -0.42, 0.18, (56, 42))
_EYES = np.s_[12:20, 5:20], np.s_[12:20, 36:51]
_BROWS = np.s_[1:10, 3:53]
_NOSE = np.s_[25:41, 16:40]
_NOISE = 0.01  # a mismatch that any two frames have

_SURROUNDINGS_SPAN, _SURROUNDINGS_SIZE = 2.2, 64
_SIDES = np.s_[8:42, 2:12], np.s_[8:42, 52:62]
_MIDDLE = np.s_[20:44, 22:42]


def changed(first: Face, second: Face) -> bool:
    """Whether the eyes moved, or the head swayed, between two sightings."""
    comparison = Comparison(first, second)
    # Where a sheet is bent further than this, the flow fails and anything can seem to change.
    if np.quantile(np.linalg.norm(comparison.flow(_FEATURES), axis=-1), 0.9) > _MOST_STRAIN:
        return False
    return eye_change(comparison) > _EYES_MOVED or sway(first, second) > _SWAYED


def eye_change(comparison: Comparison) -> float:
    """How much more both eyes changed than the brows and the nose did.

    Eyes have the most contrast, so in a picture they change least. A blink or a glance stands out.
    """
    first, second = comparison.matched(_FACE)
    eyes = min(mismatch(first[part], second[part]) for part in _EYES)
    rest = max(mismatch(first[part], second[part]) for part in (_BROWS, _NOSE))
    return eyes / (rest + _NOISE)


def sway(first: Face, second: Face) -> float:
    """How clearly the head moved while the scene on both sides of it stayed where it was."""
    here, there = (
        face.placement.square(_SURROUNDINGS_SPAN, _SURROUNDINGS_SIZE) for face in (first, second)
    )
    before = texture(first.closeup.cut(here, _SURROUNDINGS_SIZE))
    stayed, carried = (texture(second.closeup.cut(at, _SURROUNDINGS_SIZE)) for at in (here, there))

    def evidence_of_staying(part: tuple[slice, slice]) -> float:
        errors = (np.mean((before[part] - after[part]) ** 2) + 0.015 for after in (carried, stayed))
        return float(np.log(next(errors) / next(errors)))

    return min(*map(evidence_of_staying, _SIDES), -evidence_of_staying(_MIDDLE))
