"""Tells a copy of a photo, or the next one of a burst, from another photo of the same face."""

from contextlib import suppress
from dataclasses import dataclass
from enum import IntEnum
from typing import Self

import cv2
import numpy as np

from edgeface.common.arrays import Array, Image
from edgeface.vision.face import Face
from edgeface.vision.geometry import Placement, cut, to_grey

_SPAN, _SIZE = 1.4, 80  # the head: in face widths, and the pixels it is cut to
_SLACK = 8  # pixels by which the landmarks of two copies may disagree
_SCENE_PIXELS = (32, 32)
_REFINEMENT = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 1e-4)

# Correlations, chosen on the door sets and on nine kinds of copy of their pictures.
_SAME_PIXELS = 0.99  # between aligned heads; nearly all copies reach it
_SAME_HEAD = 0.975  # the remaining copies reach this, and photos taken at different times do not
_UNMOVED = 0.99  # without aligning; even someone who keeps still moves more between frames
_FROZEN = 0.997  # used instead within one clip, whose frames are compressed alike
_SAME_FRAMING = 0.97  # of whole pictures; a cropped, turned or mirrored copy is below it
_SAME_MOMENT = 0.99  # between whole pictures that were taken moments apart
_SAME_POSE = 0.8  # between the heads in two such pictures


class Kinship(IntEnum):
    NONE = 0
    BURST = 1
    COPY = 2


@dataclass(frozen=True, eq=False)
class Fingerprint:
    head: Image
    place: Placement
    """Of the head's pixels, in widths of the picture."""

    scene: Image
    """The whole picture, in a few grey pixels."""

    @classmethod
    def of(cls, picture: Image, face: Face) -> Self:
        head = face.closeup.cut(face.placement.square(_SPAN, 2 * _SIZE), 2 * _SIZE)
        scale, corner = face.placement.square(_SPAN, _SIZE)
        place = Placement(scale, corner + 0.5 + 0.5j).enlarged(1 / picture.shape[1])
        return cls(_shrunk(head, (_SIZE, _SIZE)), place, _shrunk(to_grey(picture), _SCENE_PIXELS))

    def kinship(self, other: "Fingerprint", one_clip: bool = False) -> Kinship:
        """For two faces that are already known to be much alike."""
        inner, whole = _detail(self.head)[_SLACK:-_SLACK, _SLACK:-_SLACK], _detail(other.head)
        scenes = _correlation(self.scene, other.scene)
        if scenes < _SAME_FRAMING:
            heads = max(_aligned_correlation(inner, each) for each in (whole, cv2.flip(whole, 1)))
            if heads >= _SAME_PIXELS:
                return Kinship.COPY
            return Kinship.BURST if heads >= _SAME_HEAD else Kinship.NONE
        unmoved = _FROZEN if one_clip else _UNMOVED
        corner = self.place.centre + self.place.scale * _SLACK * (1 + 1j)
        same_pixels = Placement(self.place.scale / other.place.scale, other.place.undo(corner))
        if _correlation(inner, cut(whole, same_pixels, len(inner))) >= unmoved:
            return Kinship.COPY
        least = _SAME_POSE if scenes >= _SAME_MOMENT else _SAME_HEAD
        return Kinship.BURST if _aligned_correlation(inner, whole) >= least else Kinship.NONE


def _shrunk(grey: Image, size: tuple[int, int]) -> Image:
    return cv2.resize(grey, size, interpolation=cv2.INTER_AREA)


def _detail(grey: Image) -> Array:
    level = np.sqrt(grey.astype(np.float32))
    return cv2.GaussianBlur(level, (0, 0), 0.9) - cv2.GaussianBlur(level, (0, 0), 2)


def _correlation(first: Array, second: Array) -> float:
    return cv2.matchTemplate(first, second, cv2.TM_CCOEFF_NORMED).item()


def _aligned_correlation(inner: Array, whole: Array) -> float:
    start = np.array([[1, 0, _SLACK], [0, 1, _SLACK]], np.float32)
    with suppress(cv2.error):  # they are too unlike to align
        return cv2.findTransformECC(inner, whole, start, cv2.MOTION_AFFINE, _REFINEMENT, None, 1)[0]  # type: ignore[call-overload]
    return 0.0
