"""How far lamp tests are trusted, after some have been out of time.

A recording of a flickering face may match a short test by luck, so it must get few tries.
"""

import json
import logging
import math
import time
from collections.abc import Sequence
from pathlib import Path

from edgeface.door.failed_challenges import OWN_FAILURE_SECONDS
from edgeface.door.flashes import Delay
from edgeface.door.visit import LampFailure

VERSION = 1
MISSES_TO_BE_WARY, MISSES_TO_GIVE_UP = 2, 5  # in a row
WARY_SECONDS = 7 * 24 * 3600.0  # after a test that was out of time

log = logging.getLogger(__name__)


class LampTrust:
    """Times count from the pipeline's start, so those of earlier tests are negative."""

    def __init__(self, misses: int = 0, out_of_time_at: Sequence[float] = ()) -> None:
        self._misses, self._out_of_time_at = misses, list(out_of_time_at)
        self._saved = misses, self._out_of_time_at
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

    def unsaved_json(self, t: float) -> str | None:
        """The file's new text, with wall-clock times, or None if nothing has changed."""
        if (now := (self._misses, self._out_of_time_at)) == self._saved:
            return None
        self._saved = now
        times = [when + time.time() - t for when in self._out_of_time_at]
        return json.dumps({"version": VERSION, "misses": self._misses, "out_of_time_at": times})


def load_lamp_trust(path: Path) -> LampTrust:
    """A test that the clock puts in the future counts as having just happened."""
    try:
        stored, now = json.loads(path.read_bytes()), time.time()
        if stored["version"] != VERSION:
            raise ValueError(f"it is of version {stored['version']}")
        times = [min(when - now, 0) for when in stored["out_of_time_at"]]
        return LampTrust(int(stored["misses"]), times)
    except FileNotFoundError:
        return LampTrust()
    except (OSError, ValueError, TypeError, KeyError, OverflowError) as error:
        log.warning("%s cannot be read, so lamp tests are long until one passes: %s", path, error)
        return LampTrust(MISSES_TO_BE_WARY)
