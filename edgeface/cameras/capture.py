"""USB and network cameras, through OpenCV."""

import math
import os
import sys
import time

import cv2

from edgeface.cameras.backlog import Backlog
from edgeface.cameras.camera import KEY_FRAME_SECONDS, OPEN_SECONDS, READ_SECONDS, CameraError
from edgeface.common.arrays import Image
from edgeface.config.camera import CameraSettings

LARGE_PIXELS = 1_000_000
RESTING_SECONDS = 0.2  # between two large frames of an empty porch that are turned into pictures


def silence_video_logs() -> None:
    """OpenCV and FFmpeg quote URLs, passwords included, in their warnings."""
    os.environ["OPENCV_FFMPEG_LOGLEVEL"] = "-8"
    cv2.utils.logging.setLogLevel(0)


class OpenCVCamera:
    def __init__(self, capture: cv2.VideoCapture, stamped: bool, patience: float = 0.0) -> None:
        """`patience` is how much longer than any other the first frame may take."""
        self._capture = capture
        self._backlog = Backlog() if stamped else None
        self._first_frame_due = time.monotonic() + patience
        self._resting_until = -math.inf

    def read(self, resting: bool = False) -> tuple[Image | None, float]:
        # Every frame must be decoded, but only those that are looked at are turned into a picture.
        age = self._grab()
        while resting and time.monotonic() < self._resting_until:
            age = self._grab()
        frame = self._retrieve()
        if frame.shape[0] * frame.shape[1] > LARGE_PIXELS:
            self._resting_until = time.monotonic() + RESTING_SECONDS
        return frame, age

    def close(self) -> None:
        self._capture.release()

    def _retrieve(self) -> Image:
        frame: Image
        delivered, frame = self._capture.retrieve()
        if not delivered:
            raise CameraError("the camera sent a frame that cannot be read")
        return frame

    def _grab(self) -> float:
        """Returns the frame's age."""
        began, worked = time.monotonic(), time.thread_time()
        while not self._capture.grab():
            asked, began = began, time.monotonic()
            # A quick failure is a lost connection. A timeout may be the wait for a key frame.
            if began > self._first_frame_due or began - asked < READ_SECONDS / 2:
                raise CameraError("the camera stopped sending frames")
        self._first_frame_due = -math.inf
        if self._backlog is None:
            return 0.0
        stamp = self._capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
        arrival, decoding = time.monotonic(), time.thread_time() - worked
        return self._backlog.age(stamp, arrival, waited=arrival - began - decoding)


def open_usb(device: str, settings: CameraSettings) -> OpenCVCamera:
    silence_video_logs()
    os.environ["OPENCV_VIDEOIO_V4L_SELECT_TIMEOUT"] = str(math.ceil(READ_SECONDS))
    backend = cv2.CAP_V4L2 if sys.platform == "linux" else cv2.CAP_ANY
    capture = (
        cv2.VideoCapture(int(device), backend)
        if device.isdigit()
        else cv2.VideoCapture(device, backend)
    )
    if not capture.isOpened():
        raise CameraError(
            "cannot open the USB camera; check that it is plugged in, that no other program "
            "uses it, and that this user is in the `video` group"
        )
    capture.set(cv2.CAP_PROP_FRAME_WIDTH, settings.size[0])
    capture.set(cv2.CAP_PROP_FRAME_HEIGHT, settings.size[1])
    capture.set(cv2.CAP_PROP_FPS, settings.fps)
    if settings.exposure > 0:  # webcams have no exposure bias, only this switch
        capture.set(cv2.CAP_PROP_BACKLIGHT, 1)
    return OpenCVCamera(capture, stamped=True)


def open_stream(url: str) -> OpenCVCamera:
    # MJPEG over HTTP carries no times: FFmpeg makes them up.
    return OpenCVCamera(connect(url), stamped=url.startswith("rtsp"), patience=KEY_FRAME_SECONDS)


def connect(url: str) -> cv2.VideoCapture:
    silence_video_logs()
    options = [
        *(cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, int(OPEN_SECONDS * 1000)),
        *(cv2.CAP_PROP_READ_TIMEOUT_MSEC, int(READ_SECONDS * 1000)),
        *(cv2.CAP_PROP_N_THREADS, 1),  # each extra decoding thread delays frames by one
    ]
    capture = cv2.VideoCapture(url, cv2.CAP_FFMPEG, options)
    if not capture.isOpened():
        raise CameraError("cannot open the stream; check its address, user name and password")
    return capture
