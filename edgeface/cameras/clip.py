"""A video file in place of a camera."""

import logging
import time
from collections.abc import Iterator
from pathlib import Path

import cv2

from edgeface.cameras.capture import silence_video_logs
from edgeface.cameras.frames import IDLE_SECONDS, STALE_SECONDS, frame_view, is_repeat
from edgeface.cameras.source import Source
from edgeface.common.arrays import Image
from edgeface.config.camera import CameraSettings
from edgeface.errors import InputError

_ONE_THREAD = [cv2.CAP_PROP_N_THREADS, 1]  # each extra decoding thread takes memory for frames

log = logging.getLogger(__name__)


class ClipFeed:
    """The `Feed` of a file: on its own timestamps at full speed, or live at its own pace."""

    trouble: str | None = None
    skipped_frames = 0

    def __init__(self, source: Source, settings: CameraSettings, live: bool) -> None:
        self.name, self.live = source.name, live
        self.settings = settings
        self.latest: Image | None = None
        silence_video_logs()
        # Given a name, FFmpeg may take it for a URL, and OpenCV crashes if it is not UTF-8.
        self._file = Path(source.address).open("rb")  # noqa: SIM115
        self._capture = cv2.VideoCapture(self._file, cv2.CAP_FFMPEG, _ONE_THREAD)  # type: ignore[call-overload]
        self._capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
        if not self._capture.grab():
            self.close()
            raise InputError(
                f"{source.name} is not a video that can be read. It may be damaged or "
                "unfinished; MP4, MOV, MKV and AVI files work."
            )
        self._began = time.monotonic()
        self._t = 0.0

    def attend(self) -> None:
        pass

    def now(self) -> float:
        return time.monotonic() - self._began if self.live else self._t

    def __iter__(self) -> Iterator[tuple[float, Image | None]]:
        for t, frame in self._decode():
            self._t = t
            if self.live:
                while (early := t - self.now()) > 0:
                    time.sleep(min(early, IDLE_SECONDS))
                    if early > IDLE_SECONDS:
                        yield self.now(), None
                if -early > STALE_SECONDS / 2:  # skip late frames, as a live camera does
                    yield t, None
                    continue
            previous, self.latest = self.latest, frame
            yield t, None if is_repeat(frame, previous) else frame_view(frame, self.settings)

    def close(self) -> None:
        self._capture.release()
        self._file.close()

    def _decode(self) -> Iterator[tuple[float, Image]]:
        capture = self._capture
        fps = capture.get(cv2.CAP_PROP_FPS)
        step = 1 / fps if 0 < fps <= 1000 else 1 / 25
        first_stamp = capture.get(cv2.CAP_PROP_POS_MSEC)
        t = 0.0
        decoded, frame = capture.retrieve()
        while decoded:
            yield t, frame
            decoded, frame = capture.read()
            stamp = (capture.get(cv2.CAP_PROP_POS_MSEC) - first_stamp) / 1000
            t = stamp if stamp > t else t + step  # some containers leave frames unstamped
        length = capture.get(cv2.CAP_PROP_FRAME_COUNT) * step
        if self._t < 0.9 * length - 0.5:
            log.warning("%s is damaged: it ends at %.1f s of %.1f s", self.name, self._t, length)
