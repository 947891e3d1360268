"""Is the door's own scene still there around a head? A screen or a sheet brings another.

A view keeps, for each pixel of a small picture, whether it is lighter or darker than its
surroundings: a local ternary pattern, which no change of exposure alters.
"""

from enum import StrEnum, auto
from typing import NamedTuple

import cv2
import numpy as np

from edgeface.common.arrays import Array, Image, quantile
from edgeface.vision.geometry import Placement, to_grey

WINDOW = 8  # pixels; a camera may shake by about one of them
_WINDOWS_ACROSS = 15  # the picture's shorter side

_TEXTURED = 0.028  # log contrast from which a window has detail
_NOISE = 0.9  # grey levels that a sensor's noise leaves in the band; it drowns detail in the dark
_APPEARED = 1.5  # new detail this many times stronger is not just a change of light or focus
_ALIKE, _UNLIKE = 0.55, 0.35  # correlation of two windows; between the two they say nothing
_FADED = 0.25  # detail under this share of the scene's matches it only by chance
_SAME = 0.8  # correlation from which stronger detail is still the scene's own
_OVERDRAWN = 2.5  # times the scene's detail: something else lies over it
_AS_EXPECTED = 1.4  # times lighter or darker than the rest: a tone curve explains this much
_RELIT = 2.0  # times lighter or darker than the rest: a plain window that shows something else
_DARK, _WHITE = 14.0, 245.0  # grey levels at which a window shows nothing
_NEARLY_WHITE = 150.0  # the grey level from which one stop more burns a window out
_EXPOSURE = 2.6  # how far a camera's exposure may move when someone steps in front of it

_MOST_BURNT = 2.5  # windows that glare may excuse, for each that confirms
_FEWEST = 3  # a side of the head counts only if this many windows there show something
_GLIMPSE = 6  # windows that confirm the scene, anywhere, past someone who covers a side
_AGREES = 0.5  # share of a side's windows; a hood or a shoulder covers less
_FRAMED = 0.8  # share of the head's height with a new edge on both sides, as a screen has
CLOSE = 0.65  # a face this wide, as a share of the picture's shorter side, hides the scene
_FURNISHED, _FURNISHED_SHARE = 1.5, 0.2  # a scene with that detail in so many windows is not plain
_PLAIN_SHARE = 0.08  # of the windows; with less detail than this, seldom any is beside a head
# Face widths from the middle of the face.
_HEAD_SIDE, _HEAD_TOP, _SHOULDERS = 0.9, 1.25, 0.35  # the visitor may cover all within these
_HOOD_SIDE = 1.05  # an edge that is nearer may be a hood's
_EARS, _CHIN = 0.65, 0.6
_HAIR = 0.9  # upwards: where "beside the head" ends and "above" begins
_REACHES = (1.7, 2.6, np.inf)  # the nearest of these that shows anything decides

_PEDESTAL = 10.0
_LOG = np.log(np.arange(256, dtype=np.float32) + _PEDESTAL)


class Surroundings(StrEnum):
    THERE = auto()
    SILENT = auto()
    """A plain wall, or darkness."""

    HIDDEN = auto()
    """The head fills the picture, and too little of the scene shows past it."""

    CONTRADICTED = auto()


def small_grey(frame: Image) -> Image:
    """The picture that a view is made from. One that is small and grey already stays as it is."""
    columns, rows = (round(_WINDOWS_ACROSS * n / min(frame.shape[:2])) for n in frame.shape[1::-1])
    size = columns * WINDOW, rows * WINDOW
    if frame.shape == size[::-1]:
        return frame
    doubled = to_grey(cv2.resize(frame, (2 * size[0], 2 * size[1])))
    return cv2.resize(doubled, size, interpolation=cv2.INTER_AREA)


