"""One flash on the empty porch, which shows whether the lamp works, and the camera's delay."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from edgeface.common.arrays import Image
from edgeface.door.flashes import ANY_DELAY, Delay, delay_if_in_time, largest_steps, smallest_size
from edgeface.door.lamp import SHORTEST_HOLD_SECONDS, Lamp, Switching
from edgeface.vision.difference import linear_level
from edgeface.vision.scene import small_grey

_FRAMES_LIT = 2.5  # the half puts the two switchings at different points between two frames
_LEAST_STEP = 0.03  # log ratio
_LONGEST_SECONDS = 20.0  # for a camera to start, and then for the check


class Response(NamedTuple):
    delay: Delay
    size: float
    """How much lighter the picture became, as a log ratio."""


class LampCheck:
    def __init__(self, lamp: Lamp, t: float, frame_seconds: float) -> None:
        self._lamp, self.began = lamp, t
        on = t + 1.5 * frame_seconds
        off = on + max(_FRAMES_LIT * frame_seconds, SHORTEST_HOLD_SECONDS)
        self._ends = off + ANY_DELAY.most + frame_seconds
        self._times: list[float] = []
        self._levels: list[float] = []
        lamp.follow([Switching(on, True), Switching(off, False)])

    def see(self, frame: Image, t: float) -> bool:
        """Whether the check is over."""
        self._times.append(t)
        self._levels.append(linear_level(small_grey(frame)))
        return t >= self._ends

    def response(self) -> Response | None:
        steps = largest_steps(self._levels, 2)
        switchings = self._lamp.switchings_since(self.began)
        delay = delay_if_in_time(self._times, self._levels, steps, switchings, ANY_DELAY)
        size = smallest_size(steps)
        return Response(delay, size) if delay and size >= _LEAST_STEP else None


def lamp_trouble(lamp: Lamp, frames: Iterable[tuple[float, Image | None]]) -> str | None:
    """For `doctor`. The flash is long enough for a slow camera, and for someone who watches."""
    check, ends = None, math.inf
    for t, frame in frames:
        lamp.catch_up(t)
        ends = min(ends, t + _LONGEST_SECONDS)
        if t > ends:
            break
        if frame is not None:
            check = check or LampCheck(lamp, t + 1, 0.2)  # a second for the lamp to be seen off
            if t >= check.began and check.see(frame, t):
                break
    if check and check.response():
        return None
    return "The lamp was flashed once, but its light did not show in the picture."
