"""A video file in place of a camera."""

import time
from collections.abc import Iterator

import cv2

from edgeface.arrays import Image
from edgeface.errors import InputError
from edgeface.hardware.cameras.capture import silence_video_logs
from edgeface.hardware.cameras.frames import IDLE_SECONDS, STALE_SECONDS, frame_view, is_repeat
from edgeface.hardware.cameras.settings import CameraSettings
from edgeface.hardware.cameras.source import Source


def open_clip(source: Source) -> cv2.VideoCapture:
    """The file, with its first frame grabbed."""
    silence_video_logs()
    capture = cv2.VideoCapture(source.address, cv2.CAP_FFMPEG)
    capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
    if not capture.grab():
        raise InputError(
            f"{source.name} is not a video that can be read. It may be damaged or unfinished; "
            "MP4, MOV, MKV and AVI files work."
        )
    return capture


class ClipFeed:
    """The `Feed` of a file: on its own timestamps at full speed, or live at its own pace."""

    trouble: str | None = None

    def __init__(self, source: Source, settings: CameraSettings, live: bool) -> None:
        self.name, self.live = source.name, live
        self._settings = settings
        self._capture = open_clip(source)
        self._began = time.monotonic()
        self._t = 0.0

    def now(self) -> float:
        return time.monotonic() - self._began if self.live else self._t

    def __iter__(self) -> Iterator[tuple[float, Image | None]]:
        previous = None
        for t, frame in self._decode():
            self._t = t
            if self.live:
                while (early := t - self.now()) > 0:
                    time.sleep(min(early, IDLE_SECONDS))
                    if early > IDLE_SECONDS:
                        yield self.now(), None
                if -early > STALE_SECONDS / 2:  # a camera would not have waited either
                    yield t, None
                    continue
            yield t, None if is_repeat(frame, previous) else frame_view(frame, self._settings)
            previous = frame

    def close(self) -> None:
        self._capture.release()

    def _decode(self) -> Iterator[tuple[float, Image]]:
        capture = self._capture
        fps = capture.get(cv2.CAP_PROP_FPS)
        step = 1 / fps if 0 < fps <= 1000 else 1 / 25
        first_stamp = capture.get(cv2.CAP_PROP_POS_MSEC)
        t = 0.0
        frame: Image
        decoded, frame = capture.retrieve()  # type: ignore[assignment]
        while decoded:
            yield t, frame
            decoded, frame = capture.read()  # type: ignore[assignment]
            stamp = (capture.get(cv2.CAP_PROP_POS_MSEC) - first_stamp) / 1000
            t = stamp if stamp > t else t + step  # some containers leave frames unstamped
