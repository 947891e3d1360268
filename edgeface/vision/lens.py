"""Dirt on the lens stays in the picture when a face steps in front of the porch."""

import cv2
import numpy as np

from edgeface.common.arrays import Array, Image
from edgeface.vision.comparison import mismatch
from edgeface.vision.geometry import Placement, cut

_SPAN, _SIZE = 0.8, 48  # the middle of the face: in face widths, and the pixels it is cut to
_STRONGEST = 4.0  # grey levels; so that no single edge decides


def shared_marks(empty: Image, frame: Image, face: Placement) -> float:
    """The correlation of the detail on the face with what was there before the face came.

    A face hides the porch, so through a clean lens it is about 0. The sign is dropped, as a speck
    may be dark against the sky and light against a face.
    """
    return abs(1 - mismatch(_detail(empty, face), _detail(frame, face)))


def _detail(picture: Image, face: Placement) -> Array:
    green = cut(picture, face.square(_SPAN, 2 * _SIZE), 2 * _SIZE)[..., 1].astype(np.float32)
    patch = cv2.resize(green, (_SIZE, _SIZE), interpolation=cv2.INTER_AREA)
    detail = cv2.GaussianBlur(patch, (0, 0), 0.6) - cv2.GaussianBlur(patch, (0, 0), 1.5)
    return detail.clip(-_STRONGEST, _STRONGEST)
