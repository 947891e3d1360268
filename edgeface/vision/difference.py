"""The face as the lamp alone lights it: lit frames less unlit ones, in linear light.

A screen makes its own light and reflects only a glare or a haze, so its difference holds no face.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import cv2
import numpy as np

from edgeface.common.arrays import Array, Image, quantile
from edgeface.vision.comparison import texture
from edgeface.vision.geometry import Placement, to_grey
from edgeface.vision.scene import small_grey

_GAMMA = 2.2
_LINEAR = ((np.arange(256) / 255) ** _GAMMA).astype(np.float32)
_FLOOR = float(_LINEAR[12])  # added to a level, so that noise in the dark is no change of light
_SPAN, _LARGEST = 1.8, 192  # of a patch: in face widths, and in pixels
_BLOCK = 4  # pixels of the small picture, over which the light is compared
_DARKEST, _LIGHTEST = float(_LINEAR[16]), float(_LINEAR[235])  # a block outside these tells nothing
_FEWEST_BLOCKS = 12
_ALIGNED_AT = 64  # pixels
_FAINTEST = 0.03  # the contrast under which a feature may be noise
_USUAL_FACE = float(_LINEAR[135])


class Exposure(NamedTuple):
    """What a lamp test keeps of one frame."""

    t: float
    level: float
    """The light on the face, or on the whole picture if there is no face. Linear."""

    small: Image
    """The whole picture, small and grey."""

    head: Placement
    """In `small`."""

    patch: Image
    face: Placement
    """In `patch`."""

    corner: complex
    """Where `patch` begins in the picture, in its own pixels."""

    @classmethod
    def of(cls, frame: Image, t: float, face: Placement, width: float) -> "Exposure":
        """`width` is the face's when the test began, so that all patches have one scale."""
        side = round(_SPAN * width) | 1
        centre = round(face.centre.real), round(face.centre.imag)
        patch = cv2.getRectSubPix(frame, (side, side), centre)
        if side > _LARGEST:  # in two steps, as OpenCV averages quickly only when it halves
            doubled = cv2.resize(patch, (2 * _LARGEST, 2 * _LARGEST))
            patch = cv2.resize(doubled, (_LARGEST, _LARGEST), interpolation=cv2.INTER_AREA)
        zoom, corner = len(patch) / side, complex(*centre) - side // 2 * (1 + 1j)
        third = len(patch) // 3
        level = linear_level(to_grey(patch[third:-third, third:-third]))
        small = small_grey(frame)
        in_patch = Placement(face.scale, face.centre - corner).enlarged(zoom)
        head = face.enlarged(len(small) / len(frame))
        return cls(t, level, small, head, patch, in_patch, corner * zoom)


class Pair(NamedTuple):
    """The frames on the two sides of one switching."""

    lit: Exposure
    unlit: Exposure


def linear_level(grey: Image) -> float:
    return cv2.mean(cv2.LUT(grey, _LINEAR))[0] + _FLOOR


def exposure_ratio(pair: Pair, at_most: float) -> float:
    """The lit frame's exposure over the unlit one's.

    The lamp only adds light, so the parts that it lit least show how the exposure changed.
    """
    lit, unlit, telling = _blocks(pair)
    if telling.sum() < _FEWEST_BLOCKS:
        return 1.0
    return min(quantile(lit[telling] / unlit[telling], 0.1), at_most)


def gain_beside_head(pair: Pair) -> float | None:
    """How much lighter the lamp made what is beside the head, as a log ratio, if that shows."""
    lit, unlit, telling = _blocks(pair)
    head = pair.lit.head.enlarged(1 / _BLOCK)
    rows, columns = np.indices(lit.shape) + 0.5
    across, down = (columns - head.centre.real) / head.width, (rows - head.centre.imag) / head.width
    # Level with the face, because a rolling shutter lights other rows at other times.
    telling &= (np.abs(across) > 0.85) & (np.abs(across) < 1.4) & (np.abs(down + 0.1) < 0.4)
    if telling.sum() < _FEWEST_BLOCKS:
        return None
    return quantile(np.log((lit + _FLOOR) / (unlit + _FLOOR))[telling], 0.5)


