"""Finds out, from a face, whether a picture is sideways, upside down or tilted."""

import cmath
import math
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from edgeface.common.arrays import Image
from edgeface.errors import EdgefaceError
from edgeface.vision.face import Face
from edgeface.vision.geometry import Placement, cut, shrunk, to_grey
from edgeface.vision.heads import find_head

ANGLES = (90, 270, 180, 45, 315, 135, 225)  # the likeliest first
_SMALLEST_FACE_PIXELS = 48  # the picture is shrunk to this before it is turned
_USUAL_FACE = 0.15  # of the shorter side: the smallest that is searched for, by default
_CHECK_SECONDS = 1.0
_SURE_HEAD, _SURE_FACE = 9.0, 6.0  # log-odds
_LEANING = 25  # degrees by which a head may lean in a picture that is upright


def find_turn(picture: Image, smallest: float = 0, angles: Sequence[int] = ANGLES) -> int | None:
    """Degrees clockwise that bring the picture upright, if it has a face that needs them.

    It looks near each of the `angles`, for a face that is `smallest` pixels wide or more.
    """
    return _turn_of_best_face(picture, smallest, angles) or None


def checked_upright(
    frames: Iterable[tuple[float, Image | None]], rotation: int
) -> Iterator[tuple[float, Image | None]]:
    """Passes frames on. Until it finds an upright face, two turned ones in a row raise an error."""
    due, was_turned = -math.inf, False
    for t, frame in frames:
        if frame is not None and t >= due:
            turn = _turn_of_best_face(frame, 0, ANGLES)
            if turn and was_turned:
                raise EdgefaceError(rotation_advice(turn, rotation))
            due, was_turned = math.inf if turn == 0 else t + _CHECK_SECONDS, bool(turn)
        yield t, frame


def _turn_of_best_face(picture: Image, smallest: float, angles: Sequence[int]) -> int | None:
    """0 if that face is upright, and None if there is none."""
    smallest = smallest or _USUAL_FACE * min(picture.shape[:2])
    shrink = max(smallest / _SMALLEST_FACE_PIXELS, 1)
    grey, turn, to_beat = to_grey(shrunk(picture, shrink)), None, _SURE_HEAD
    for angle in (0, *angles):
        turned = _turned(grey, angle)
        if not (head := find_head(turned, smallest / shrink)) or head.confidence < to_beat:
            continue
        face = Face.near(turned, Face.near(turned, head.placement).placement)
        if face.confidence >= _SURE_FACE:
            turn = round(angle - math.degrees(cmath.phase(face.placement.scale))) % 360
            to_beat = head.confidence
    return turn if turn is None or _LEANING < turn < 360 - _LEANING else 0


def rotation_advice(turn: int, rotation: int) -> str:
    """For the owner. `rotation` is the setting under which the picture needed that turn."""
    quarters = round(turn / 90) * 90
    setting = f"rotation = {(rotation + quarters) % 360} under [camera] in the config"
    if abs(turn - quarters) > _LEANING:
        also = f", and set {setting}" if quarters % 360 else ""
        return (
            f"The picture is tilted, and no rotation setting can fix that. Level the camera{also}."
        )
    position = "upside down" if quarters == 180 else "on its side"
    return (
        f"The picture is {position}, so no face can be recognised. Turn it upright on the site, "
        f"under Aim the camera, or set {setting}."
    )


def _turned(grey: Image, angle: int) -> Image:
    """Clockwise. At other than right angles it is square, and loses its corners."""
    if angle % 90 == 0:
        return np.ascontiguousarray(np.rot90(grey, -angle // 90))
    (height, width), side = grey.shape, min(grey.shape)
    whole = Placement(cmath.rect(side, -math.radians(angle)), complex(width, height) / 2)
    return cut(grey, whole.square(1, side), side)
