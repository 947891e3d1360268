"""Turns the rows that the daemon logs into notifications, one for each visit or fault.

A visit makes several rows, and a resident is often refused for a moment and then let in. So a
notification is held for some seconds, in which later rows can replace or cancel it. This module
reads no file and no clock.
"""

import math
from dataclasses import replace
from typing import NamedTuple

from edgeface.audit.store import Row
from edgeface.config.notify import Occasion
from edgeface.events import Cause, Denial, Kind
from edgeface.notify.notification import LET_IN_LATER, Notification

HOLD_SECONDS = 10.0  # time for a refused visitor to get in, or for a lost camera to come back
SHORT_HOLD_SECONDS = 1.0  # time for related rows to arrive, and to be written to the log
VISIT_SECONDS = 30.0  # refusals within this time belong to the visit that was already reported

REFUSALS = (Occasion.STRANGER, Occasion.REFUSED, Occasion.FORGERY)  # the least serious first
NOT_WAITING = (Denial.PASSING, Denial.TOO_FAR, Denial.JUST_OPENED, Denial.ENROLLING)
ALERTS: dict[str | None, Occasion] = {
    Cause.LOCK_JAMMED: Occasion.LOCK_FAILED,
    Cause.LOCK_SILENT: Occasion.LOCK_FAILED,
    Cause.LOCK_UNREACHABLE: Occasion.LOCK_FAILED,
    Cause.CONTACT_UNKNOWN: Occasion.LOCK_FAILED,
    Cause.FAULT: Occasion.LOCK_FAILED,
    Cause.DOOR_OPEN: Occasion.LEFT_OPEN,
    Cause.LENS_VEILED: Occasion.FAULT,
    Cause.WRONG_ROTATION: Occasion.FAULT,
    Cause.MIRRORED: Occasion.FAULT,
    Cause.LAMP_FAILED: Occasion.FAULT,
    Cause.SPEAKER_FAILED: Occasion.FAULT,
}
OTHER_EVENTS: dict[str, Occasion] = {
    Kind.DOOR_HELD_OPEN: Occasion.LEFT_OPEN,
    Kind.DOOR_FORCED: Occasion.FORCED,
    Kind.FAULT: Occasion.FAULT,
    Kind.MODEL_REJECTED: Occasion.FAULT,
}


class _Held(NamedTuple):
    notification: Notification
    until: float


class _Refusals(NamedTuple):
    """The refusals of one visitor so far."""

    worst: Occasion
    reasons: frozenset[str | None]
    ends: float


