"""How far lamp tests are trusted, after some have been out of time.

A recording of a flickering face may match a short test by luck, so it must get few tries.
"""

import math

from edgeface.door.failed_challenges import OWN_FAILURE_SECONDS
from edgeface.door.flashes import Delay
from edgeface.door.visit import LampFailure

MISSES_TO_BE_WARY, MISSES_TO_GIVE_UP = 2, 5  # in a row
WARY_SECONDS = 7 * 24 * 3600.0  # after a test that was out of time


class LampTrust:
    def __init__(self) -> None:
        self._misses = 0
        self._out_of_time_at: list[float] = []
        self._awaits_result = False

    @property
    def is_trusted(self) -> bool:
        """Whether a lamp test may still let anybody in."""
        return self._misses < MISSES_TO_GIVE_UP

    def is_wary(self, t: float) -> bool:
        """Whether tests must be long."""
        last = max(self._out_of_time_at, default=-math.inf)
        return self._misses >= MISSES_TO_BE_WARY or t - last < WARY_SECONDS

    def note_resident_in_test(self) -> None:
        self._awaits_result = True

    def note_new_test(self) -> None:
        """An unfinished test is a miss, or a screen could be pulled away when one began badly."""
        self._misses += self._awaits_result
        self._awaits_result = False

    def note_result(self, result: Delay | LampFailure, t: float) -> None:
        self._awaits_result = False
        if isinstance(result, Delay):
            self.note_real_resident(t)
        elif result in (LampFailure.OUT_OF_TIME, LampFailure.INTERRUPTED):
            self._misses += 1
        if result == LampFailure.OUT_OF_TIME:
            recent = [each for each in self._out_of_time_at if t - each < WARY_SECONDS]
            self._out_of_time_at = [*recent, t]

    def note_real_resident(self, t: float) -> None:
        """Someone passed a test or a challenge. Only a failure just before that was their own."""
        self._misses = 0
        self._out_of_time_at = [at for at in self._out_of_time_at if t - at > OWN_FAILURE_SECONDS]
