"""The motion gate: finds movement from a few thousand pixels, so a still scene costs little."""

from functools import lru_cache

import numpy as np

from edgeface.common.arrays import Array, Image
from edgeface.kernels.cache import kernel

ROWS, COLUMNS = 18, 24
MOVED_CELLS = 2  # something has moved once this many cells have changed
_TAPS = 4  # a cell is the mean of _TAPS x _TAPS pixels, which averages sensor noise away
_GREY_LEVELS, _SHARE = 5.0, 0.04  # a cell has moved once it changes by both of these together


class MotionGate:
    def __init__(self) -> None:
        self._seen = np.full((ROWS, COLUMNS), -255, np.float32)  # all is new at first

    def moved(self, frame: Image) -> Array:
        """Which cells have changed since they last did; slow changes add up until they count."""
        moved = np.empty(self._seen.shape, bool)
        _compare(frame[:, :, 1], _columns(frame.shape[1]), self._seen, moved)
        return moved


@lru_cache(maxsize=4)
def _columns(width: int) -> Array:
    return (
        np.arange(1, 2 * COLUMNS * _TAPS, 2, dtype=np.uint64)
        * np.uint64(width)
        // np.uint64(2 * COLUMNS * _TAPS)
    )


@kernel(nogil=True)
def _compare(green: Image, columns: Array, seen: Array, moved: Array) -> None:
    for row in range(ROWS):
        for column in range(COLUMNS):
            total = 0
            for tap in range(row * _TAPS, (row + 1) * _TAPS):
                line = green[(2 * tap + 1) * len(green) // (2 * ROWS * _TAPS)]
                for x in range(column * _TAPS, (column + 1) * _TAPS):
                    total += line[columns[x]]
            level = total / _TAPS**2
            moved[row, column] = abs(level - seen[row, column]) > _GREY_LEVELS + _SHARE * level
            if moved[row, column]:
                seen[row, column] = level
