"""Signs of dirt on the lens that need no network: marks that stay put, haze and blur."""

import cv2
import numpy as np

from edgeface.common.arrays import Array, Image
from edgeface.vision.comparison import mismatch
from edgeface.vision.geometry import Placement, cut, shrunk, to_grey

_SPAN, _SIZE = 0.8, 48  # the middle of the face: in face widths, and the pixels it is cut to
_STRONGEST = 4.0  # grey levels; so that no single edge decides
_PALE, _FLAT = 70, 0.6  # a grey level, and a share of the skin's
_ROWS, _SMEARED = 240, 0.45  # a sharp edge is as strong in fine detail as in coarse, which gives 1


def shared_marks(empty: Image, frame: Image, face: Placement) -> float:
    """The correlation of the detail on the face with what was there before the face came.

    A face hides the porch, so through a clean lens it is about 0. The sign is dropped, as a speck
    may be dark against the sky and light against a face.
    """
    return abs(1 - mismatch(_detail(empty, face), _detail(frame, face)))


def is_hazy(frame: Image, face: Placement) -> bool:
    """Whether even the hair, pupils and nostrils are pale, and nearly as light as the skin."""
    head = to_grey(cut(frame, face.square(1.5, 2 * _SIZE), 2 * _SIZE))
    skin = np.median(to_grey(cut(frame, face.square(_SPAN, _SIZE), _SIZE)))
    return bool(np.quantile(head, 0.005) > max(_PALE, _FLAT * skin))


def is_smeared(frame: Image) -> bool:
    """Whether even the picture's strongest edges are soft."""
    grey = to_grey(shrunk(frame, min(frame.shape[:2]) / _ROWS)).astype(np.float32)
    fine, coarse = (np.quantile(np.abs(_band(grey, sigma, 2 * sigma)), 0.995) for sigma in (0.8, 3))
    return bool(fine < _SMEARED * coarse)


def _band(grey: Array, finest: float, coarsest: float) -> Array:
    return cv2.GaussianBlur(grey, (0, 0), finest) - cv2.GaussianBlur(grey, (0, 0), coarsest)


def _detail(picture: Image, face: Placement) -> Array:
    green = cut(picture, face.square(_SPAN, 2 * _SIZE), 2 * _SIZE)[..., 1].astype(np.float32)
    patch = cv2.resize(green, (_SIZE, _SIZE), interpolation=cv2.INTER_AREA)
    return _band(patch, 0.6, 1.5).clip(-_STRONGEST, _STRONGEST)