class View(NamedTuple):
    pattern: Array
    """int8: -1, 0 or 1 for each pixel."""

    strength: Array
    """For each window, its detail; 1 is the least that counts."""

    level: Array
    peak: Array
    """Its mean and its highest grey level."""

    @classmethod
    def of(cls, frame: Image) -> "View":
        grey = small_grey(frame)
        size = grey.shape[1], len(grey)
        log = cv2.LUT(grey, _LOG)
        detail = cv2.GaussianBlur(log, (5, 5), 0.8) - cv2.blur(log, (7, 7))
        contrast, level = np.sqrt(_window_means(detail * detail)), _window_means(grey)
        bar = cv2.resize(0.4 * contrast, size, interpolation=cv2.INTER_NEAREST)
        pattern = (detail > bar).view(np.int8) - (detail < -bar).view(np.int8)
        strength = contrast / np.maximum(_TEXTURED, _NOISE / (level + _PEDESTAL))
        block = np.ones((WINDOW, WINDOW), np.uint8)
        peak = cv2.dilate(grey, block, anchor=(0, 0))[::WINDOW, ::WINDOW]
        return cls(pattern, strength, level, peak.astype(np.float32))

    @property
    def is_dark(self) -> bool:
        return quantile(self.level, 0.8) < _DARK

    @property
    def is_plain(self) -> bool:
        """Whether there is too little detail, above where shoulders are, to know the scene by."""
        return bool((self.strength[: len(self.strength) * 2 // 3] >= 1).mean() < _PLAIN_SHARE)


class Agreement(NamedTuple):
    """Which windows confirm the scene, and which contradict it. Most do neither."""

    confirms: Array
    contradicts: Array

    covered: Array
    """It contradicts with strong detail that the scene lacks, as the edge of a screen does."""

    @property
    def share(self) -> float:
        """The share that confirm, of the windows that confirm or contradict."""
        confirming, against = int(self.confirms.sum()), int(self.contradicts.sum())
        return confirming / (confirming + against) if against >= 2 * _FEWEST else 1.0


def compare(
    scene: View, now: View, where: Array | None = None, light: Array | None = None
) -> Agreement:
    """`where` picks the windows to go by, and `light` is their level when last seen empty."""
    where = np.ones(now.level.shape, bool) if where is None else where
    own = _window_means(np.abs(scene.pattern)) * _window_means(np.abs(now.pattern))
    correlation = _window_means(scene.pattern * now.pattern) / np.sqrt(own + 1e-6)
    confirms = (correlation >= _ALIKE) & (scene.strength >= 1)
    confirms &= now.strength >= _FADED * scene.strength

    before, after = scene.level + _PEDESTAL, now.level + _PEDESTAL
    gain, white = _gain(scene, now, confirms, where), _WHITE + _PEDESTAL
    surprise = np.minimum(gain * before, white) / np.minimum(after, min(gain, 1) * white)
    surprise = np.maximum(surprise, 1 / surprise)
    lighter = now if gain > 1 else scene
    expected = surprise < _AS_EXPECTED
    exposure_moved = abs(gain - 1) > 0.08 and expected[where].mean() >= 0.8
    clipped = (lighter.peak > _WHITE) & expected & exposure_moved
    # A screen's edge can run along a line of the scene, but it is far stronger.
    overdrawn = (now.strength > _OVERDRAWN * scene.strength.clip(1) * max(gain, 1)) & (
        correlation < _SAME
    )

    telling = (scene.strength >= 1) | (now.strength >= _APPEARED) | (surprise > _RELIT)
    against = where & telling & ((correlation < _UNLIKE) | overdrawn)
    against &= ~_too_dark(scene, now, gain, scene.level if light is None else light)
    # A white background is no glare: what has not burnt out must still show the scene.
    against &= ~(clipped & (scene.level > _NEARLY_WHITE) & (gain > 1))
    if (against & clipped).sum() <= _MOST_BURNT * confirms.sum():
        against &= ~clipped
    covered = against & (now.strength >= np.maximum(_APPEARED, scene.strength))
    return Agreement(where & confirms & ~overdrawn, against, covered)


def _gain(scene: View, now: View, confirms: Array, where: Array) -> float:
    """How much lighter the picture has become, by the windows that tell it best."""
    ratios = (now.level + _PEDESTAL) / (scene.level + _PEDESTAL)
    unclipped = np.maximum(scene.level, now.level) < _WHITE
    for windows in (candidates := (confirms & unclipped, where & unclipped)):
        if windows.sum() >= 3 * _FEWEST:
            gain = quantile(ratios[windows], 0.5)
            return gain if windows is not candidates[1] else min(gain, _EXPOSURE)
    gain = quantile(ratios[where], 0.9 if ratios[where].mean() > 1 else 0.1)
    return min(max(gain, 1 / _EXPOSURE), _EXPOSURE)


def _too_dark(scene: View, now: View, gain: float, light: Array) -> Array:
    was_unlit = (gain > _RELIT) & (scene.level < _DARK)
    # A black background on a screen is no darkness: the empty scene must have been dim too.
    dim = light < _EXPOSURE * (now.level + _DARK)
    drowned = scene.strength * _TEXTURED * (now.level + _PEDESTAL) < 1.5 * _NOISE
    drowned &= now.strength < _APPEARED
    return was_unlit | (dim & (gain < 0.8) & (drowned | (now.level < _DARK)))


def surroundings(
    scene: View, now: View, head: Placement, light: Array | None = None
) -> Surroundings:
    """`head` is in windows. A person or a van behind covers one side; a screen covers more."""
    rows, columns = np.indices(now.level.shape) + 0.5
    across, down = (columns - head.centre.real) / head.width, (rows - head.centre.imag) / head.width
    aside = np.abs(across)
    level_with_head = (down > -_HAIR) & (down < _SHOULDERS)
    beside = (aside > _HEAD_SIDE) & level_with_head
    above = down <= np.where(aside > _HEAD_SIDE, -_HAIR, -_HEAD_TOP)
    around = above | beside
    if head.width > CLOSE * _WINDOWS_ACROSS or around.sum() < 2 * _FEWEST:
        return _past_the_ears(scene, now, (aside > _EARS) & (down < _CHIN), light)
    confirms, contradicts, covered = compare(scene, now, around, light)
    sides = (beside & (across < 0), beside & (across > 0), above)

    edges = covered & (aside > _HOOD_SIDE)
    if all(
        (edges & side)[level_with_head[:, 0]].any(axis=1).mean() >= _FRAMED for side in sides[:2]
    ):
        return Surroundings.CONTRADICTED

    distance = np.maximum(aside, -down - (_HEAD_TOP - _HEAD_SIDE))
    doubted = False
    for reach in _REACHES:
        near = [side & (distance < reach) for side in sides]
        left, right, top = votes = [_vote(confirms & side, contradicts & side) for side in near]
        doubted |= -1 in votes
        if left + right == -2 or left + right + top == -2:
            break
        if 1 in votes:
            return Surroundings.THERE
    if not doubted:
        return Surroundings.SILENT
    # Someone stands on one side, and the other is as plain as ever. A scene with detail must show.
    is_one_sided = min((contradicts & half).sum() for half in (across < 0, across > 0)) < _FEWEST
    if is_one_sided and (contradicts & (now.strength >= 1)).sum() >= _AGREES * contradicts.sum():
        glimpses = compare(scene, now, (aside > _HEAD_SIDE) | above, light).confirms
        if scene.is_plain or _count(glimpses) >= _GLIMPSE:
            return Surroundings.SILENT
    return Surroundings.CONTRADICTED


def _past_the_ears(scene: View, now: View, gaps: Array, light: Array | None) -> Surroundings:
    """For a head that all but fills the picture."""
    if (scene.strength >= _FURNISHED).mean() < _FURNISHED_SHARE:
        return Surroundings.SILENT  # before a plain wall, hair cannot be told from a background
    if gaps.any() and _vote(*compare(scene, now, gaps, light)[:2]) == 1:
        return Surroundings.THERE
    return Surroundings.HIDDEN


def _vote(confirms: Array, contradicts: Array) -> int:
    """1 for the scene, -1 against it, or 0."""
    confirming, against = _count(confirms), contradicts.sum()
    if max(confirming, against) < _FEWEST:
        return 0
    return 1 if confirming >= _AGREES * (confirming + against) else -1


def _count(confirms: Array) -> int:
    """Count the confirming windows. One upright line can match by chance, so it is too few."""
    return int(confirms.sum()) if confirms.any(axis=0).sum() > 1 else int(confirms.any())


def in_windows(head: Placement, frame: Image) -> Placement:
    return head.enlarged(_WINDOWS_ACROSS / min(frame.shape[:2]))


def _window_means(values: Array) -> Array:
    size = values.shape[1] // WINDOW, len(values) // WINDOW
    return cv2.resize(values.astype(np.float32, copy=False), size, interpolation=cv2.INTER_AREA)
