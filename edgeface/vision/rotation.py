"""Finds out, from a face, whether a picture is sideways, upside down or tilted."""

import cmath
import math
from collections.abc import Sequence

import numpy as np

from edgeface.common.arrays import Image
from edgeface.vision.face import Face
from edgeface.vision.geometry import Placement, cut, shrunk, to_grey
from edgeface.vision.heads import find_head

ANGLES = (90, 270, 180, 45, 315, 135, 225)  # the likeliest first
_SMALLEST_FACE_PIXELS = 48  # the picture is shrunk to this before it is turned
_SURE_HEAD, _SURE_FACE = 9.0, 6.0  # log-odds
_LEANING = 25  # degrees by which a head may lean in a picture that is upright


def find_turn(picture: Image, smallest: float, angles: Sequence[int] = ANGLES) -> int | None:
    """Degrees clockwise that bring the picture upright, if it has a face that needs them.

    It looks near each of the `angles`, for a face that is `smallest` pixels wide or more.
    """
    shrink = max(smallest / _SMALLEST_FACE_PIXELS, 1)
    grey, turn, to_beat = to_grey(shrunk(picture, shrink)), 0, _SURE_HEAD
    for angle in (0, *angles):
        turned = _turned(grey, angle)
        if not (head := find_head(turned, smallest / shrink)) or head.confidence < to_beat:
            continue
        face = Face.near(turned, Face.near(turned, head.placement).placement)
        if face.confidence >= _SURE_FACE:
            turn = round(angle - math.degrees(cmath.phase(face.placement.scale))) % 360
            to_beat = head.confidence
    return turn if _LEANING < turn < 360 - _LEANING else None


def rotation_advice(turn: int, rotation: int) -> str:
    """For the owner. `rotation` is the setting under which the picture needed that turn."""
    quarters = round(turn / 90) * 90
    setting = f"rotation = {(rotation + quarters) % 360} under [camera] in the config"
    if abs(turn - quarters) > _LEANING:
        also = f", and set {setting}" if quarters % 360 else ""
        return (
            f"The picture is tilted, and no rotation setting can mend that. Level the camera{also}."
        )
    position = "upside down" if quarters == 180 else "on its side"
    return f"The picture is {position}, so no face can be recognised. Set {setting}."


def _turned(grey: Image, angle: int) -> Image:
    """Clockwise. At other than right angles it is square, and loses its corners."""
    if angle % 90 == 0:
        return np.ascontiguousarray(np.rot90(grey, -angle // 90))
    (height, width), side = grey.shape, min(grey.shape)
    whole = Placement(cmath.rect(side, -math.radians(angle)), complex(width, height) / 2)
    return cut(grey, whole.square(1, side), side)
