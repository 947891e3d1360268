"""The embedding network that confirms every opening: SFace, or one that loads as it does."""

from pathlib import Path

import cv2
import numpy as np

from edgeface.common.arrays import Array, Image
from edgeface.networks.runner import open_network
from edgeface.vision.face import Face
from edgeface.vision.geometry import cut, fit_placement
from edgeface.vision.landmarks import five_points
from edgeface.vision.light import DIM, face_level
from edgeface.vision.shadows import lift_shadows, without_colour_noise

SIZE = 112
_GRAIN = 0.8  # pixels of blur for a dim face
# ArcFace's template: where such networks expect the five points.
_TEMPLATE = np.array(
    [38.2946, 51.6963, 73.5318, 51.5014, 56.0252, 71.7366, 41.5493, 92.3655, 70.7299, 92.2041],
    np.float32,
).view(np.complex64)


class Verifier:
    def __init__(self, path: Path) -> None:
        self._run, self.width = open_network(path, SIZE, "a face embedding network like SFace")

    def embed(self, picture: Image, face: Face, stretch: float = 1.0) -> Array:
        """`stretch` is how much wider the picture would be with square pixels."""
        patch = aligned(picture, face, stretch)
        if face_level(face) < DIM:  # noise lowers a resident's score, and not a stranger's
            patch = cv2.GaussianBlur(without_colour_noise(patch), (0, 0), _GRAIN)
        return self._run(network_input(patch))

    def embed_with_mirror(self, picture: Image, face: Face) -> Array:
        """Add the mirror image's embedding, which evens out which side was lit or turned. It takes
        twice as long, so only enrolment uses it."""
        patch = network_input(aligned(picture, face))
        return self._run(patch) + self._run(cv2.flip(patch, 1))


def network_input(patch: Image) -> Image:
    return cv2.cvtColor(lift_shadows(patch), cv2.COLOR_BGR2RGB)


def aligned(picture: Image, face: Face, stretch: float = 1.0) -> Image:
    points = five_points(face.points)
    pixels = fit_placement(_TEMPLATE, points + (stretch - 1) * points.real)
    if pixels.width < 2:
        return cut(picture, pixels, SIZE, stretch)
    # A large face is cut at twice the size and averaged down, so that it does not alias.
    doubled = cut(picture, pixels._replace(scale=pixels.scale / 2), 2 * SIZE, stretch)
    return cv2.resize(doubled, (SIZE, SIZE), interpolation=cv2.INTER_AREA)
