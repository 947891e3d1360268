"""MiniFASNetV2: does a single colour frame look like a living face, a print or a screen?"""

from pathlib import Path

import cv2
import numpy as np

from edgeface.arrays import Image
from edgeface.vision.face import Face

SIZE = 80
_CONTEXT = 2.7  # face boxes: the network looks for edges and hands as much as at the skin
_LIVE = 1  # of the three logits


def context(picture: Image, face: Face) -> Image:
    """The network's input: the face and its surroundings, shifted to stay in the picture."""
    (rows, columns), (left, top, width, height) = picture.shape[:2], face.box
    scale = min(_CONTEXT, columns / width, rows / height)
    wide, high = int(width * scale), int(height * scale)
    x = int(np.clip(left + (width - wide) / 2, 0, columns - wide))
    y = int(np.clip(top + (height - high) / 2, 0, rows - high))
    return cv2.resize(picture[y : y + high, x : x + wide], (SIZE, SIZE))


class AntiSpoof:
    def __init__(self, path: Path) -> None:
        self._network = cv2.dnn.readNetFromONNX(str(path))
        self.probability_live(np.zeros((SIZE, SIZE, 3), np.uint8))

    def probability_live(self, patch: Image) -> float:
        self._network.setInput(cv2.dnn.blobFromImage(patch))
        logits = self._network.forward().ravel()
        odds = np.exp(logits - logits.max())
        return float(odds[_LIVE] / odds.sum())
