"""A Raspberry Pi camera module, through picamera2."""

import atexit
import os
import time
from contextlib import suppress
from typing import Any

from edgeface.cameras.camera import READ_SECONDS, CameraError
from edgeface.common.arrays import Image
from edgeface.config.camera import CameraSettings
from edgeface.errors import EdgefaceError

METERING_MODES = {"centre": 0, "spot": 1, "matrix": 2}
LONG_EXPOSURE_MODE = 2  # the normal one stops at 67 ms, whatever the frame's length allows
LONGEST_FRAME_MICROSECONDS = 125_000
NEARLY_ALL = 0.85  # a mode that sees this share of the widest view counts as a full view


def import_driver() -> Any:
    try:
        from picamera2 import Picamera2
    except ImportError as error:
        raise EdgefaceError(
            "The Pi camera needs picamera2: `sudo apt install --no-install-recommends "
            "python3-picamera2`, and a virtual environment made with --system-site-packages."
        ) from error
    except ValueError as error:  # "numpy.dtype size changed"
        raise EdgefaceError(
            "picamera2 was built for the system's numpy, and this environment has another. "
            "Run the install script again, which keeps the system's."
        ) from error
    return Picamera2


class PiCamera:
    def __init__(self, driver: Any, number: int, settings: CameraSettings) -> None:
        """`driver` is the class `Picamera2`."""
        self._camera = _open(driver, number)
        atexit.unregister(self._camera.close)  # with a dead camera, it would hang the exit
        frame_time = 1_000_000 // settings.fps
        controls = {
            "FrameDurationLimits": (frame_time, max(frame_time, LONGEST_FRAME_MICROSECONDS)),
            "AeExposureMode": LONG_EXPOSURE_MODE,
            "AeMeteringMode": METERING_MODES[settings.metering],
            "ExposureValue": settings.exposure,
        }
        try:
            self._camera.configure(
                self._camera.create_video_configuration(
                    # libcamera names a format from its last byte: this one is B, G, R.
                    main={"size": settings.size, "format": "RGB888"},
                    sensor=_full_view(self._camera.sensor_modes, settings),
                    controls=controls,
                    buffer_count=4,
                    queue=False,
                )
            )
            self._camera.start()
        except BaseException:
            self.close()
            raise

    def read(self, resting: bool = False) -> tuple[Image, float]:
        try:
            with self._camera.captured_request(wait=READ_SECONDS) as request:
                frame = request.make_array("main")  # a copy: the camera reuses its buffers
                exposed = request.get_metadata()["SensorTimestamp"] / 1e9
        except TimeoutError as error:
            raise CameraError("the Pi camera stopped sending frames; check its cable") from error
        return frame, max(0.0, time.monotonic() - exposed)

    def close(self) -> None:
        self._camera.cancel_all_and_flush()  # or close() waits for ever behind a timed-out capture
        self._camera.close()


def _open(driver: Any, number: int) -> Any:
    if number >= len(driver.global_camera_info()):
        raise CameraError("no Pi camera is connected; check its cable")
    # Made in two steps, so that we can close what a failed constructor has already opened.
    camera = driver.__new__(driver)
    try:
        camera.__init__(number)
    except (RuntimeError, IndexError) as error:
        _close_pipe(camera)
        raise CameraError(
            f"cannot open the Pi camera ({error.__cause__ or error}); "
            "check its cable, and that no other program uses it"
        ) from error
    return camera


def _close_pipe(camera: Any) -> None:
    """picamera2 makes a pipe before it tries the camera, and a failure leaks one end."""
    with suppress(AttributeError, OSError):
        if os.path.sameopenfile(camera.notifyme_r, camera.notifyme_w):  # so both are still ours
            os.close(camera.notifyme_w)
            camera.notifymeread.close()


def _full_view(modes: list[dict[str, Any]], settings: CameraSettings) -> dict[str, Any]:
    """The smallest mode that sees the whole sensor. By default, libcamera picks a cropped one."""

    def view(mode: dict[str, Any]) -> int:
        *_, width, height = mode["crop_limits"]
        return width * height

    def drawback(mode: dict[str, Any]) -> tuple[int, ...]:
        width, height = mode["size"]
        too_small = width < settings.size[0] or height < settings.size[1]
        return too_small, mode["fps"] < settings.fps, width * height, -mode["bit_depth"]

    raw = [mode for mode in modes if "crop_limits" in mode]  # a webcam has none
    if not raw:
        return {}
    widest = max(map(view, raw))
    best = min((mode for mode in raw if view(mode) >= NEARLY_ALL * widest), key=drawback)
    return {"output_size": best["size"], "bit_depth": best["bit_depth"]}
