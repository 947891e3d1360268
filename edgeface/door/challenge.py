"""A challenge: moves of the head that a recording cannot foresee. It reads no clock or file.

A voice asks for one of four directions, so a recording makes the right move one time in four.
An indicator can ask only for left or right, so it also waits a random time: the recording must
turn the right way, within ANSWER_SECONDS of a moment that is spread over LONGEST_HOLD_SECONDS.
That lets it through one time in 5.3.
"""

import math
from enum import StrEnum, auto
from random import Random
from typing import NamedTuple

from edgeface.events import Prompt

ANSWER_SECONDS = 2.5  # to read the indicator, or hear the prompt, and begin to move
LONGEST_HOLD_SECONDS = 6.6
TURN, TILT = 12.0, 4.5  # degrees from where the head was held
# Landmarks show only a third of a tilt. A nod also lifts or drops the face, so that is added.
_TILT_PER_WIDTH = 60.0  # degrees for each face width
_STRAIGHT = 0.55  # a move may go sideways by at most this share of its length
_FACING = 20.0  # degrees from the camera, within which a head may be held
# _STEADY and _RETURNED are shares of the size of a full move.
_STEADY, _STEADY_SECONDS = 0.5, 0.48  # a head that moves less for this long is still
_RETURNED, _RETURN_SECONDS = 0.67, 2.0  # how near the middle a head must return, and how soon
_HEARING_SECONDS = 1.3  # to take in the first prompt, and begin to follow it
_SPARE_TURNS = 2  # more are asked for while none has shown a solid head
_SETTLE_SECONDS = 5.0  # to face the camera, at the start and after each move

# The visitor's left is the picture's right, unless the picture is mirrored.
_WAYS = {Prompt.TURN_LEFT: 1, Prompt.TURN_RIGHT: -1, Prompt.CHIN_UP: 1j, Prompt.CHIN_DOWN: -1j}
_TURNS = Prompt.TURN_LEFT, Prompt.TURN_RIGHT


class Style(NamedTuple):
    directions: tuple[Prompt, ...]
    longest_hold: float
    follow_through: float
    """Seconds before the next prompt. A wider turn shows better that the head is solid."""

    moves: tuple[int, ...]
    """How many are asked for, by how many challenges have failed."""

    @property
    def is_spoken(self) -> bool:
        return not self.longest_hold


SPOKEN = Style(tuple(_WAYS), longest_hold=0, follow_through=0, moves=(3, 4, 5, 6, 7))
# For someone whose nod was not seen. Twice as many moves give a recording the same odds.
SPOKEN_TURNS = Style(_TURNS, longest_hold=0, follow_through=0, moves=(6, 8, 10, 12, 14))
SIGNALLED = Style(_TURNS, LONGEST_HOLD_SECONDS, follow_through=0.6, moves=(2, 3, 4, 5, 6))


class Head(NamedTuple):
    yaw: float
    pitch: float
    height: float
    size: float
    """How high the face is in the picture, from any fixed line, and its width, in one unit."""


class Outcome(StrEnum):
    ANSWERED = auto()
    UNANSWERED = "The challenge was not answered."
    WRONG_WAY = "The head turned the wrong way in a challenge."
    TOO_EARLY = "The head turned before the challenge asked."
    NOT_SOLID = "No turn in a challenge was that of this person's solid head."
    LOST = "The face left during a challenge."


