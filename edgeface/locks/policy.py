"""Decides when the lock is open. It takes requests, switch readings and times, and does no I/O."""

import math

from edgeface.events import Cause, Event, Kind
from edgeface.locks.hardware import Switches

DEBOUNCE_SECONDS = 0.05
LATCH_SECONDS = 1.0  # a door pushed just as it relocked was not forced
MOST_HOLDS = 3  # however many people come, one opening lasts no longer than this many holds


class Debounced:
    """A switch whose state changes only once a new reading has lasted."""

    def __init__(self, state: bool | None) -> None:
        self.state = state
        self._reading = state
        self._since = 0.0

    def changed(self, reading: bool | None, t: float) -> bool:
        if reading is None:
            return False
        if reading != self._reading:
            self._reading, self._since = reading, t
        if reading == self.state or t - self._since < DEBOUNCE_SECONDS:
            return False
        self.state = reading
        return True


class LockPolicy:
    def __init__(self, hold_seconds: float, held_open_seconds: float, has_bolt: bool = False):
        """A bolt, unlike a strike, cannot lock while the door stands open."""
        self.unlocked = False
        self.relock_at = math.inf
        self._hold_seconds, self._held_open_seconds = hold_seconds, held_open_seconds
        self._has_bolt = has_bolt
        self._latest_relock = self._locked_at = -math.inf
        self._held_open_at = math.inf
        self.held_open = False
        self._admitted: set[str | None] = set()
        self._contact = Debounced(None)
        self._has_reading = False
        # Each button counts as pressed until it is seen released, so a stuck one does not act at
        # every start.
        self._exit_button, self._request_button = Debounced(True), Debounced(True)

    @property
    def door_open(self) -> bool | None:
        """None without a contact, or while its reading is unknown."""
        return self._contact.state if self._has_reading else None

    def would_unlock(self, t: float, cause: Cause, person: str | None) -> bool:
        """While the lock is open, only a new person, press or command extends the hold."""
        if not self.unlocked:
            return True
        is_new = cause != Cause.FACE or person not in self._admitted
        return is_new and self.relock_at < min(t + self._hold_seconds, self._latest_relock)

    def unlock(self, t: float, cause: Cause, person: str | None = None) -> list[Event]:
        if not self.would_unlock(t, cause, person):
            return []
        if not self.unlocked:
            self.unlocked, self.relock_at, self._admitted = True, t, set()
            self._latest_relock = t + MOST_HOLDS * self._hold_seconds
        self._admitted.add(person)
        self.restart_hold(t)
        return [Event(Kind.UNLOCKED, t, person, cause)]

    def restart_hold(self, t: float) -> None:
        if self.unlocked:
            self.relock_at = max(self.relock_at, min(t + self._hold_seconds, self._latest_relock))

    def wait_for_motor(self, t: float) -> None:
        """The hold begins only when the lock has answered."""
        if self.unlocked:
            self._latest_relock = max(self._latest_relock, t + self._hold_seconds)
            self.restart_hold(t)

    def lock(self, t: float, cause: Cause) -> list[Event]:
        if not self.unlocked:
            return []
        self.unlocked, self.relock_at, self._locked_at = False, math.inf, t
        return [Event(Kind.LOCKED, t, reason=cause)]

    def tick(self, t: float) -> list[Event]:
        if t >= self.relock_at and self._has_bolt and self.door_open:
            self.relock_at = t + self._hold_seconds
        events = self.lock(t, Cause.TIMEOUT) if t >= self.relock_at else []
        if t >= self._held_open_at and self.door_open:
            self._held_open_at, self.held_open = math.inf, True
            events.append(Event(Kind.DOOR_HELD_OPEN, t))
        return events

    def sense(self, t: float, switches: Switches, bolt_open: bool = False) -> list[Event]:
        """Take a reading of the contact and the request button."""
        self._has_reading = switches.door_open is not None
        events = self.tick(t)
        at_start = self._contact.state is None
        if self._contact.changed(switches.door_open, t):
            self._held_open_at = t + self._held_open_seconds if self.door_open else math.inf
            self.held_open = False
            if not at_start:
                events += self._door_moved(t, bolt_open)
        if self._request_button.changed(switches.request_pressed, t) and switches.request_pressed:
            events.append(Event(Kind.REQUESTED, t, reason=Cause.BUTTON))
        return events

    def exit_pressed(self, t: float, switches: Switches) -> bool:
        """Take a reading of the exit button. True once for each press."""
        return self._exit_button.changed(switches.exit_pressed, t) and bool(switches.exit_pressed)

    def _door_moved(self, t: float, bolt_open: bool) -> list[Event]:
        if not self.door_open:
            return [Event(Kind.DOOR_CLOSED, t), *self.lock(t, Cause.DOOR_CLOSED)]
        allowed = self.unlocked or bolt_open or t - self._locked_at < LATCH_SECONDS
        return [Event(Kind.DOOR_OPENED if allowed else Kind.DOOR_FORCED, t)]
