"""Lays two sightings of one face over each other, and measures what moved within it."""

from copy import copy

import cv2
import numpy as np

from edgeface.common.arrays import Array, Image
from edgeface.vision.face import Face, once_per_face
from edgeface.vision.geometry import Closeup
from edgeface.vision.landmarks import INNER, LEFT_EYE, RIGHT_EYE
from edgeface.vision.light import DIM
from edgeface.vision.surface import Region, unwrap

SIZE = 80
SPAN = 1.15  # face widths
_FINE, _COARSE = 0.7, 1.0  # pixels of blur; the second evens out the noise of a dim face
_EYE_AXES = 9, 6  # pixels
# Pixels: a streak of rain is narrower than the first, and at least as tall as the second.
_STREAK_WIDTH, _STREAK_HEIGHT = np.ones((1, 3), np.uint8), np.ones((5, 1), np.uint8)
_LOG = np.log(np.arange(256, dtype=np.float32) + 8)
_PIXELS = np.dstack(np.meshgrid(*[np.arange(SIZE, dtype=np.float32)] * 2))


def texture(patch: Image) -> Array:
    """Fine detail at even contrast, around zero: what is left when the light is taken away."""
    log = cv2.LUT(patch, _LOG)
    grain = _COARSE if cv2.mean(patch)[0] < DIM else _FINE
    detail = cv2.GaussianBlur(log, (5, 5), grain) - cv2.GaussianBlur(log, (13, 13), 3)
    return detail / (np.sqrt(np.abs(cv2.blur(detail * detail, (15, 15)))) + np.float32(0.012))


def mismatch(first: Array, second: Array) -> float:
    """One less the correlation of two textures: 0 for the same, about 1 for unrelated ones."""
    energy = np.sqrt(np.vdot(first, first) * np.vdot(second, second))
    return float(1 - np.vdot(first, second) / (energy + 1e-6))


class Comparison:
    """Aligns `second` with `first` as if the face were flat. The flow is the remaining movement."""

    def __init__(self, first: Face, second: Face) -> None:
        self._camera = first.camera
        self._pixels = first.placement.square(SPAN, SIZE)
        here, solver, first_patch, first_texture = _as_first(first)
        there = second.closeup.pixels.undo(second.points[INNER])
        affine = solver @ there
        onto_first = cv2.warpAffine(
            _without_rain(second).grey,
            np.array([affine.real, affine.imag]),
            (SIZE, SIZE),
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REPLICATE,
        )
        self._patches = first_patch, onto_first
        self._eyes = here[LEFT_EYE].mean(), here[RIGHT_EYE].mean()
        self._textures = first_texture, texture(onto_first)
        before, after = (
            np.clip(each * 45 + 128, 0, 255).astype(np.uint8) for each in self._textures
        )
        self._flow = _optical_flow().calc(before, after, None)  # type: ignore[call-overload]

    def flow(self, region: Region) -> Array:
        """How far each of the region's points moved, in face widths, as (rows, columns, 2)."""
        return self._sample(self._flow, region) * (SPAN / SIZE)

    def matched(self, region: Region) -> tuple[Array, Array]:
        """Both textures over `region`, once every smooth movement has been undone."""
        smooth = _PIXELS + cv2.GaussianBlur(self._flow, (0, 0), 2.5)
        second = cv2.remap(self._textures[1], smooth, None, cv2.INTER_CUBIC)
        return self._sample(self._textures[0], region), self._sample(second, region)

    def matched_around_eyes(self, region: Region) -> tuple[Array, Array]:
        """Both pictures' logarithms over `region`, with all movement undone but the eyes' own."""
        weights = np.ones((SIZE, SIZE), np.float32)
        for eye in self._eyes:
            centre = round(eye.real), round(eye.imag)
            cv2.ellipse(weights, centre, _EYE_AXES, 0, 0, 360, 0.001, cv2.FILLED)
        smooth = cv2.GaussianBlur(self._flow * weights[..., None], (0, 0), 3)
        smooth /= cv2.GaussianBlur(weights, (0, 0), 3)[..., None]
        first, second = (cv2.LUT(patch, _LOG) for patch in self._patches)
        second = cv2.remap(
            second, _PIXELS + smooth, None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE
        )
        return self._sample(first, region), self._sample(second, region)

    def _sample(self, patch: Array, region: Region) -> Array:
        return unwrap(patch, self._pixels, region, self._camera)


@once_per_face
def _as_first(face: Face) -> tuple[Array, Array, Image, Array]:
    """Its inner landmarks, the matrix that fits an affine map from them, its patch and texture."""
    pixels = face.placement.square(SPAN, SIZE)
    points, patch = pixels.undo(face.points[INNER]), _without_rain(face).cut(pixels, SIZE)
    rows = np.array([points.real, points.imag, np.ones(len(points))])
    return points, np.linalg.solve(rows @ rows.T, rows), patch, texture(patch)


@once_per_face
def _without_rain(face: Face) -> Closeup:
    """The face's closeup, less any thin, light, upright lines."""
    closeup = copy(face.closeup)
    thin = cv2.morphologyEx(closeup.grey, cv2.MORPH_TOPHAT, _STREAK_WIDTH)
    closeup.grey = closeup.grey - cv2.morphologyEx(thin, cv2.MORPH_OPEN, _STREAK_HEIGHT)
    return closeup


def _optical_flow() -> cv2.DISOpticalFlow:
    """A new one each time, as threads cannot share one and a reload runs on its own thread."""
    flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
    flow.setFinestScale(0)
    flow.setPatchStride(4)
    flow.setVariationalRefinementIterations(0)
    flow.setGradientDescentIterations(8)
    return flow
