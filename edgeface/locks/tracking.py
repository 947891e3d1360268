"""What is known of a smart lock's bolt and of its door, from reports that may be old."""

import math

from edgeface.locks.hardware import Bolt
from edgeface.locks.reports import DoorReport, LockReport

REJOIN_SECONDS = 30.0  # a lock may reconnect to a restarted broker this much later than the door
UNKNOWN_DOOR_SECONDS = 20.0  # for which a contact with no reading delays the locking
FRESH_READING_SECONDS = 60.0  # an older "open" does not stop the owner's own command


class BoltTracker:
    """Tells a lock's real answers from states that are retained, cached or repeated.

    A real answer is an action that the lock reports, or a change of state that arrives live.
    """

    def __init__(self) -> None:
        self.bolt = Bolt.UNKNOWN
        """The best guess at the bolt's position. Even a retained state updates it."""

        self.is_jammed = False
        """Stays true while the motor tries again, so that one jam raises one alert."""

        self.is_available = True
        self.may_be_open = False
        """While this is true, a live "locked" is a real answer. A retained "locked" does not clear
        it."""

        self._last_state: Bolt | None = None
        self._heard_live = self._retained_is_outdated = False
        self._hub_may_rejoin_until = -math.inf

    def hear(self, report: LockReport, now: float) -> Bolt | None:
        """Take in a report. Returns the bolt's position if the report is a real answer."""
        answer = None
        if report.state == Bolt.UNKNOWN:
            self.is_available = False
        elif state := report.state:
            answer = state if self._is_real_answer(report, now) else None
            # A repeated state must not overwrite what a later action has reported.
            if answer or state != self._last_state:
                self._set_bolt(state)
            if state != Bolt.LOCKED or not report.retained:
                self.may_be_open = state not in (Bolt.LOCKED, Bolt.UNLOCKING)
            self._last_state, self.is_available = state, True
            if not report.retained:
                self._heard_live, self._retained_is_outdated = True, False
                self._hub_may_rejoin_until = -math.inf
        if report.action:
            self._set_bolt(report.action)
        return report.action or answer

    def miss_reports(self, while_moving: bool) -> None:
        """Call this when reports may have been missed.

        A hub's next report may then be a cached state. If the bolt was likely to move meanwhile,
        the retained state is also too old to compare that report with.
        """
        self._last_state = None
        self._retained_is_outdated |= while_moving

    def lose_broker(self, now: float) -> None:
        """Call this while the broker is away.

        A hub announces its cached state when it rejoins. That may be "unlocked", from a turn by
        hand during the outage, and it would look like the answer to an unlock.
        """
        self._hub_may_rejoin_until = now + REJOIN_SECONDS

    def _is_real_answer(self, report: LockReport, now: float) -> bool:
        if report.retained:
            return False
        if report.state == Bolt.LOCKED:
            return self.may_be_open
        if report.state == Bolt.UNLOCKED and self._last_state == Bolt.LOCKING:
            return False  # a busy motor's answer, or a locking that failed
        if report.from_hub:
            may_be_cached = self._retained_is_outdated or now < self._hub_may_rejoin_until
            return self._last_state not in (None, report.state) and not may_be_cached
        return report.state != self._last_state or not self._heard_live

    def _set_bolt(self, bolt: Bolt) -> None:
        self.bolt = bolt
        if bolt not in (Bolt.LOCKING, Bolt.UNLOCKING):
            self.is_jammed = bolt == Bolt.JAMMED


class DoorTracker:
    """A door contact that reports over MQTT. Until its first report, the door counts as having
    none."""

    def __init__(self) -> None:
        self.is_open: bool | None = None
        self.is_unknown = self._last_reading = False
        self._unknown_since = self._opened_at = -math.inf

    def hear(self, report: DoorReport, now: float) -> None:
        if report.is_open is None and not self.is_unknown:
            self._unknown_since = now
        # A repeated "open" does not count as a new opening.
        if report.is_open and not self._last_reading:
            self._opened_at = -math.inf if report.retained else now
        if report.is_open is not None:
            self._last_reading = report.is_open
        self.is_open, self.is_unknown = report.is_open, report.is_open is None

    def lose_broker(self, now: float) -> None:
        """Call this throughout a loss of the broker, so that the wait for a reading starts when it
        returns."""
        if self.is_open is not None or self.is_unknown:
            self.is_open, self.is_unknown, self._unknown_since = None, True, now

    def is_worth_waiting_for(self, now: float) -> bool:
        return self.is_unknown and now - self._unknown_since < UNKNOWN_DOOR_SECONDS

    def has_just_opened(self, now: float) -> bool:
        return bool(self.is_open) and now - self._opened_at < FRESH_READING_SECONDS

    def forget_old_opening(self, now: float) -> None:
        if self.is_open and not self.has_just_opened(now):
            self.is_open, self.is_unknown, self._unknown_since = None, True, -math.inf