def gain_of_features(pair: Pair) -> float:
    """How much stronger the eyes and the mouth are in the lit frame, as a log ratio.

    Light that a face reflects strengthens them, and a haze on a screen only adds an even glow. Each
    part of the face counts alike, because in side light only the shaded half gains much.
    """
    third = len(pair.lit.patch) // 3
    middle, window = np.s_[third:-third, third:-third], (third // 2, third // 2)
    (lit, glow), unlit = (_blurred(cv2.LUT(to_grey(each.patch), _LINEAR)) for each in pair)
    noise = (_FAINTEST * glow[middle]) ** 2 + 1e-10
    with_lamp, without = (
        cv2.blur(features[middle] ** 2, window) + noise
        for features in (lit - glow, unlit[0] - unlit[1])
    )
    return float(np.log(with_lamp / without).mean()) / 2


class Difference(NamedTuple):
    picture: Image
    """In colour, and exposed as an ordinary photo of a face would be."""

    face: Placement
    detail: float
    """How much of the lit face's contrast is in it, in log units. A haze has none."""


def difference(pairs: Sequence[Pair], ratios: Sequence[float]) -> Difference:
    """The mean over `pairs`, each with its `exposure_ratio`, laid over the last lit frame."""
    reference = pairs[-1].lit
    total = np.zeros(reference.patch.shape, np.float32)
    lit_total = np.zeros_like(total)
    for (lit, unlit), ratio in zip(pairs, ratios, strict=True):
        to_lit = _alignment(reference, lit, lit.face.centre - reference.face.centre)
        to_unlit = _alignment(lit, unlit, lit.corner - unlit.corner) @ to_lit
        with_lamp = _warped(lit, to_lit)
        total += with_lamp - ratio * _warped(unlit, to_unlit)
        lit_total += with_lamp
    third = len(total) // 3
    middle = np.s_[third:-third, third:-third]
    scaled = np.maximum(total, 0) * (_USUAL_FACE / max(float(total[middle].mean()), 1e-6))
    picture = cv2.convertScaleAbs(cv2.pow(scaled, 1 / _GAMMA), alpha=255)
    own, lit_face = (_features(to_grey(each))[middle] for each in (scaled, lit_total))
    detail = np.mean(own * lit_face) / (np.sqrt(np.mean(lit_face**2)) + 1e-6)
    return Difference(picture, reference.face, float(detail))


def _features(linear: Array) -> Array:
    """Contrast at the scale of the eyes and the mouth."""
    fine, coarse = _blurred(linear)
    return (fine - coarse) / (coarse + 0.1 * coarse.mean() + 1e-6)


def _blurred(linear: Array) -> list[Array]:
    """The patch without its noise, and the patch without the eyes and the mouth."""
    size = len(linear) / _SPAN
    return [cv2.GaussianBlur(linear, (0, 0), share * size) for share in (0.015, 0.07)]


def _blocks(pair: Pair) -> tuple[Array, Array, Array]:
    size = pair.lit.small.shape[1] // _BLOCK, len(pair.lit.small) // _BLOCK
    lit, unlit = (
        cv2.resize(cv2.LUT(each.small, _LINEAR), size, interpolation=cv2.INTER_AREA)
        for each in pair
    )
    return lit, unlit, (np.minimum(lit, unlit) > _DARKEST) & (np.maximum(lit, unlit) < _LIGHTEST)


def _alignment(one: Exposure, other: Exposure, shift: complex) -> Array:
    """The 3 x 3 matrix that takes `one` patch's pixels to the `other`'s, starting from `shift`."""
    matrix = np.array([[1, 0, shift.real], [0, 1, shift.imag], [0, 0, 1]], np.float32)
    if one is other or min(one.level, other.level) < 2 * _FLOOR:  # nothing shows in the dark
        return matrix
    zoom = _ALIGNED_AT / len(one.patch)
    size = _ALIGNED_AT, _ALIGNED_AT
    first, second = (
        texture(cv2.resize(to_grey(each.patch), size, interpolation=cv2.INTER_AREA))
        for each in (one, other)
    )
    margin = _ALIGNED_AT // 4  # the face alone: the background stays behind when a head moves
    shrink = np.array([[zoom, 0, (zoom - 1) / 2], [0, zoom, (zoom - 1) / 2], [0, 0, 1]])
    to_face = np.array([[1, 0, -margin], [0, 1, -margin], [0, 0, 1]]) @ shrink
    start = (shrink @ matrix @ np.linalg.inv(to_face))[:2].astype(np.float32)
    stop = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 12, 1e-3
    with suppress(cv2.error):  # it raises if the two have nothing in common
        face = first[margin:-margin, margin:-margin].copy()
        found = cv2.findTransformECC(face, second, start, cv2.MOTION_AFFINE, stop, None, 1)[1]  # type: ignore[call-overload]
        matrix = np.linalg.inv(shrink) @ np.vstack([found, (0, 0, 1)]) @ to_face
    return matrix


def _warped(exposure: Exposure, matrix: Array) -> Array:
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    linear, size = cv2.LUT(exposure.patch, _LINEAR), exposure.patch.shape[1::-1]
    return cv2.warpAffine(linear, matrix[:2], size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
