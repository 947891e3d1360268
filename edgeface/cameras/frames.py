"""Cropping, rotating and spotting repeats, for the frames of every source."""

import cv2

from edgeface.common.arrays import Image
from edgeface.config.camera import WHOLE_VIEW, CameraSettings

STALE_SECONDS = 1.0
"""A frame older than this says nothing about who is at the door now."""

IDLE_SECONDS = 0.1
"""The longest that a feed keeps its reader waiting."""

TURNS = {90: cv2.ROTATE_90_CLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_COUNTERCLOCKWISE}


def frame_view(frame: Image, settings: CameraSettings) -> Image:
    """The region of interest, upright."""
    if settings.region != WHOLE_VIEW:
        left, top, right, bottom = settings.region
        for _ in range(settings.rotation // 90):  # crop first, so that there is less to turn
            left, top, right, bottom = top, 1 - right, bottom, 1 - left
        height, width = frame.shape[:2]
        rows = slice(round(top * height), round(bottom * height))
        frame = frame[rows, round(left * width) : round(right * width)]
    if settings.rotation:
        return cv2.rotate(frame, TURNS[settings.rotation])
    return frame


def is_repeat(frame: Image, previous: Image | None) -> bool:
    """Whether this is the previous frame again. A repeat must not count as new evidence."""
    if previous is None or frame.shape != previous.shape:
        return False
    middle = len(frame) // 2  # with sensor noise, one row is nearly always enough to differ
    return (
        frame[middle].tobytes() == previous[middle].tobytes()
        and cv2.norm(frame, previous, cv2.NORM_INF) == 0
    )
