"""Whether a face holds enough detail to say whose it is.

Without detail all faces look alike: two strangers who are equally blurred, or enlarged from equally
few pixels, score as one person. The measures are ratios, so neither light nor contrast moves them.
"""

from enum import StrEnum

import cv2
import numpy as np

from edgeface.common.arrays import Array
from edgeface.vision.face import Face, once_per_face

_SPAN, _SIZE = 0.8, 56  # the eyes, nose and mouth: in face widths, and the pixels they are cut to
_FINE, _COARSE = 0.016, 0.032  # face widths: the two scales at which curvature is compared

# The lowest allowed ratios of fine curvature to coarse. Strangers begin to score as residents at
# about 1.7. The lowest among the door sets' residents are 2.17 overall, 1.87 across and 2.11 down.
_LEAST_OVERALL = 2.0
_LEAST_ACROSS, _LEAST_DOWN = 1.75, 1.95  # a shaken camera blurs only one way
_BLOCKY = 0.7  # real faces stay under 0.55; enlarged without smoothing they are near 1
_FEWEST_BLOCKS = 24  # across the span; at 13, SFace gives strangers 0.9
_SMALL_PIXELS = 60  # a narrower face that lacks detail needs to come closer, not to keep still

_LOG = np.log(np.arange(256, dtype=np.float32) + 12)  # evens out a face that is half in shadow


class Flaw(StrEnum):
    BLURRY = "blurry"
    SMALL = "small"
    """It has too few real pixels, however much it was enlarged."""


@once_per_face
def flaw(face: Face) -> Flaw | None:
    """Why this face must be neither enrolled nor recognised, or None if it may."""
    if sharpness(face) < 1:
        return Flaw.SMALL if face.placement.width < _SMALL_PIXELS else Flaw.BLURRY
    return Flaw.SMALL if _is_mosaic(face) else None


@once_per_face
def sharpness(face: Face) -> float:
    """Under 1 is too blurred; a face in focus has 1.2 to 1.8."""
    placement = face.placement
    middle = placement._replace(centre=placement.centre + 0.05j * placement.scale)
    patch = cv2.LUT(face.closeup.cut(middle.square(_SPAN, _SIZE), _SIZE), _LOG)
    energies = (_BANDS @ np.square(cv2.dct(patch)).ravel()).tolist()
    pairs = zip(energies[::2], energies[1::2], strict=True)
    return min(fine / (coarse + 1e-6) for fine, coarse in pairs) ** 0.5


def _is_mosaic(face: Face) -> bool:
    """Whether it is a few large pixels, whose edges would pass for detail."""
    closeup = face.closeup
    centre = closeup.pixels.undo(face.placement.centre)
    reach = _SPAN / 2 * face.placement.width / closeup.pixels.width
    rows, columns = (
        slice(max(0, int(middle - reach)), max(0, int(middle + reach)))
        for middle in (centre.imag, centre.real)
    )
    grey = closeup.grey[rows, columns]
    return min(grey.shape) > 2 and _has_few_columns(grey) and _has_few_columns(cv2.transpose(grey))


def _has_few_columns(grey: Array) -> bool:
    steps = cv2.absdiff(grey[:, 1:], grey[:, :-1])
    edges = cv2.reduce(steps, 0, cv2.REDUCE_SUM, dtype=cv2.CV_32S).ravel()
    if cv2.norm(edges[1:], edges[:-1], cv2.NORM_L1) <= _BLOCKY * cv2.norm(edges, cv2.NORM_L1):
        return False
    strong = edges > edges.mean()
    return bool(np.count_nonzero(strong[1:] & ~strong[:-1]) < _FEWEST_BLOCKS)


def _bands() -> Array:
    """Weights on the patch's power spectrum: a fine and a coarse row for each direction."""
    squares = (np.pi * np.arange(_SIZE) / _SPAN) ** 2  # of radians for each face width
    across, down = np.meshgrid(squares, squares)
    both, rows = across + down, []
    for curvature, least in ((both, _LEAST_OVERALL), (across, _LEAST_ACROSS), (down, _LEAST_DOWN)):
        weights = (curvature / curvature.max()) ** 2
        rows += [
            weights * np.exp(-both * _FINE**2) / least**2,
            weights * np.exp(-both * _COARSE**2),
        ]
    bands = np.array(rows, np.float32).reshape(len(rows), -1)
    return np.where(bands > 1e-20, bands, np.float32(0))  # denormal numbers are slow


_BANDS = _bands()
