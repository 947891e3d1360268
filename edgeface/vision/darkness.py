"""Notices someone who moves in a picture that is too dark to show a face."""

import cv2
import numpy as np

from edgeface.common.arrays import Array, Image, quantile

_CELLS = 16, 12
_SAMPLES = 10  # along a cell's side; their mean has a tenth of the sensor's noise
_LEAST_CHANGE = 0.5  # grey levels
_OVER_NOISE = 5.0  # times the median cell's change while nothing moves
_SOMEONE = 0.05  # the share of the cells that must change
_FORGETTING = 0.1  # how far the remembered background moves towards each new frame


class DarkMotion:
    def __init__(self) -> None:
        self._background: Array | None = None
        self._has_moved, self._noise = False, np.inf

    def reset(self) -> None:
        """The light has changed, so the next frame must not count as movement."""
        self._background, self._has_moved = None, False

    def sees_someone(self, frame: Image) -> bool:
        """True when two frames in a row differ from what came before them."""
        size = _CELLS[0] * _SAMPLES, _CELLS[1] * _SAMPLES
        samples = cv2.resize(frame, size, interpolation=cv2.INTER_NEAREST).astype(np.float32)
        cells = cv2.resize(samples, _CELLS, interpolation=cv2.INTER_AREA).mean(axis=2)
        if self._background is None:
            self._background = cells
            return False
        # Discount what the automatic exposure did to the whole picture.
        change = cells - self._background * quantile((cells + 1) / (self._background + 1), 0.5)
        change = np.abs(change - quantile(change, 0.5))
        usual = quantile(change, 0.5)
        noise = min(self._noise, usual)
        bar = max(_LEAST_CHANGE, _OVER_NOISE * noise)
        self._noise = noise + _FORGETTING * (usual - noise)
        had_moved, self._has_moved = self._has_moved, bool((change > bar).mean() >= _SOMEONE)
        self._background += _FORGETTING * (cells - self._background)
        return had_moved and self._has_moved
