"""A live camera, read on a thread of its own and reopened whenever it is lost."""

import logging
import math
import queue
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, suppress

from edgeface.cameras.camera import (
    FROZEN_SECONDS,
    KEY_FRAME_SECONDS,
    OPEN_SECONDS,
    READ_SECONDS,
    Camera,
    CameraError,
)
from edgeface.cameras.frames import IDLE_SECONDS, STALE_SECONDS, frame_view, is_repeat
from edgeface.common.arrays import Image
from edgeface.config.camera import CameraSettings
from edgeface.errors import EdgefaceError

log = logging.getLogger(__name__)

ATTENTION_SECONDS = 3.0  # no frame is skipped for this long after the last face
DRIVER_HUNG_SECONDS = 30.0  # a driver that is this far past its deadline needs a restart
FIRST_RETRY_SECONDS = 0.25
LONGEST_RETRY_SECONDS = 5.0


class LiveFeed:
    """The `Feed` of a camera: only its newest frame, and only while that is fresh."""

    live = True

    def __init__(self, name: str, open_camera: Callable[[], Camera], settings: CameraSettings):
        self.name = name
        self.trouble: str | None = None
        self._open_camera, self.settings = open_camera, settings
        self._attentive_until = -math.inf
        self._began = time.monotonic()
        self._newest: queue.SimpleQueue[tuple[float, Image]] = queue.SimpleQueue()
        self.latest: Image | None = None
        self.skipped_frames = 0
        self._retry_in = FIRST_RETRY_SECONDS
        self._answer_due = OPEN_SECONDS
        self._closing = threading.Event()
        self._reader = threading.Thread(target=self._keep_reading, name="camera", daemon=True)
        self._reader.start()

    def attend(self) -> None:
        self._attentive_until = self.now() + ATTENTION_SECONDS

    def now(self) -> float:
        return time.monotonic() - self._began

    def __iter__(self) -> Iterator[tuple[float, Image | None]]:
        t = 0.0
        while True:
            try:
                taken, frame = self._newest.get(timeout=IDLE_SECONDS)
            except queue.Empty:
                self._check_deadline()
                yield self.now(), None
                continue
            if taken > t and self.now() - taken < STALE_SECONDS:
                t = taken
                yield t, frame_view(frame, self.settings)
            else:
                yield self.now(), None

    def close(self) -> None:
        self._closing.set()
        self._reader.join(READ_SECONDS + 0.5)
        if self._reader.is_alive():
            log.warning("camera %s could not be closed, as its driver does not answer", self.name)

    def _check_deadline(self) -> None:
        overdue = self.now() - self._answer_due
        if overdue > DRIVER_HUNG_SECONDS:
            raise EdgefaceError(
                f"The driver of camera {self.name} has hung. Start edgeface again to free it; "
                "the service does so by itself."
            )
        if overdue > 0:
            self.trouble = self.trouble or "the camera does not answer"

    def _keep_reading(self) -> None:
        while not self._closing.is_set():
            self._answer_due = self.now() + OPEN_SECONDS + KEY_FRAME_SECONDS
            try:
                with closing(self._open_camera()) as camera:
                    self._read_until_lost(camera)
            except CameraError as error:
                self.trouble = str(error)
            except Exception as error:  # a driver's own message may quote the URL
                self.trouble = f"the camera's driver failed ({type(error).__name__})"
            self._answer_due = self.now() + self._retry_in
            self._closing.wait(self._retry_in)
            self._retry_in = min(2 * self._retry_in, LONGEST_RETRY_SECONDS)

    def _read_until_lost(self, camera: Camera) -> None:
        last_prompt = last_changed = math.inf
        while not self._closing.is_set():
            frame, age = camera.read(resting=self.now() > self._attentive_until)
            now = self.now()
            self._answer_due = now + READ_SECONDS
            last_prompt, last_changed = min(last_prompt, now), min(last_changed, now)
            if age > STALE_SECONDS:
                if now - last_prompt > 2 * READ_SECONDS:
                    raise CameraError("the camera's frames arrive too late")
                continue
            last_prompt = now
            self._retry_in = FIRST_RETRY_SECONDS
            if frame is None:
                self.skipped_frames += 1
                continue
            if is_repeat(frame, self.latest):
                if now - last_changed > FROZEN_SECONDS:
                    raise CameraError("the camera's picture is frozen")
                continue
            self.latest, last_changed, self.trouble = frame, now, None
            if not self._newest.empty():
                with suppress(queue.Empty):
                    self._newest.get_nowait()
            self._newest.put((now - age, frame))
