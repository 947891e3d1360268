"""MiniFASNetV2: does a single colour frame look like a living face, a print or a screen?"""

from pathlib import Path

import cv2
import numpy as np

from edgeface.common.arrays import Image
from edgeface.errors import InputError
from edgeface.networks.runner import open_network
from edgeface.vision.face import Face
from edgeface.vision.geometry import Placement, cut
from edgeface.vision.light import DIM, face_level
from edgeface.vision.scene import CLOSE
from edgeface.vision.shadows import without_colour_noise

SIZE = 80
# Face widths: 2.7 times a square box around the face. The network looks for edges and hands too.
_CONTEXT = 2.7 * 1.1
_CLASSES, _LIVE = 3, 1
_DIM = 45  # the grey level under which the network takes a sensor's noise for a screen's
_AVERAGED = 3  # pixels each way, against that noise
_NOISE = 8  # grey levels; on a dim face, smaller steps are smoothed, and larger ones kept


def context(picture: Image, face: Face, stretch: float = 1.0, denoise: bool = False) -> Image:
    """The network's input: the face and its surroundings, shifted to stay in the picture.

    `stretch` is how much wider the picture would be with square pixels. A dim picture is always
    denoised. That also hides a screen's pixels, so ask for it only where the lamp test is the check
    for screens.
    """
    height, width = picture.shape[0], picture.shape[1] * stretch
    size, centre = face.placement.width * 2 * stretch / (1 + stretch), face.placement.centre
    side = _CONTEXT * size
    if size < CLOSE * min(height, width):  # for a closer face, the picture's edge is repeated
        side = min(side, height, width)

    def start(middle: float, room: float) -> float:
        return middle - side / 2 if side > room else min(max(middle - side / 2, 0), room - side)

    corner = complex(start(centre.real * stretch, width), start(centre.imag, height))
    patch = cut(picture, Placement(side / SIZE, corner), SIZE, stretch)
    is_face_dim = face_level(face) < DIM
    if patch.mean() >= _DIM and not (is_face_dim or denoise):
        return patch
    fine = cut(picture, Placement(side / SIZE / _AVERAGED, corner), _AVERAGED * SIZE, stretch)
    patch = without_colour_noise(cv2.resize(fine, (SIZE, SIZE), interpolation=cv2.INTER_AREA))
    return cv2.bilateralFilter(patch, 5, _NOISE, 3) if is_face_dim else patch


class AntiSpoof:
    def __init__(self, path: Path) -> None:
        self._run, outputs = open_network(path, SIZE, "a liveness network")
        if outputs != _CLASSES:
            raise InputError(f"{path} is not a liveness network: it gives {outputs} numbers")

    def probability_live(self, patch: Image) -> float:
        logits = self._run(patch)
        odds = np.exp(logits - logits.max())
        return float(odds[_LIVE] / odds.sum())
