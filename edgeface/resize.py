"""Bringing an aligned face of any size to the size that a model takes."""

import cv2
import numpy as np
from numba import njit

from edgeface.arrays import Array, Image

MAX_BOX = 16  # a sum of 16 x 16 pixels still fits a uint16


def fit_crop(crop: Image, size: tuple[int, int]) -> Array:
    """Resize a grey crop to (width, height)."""
    if crop.ndim != 2 or crop.dtype != np.uint8 or not crop.size:
        raise ValueError(f"a crop must be grey uint8 pixels, not {crop.dtype} {crop.shape}")
    height, width = crop.shape
    if (width, height) == size:
        return np.ascontiguousarray(crop)
    across, down = width // size[0], height // size[1]
    if 2 <= across <= MAX_BOX and 2 <= down <= MAX_BOX:
        return _box_means(np.ascontiguousarray(crop), *size)
    # INTER_AREA averages only if neither side grows.
    shrunk = min(width, size[0]), min(height, size[1])
    return cv2.resize(cv2.resize(crop, shrunk, interpolation=cv2.INTER_AREA), size)


@njit(cache=True, nogil=True)
def _box_means(crop: Image, width: int, height: int) -> Image:
    """The mean of a box of whole pixels around each new pixel.

    Close to OpenCV's INTER_AREA, which would take as long as the rest of recognition.
    """
    rows, stride = crop.shape
    across, down = stride // width, rows // height
    bands = np.zeros(height * stride, np.uint16)
    for y in range(height):
        band = bands[y * stride :]
        top = ((2 * y + 1) * rows - (down - 1) * height) // (2 * height)
        for row in range(top, top + down):
            pixels = crop[row]
            for x in range(stride):
                band[x] += pixels[x]

    # Summing a box at every column vectorises, so it is quicker than summing only those needed.
    boxes = np.full(bands.size - across + 1, across * down // 2, np.uint16)
    for column in range(across):
        shifted = bands[column:]
        for i in range(boxes.size):
            boxes[i] += shifted[i]

    lefts = np.empty(width, np.uint32)
    for x in range(width):
        lefts[x] = ((2 * x + 1) * stride - (across - 1) * width) // (2 * width)
    reciprocal = (1 << 24) // (across * down) + 1
    means = np.empty((height, width), np.uint8)
    for y in range(height):
        sums, out = boxes[y * stride :], means[y]
        for x in range(width):
            out[x] = sums[lefts[x]] * reciprocal >> 24
    return means
