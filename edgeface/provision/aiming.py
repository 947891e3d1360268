"""The picture by which a camera is aimed."""

from collections.abc import Sequence

import cv2
import numpy as np

from edgeface.common.arrays import Array
from edgeface.control.status import FaceBox
from edgeface.service.live_view import find_face_boxes
from edgeface.vision.portraits import encode

GREEN, RED = (0, 255, 0), (0, 0, 255)


def aiming_picture(
    picture: Array | None, min_face: float, faces: Sequence[FaceBox] | None = None
) -> tuple[bytes, str]:
    """A JPEG with a box round each face, and what it shows in words."""
    if picture is None:
        # This overwrites any earlier picture, which could be mistaken for a new one.
        blank = np.full((240, 320, 3), 128, np.uint8)
        cv2.putText(blank, "no picture", (75, 130), cv2.FONT_HERSHEY_SIMPLEX, 1, RED, 2)
        return encode(blank), "The camera gave no picture."
    faces = find_face_boxes(picture) if faces is None else faces
    marked, (rows, columns) = picture.copy(), picture.shape[:2]
    for face in faces:
        corners = np.reshape(face[:4], (2, 2)) * (columns, rows)
        first, last = corners.round().astype(int).tolist()
        cv2.rectangle(marked, first, last, GREEN if face.size >= min_face else RED, 2)
    if not faces:
        return encode(marked), "No face is in view. Stand at the door and run this again."
    share = max(face.size for face in faces)
    verdict = "which is enough" if share >= min_face else "so move the camera closer"
    return encode(marked), (
        f"The face spans {share:.0%} of the picture's shorter side and needs {min_face:.0%}, "
        f"{verdict}."
    )