class Incidents:
    """`now` is monotonic time."""

    def __init__(self) -> None:
        self._held: list[_Held] = []
        self._visits: dict[tuple[str, ...], _Refusals] = {}
        """By the person's id. Visitors who resemble nobody share the empty key."""

        self._grants: dict[str | None, float] = {}
        """The time of each person's last grant, whose row has the visit's page."""

        self._arrived_at: dict[str, float] = {}
        self._enrolling_until = -math.inf

    def add(self, row: Row, now: float, is_quiet: bool = False) -> None:
        person = row.person_id or row.resembled_id
        people = (person,) if person else ()

        def about(occasion: Occasion, detail: str | None = None) -> Notification:
            return Notification(occasion, row.time, row.reason, people, None, detail, row.simulated)

        self._visits = {who: visit for who, visit in self._visits.items() if now < visit.ends}
        grant_time = self._grants.get(person, row.time)
        match row.event, row.reason:
            case (Kind.DENIED, Denial.NOT_LIVE) | (Kind.ALERT, Cause.CHALLENGES_FAILED):
                self._refuse(about(Occasion.FORGERY), now)
            case Kind.ENROLMENT_STARTED | Kind.ENROLMENT_ENDED, _:
                # The unknown face just before and after an enrolment is the person being added.
                self._take(Occasion.STRANGER)
                self._enrolling_until = now + HOLD_SECONDS
            case Kind.DENIED, _ if not person and now < self._enrolling_until:
                pass
            case Kind.DENIED, reason if reason not in NOT_WAITING:
                self._refuse(about(Occasion.REFUSED if person else Occasion.STRANGER), now)
            case Kind.PAUSED, Cause.TOO_MANY_FAILURES if is_quiet and () in self._visits:
                # Quiet hours hold back a stranger, but one who keeps trying is an alarm.
                self._take(Occasion.STRANGER)
                self._hold(about(Occasion.STRANGER), now)
            case Kind.GRANTED, Cause.PHONE if (
                person
            ):  # an opening by phone clears no suspected forgery
                self._grants[person] = row.time
                self._take(Occasion.REFUSED, people)
            case Kind.GRANTED, _ if person:
                self._grants[person] = row.time
                self._let_in(about(Occasion.ARRIVAL), now)
            case Kind.UNLOCKED | Kind.UNLOCK_SENT, Cause.FACE | Cause.PHONE if person:
                self._arrive(replace(about(Occasion.ARRIVAL), time=grant_time), now)
            case Kind.UNLOCK_FAILED, reason if reason != Cause.COMMAND:
                failure = replace(about(Occasion.LOCK_FAILED, row.detail), time=grant_time)
                self._held = [h for h in self._held if h.notification.subject != failure.subject]
                self._hold(failure, now)
            case Kind.ALERT, reason if reason in ALERTS:
                self._hold(about(ALERTS[reason], row.detail), now)
            case Kind.CAMERA_LOST, _:
                # Its reason may quote the camera's address, which is not for a third party.
                self._hold(replace(about(Occasion.CAMERA_LOST), reason=None), now, HOLD_SECONDS)
            case Kind.CAMERA_RESTORED, _:
                self._take(Occasion.CAMERA_LOST)
            case event, _ if event in OTHER_EVENTS:
                self._hold(replace(about(OTHER_EVENTS[event]), reason=event), now)

    def release(self, now: float) -> list[Notification]:
        """Hand over those that have been held for long enough."""
        ready = [held.notification for held in self._held if now >= held.until]
        self._held = [held for held in self._held if now < held.until]
        return ready

    def _refuse(self, refusal: Notification, now: float) -> None:
        people, occasion = refusal.people, refusal.occasion
        visit = self._visits.get(people)
        if visit and refusal.reason in visit.reasons and occasion == Occasion.STRANGER:
            visit = None  # the door gives each reason once in a visit, so this is a new visitor
        is_worse = not visit or REFUSALS.index(occasion) > REFUSALS.index(visit.worst)
        worst = visit.worst if visit and not is_worse else occasion
        reasons = (visit.reasons if visit else frozenset()) | {refusal.reason}
        self._visits[people] = _Refusals(
            worst, reasons, visit.ends if visit else now + VISIT_SECONDS
        )
        if not is_worse:
            return
        replaced = []
        if people:  # the stranger of a moment ago was probably this person
            replaced = self._take(Occasion.STRANGER) + self._take(Occasion.REFUSED, people)
            self._visits.pop((), None)
        until = min((held.until for held in replaced), default=now + HOLD_SECONDS)
        self._held.append(_Held(refusal, max(until, now + SHORT_HOLD_SECONDS)))

    def _let_in(self, grant: Notification, now: float) -> None:
        """A grant cancels the refusals that led up to it."""
        self._take(Occasion.STRANGER)
        self._visits.pop((), None)
        self._take(Occasion.REFUSED, grant.people)
        # The owner still hears of a suspected forgery: it may have been a recording that got in.
        if (visit := self._visits.pop(grant.people, None)) and visit.worst == Occasion.FORGERY:
            self._take(Occasion.FORGERY, grant.people)
            self._hold(replace(grant, occasion=Occasion.FORGERY, reason=LET_IN_LATER), now)
            self._arrived_at[grant.people[0]] = now

    def _arrive(self, arrival: Notification, now: float) -> None:
        """A resident who stays at the door is let in twice, and has still arrived only once."""
        [person] = arrival.people
        last, self._arrived_at[person] = self._arrived_at.get(person), now
        if last is None or now - last >= VISIT_SECONDS:
            self._hold(arrival, now)

    def _hold(self, notification: Notification, now: float, seconds: float | None = None) -> None:
        if all(held.notification.subject != notification.subject for held in self._held):
            self._held.append(_Held(notification, now + (seconds or SHORT_HOLD_SECONDS)))

    def _take(self, occasion: Occasion, people: tuple[str, ...] = ()) -> list[_Held]:
        """Remove and return the held notifications of this occasion and these people."""
        taken = [
            held
            for held in self._held
            if (held.notification.occasion, held.notification.people) == (occasion, people)
        ]
        self._held = [held for held in self._held if held not in taken]
        return taken
