"""Limits that span visits: on failed tries, repeated openings and runs of the verifier."""

import math
from collections import defaultdict, deque
from dataclasses import dataclass

from edgeface.events import Cause, Event, Kind

FAILURES_TO_PAUSE = 5  # tries,
FAILURE_SECONDS = 120.0  # within this long
PAUSE_SECONDS = 30.0

FREE_OPENINGS = 2  # for someone who is never out of sight for AWAY_SECONDS
AWAY_SECONDS = 60.0
LEAVING_SECONDS = 12.0  # after the door was worked from inside, whoever is seen has just left

VERIFICATIONS_A_MINUTE = 60  # over all faces


class Failures:
    """Failed tries pause all entry by face."""

    def __init__(self) -> None:
        self.paused_until = -math.inf
        self._times: list[float] = []

    def add(self, t: float) -> list[Event]:
        self._times = [*(when for when in self._times if t - when < FAILURE_SECONDS), t]
        if len(self._times) < FAILURES_TO_PAUSE:
            return []
        self._times, self.paused_until = [], t + PAUSE_SECONDS
        return [Event(Kind.PAUSED, t, reason=Cause.TOO_MANY_FAILURES)]

    def clear(self) -> None:
        self._times = []


@dataclass
class _Stay:
    openings: int = 0
    last_seen: float = -math.inf
    last_opening: float = -math.inf


class Openings:
    """A resident who stays in view, or has just come out, is not asking to be let in."""

    def __init__(self, can_prompt: bool) -> None:
        self._left_at = -math.inf
        self._can_prompt = can_prompt
        self._stays: dict[str, _Stay] = defaultdict(_Stay)

    def saw(self, person: str, t: float) -> None:
        stay = self._stays[person]
        if t - stay.last_seen > AWAY_SECONDS:
            stay.openings = 0
        stay.last_seen = t
        if t - self._left_at <= LEAVING_SECONDS:
            self.use_up(person, self._left_at)

    def note_exit(self, t: float) -> None:
        self._left_at = t

    def note_closing(self, t: float) -> None:
        """Someone who leaves is seen when they turn to pull the door shut."""
        if t - self._left_at < AWAY_SECONDS:
            self._left_at = t

    def add(self, person: str, t: float) -> None:
        stay = self._stays[person]
        stay.openings, stay.last_opening = stay.openings + 1, t

    def take_back(self, person: str) -> None:
        self._stays[person].openings -= 1

    def use_up(self, person: str, t: float) -> None:
        stay = self._stays[person]
        stay.openings, stay.last_opening = max(stay.openings, FREE_OPENINGS), t

    def next_free_at(self, person: str) -> float:
        stay = self._stays[person]
        if stay.openings < FREE_OPENINGS:
            return -math.inf
        return math.inf if self._can_prompt else stay.last_opening + AWAY_SECONDS


class VerifierBudget:
    def __init__(self) -> None:
        self._times: deque[float] = deque(maxlen=VERIFICATIONS_A_MINUTE)

    def spend(self, t: float) -> bool:
        """Use up one run of the verifier. False if none is left this minute."""
        if len(self._times) == VERIFICATIONS_A_MINUTE and t - self._times[0] < 60:
            return False
        self._times.append(t)
        return True
