"""How dark the porch is, and whether someone is moving in that dark."""

import math

import numpy as np

from edgeface.common.arrays import Image
from edgeface.vision.darkness import DarkMotion

# Grey levels that four fifths of an empty picture stay under.
DIM_PORCH = 70.0  # the lamp's light will show on a face
_UNLIT_PORCH = 40.0  # a face cannot be relied on to be found
_SAMPLES = 8  # along a frame's shorter side
_LOOK_SECONDS, _DARK_LOOK_SECONDS = 0.25, 0.06

# A screen can bring its own daylight, so darkness is remembered: for ten times as long as it
# lasted, up to half an hour. Someone's coat before the lens does not count.
_DARK_AFTER_SECONDS, _TIMES_AS_LONG, _LONGEST_MEMORY_SECONDS = 1.0, 10, 1800.0


def porch_level(frame: Image) -> float:
    step = max(min(frame.shape[:2]) // _SAMPLES, 1)
    samples = np.sort(frame[step // 2 :: step, step // 2 :: step, 1], axis=None)
    return float(samples[len(samples) * 4 // 5])


class Porch:
    def __init__(self) -> None:
        self.level = math.nan
        """The porch's grey level, when it was last seen with nobody there and the lamp off."""

        self._motion = DarkMotion()
        self._look_due = self._dark_until = -math.inf
        self._dim_since = -math.inf  # a door that starts in the dark has always been in it

    @property
    def is_dim(self) -> bool:
        return self.level < DIM_PORCH

    @property
    def is_unlit(self) -> bool:
        return self.level < _UNLIT_PORCH

    def is_dark(self, t: float) -> bool:
        """Whether it is, or lately was, dark enough for the lamp test."""
        return self.is_dim or t < self._dark_until

    def watch(self, frame: Image, t: float) -> bool:
        """Take in a frame with no face and no lamplight. True if someone moves in the dark."""
        if t < self._look_due:
            return False
        was_dim, self.level = self.is_dim, porch_level(frame)
        self._look_due = t + (_DARK_LOOK_SECONDS if self.is_dim else _LOOK_SECONDS)
        if not self.is_dim:
            self._dim_since = math.inf
            self._motion.reset()
            return False
        self._dim_since = min(self._dim_since, t)
        if was_dim and (lasted := t - self._dim_since) >= _DARK_AFTER_SECONDS:
            self.note_darkness(t, min(_TIMES_AS_LONG * lasted, _LONGEST_MEMORY_SECONDS))
        return self._motion.sees_someone(frame)

    def look_away(self) -> None:
        """A face or the lamp has changed the picture."""
        self._motion.reset()

    def note_darkness(self, t: float, seconds: float = _LONGEST_MEMORY_SECONDS) -> None:
        self._dark_until = max(self._dark_until, t + seconds)

    def forget_darkness(self) -> None:
        """A resident has answered a challenge, so the light that there is now is real."""
        self._dark_until = -math.inf
