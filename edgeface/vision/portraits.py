"""A face cut from a frame, as it is kept for training or as a snapshot."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import cv2

from edgeface.common.arrays import Image

if TYPE_CHECKING:
    from edgeface.vision.face import Face

MARGIN = 0.8  # face widths on each side: room for training to find the face again
LONGEST_SIDE = 640
THUMBNAIL_SIDE = 112


def same_place(before: Face | None, now: Face | None) -> bool:
    """Whether a face, or the lack of one, is where it was a moment ago."""
    if before is None or now is None:
        return before is now
    return math.dist(before.box[:2], now.box[:2]) < 0.75 * before.box[2]


def portrait(frame: Image, face: Face) -> Image:
    return shrink(_around(frame, face, MARGIN))


def thumbnail(frame: Image, face: Face) -> Image:
    """Close enough to show which of several faces is meant."""
    return shrink(_around(frame, face, 0.15), THUMBNAIL_SIDE)


def _around(frame: Image, face: Face, face_widths: float) -> Image:
    left, top, width, height = face.box
    margin = face_widths * width
    rows = slice(max(0, round(top - margin)), max(1, round(top + height + margin)))
    columns = slice(max(0, round(left - margin)), max(1, round(left + width + margin)))
    cut = frame[rows, columns]
    return cut if cut.size else frame


def shrink(picture: Image, side: int = LONGEST_SIDE) -> Image:
    """A copy whose longer side is at most `side`."""
    scale = side / max(picture.shape)
    if scale >= 1:
        return picture.copy()
    return cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)


def encode(picture: Image) -> bytes:
    return cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 95])[1].tobytes()
