"""How a frame or a face is lit."""

import math

import cv2
import numpy as np

from edgeface.common.arrays import Image
from edgeface.vision.face import Face, once_per_face
from edgeface.vision.geometry import cut

DIM = 40.0  # a face's mean grey level, under which a sensor's noise rivals its detail
_SAMPLES = 8  # along a frame's shorter side
_ONE_HUE = 3.1  # in such a picture, green predicts red and blue to within these grey levels
_UNLIT = 0.4  # of the last lit frame's level
_MOST_UNLIT, _LONGEST_UNLIT_SECONDS = 3, 0.6  # in a row; after that the light has gone out


@once_per_face
def face_level(face: Face) -> float:
    """Its mean grey level."""
    return cv2.mean(face.closeup.cut(face.placement.square(0.7, 12), 12))[0]


def has_one_hue(frame: Image, face: Face) -> bool:
    """Whether the head has one hue, as in infrared: grey in night mode, and otherwise pink."""
    return _is_monochrome(cut(frame, face.placement.square(2, 96), 96))


def is_infrared(frame: Image, face: Face) -> bool:
    """Whether the whole picture has one hue, and not only the head, which may be a grey print."""
    return has_one_hue(frame, face) and _is_monochrome(cv2.resize(frame, (96, 96)))


def _is_monochrome(picture: Image) -> bool:
    evened = cv2.resize(picture, (24, 24), interpolation=cv2.INTER_AREA)
    blue, green, red = evened.reshape(-1, 3).T.astype(np.float32)
    curves, others = np.vander(green / 255, 5), np.column_stack([blue, red])
    fitted = curves @ np.linalg.lstsq(curves, others, rcond=None)[0]
    return bool(np.abs(others - fitted).mean() < _ONE_HUE)


class PulseFilter:
    """Spots the dark frames of infrared cameras that light only every other frame."""

    def __init__(self) -> None:
        self._level, self._lit_at, self._unlit = 0.0, -math.inf, 0

    def is_unlit(self, frame: Image, t: float) -> bool:
        step = max(min(frame.shape[:2]) // _SAMPLES, 1)
        level = cv2.mean(frame[step // 2 :: step, step // 2 :: step, 1].copy())[0]
        brief = self._unlit < _MOST_UNLIT and t - self._lit_at <= _LONGEST_UNLIT_SECONDS
        if brief and level < _UNLIT * self._level:
            self._unlit += 1
            return True
        self._level, self._lit_at, self._unlit = level, t, 0
        return False
