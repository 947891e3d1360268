"""Prepares dark pictures for the networks, which see nothing in a shadow and mistrust noise."""

import cv2
import numpy as np

from edgeface.common.arrays import Image

_CURVE = np.round(255 * (np.arange(256) / 255) ** 0.55).astype(np.uint8)


def lift_shadows(picture: Image) -> Image:
    return cv2.LUT(picture, _CURVE)


def without_colour_noise(picture: Image) -> Image:
    """A dark picture's colours are mostly noise, and real colours change slowly."""
    colours = cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)[..., None] - picture.astype(np.float32)
    return cv2.add(picture, colours - cv2.GaussianBlur(colours, (0, 0), 1.5), dtype=cv2.CV_8U)
