"""Lending the camera's frames to an enrolment. Meanwhile no face opens the door."""

import math
import queue
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from edgeface.cameras.frames import IDLE_SECONDS
from edgeface.common.arrays import Image
from edgeface.errors import EdgefaceError

AFTER_ENROLMENT_SECONDS = 10.0  # whoever was enrolled is still standing there

type Frames = Iterator[tuple[float, Image | None]]


class CameraLoan:
    def __init__(self) -> None:
        self._borrowed = threading.Lock()
        self._frames: queue.Queue[tuple[float, Image]] = queue.Queue(1)
        self._returned_at = -math.inf

    @property
    def is_lent(self) -> bool:
        return self._borrowed.locked()

    @property
    def keeps_faces_out(self) -> bool:
        return self.is_lent or time.monotonic() - self._returned_at < AFTER_ENROLMENT_SECONDS

    def offer(self, t: float, frame: Image) -> None:
        with suppress(queue.Full):
            self._frames.put_nowait((t, frame))

    @contextmanager
    def borrow(self, now: Callable[[], float]) -> Iterator[Frames]:
        if not self._borrowed.acquire(blocking=False):
            raise EdgefaceError("Someone else is being enrolled. Try again when that is done.")
        try:
            self._frames = queue.Queue(1)  # a new queue holds no frame of the last enrolment
            yield self._arriving(now)
        finally:
            self._returned_at = time.monotonic()
            self._borrowed.release()

    def _arriving(self, now: Callable[[], float]) -> Frames:
        while True:
            try:
                yield self._frames.get(timeout=IDLE_SECONDS)
            except queue.Empty:
                yield now(), None
