"""Watches a network camera's small stream, so that its large one need not be decoded."""

import logging
import math
import re
import threading
import time
from collections.abc import Callable
from contextlib import closing

import cv2
import numpy as np

from edgeface.cameras.camera import FROZEN_SECONDS, READ_SECONDS, Camera
from edgeface.cameras.frames import frame_view, is_repeat
from edgeface.common.arrays import Image
from edgeface.config.camera import CameraSettings

log = logging.getLogger(__name__)

# How each make names its large stream, and the small one that goes with it.
_NAMES = {
    r"_main$": "_sub",  # Reolink, and the usual names in go2rtc
    r"/stream1$": "/stream2",  # Tapo
    r"(/Streaming/Channels/\d*0)1/?$": r"\g<1>2",  # Hikvision
    r"([?&]subtype=)0$": r"\g<1>1",  # Dahua and Amcrest
}
STILL_SECONDS = 5.0  # without movement, after which the porch counts as still
RETRY_SECONDS = 60.0  # the camera may have no small stream, so it is not asked often
_FRESH_SECONDS = 0.5  # an older frame does not show that the porch is still now
_DIM = 70  # in a picture darker than this grey level, the door looks for fainter movement itself
_SAME_VIEW = 0.8  # the least correlation between the pictures of the two streams
_THUMBNAIL = 32, 24


def small_stream_url(url: str) -> str | None:
    """The same camera's small stream, if `url` is the large stream of a known make."""
    if not (match := re.fullmatch(r"(rtsps?://[^/]+)(/.*)", url)):
        return None
    for large, small in _NAMES.items():
        path, replaced = re.subn(large, small, match[2], flags=re.IGNORECASE)
        if replaced:
            return match[1] + path
    return None


class SmallStream:
    """It only says whether the porch is still. Its pictures never open the door."""

    def __init__(
        self, open_camera: Callable[[], Camera], settings: Callable[[], CameraSettings]
    ) -> None:
        self._open_camera, self._settings = open_camera, settings
        self._latest: Image | None = None
        self._taken_at = self._changed_at = -math.inf
        self._moved_at = time.monotonic()
        self._has_same_view = False
        self._closing = threading.Event()
        self._reader = threading.Thread(target=self._keep_reading, name="small stream", daemon=True)
        self._reader.start()

    def is_still(self) -> bool:
        """False on any doubt: if this stream is late, frozen, dark, or shows another view."""
        now = time.monotonic()
        return (
            self._has_same_view
            and now - self._taken_at < _FRESH_SECONDS
            and now - self._changed_at < FROZEN_SECONDS
            and now - self._moved_at > STILL_SECONDS
        )

    def compare_view(self, large: Image) -> None:
        """Check that this stream shows what the large one does."""
        if (small := self._latest) is not None:
            likeness = cv2.matchTemplate(_thumbnail(small), _thumbnail(large), cv2.TM_CCOEFF_NORMED)
            self._has_same_view = bool(likeness[0, 0] >= _SAME_VIEW)

    def close(self) -> None:
        self._closing.set()
        self._reader.join(READ_SECONDS)

    def _keep_reading(self) -> None:
        while not self._closing.is_set():
            try:
                with closing(self._open_camera()) as camera:
                    self._watch(camera)
            except Exception as error:  # its message may quote the password
                log.info("The camera's small stream cannot be read (%s).", type(error).__name__)
            self._closing.wait(RETRY_SECONDS)

    def _watch(self, camera: Camera) -> None:
        from edgeface.kernels.motion import MOVED_CELLS, MotionGate  # Numba is slow to import

        gate = MotionGate()
        while not self._closing.is_set():
            frame, age = camera.read(resting=True)
            if frame is None:
                continue
            now, view = time.monotonic(), frame_view(frame, self._settings())
            has_moved = np.count_nonzero(gate.moved(view)) >= MOVED_CELLS
            if has_moved or view[::32, ::32, 1].mean() < _DIM:
                self._moved_at = now
            if not is_repeat(frame, self._latest):
                self._changed_at = now
            self._latest, self._taken_at = frame, now - age


def _thumbnail(picture: Image) -> Image:
    sampled = cv2.resize(picture, (4 * _THUMBNAIL[0], 4 * _THUMBNAIL[1]))
    return cv2.resize(sampled, _THUMBNAIL, interpolation=cv2.INTER_AREA)
