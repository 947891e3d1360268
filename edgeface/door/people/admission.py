"""Whether someone who has been recognised may come in now."""

import logging
import os
import time
from datetime import datetime

from edgeface.door.config_file import Places
from edgeface.door.people.names import name_key
from edgeface.door.people.rules import read_rules, sole_use
from edgeface.errors import EdgefaceError
from edgeface.hardware import clock

log = logging.getLogger(__name__)


class Admission:
    """Reads the rules afresh for each question, so a revocation holds as soon as it is saved."""

    def __init__(self, places: Places, trust_clock: bool = False) -> None:
        self._places = places
        self._clock_is_set = trust_clock
        self._suspended_unsaved = False

    def refusal(self, name: str) -> str | None:
        if self.is_suspended():
            return "suspended"
        try:
            rule = read_rules(self._places.rules).get(name_key(name))
        except EdgefaceError as error:
            log.error("%s", error)
            return "rules_unreadable"
        if rule is None:
            return None
        if rule.revoked:
            return "revoked"
        if rule.depends_on_time and not self._clock_can_be_believed():
            return "clock_not_set"
        time.tzset()  # the time zone may have been set since the daemon started
        return rule.refusal_at(datetime.now())

    def problem(self) -> str | None:
        """What is keeping people out who ought to get in."""
        try:
            rules = read_rules(self._places.rules).values()
        except EdgefaceError as error:
            return str(error)
        if any(rule.depends_on_time for rule in rules) and not self._clock_can_be_believed():
            return "the clock is not synchronised, so people with hours or dates are refused"
        return None

    def is_suspended(self) -> bool:
        return self._suspended_unsaved or os.path.lexists(self._places.suspension)

    def set_suspended(self, suspended: bool) -> None:
        """Raises OSError if this cannot be saved; a suspension then lasts until the daemon ends."""
        self._suspended_unsaved = suspended
        with sole_use(self._places.state):
            if suspended:
                self._places.suspension.touch(mode=0o600)
            else:
                self._places.suspension.unlink(missing_ok=True)
        self._suspended_unsaved = False

    def _clock_can_be_believed(self) -> bool:
        self._clock_is_set = self._clock_is_set or clock.is_synchronised()
        return self._clock_is_set
