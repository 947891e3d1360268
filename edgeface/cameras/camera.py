"""What a live camera's driver provides."""

from typing import Protocol

from edgeface.common.arrays import Image
from edgeface.errors import EdgefaceError

OPEN_SECONDS = 5.0
READ_SECONDS = 2.0
KEY_FRAME_SECONDS = 12.0  # the longest wait for a key frame; cameras send one every 1 to 10 s
FROZEN_SECONDS = 10.0  # a compressed stream of a still scene repeats itself between key frames


class CameraError(EdgefaceError):
    """The camera cannot be opened, or gave no frame by its deadline."""


class Camera(Protocol):
    """Constructing one opens it."""

    def read(self, resting: bool = False) -> tuple[Image | None, float]:
        """The next frame in B, G, R order, the caller's to keep, and its age in seconds.

        While nobody is in view the door is `resting`, and the driver may skip frames to save work.
        The frame is None if one arrived but was not turned into a picture.
        """

    def close(self) -> None: ...
