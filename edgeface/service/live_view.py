"""The camera's present picture, with its faces, for aiming.

All the work is on the caller's thread, on a frame that the door has finished with, and callers
share one picture, so that even many callers do not slow the door.
"""

import math
import threading
import time
from collections.abc import Iterable

import cv2

from edgeface.cameras.frames import frame_view
from edgeface.common.arrays import Image
from edgeface.config.camera import WHOLE_VIEW
from edgeface.control.status import FaceBox, Picture
from edgeface.door.daemon import Daemon
from edgeface.errors import EdgefaceError
from edgeface.vision.portraits import shrink

SECONDS_APART = 0.15
JPEG_QUALITY = 85


class LiveView:
    def __init__(self, daemon: Daemon) -> None:
        self._daemon = daemon
        self._mutex = threading.Lock()
        self._latest: dict[bool, tuple[float, Picture]] = {}

    def picture(self, whole: bool) -> Picture:
        with self._mutex:
            made_at, picture = self._latest.get(whole, (-math.inf, None))
            if not picture or time.monotonic() - made_at > SECONDS_APART:
                picture = self._make(whole)
                self._latest[whole] = time.monotonic(), picture
            return picture

    def _make(self, whole: bool) -> Picture:
        daemon = self._daemon
        problem = daemon.status().camera_problem
        frame = daemon.feed.latest if daemon.watching else None
        if frame is None or problem:
            raise EdgefaceError(f"There is no picture: {problem or 'the camera is starting'}.")
        daemon.feed.attend()
        camera, min_face = daemon.settings.camera, daemon.settings.recognition.min_face
        watched = frame_view(frame, camera)
        faces = self._faces(watched)
        if whole:
            shown = frame_view(shrink(frame), camera.model_copy(update={"region": WHOLE_VIEW}))
            faces = [_in_whole_view(face, camera.region) for face in faces]
        else:
            shown = shrink(watched)
        jpeg = cv2.imencode(".jpg", shown, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1].tobytes()
        return Picture(jpeg, shown.shape[1], shown.shape[0], tuple(faces), camera.region, min_face)

    def _faces(self, watched: Image) -> list[FaceBox]:
        if pipeline := self._daemon.models.pipeline:
            return face_boxes((face.box for face in list(pipeline.faces)), watched)
        if self._daemon.status().enrolling:
            return []
        return find_face_boxes(shrink(watched))  # with no model, nothing else looks for faces


def find_face_boxes(picture: Image) -> list[FaceBox]:
    from edgeface.vision.finder import find_faces

    return face_boxes((face.box for face in find_faces(picture)), picture)


def face_boxes(boxes: Iterable[tuple[float, ...]], frame: Image) -> list[FaceBox]:
    """Each of `boxes` is left, top, width and height, in pixels."""
    rows, columns = frame.shape[:2]
    return [
        FaceBox(
            float(left / columns),
            float(top / rows),
            float((left + width) / columns),
            float((top + height) / rows),
            size=float(width / min(rows, columns)),
        )
        for left, top, width, height in boxes
    ]


def _in_whole_view(face: FaceBox, region: tuple[float, ...]) -> FaceBox:
    left, top, right, bottom = region
    width, height = right - left, bottom - top
    return face._replace(
        left=left + face.left * width,
        top=top + face.top * height,
        right=left + face.right * width,
        bottom=top + face.bottom * height,
    )
