"""When the lamp switches in a test, and whether the light in the picture kept time with it."""

from collections.abc import Sequence
from itertools import accumulate, combinations
from random import Random
from typing import NamedTuple

import numpy as np

from edgeface.door.lamp import SHORTEST_HOLD_SECONDS, Switching

SWITCHINGS, SWITCHINGS_WHEN_WARY = 4, 6
# From a face's arrival to the opening. The more of it a test uses, the harder it is to guess.
SECONDS, SECONDS_WHEN_WARY = 2.0, 4.5
_FRAMES_TO_DECIDE = 4  # to find the face before the test, and to judge the test afterwards
_FRAMES_A_HOLD = 2.1  # so that at least one frame is wholly lit, or wholly unlit
_JITTER = 0.02  # seconds by which a frame's time may be wrong
_SLOWEST_FRAME_SECONDS = 0.26  # with a longer gap between two frames, any timing would fit
_OTHER_CHANGES = 0.5  # any other change of the light must be under this share of the smallest step


class Delay(NamedTuple):
    """The seconds from a switching until the camera shows it are known to lie between these."""

    least: float
    most: float


ANY_DELAY = Delay(0.0, 0.33)


class Step(NamedTuple):
    """A sudden change of the light, between two frames. Any frame between them is partly lit."""

    before: int
    after: int
    size: float
    """A log ratio; positive if it grew lighter."""


def plan_flashes(
    random: Random, t: float, is_on: bool, frame_seconds: float, delay: Delay, is_wary: bool
) -> list[Switching]:
    """Switchings at random moments from `t`, which leave the lamp as it was."""
    count = SWITCHINGS_WHEN_WARY if is_wary else SWITCHINGS
    hold = max(SHORTEST_HOLD_SECONDS, _FRAMES_A_HOLD * frame_seconds)
    least = [max(frame_seconds - delay.least, 0), *[hold] * (count - 1)]
    # The first and the third hold must differ, or a screen with a steady flicker could fit.
    difference = 2 * frame_seconds + 4 * _JITTER
    least[random.choice((1, 3))] += difference
    needed = sum(least) + delay.most + _FRAMES_TO_DECIDE * frame_seconds
    spare = (SECONDS_WHEN_WARY if is_wary else SECONDS) - needed
    while True:
        cuts = sorted(random.uniform(0, max(spare, 3 * frame_seconds)) for _ in least)
        holds = np.add(least, np.diff([0, *cuts])).tolist()
        if abs(holds[1] - holds[3]) >= difference:
            moments = accumulate(holds)
            return [Switching(t + at, (n % 2 == 0) != is_on) for n, at in enumerate(moments)]


def largest_steps(levels: Sequence[float], count: int) -> list[Step]:
    """The `count` largest steps in `levels`, in order. The lamp's timing plays no part in this."""
    changes = np.diff(np.log(np.array(levels, float)))
    steps: list[Step] = []
    while len(steps) < count and changes.any():
        first = last = int(np.abs(changes).argmax())
        sign = np.sign(changes[first])
        # A frame that was exposed across the switching splits the step in two.
        earlier, later = sign * np.pad(changes, 1)[[first, first + 2]]
        if max(earlier, later) > 0.1 * abs(changes[first]):
            first, last = (first - 1, last) if earlier > later else (first, last + 1)
        steps.append(Step(first, last + 1, float(changes[first : last + 1].sum())))
        changes[first : last + 1] = 0
    return sorted(steps)


def delay_if_in_time(
    times: Sequence[float],
    levels: Sequence[float],
    steps: Sequence[Step],
    switchings: Sequence[Switching],
    delay: Delay,
) -> Delay | None:
    """What is left of `delay` if the light changed with each switching, and at no other time.

    Each switching can only narrow the range, so no delay is ever chosen to suit a visitor.
    """
    if len(steps) != len(switchings) or not steps:
        return None
    others = np.abs(np.diff(np.log(levels)))
    for step in steps:
        others[step.before : step.after] = 0
    is_steady = others.max() < _OTHER_CHANGES * smallest_size(steps)
    return _narrowed(delay, times, levels, steps, switchings) if is_steady else None


def was_interrupted(
    times: Sequence[float], levels: Sequence[float], switchings: Sequence[Switching], delay: Delay
) -> bool:
    """Whether the light changed with each switching, but once more too, as a porch light does."""
    steps = largest_steps(levels, len(switchings) + 1)
    return any(
        _narrowed(delay, times, levels, chosen, switchings)
        for chosen in combinations(steps, len(switchings))
    )


def _narrowed(
    delay: Delay,
    times: Sequence[float],
    levels: Sequence[float],
    steps: Sequence[Step],
    switchings: Sequence[Switching],
) -> Delay | None:
    """The part of `delay` at which each step follows its switching, if there is any."""
    least, most = delay
    for step, switching in zip(steps, switchings, strict=True):
        # The light was half-way between these two frames.
        middle = (levels[step.before] + levels[step.after]) / 2
        is_past = (levels[step.before + 1] > middle) == switching.on
        first = step.before if is_past else step.after - 1
        earliest, latest = times[first], times[first + 1]
        if (step.size > 0) != switching.on or latest - earliest > _SLOWEST_FRAME_SECONDS:
            return None
        least = max(least, earliest - switching.t - _JITTER)
        most = min(most, latest - switching.t + _JITTER)
    return Delay(least, most) if least <= most else None


def smallest_size(steps: Sequence[Step]) -> float:
    return min((abs(step.size) for step in steps), default=0.0)


def widened(delay: Delay) -> Delay:
    """A measured delay, with room for it to be a little different the next time."""
    room = max(_JITTER, (0.08 - (delay.most - delay.least)) / 2)
    return Delay(delay.least - room, delay.most + room)
