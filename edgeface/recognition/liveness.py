"""Gathers the evidence that a recognised face is alive (see docs/reference/security.md)."""

import math
from collections import deque
from collections.abc import Sequence
from itertools import cycle
from typing import NamedTuple

import numpy as np

from edgeface.recognition.identity import Sighting
from edgeface.vision.eyes import EyeChange
from edgeface.vision.face import Face
from edgeface.vision.parallax import MAX_TURN, MIN_TURN, SOLID, solidity

PASSIVE_FRAMES = 3  # in a row, which the network must pass
LIVE = 0.5  # the probability at which it passes one
SOLID_FRAMES = 2  # in a row
# A smaller turn needs more log-odds, as a bent print can imitate it.
_CLEAR_TURN, _PER_DEGREE = 14.0, 1.5
_BEST_TURN = 20.0  # degrees between two sightings
_LOOK_BACK_SECONDS = (1.5, 0.4)  # a slow sway shows against the first, and a glance the second
# Frames use the two in turn, to save time. They use both if they are _SLOW_SECONDS apart, or if the
# eyes have been watched for _PATIENCE_SECONDS.
_SLOW_SECONDS, _PATIENCE_SECONDS = 0.15, 0.25
# Rain is somewhere else in the next frame. A lid, or the eye after a glance, is still there.
_LID_LASTS, _GLANCE_LASTS = 0.66, 0.15  # correlation with the change that was seen a frame earlier
# The eyes do not count this long after something solid crossed the face, or a pair or a line did.
_AFTER_SOLID_SECONDS, _AFTER_PAIR_SECONDS = 1.0, 3.0
# A head passes through the poses between; two pictures that are swapped do not.
_JUMP = 7.0  # degrees from one sighting to the next; the landmarks' own noise is under half that
_RUN_UP = 0.35  # a real turn goes this share of a jump in the two steps before or after it
_LONGEST_STEP = 0.7  # the largest share of a turn that may lie between two sightings


class Moment(NamedTuple):
    t: float
    sighting: Sighting


def since_last_jump(trail: Sequence[Moment]) -> Sequence[Moment]:
    yaws = np.array([moment.sighting.face.yaw for moment in trail])
    steps, padded = np.diff(yaws), yaws.take(range(-2, len(yaws) + 2), mode="clip")
    before, after = yaws[:-1] - padded[:-5], padded[5:] - yaws[1:]
    run_up = np.maximum(np.sign(steps) * before, np.sign(steps) * after)
    jumps = np.flatnonzero((np.abs(steps) >= _JUMP) & (run_up < _RUN_UP * np.abs(steps)))
    return trail[jumps[-1] + 1 :] if jumps.size else trail


class Liveness:
    """Keeps the time at which each sign of life was last seen."""

    def __init__(self) -> None:
        self.eyes_moved_at = self.turned_at = -math.inf
        self._passes: deque[float] = deque(maxlen=PASSIVE_FRAMES)
        self._look_back = cycle(_LOOK_BACK_SECONDS)
        self._changes: dict[tuple[Face, Face], EyeChange] = {}
        self._solid_frames = 0
        self._blocked_until = self._crossed_at = -math.inf

    @property
    def passed_network_at(self) -> float:
        return self._passes[0] if len(self._passes) == PASSIVE_FRAMES else -math.inf

    def note_network(self, probability: float, t: float) -> bool:
        """Whether this frame passed. One that is not a number does not."""
        if passed := probability >= LIVE:
            self._passes.append(t)
        else:
            self._passes.clear()
        return passed

    def watch_eyes(self, earlier: Sequence[Moment], trail: Sequence[Moment]) -> None:
        """`trail` ends with this sighting. `earlier` are those of it that show the same face."""
        t, face, previous = trail[-1].t, trail[-1].sighting.face, trail[-2].sighting.face
        is_slow = t - earlier[-1].t >= _SLOW_SECONDS or t - earlier[0].t >= _PATIENCE_SECONDS
        spans = _LOOK_BACK_SECONDS if is_slow else (next(self._look_back),)
        times = {next((m for m in earlier if m.t >= t - span), earlier[-1]).t for span in spans}
        self._changes = {pair: each for pair, each in self._changes.items() if pair[1] is previous}
        for then in (moment for moment in earlier if moment.t in times):
            change = self._change(then.sighting.face, face)
            if change.shows_something_solid:
                self._blocked_until = max(self._blocked_until, t + _AFTER_SOLID_SECONDS)
            if change.shows_a_pair_of_things or change.shows_a_line:
                self._blocked_until = t + _AFTER_PAIR_SECONDS
            if change.shows_something_in_front:
                self._crossed_at = t
            was_clear = t - self._crossed_at > _AFTER_SOLID_SECONDS
            if t > self._blocked_until and self._is_eye_movement(change, then, trail, was_clear):
                self.eyes_moved_at = t

    def _is_eye_movement(
        self, change: EyeChange, then: Moment, trail: Sequence[Moment], was_clear: bool
    ) -> bool:
        """`change` is from `then` to the trail's last sighting. The one before must show it too."""
        is_lid, is_glance, previous = change.is_lid(was_clear), change.is_glance(), trail[-2]
        if is_glance and trail[-1].t - previous.t >= _SLOW_SECONDS:
            return True  # a slow camera shows a movement only once
        if not (is_lid or is_glance) or previous.t == then.t:
            return False
        lasting = change.likeness(self._change(then.sighting.face, previous.sighting.face))
        return lasting > (_GLANCE_LASTS if is_glance else _LID_LASTS)

    def _change(self, first: Face, second: Face) -> EyeChange:
        """It is kept for the next frame, which may ask for it again."""
        if (first, second) not in self._changes:
            self._changes[first, second] = EyeChange(first, second)
        return self._changes[first, second]

    def shows_solid_turn(
        self, face: Face, earlier: Sequence[Moment], trail: Sequence[Moment]
    ) -> bool:
        """`trail` has every sighting since the last jump, this one included."""
        other = min(
            earlier, key=lambda each: abs(abs(each.sighting.face.yaw - face.yaw) - _BEST_TURN)
        )
        turn = abs(other.sighting.face.yaw - face.yaw)
        between = [moment.sighting.face.yaw for moment in trail if moment.t >= other.t]
        solid = (
            MIN_TURN <= turn <= MAX_TURN
            and np.abs(np.diff(between)).max() <= _LONGEST_STEP * turn
            and solidity(other.sighting.face, face)
            > SOLID + _PER_DEGREE * max(_CLEAR_TURN - turn, 0)
        )
        self._solid_frames = self._solid_frames + 1 if solid else 0
        return self._solid_frames >= SOLID_FRAMES
