"""Whether someone who has been recognised may come in now.

The thread that handles frames reads no file: it uses a copy of the rules in memory. A command that
changes the rules makes the daemon read them again before the command returns. If the daemon does
not answer, the command waits until the daemon's copy has expired.
"""

from __future__ import annotations

import logging
import math
import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from edgeface.audit.names import Names
from edgeface.config.file import Paths
from edgeface.errors import EdgefaceError
from edgeface.events import Denial
from edgeface.people import clock
from edgeface.rules.errors import NotYoursError
from edgeface.rules.history import History, merge
from edgeface.rules.household import Household, Rule
from edgeface.store import opening, suspension
from edgeface.store.database import Contents, RosterEntry, read

if TYPE_CHECKING:
    from edgeface.model.model import Model

log = logging.getLogger(__name__)

SUSPENDED = "Face entry is suspended. `edgeface suspend --undo` resumes it."
READING_SECONDS = 5.0  # how long a decision waits for a fresh copy of the rules
CLOCK_SECONDS = 5.0  # how often to ask the system whether the clock is set, until it is
SHUT_OUT = Rule(erased=True)


class Resident(NamedTuple):
    """One person in a model, with the rule that holds for them."""

    id: str
    rule: Rule

    old_name: str | None
    """What they were called when the door began to use ids, if they were here then."""


@dataclass(frozen=True)
class Rules:
    residents: Mapping[str, Mapping[str, Resident]] = field(default_factory=dict)
    """By a model's checksum, and then by name."""

    suspended: bool = False
    clock_is_set: bool = False
    problem: str | None = None
    read_at: float = -math.inf


