"""Kernels that describe the edges around each landmark, for the landmark regressor.

Unlike an LBP code, a gradient fades to nothing in a shadow, so the lit half of a face decides.
"""

import numpy as np

from edgeface.common.arrays import Array, Image
from edgeface.kernels.cache import kernel

CELLS = 4  # a landmark is described by CELLS x CELLS cells of 8 directions
PER_LANDMARK = CELLS * CELLS * 8
_LOG = np.round(np.log1p(np.arange(256) / 6) * 200).astype(np.int16)
_FLAT = 6.0  # a cell with a weaker gradient than this, for each pixel, counts as noise


@kernel()
def edge_integral(patch: Image) -> Array:
    """Integral image of the log picture's gradient, split over eight directions.

    Four 16-bit sums share a word. Their carries cancel in the sum over a cell's corners.
    """
    size = len(patch)
    log = np.empty((size, size), np.int16)
    for y in range(size):
        for x in range(size):
            log[y, x] = _LOG[patch[y, x]]
    integral = np.zeros((size + 1, size + 1, 2), np.int64)
    for y in range(1, size - 1):
        straight = slanted = 0
        for x in range(1, size - 1):
            dx, dy = log[y, x + 1] - log[y, x - 1], log[y + 1, x] - log[y - 1, x]
            across, down = abs(dx), abs(dy)
            axis = (dx < 0) + 0 if across > down else (dy < 0) + 2
            straight += abs(across - down) << (16 * axis)
            slanted += (min(across, down) * 3 >> 1) << (16 * ((dx < 0) + 2 * (dy < 0)))
            integral[y + 1, x + 1, 0] = integral[y, x + 1, 0] + straight
            integral[y + 1, x + 1, 1] = integral[y, x + 1, 1] + slanted
    return integral


@kernel(fastmath=True, error_model="numpy")
def describe(integral: Array, points: Array, cell: int, features: Array) -> None:
    """Fill `features` for complex `points`, in patch pixels, which are snapped to the grid.

    The snapped points come last among the features, so that the regressor can undo the snap.
    """
    last = len(integral) - 2
    sums = np.empty(PER_LANDMARK, np.float32)
    scales = np.empty(PER_LANDMARK, np.float32)
    for n, point in enumerate(points):
        x = min(max(int(np.floor(point.real)), 0), last)
        y = min(max(int(np.floor(point.imag)), 0), last)
        left, top = x + 1 - cell * CELLS // 2, y + 1 - cell * CELLS // 2
        total = 0
        for row in range(CELLS):
            y0 = min(max(top + row * cell, 0), last)
            y1 = min(max(top + (row + 1) * cell, 0), last)
            for column in range(CELLS):
                x0 = min(max(left + column * cell, 0), last)
                x1 = min(max(left + (column + 1) * cell, 0), last)
                first, strength = (row * CELLS + column) * 8, 0
                for word in range(2):
                    packed = integral[y1, x1, word] - integral[y0, x1, word]
                    packed += integral[y0, x0, word] - integral[y1, x0, word]
                    for lane in range(4):
                        value = (packed >> (16 * lane)) & 0xFFFF
                        sums[first + 4 * word + lane] = value
                        strength += value
                for direction in range(8):
                    scales[first + direction] = strength
                total += strength
        floor = np.float32(0.5 * total / CELLS**2 + _FLAT * cell * cell)
        described = features[n * PER_LANDMARK : (n + 1) * PER_LANDMARK]
        for k in range(PER_LANDMARK):
            described[k] = np.uint8(np.sqrt(sums[k] / (scales[k] + floor)) * np.float32(255))
        features[len(points) * PER_LANDMARK + 2 * n] = 2 * x
        features[len(points) * PER_LANDMARK + 2 * n + 1] = 2 * y
