"""A large H.264 or H.265 stream, which is decoded only while something happens on the porch.

A frame can be decoded only after all the others since the last key frame. So while the small stream
shows a still porch, frames are held undecoded, and are dropped at each new key frame.
When something moves, the held frames are decoded at once. No more are held than this machine can
decode in CATCH_UP_SECONDS, so a slow machine saves less work but notices a visitor just as soon.
"""

import math
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from statistics import fmean
from typing import cast

import av
import cv2
from av.video.reformatter import VideoReformatter

from edgeface.cameras.camera import KEY_FRAME_SECONDS, CameraError
from edgeface.cameras.capture import RESTING_SECONDS, OpenCVCamera
from edgeface.cameras.small_stream import SmallStream
from edgeface.common.arrays import Image

CATCH_UP_SECONDS = 0.45
STILL_PICTURE_SECONDS = 5.0  # the least time between two pictures of a still porch
_UNREADABLE_SECONDS = STILL_PICTURE_SECONDS + 2 * KEY_FRAME_SECONDS
_TIMED_FRAMES = 60  # the cost of decoding each kind of frame is the mean over this many


class LargeStream(OpenCVCamera):
    def __init__(
        self, capture: cv2.VideoCapture, codec: str, open_small: Callable[[], SmallStream]
    ) -> None:
        super().__init__(capture, stamped=True, patience=KEY_FRAME_SECONDS)
        capture.set(cv2.CAP_PROP_FORMAT, -1)  # OpenCV now hands over frames without decoding them
        self._converter = VideoReformatter()
        self._decoder = cast(av.VideoCodecContext, av.CodecContext.create(codec, "r"))
        self._decoder.thread_count = 1
        header = capture.retrieve(flag=int(capture.get(cv2.CAP_PROP_CODEC_EXTRADATA_INDEX)))[1]
        if header is not None and header.tobytes().startswith(b"\0\0"):  # in the frames' format
            self._decoder.extradata = header.tobytes()
        self._held: deque[tuple[bytes, bool]] = deque()
        """Each frame that is not decoded yet, and whether it is a key frame."""

        self._costs = {is_key: deque[float](maxlen=_TIMED_FRAMES) for is_key in (True, False)}
        """Key frames take ten times as long as the others, and a still porch decodes only them."""

        self._shown_at, self._decoded_at = -math.inf, time.monotonic()
        self._is_due = True
        self._small = open_small()

    def read(self, resting: bool = False) -> tuple[Image | None, float]:
        age, arrived = self._grab(), time.monotonic()
        is_key = bool(self._capture.get(cv2.CAP_PROP_LRF_HAS_KEY_FRAME))
        if is_key and self._held:
            self._held.clear()
            self._decoder.flush_buffers()  # or a picture from before the gap could pass for new
        self._held.append((self._retrieve().tobytes(), is_key))
        waited = arrived - self._shown_at
        self._is_due |= waited > STILL_PICTURE_SECONDS + (0 if is_key else KEY_FRAME_SECONDS)
        if resting and not self._is_due and self._small.is_still():
            self._decode(keep=self._most_held())
            self._resting_until = -math.inf
            return None, age
        decoded = self._decode(keep=0)
        if time.monotonic() - self._decoded_at > _UNREADABLE_SECONDS:
            raise CameraError("the camera sends frames that cannot be read")
        if decoded is None or (resting and arrived < self._resting_until):
            return None, age
        frame = self._converter.reformat(decoded, format="bgr24", threads=1).to_ndarray()
        self._shown_at, self._resting_until = arrived, arrived + RESTING_SECONDS
        self._is_due = False
        if resting:
            self._small.compare_view(frame)
        return frame, age + time.monotonic() - arrived

    def close(self) -> None:
        self._small.close()
        super().close()

    def _most_held(self) -> int:
        """How many of the held frames this machine can decode in CATCH_UP_SECONDS."""
        key = fmean(self._costs[True] or [0])
        other = fmean(self._costs[False] or [key])
        _, begins_with_key = self._held[0]
        return max(int((CATCH_UP_SECONDS - begins_with_key * key) / max(other, 1e-3)), 0)

    def _decode(self, keep: int) -> av.VideoFrame | None:
        """Decode all but the newest `keep` held frames, and return the last picture."""
        pictures: list[av.VideoFrame] = []
        while len(self._held) > keep:
            (packet, is_key), began, pictures = self._held.popleft(), time.thread_time(), []
            with suppress(av.FFmpegError):  # a damaged frame, or one before the first key frame
                pictures = self._decoder.decode(av.Packet(packet))
            if pictures:
                self._costs[is_key].append(time.thread_time() - began)
                self._decoded_at = time.monotonic()
        return pictures[-1] if pictures else None