class Challenge:
    """A pose is a complex number: the yaw in units of TURN, and the tilt in units of TILT."""

    def __init__(
        self, random: Random, style: Style, failures: int, is_mirrored: bool, t: float
    ) -> None:
        self.style, self.prompt = style, Prompt.LOOK_STRAIGHT
        self.turned_as_asked = self.turned_the_other_way = False
        """Of its turns to the left and the right."""

        self._random, self._is_mirrored = random, is_mirrored
        self._moves_left = style.moves[min(failures, len(style.moves) - 1)]
        self._centre: complex | None = None
        self._first_asked_at = self._asked_at = math.inf
        self._heard_at = t + (_HEARING_SECONDS if failures else 0)
        self._is_solid, self._size = False, 0.0
        self._settle(t)

    @property
    def held_yaw(self) -> float | None:
        """The yaw at which the head was held, once it has been."""
        return None if self._centre is None else self._centre.real * TURN

    @property
    def is_asking_for_nod(self) -> bool:
        return self.prompt in (Prompt.CHIN_UP, Prompt.CHIN_DOWN)

    @property
    def has_asked(self) -> bool:
        return math.isfinite(self._first_asked_at)

    def update(self, head: Head, track: int, turned_at: float, t: float) -> Outcome | None:
        """`turned_at` is when this track last showed a solid turn of the right person's head."""
        self._size = self._size or head.size
        tilt = head.pitch + _TILT_PER_WIDTH * head.height / self._size
        pose = complex(head.yaw / TURN, tilt / TILT if self.style is SPOKEN else 0)
        self._is_solid |= turned_at >= self._first_asked_at
        if self._ask_at is None:
            return self._await_straight(pose, track, t)
        assert self._centre is not None
        if track != self._track:
            return Outcome.LOST
        moved = self._direction_of(pose - self._centre)
        if self.prompt == Prompt.LOOK_STRAIGHT:
            if moved:
                return Outcome.TOO_EARLY
            if t >= self._ask_at:
                self._ask(self._ask_at)  # not `t`, or a gap in the frames would widen the window
        elif t - self._asked_at > ANSWER_SECONDS:
            return Outcome.UNANSWERED
        elif moved == self.prompt:
            self.turned_as_asked |= moved in _TURNS
            self._moves_left -= 1
            self._settle(t)
            return self._await_straight(pose, track, t)
        elif moved:
            self.turned_the_other_way = moved in _TURNS and self.prompt in _TURNS
            return Outcome.WRONG_WAY
        return None

    def lose_sight(self) -> None:
        """Someone who has turned too far to be followed must be told to come back."""
        if self._ask_at is None:
            self.prompt = Prompt.LOOK_STRAIGHT

    def _direction_of(self, move: complex) -> Prompt | None:
        """The direction of this move, or None if it is diagonal."""
        move = -move.conjugate() if self._is_mirrored else move
        for direction in self.style.directions:
            along = move / _WAYS[direction]
            if along.real > 1 and abs(along.imag) <= _STRAIGHT * along.real:
                return direction
        return None

    def _settle(self, t: float) -> None:
        self._track = -1
        self._ask_at: float | None = None
        self._steady_pose, self._steady_since = complex(math.inf), t
        self._settling_since = t

    def _await_straight(self, pose: complex, track: int, t: float) -> Outcome | None:
        """Wait for the head to come back. The track may change, as people often turn too far."""
        if self._moves_left <= 0 and self._is_solid:
            return Outcome.ANSWERED
        if t - self._settling_since > _SETTLE_SECONDS:
            return Outcome.UNANSWERED
        if self._is_solid or t - self._settling_since >= self.style.follow_through:
            self.prompt = Prompt.LOOK_STRAIGHT
        if abs(pose - self._steady_pose) > _STEADY:
            self._steady_pose, self._steady_since = pose, t
        if not self._is_ready(pose, t):
            return None
        if self._moves_left <= -_SPARE_TURNS:
            return Outcome.NOT_SOLID
        self.prompt, self._track = Prompt.LOOK_STRAIGHT, track
        self._ask_at = t + self._random.uniform(0, self.style.longest_hold)
        if self.style.is_spoken:
            self._ask(t)
        return None

    def _is_ready(self, pose: complex, t: float) -> bool:
        """Whether the head is back in the middle. If it is being held, that is the new middle."""
        is_held = t - self._steady_since >= _STEADY_SECONDS
        if self._centre is None:
            # A head that is still turned from the last challenge is about to come back.
            has_heard = abs(pose.real) <= _RETURNED or t >= self._heard_at
            is_back = abs(pose.real) * TURN <= _FACING and has_heard
        else:
            off = pose - self._centre
            if abs(off) <= _RETURNED and self.style.is_spoken:
                return True  # a spoken challenge has no random wait to hold still for
            # A chin seldom comes back to just where it was.
            has_waited = not off.imag or t - self._settling_since >= _RETURN_SECONDS
            is_back = abs(off.real) <= _RETURNED and has_waited
        if is_held and is_back:
            self._centre = pose
        return is_held and is_back

    def _ask(self, t: float) -> None:
        # Only a turn can show that a head is solid, so every extra move is a turn.
        directions = self.style.directions if self._moves_left > 0 else _TURNS
        self.prompt, self._asked_at = self._random.choice(directions), t
        self._first_asked_at = min(self._first_asked_at, t)