class Admission:
    def __init__(self, paths: Paths, trust_clock: bool = False) -> None:
        self.valid_seconds = 0.0
        """How long a copy of the rules may be used. It stays 0 if commands cannot reach this
        daemon, so that the rules are read for every decision."""

        self.unsaved = History()
        """Restrictions from another door that could not be stored yet, as on a full disk."""

        self.on_refresh: Callable[[], None] = lambda: None
        self._paths, self._rules = paths, Rules(clock_is_set=trust_clock)
        self._checksum: str | None = None
        self._models: dict[str, Mapping[str, RosterEntry] | Model] = {}
        """The model in use and the next one, by checksum. Of the household's own model only the
        roster is kept. Any other is kept whole, to be matched with the household."""

        self._ids: dict[str | None, dict[str, str]] = {}
        self._made_from: object = None
        self._suspended_unsaved: set[str] = set()
        self._clock_asked_at = -math.inf
        self._clock_offset: float | None = None
        """Unix time minus monotonic time, at the moment when the clock was first trusted."""

        self._mutex, self._reader = threading.Lock(), ThreadPoolExecutor(1, "rules")

    def is_own(self, model_file: Path) -> bool:
        """False for a model given with --model. The rules hold for that, but it is not imported."""
        return model_file.resolve() == self._paths.model.resolve()

    def has_stored(self, model: Model) -> bool:
        with suppress(EdgefaceError):
            return read(self._paths).model.get("checksum") == model.checksum
        return False

    def repair_model_file(self, is_damaged: bool) -> None:
        with suppress(EdgefaceError, OSError):  # `problem` says what is wrong
            opening.repair_model_file(self._paths, is_damaged)

    def prepare(self, model: Model, is_own: bool = True) -> None:
        """Call this before a model is used. The door's own file is imported, which may change
        it."""
        roster = None
        try:
            contents = opening.current(self._paths, in_daemon=True) if is_own else read(self._paths)
            roster = contents.roster if contents.model.get("checksum") == model.checksum else None
        except (EdgefaceError, OSError) as error:
            log.error("%s", error)
        with self._mutex:
            in_use = {key: each for key, each in self._models.items() if key == self._checksum}
            self._models, self._made_from = in_use | {model.checksum: roster or model}, None
        self.refresh()

    def use(self, model: Model | None) -> None:
        """From now on, the names given to `refusal` are those of this prepared model."""
        self._checksum = model.checksum if model else None

    def refusal(self, name: str, despite_suspension: bool = False) -> Denial | None:
        if time.monotonic() - self._rules.read_at >= self.valid_seconds:
            try:
                self._reader.submit(self._read).result(READING_SECONDS)
            except TimeoutError:
                return Denial.RULES_UNREADABLE
        rules = self._rules
        if rules.suspended and not despite_suspension:
            return Denial.SUSPENDED
        if rules.problem:
            return Denial.RULES_UNREADABLE
        resident = self.residents.get(name)
        rule = resident.rule if resident else SHUT_OUT
        if rule.schedules and not rule.revoked and not rules.clock_is_set:
            return Denial.CLOCK_NOT_SET
        return rule.refusal_at(datetime.now())

    @property
    def residents(self) -> Mapping[str, Resident]:
        """The people of the model in use, by name."""
        return self._rules.residents.get(self._checksum or "", {})

    def id_of(self, checksum: str | None, name: str | None) -> str | None:
        """The id behind a name in a recent model. The log may lag a model or two behind."""
        return self._ids.get(checksum, {}).get(name or "")

    def id_in_use(self, name: str) -> str:
        """The id behind a name in the model in use, or the name itself if no id is known."""
        return self.id_of(self._checksum, name) or name

    def problem(self) -> str | None:
        """What is keeping people out who ought to get in."""
        rules = self._rules
        if not rules.clock_is_set and any(each.rule.schedules for each in self.residents.values()):
            return "the clock is not synchronised, so people with hours or dates are refused"
        return rules.problem

    def is_suspended(self) -> bool:
        return self._rules.suspended

    def suspend(self, by: str) -> None:
        """Raises OSError if this cannot be saved; it then lasts until the daemon ends."""
        self._suspended_unsaved.add(by)
        try:
            suspension.suspend(self._paths, by)
            self._suspended_unsaved.discard(by)
        finally:
            self.refresh()

    def resume(self, only_by: str | None = None) -> None:
        if only_by and self._suspended_unsaved - {only_by}:
            raise NotYoursError("Face entry was suspended elsewhere, so it stays suspended.")
        self._suspended_unsaved.clear()
        suspension.resume(self._paths, only_by)
        self.refresh()

    def refresh(self) -> None:
        """Read the rules again. Do not call this on the thread that handles frames."""
        self._read()
        self.on_refresh()

    def _read(self) -> None:
        with self._mutex:
            began, residents, problem = time.monotonic(), self._rules.residents, None
            try:
                contents = read(self._paths)
                if (source := (contents.local.get("revision"), self.unsaved)) != self._made_from:
                    residents = {key: self._resolve(contents, key) for key in self._models}
                    self._made_from = source
            except (EdgefaceError, OSError) as error:
                residents, problem, self._made_from = {}, str(error), None
                if problem != self._rules.problem:
                    log.error("%s", error)
            end = suspension.next_end(self._paths)
            needs_clock = end is not None or any(
                r.rule.schedules for each in residents.values() for r in each.values()
            )
            clock_is_set = self._rules.clock_is_set or (needs_clock and self._ask_clock())
            if end is not None and clock_is_set and (now := self._steady_time()) >= end:
                with suppress(OSError):  # it stays suspended, and this is tried again
                    suspension.drop_ended(self._paths, now)
            suspended = bool(self._suspended_unsaved or suspension.suspended_by(self._paths))
            time.tzset()  # the time zone may have been set since the daemon started
            self._rules = Rules(residents, suspended, clock_is_set, problem, began)

    def _resolve(self, contents: Contents, checksum: str) -> dict[str, Resident]:
        roster, history, household = self._models[checksum], contents.history, contents.household
        if not isinstance(roster, Mapping):
            draft, roster = opening.preview(self._paths, roster)
            history, household = draft.history, draft.household
        if self.unsaved.changes:
            household = Household(merge(history, self.unsaved))
        names, residents = Names(old=contents.local.get("old_names", {})), {}
        for name, entry in roster.items():
            if record := household.by_id.get(entry.person):
                rule = household.rule_for(record) if record.is_resident else SHUT_OUT
                old_name = next(iter(names.old_names_of(record.ids)), None)
                residents[name] = Resident(record.id, rule, old_name)
        ids = {name: resident.id for name, resident in residents.items()}
        self._ids = dict([*self._ids.items()][-3:]) | {checksum: ids}
        return residents

    def _steady_time(self) -> float:
        """Unix time, except that it does not follow a clock that jumps ahead."""
        if self._clock_offset is None:
            self._clock_offset = time.time() - time.monotonic()
        return min(time.time(), time.monotonic() + self._clock_offset)

    def _ask_clock(self) -> bool:
        if time.monotonic() - self._clock_asked_at < CLOCK_SECONDS:
            return clock.TIMESYNCD_MARK.exists()
        self._clock_asked_at = time.monotonic()
        return clock.is_synchronised()
