"""`Feed`, through which the daemon gets frames from any source."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Protocol

import cv2

from edgeface.cameras.camera import KEY_FRAME_SECONDS, Camera
from edgeface.cameras.capture import LARGE_PIXELS, OpenCVCamera, connect, open_stream, open_usb
from edgeface.cameras.clip import ClipFeed
from edgeface.cameras.live import LiveFeed
from edgeface.cameras.pi import PiCamera, import_driver
from edgeface.cameras.small_stream import SmallStream, small_stream_url
from edgeface.cameras.source import Source
from edgeface.common.arrays import Image
from edgeface.config.camera import CameraSettings


class Feed(Protocol):
    name: str
    live: bool
    """Whether it runs in real time. If not, time advances only from one frame to the next."""

    trouble: str | None
    """Why there are no frames, while the camera is lost."""

    settings: CameraSettings
    """Its region may be changed at any time."""

    latest: Image | None
    """The last frame, as the camera gave it."""

    skipped_frames: int
    """How many frames have arrived that were not turned into pictures, to save work."""

    def attend(self) -> None:
        """Someone is in view, so every frame is wanted for a while."""

    def now(self) -> float:
        """Seconds since the source began."""

    def __iter__(self) -> Iterator[tuple[float, Image | None]]:
        """Each new frame with the time it was taken. While none arrives, it yields None."""

    def close(self) -> None: ...


def open_feed(source: Source, settings: CameraSettings, realtime: bool = False) -> Feed:
    if source.kind == "file":
        return ClipFeed(source, settings, live=realtime)
    small_url = small_stream_url(source.address) if settings.use_small_stream else None
    if small_url:
        return TwoStreamFeed(source, small_url, settings)
    return LiveFeed(source.name, camera_opener(source, settings), settings)


class TwoStreamFeed(LiveFeed):
    """A network camera that has a small stream beside the one that the config names."""

    def __init__(self, source: Source, small_url: str, settings: CameraSettings) -> None:
        super().__init__(source.name, partial(self._open, source.address, small_url), settings)

    def _open(self, url: str, small_url: str) -> Camera:
        capture = connect(url)
        pixels = capture.get(cv2.CAP_PROP_FRAME_WIDTH) * capture.get(cv2.CAP_PROP_FRAME_HEIGHT)
        codecs = {cv2.VideoWriter.fourcc(*name): name for name in ("h264", "hevc")}
        codec = codecs.get(int(capture.get(cv2.CAP_PROP_FOURCC)))
        if pixels <= LARGE_PIXELS or not codec:
            return OpenCVCamera(capture, stamped=True, patience=KEY_FRAME_SECONDS)
        from edgeface.cameras.large_stream import LargeStream  # no other camera needs PyAV

        small = partial(SmallStream, partial(open_stream, small_url), lambda: self.settings)
        return LargeStream(capture, codec, small)


def camera_opener(source: Source, settings: CameraSettings) -> Callable[[], Camera]:
    if source.kind == "picamera":
        return partial(PiCamera, import_driver(), int(source.address), settings)
    if source.kind == "usb":
        return partial(open_usb, source.address, settings)
    return partial(open_stream, source.address)
