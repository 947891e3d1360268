"""Failed challenges, counted against the resident whom the face resembled, and their file.

They make that resident's next challenges longer, and pause them. Nobody else is affected, and a
resident who needs no challenge still gets in.
"""

import hashlib
import json
import logging
import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from edgeface.events import Cause, Event, Kind

VERSION = 1
REMEMBERED_SECONDS = 7 * 24 * 3600.0
OWN_FAILURE_SECONDS = 120.0  # an answer forgives the failures of this many seconds
FAILURES_TO_ALERT = 2  # in a row; from then on each earns a pause, twice as long as the last
FIRST_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS = 30.0, 3600.0
_NEW_RUN_SECONDS = 6 * 3600.0  # without a failure, after which the pauses start short again
_MOST_KEPT = 16  # for one resident; no challenge grows longer after so many

log = logging.getLogger(__name__)

type IdOfName = Callable[[str], str]
"""Gives the permanent id of the resident with a name."""


@dataclass
class _Record:
    times: list[float] = field(default_factory=list)
    in_a_row: int = 0

    @property
    def pause(self) -> float:
        doublings = min(self.in_a_row - FAILURES_TO_ALERT, 16)
        return (
            0 if doublings < 0 else min(FIRST_PAUSE_SECONDS * 2**doublings, LONGEST_PAUSE_SECONDS)
        )


class FailedChallenges:
    """Times count from the pipeline's start, so those of earlier failures are negative."""

    def __init__(self, records: dict[str, _Record] | None = None, id_of: IdOfName = str) -> None:
        """Failures are counted by id, so a renamed resident keeps theirs."""
        self.has_changed = False
        self._records, self._id_of = records or {}, id_of

    def count(self, person: str, t: float) -> int:
        return sum(t - when < REMEMBERED_SECONDS for when in self._record(person).times)

    def paused_until(self, person: str) -> float:
        record = self._record(person)
        return record.times[-1] + record.pause if record.times and record.pause else -math.inf

    def add(self, person: str, t: float) -> list[Event]:
        record = self._record(person)
        goes_on = record.times and t - record.times[-1] < _NEW_RUN_SECONDS
        record = _Record([*record.times, t][-_MOST_KEPT:], record.in_a_row + 1 if goes_on else 1)
        self._records[self._key(person)], self.has_changed = record, True
        if not record.pause:
            return []
        detail = (
            f"{record.in_a_row} challenges have failed. "
            f"This face gets no other for {record.pause:.0f} s."
        )
        return [
            Event(kind, t, reason=Cause.CHALLENGES_FAILED, resembled=person, detail=detail)
            for kind in (Kind.PAUSED, Kind.ALERT)
        ]

    def note_answer(self, person: str, t: float) -> None:
        """Older failures stay, or each homecoming would give a recording its best odds again."""
        if times := self._record(person).times:
            older = [when for when in times if t - when > OWN_FAILURE_SECONDS]
            self._records[self._key(person)], self.has_changed = _Record(older), True

    def as_json(self, t: float) -> str:
        """The failures with wall-clock times, because the next pipeline starts at zero again."""
        offset, people = time.time() - t, {}
        for key, record in self._records.items():
            if times := [when + offset for when in record.times if t - when < REMEMBERED_SECONDS]:
                people[key] = {"times": times, "in_a_row": record.in_a_row}
        return json.dumps({"version": VERSION, "people": people})

    def _record(self, person: str) -> _Record:
        return self._records.get(self._key(person), _Record())

    def _key(self, person: str) -> str:
        """A hash, so that the file holds no name, even where the name has to serve as the id."""
        return hashlib.sha256(self._id_of(person).encode(errors="replace")).hexdigest()[:16]


def load_failed_challenges(path: Path, id_of: IdOfName = str) -> FailedChallenges:
    """A failure that the clock puts in the future counts as having just happened."""
    try:
        stored, now = json.loads(path.read_bytes()), time.time()
        if stored["version"] != VERSION:
            raise ValueError(f"it is of version {stored['version']}")
        return FailedChallenges(
            {
                key: _Record([min(when - now, 0) for when in each["times"]], int(each["in_a_row"]))
                for key, each in stored["people"].items()
            },
            id_of,
        )
    except FileNotFoundError:
        pass
    except (OSError, ValueError, TypeError, KeyError, AttributeError) as error:
        log.warning("%s cannot be read, so failed challenges are counted afresh: %s", path, error)
    return FailedChallenges(id_of=id_of)
