"""A motorised lock that is reached over MQTT.

A relay locks by itself when nothing drives it, but a motorised lock stays as it was left. So a
marker file is written before each unlock, and stays until the lock confirms that it is locked. The
lock's last report may be out of date, so it never stops a command from being sent.
"""

import math
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Protocol

from edgeface.events import Cause, Kind
from edgeface.locks.external import ExternalOpenings
from edgeface.locks.hardware import Actuator, Bolt, LockError, LockNews
from edgeface.locks.marker import MarkerContent, RelockMarker
from edgeface.locks.opening import LATE_COMMAND_SECONDS, MOTOR_SECONDS, Opening
from edgeface.locks.reports import DoorReport, LinkReport, LockReport
from edgeface.locks.tracking import REJOIN_SECONDS, BoltTracker, DoorTracker

SETTLE_SECONDS = 1.0  # a bolt thrown at a door that is still bouncing jams
WALK_THROUGH_SECONDS = 15.0  # for someone who opens the lock while we are trying to lock it
FIRST_RETRY_SECONDS = 3.0
LONGEST_RETRY_SECONDS = 30.0  # spares the motor and the battery of a jammed lock
CLOSE_SECONDS = 4.0  # well within the time that systemd allows a stop
POLL_SECONDS = 0.05
SHUT = (Bolt.LOCKED, Bolt.UNLOCKING)

CHECK_THE_LOCK = "Check it, its battery and its hub."
JAMMED = LockError(Cause.LOCK_JAMMED, "The lock has jammed. Check that the door is shut.")
UNREACHABLE = LockError(
    Cause.LOCK_UNREACHABLE, "The lock is out of reach: the broker does not answer."
)
NOT_OPENED = LockError(Cause.LOCK_SILENT, f"The lock did not open when told to. {CHECK_THE_LOCK}")
NOT_LOCKED = LockError(
    Cause.LOCK_SILENT, f"The lock has not said that it has locked. {CHECK_THE_LOCK}"
)
DOOR_OPEN = LockError(
    Cause.DOOR_OPEN,
    "The door is not locked, because it stands open. If it is shut, check its contact, and "
    "then tell it to lock.",
)
CONTACT_UNKNOWN = LockError(
    Cause.CONTACT_UNKNOWN,
    "The door contact gives no reading, so the bolt was thrown without it. Check that the door is "
    "shut, and check the contact.",
)


class Link(Protocol):
    reports_state: bool
    connected: bool

    def answers(self) -> bool:
        """True if the broker answers right now, so that a command would not wait in a buffer."""

    def send(self, unlock: bool, force: bool = False) -> None:
        """`force` asks the far end not to hold a lock command back for its own door contact."""

    def reports(self) -> list[LinkReport]:
        """The reports that have arrived since the last call."""

    def close(self) -> None: ...


class SmartLock(Actuator):
    has_motor = True

    def __init__(self, link: Link, marker: Path, clock: Callable[[], float] = time.monotonic):
        self._link, self._marker, self._clock = link, RelockMarker(marker), clock
        self._tracker, self._door = BoltTracker(), DoorTracker()
        self._external = ExternalOpenings()
        self._opening: Opening | None = None
        """The hold that is running, if any."""

        self._news: list[LockNews] = []
        self._failed_opening: LockError | None = None
        """The last failure to open. It is shown as a problem until the lock really moves."""

        self._unanswered_unlocks = 0
        self._unlock_sent_at = self._lock_sent_at = -math.inf
        self._lock_was_answered = False
        self.said_locked = False
        """The lock's last real answer was "locked", and it came after the door's last unlock."""

        self._lock_is_due = self._marker.exists
        """A lock command must still be sent, whatever the lock says."""

        self._waiting_since = math.inf
        self._retry_at, self._retry_in = -math.inf, FIRST_RETRY_SECONDS
        self._connected_at, self._cut_off_at = clock(), -math.inf

        self._wired_contact: bool | None = None
        self._door_at_rest = -math.inf
        self._held_open = self._owner_insists = self._locked_blindly = False

        if self._marker.exists:
            self._resume(self._marker.read())
        self._publish_state()

    def unlock(self) -> None:
        try:
            opening = self._send_unlock()
        except LockError as error:
            if self._link.reports_state:
                self._failed_opening = error
            raise
        else:
            opening.ask(self._clock())
            self._follow_opening(opening)
        finally:
            self._publish_state()

    def lock(self, whoever_opened: bool = False) -> None:
        if not (self._opening or whoever_opened):
            return
        self._listen()
        if self._opening:
            self._end_opening(self._opening)
        self._retry_soon()
        if self._marker.exists:
            self._lock_is_due = True
        elif self._known_bolt() == Bolt.LOCKED and not self._door_is_open and self._link.answers():
            self._send_lock()  # a lock that is locked already may not answer, so do not wait
            self._waiting_since, self._owner_insists = math.inf, False
        else:
            self._marker.update(MarkerContent(Bolt.UNLOCKED, 0))
            self._tracker.may_be_open, self.said_locked, self._lock_is_due = True, False, True
        self._publish_state()

    def insist(self) -> None:
        self._listen()
        self._owner_insists = True
        self._door.forget_old_opening(self._clock())

    def listen(self, wired_contact: bool | None) -> None:
        """Take in the reports so far, and send nothing."""
        self._wired_contact = wired_contact
        self._listen()

    def tend(self, wired_contact: bool | None, held_open: bool = False) -> None:
        self._held_open = held_open
        self.listen(wired_contact)
        now = self._clock()
        if self._link.connected:
            self._connected_at = now
        else:
            self._door.lose_broker(now)
            if now - self._connected_at > MOTOR_SECONDS:  # not just slow to connect after a start
                self._tracker.lose_broker(now)
            if self._marker.exists:
                self._cut_off_at = now
                self._retry_at = min(self._retry_at, now + SETTLE_SECONDS)
        if self._door_is_open:
            self._door_at_rest = now + SETTLE_SECONDS
            self._waiting_since, self._owner_insists = math.inf, False
            self._retry_soon()
        if self._opening:
            self._follow_opening(self._opening)
        elif self._marker.exists:
            self._relock()
        self._publish_state()

    def news(self) -> list[LockNews]:
        news, self._news = self._news, []
        return self._external.news(self._clock()) + news

    def settle(self, seconds: float) -> bool:
        """Keep trying to lock, for at most `seconds`. Returns True if the lock has confirmed."""
        deadline = self._clock() + seconds
        while not self.try_to_finish():
            if self._door_is_open or self._clock() >= deadline:
                return False
            time.sleep(POLL_SECONDS)
        return True

    def try_to_finish(self) -> bool:
        """Make one attempt to lock, in a process that is about to end and cannot wait for a failed
        contact."""
        self._door.is_unknown = False
        self.tend(self._wired_contact)
        return self._is_relocked

    def close(self) -> None:
        self.lock()
        self.settle(CLOSE_SECONDS)
        self._link.close()

    @property
    def _door_is_open(self) -> bool | None:
        return self._door.is_open if self._wired_contact is None else self._wired_contact

    @property
    def _is_relocked(self) -> bool:
        """True if the lock is known to be locked again.

        A motor that is still unlocking may answer "locked". So after an unlock with no answer,
        "locked" counts only once the motor has had time to finish and has been told to lock again.
        """
        if not self._marker.exists:
            return True
        motor_done_at = self._unlock_sent_at + MOTOR_SECONDS
        may_be_busy = self._unanswered_unlocks and self._lock_sent_at < motor_done_at
        return self.said_locked and not (self._lock_is_due or may_be_busy)

    def _resume(self, progress: MarkerContent) -> None:
        """Continue after a process that left the marker file. It may have sent a command just
        now."""
        self._unlock_sent_at = self._lock_sent_at = self._clock()
        self._unanswered_unlocks = progress.unanswered_unlocks
        self.said_locked = progress.bolt == Bolt.LOCKED
        self._tracker.may_be_open = progress.bolt == Bolt.UNLOCKED
        self._tracker.miss_reports(while_moving=progress.bolt == Bolt.UNKNOWN)

    def _send_unlock(self) -> Opening:
        if not self._link.answers():
            raise LockError(
                Cause.LOCK_UNREACHABLE, "The lock did not open: the broker did not answer."
            )
        self._listen()
        unanswered = self._unanswered_unlocks + 1
        try:
            self._marker.create(MarkerContent(Bolt.UNKNOWN, unanswered))
        except OSError as error:
            raise LockError(
                Cause.FAULT,
                f"The door was not unlocked, as a crash could then leave it open: {error}.",
            ) from error
        if not self._opening:
            self._opening = Opening(self._lock_sent_at, self._lock_was_answered)
        self._unanswered_unlocks = unanswered
        self._unlock_sent_at, self._waiting_since = self._clock(), math.inf
        self.said_locked = self._owner_insists = False
        self._link.send(unlock=True)
        return self._opening

    def _follow_opening(self, opening: Opening) -> None:
        now = self._clock()
        if opening.take_resend(now):
            with suppress(LockError):  # keep waiting for the answer to the first unlock
                self._send_unlock()
        if not opening.is_waiting:
            return
        if not self._link.reports_state:
            self._answer(opening, LockNews(Kind.UNLOCK_SENT))
        elif opening.has_opened:
            self._answer(opening, LockNews(Kind.UNLOCKED))
        elif self._known_bolt() == Bolt.UNLOCKED and opening.has_had_time_to_move(now):
            detail = "The lock last said that it was unlocked already."
            self._answer(opening, LockNews(Kind.UNLOCK_SENT, detail=detail))
        elif opening.is_overdue(now):
            self._give_up(opening, JAMMED if self._tracker.is_jammed else NOT_OPENED)

    def _end_opening(self, opening: Opening) -> None:
        if opening.is_waiting:
            detail = "It was told to lock again before it said that it had opened."
            self._answer(opening, LockNews(Kind.UNLOCK_FAILED, Cause.COMMAND, detail))
        self._opening = None

    def _give_up(self, opening: Opening, problem: LockError) -> None:
        self._failed_opening = problem
        self._answer(opening, LockNews(Kind.UNLOCK_FAILED, problem.cause, str(problem)))

    def _answer(self, opening: Opening, news: LockNews) -> None:
        opening.deadline, opening.is_unconfirmed = None, news.kind != Kind.UNLOCKED
        self._news.append(news)

    def _relock(self) -> None:
        now = self._clock()
        if self.said_locked and not self._lock_is_due:
            self._waiting_since, self._owner_insists = math.inf, False
            # The lock may still obey an unlock that it never answered, and may not report that.
            last_chance = self._unlock_sent_at + LATE_COMMAND_SECONDS
            if not self._unanswered_unlocks or self._lock_sent_at >= last_chance:
                self._finish()
                return
            motor_done_at = self._unlock_sent_at + MOTOR_SECONDS
            self._retry_at = last_chance if self._is_relocked else motor_done_at
        if now >= max(self._retry_at, self._door_at_rest):
            self._throw_bolt()

    def _throw_bolt(self) -> None:
        if not self._link.answers():
            self._waiting_since = min(self._waiting_since, self._clock())
            return
        self._listen()  # the round trip has delivered the latest reading of the door contact
        now = self._clock()
        is_blind = self._door.is_unknown and self._wired_contact is None and not self._owner_insists
        if self._door_is_open or (is_blind and self._door.is_worth_waiting_for(now)):
            return
        self._locked_blindly |= is_blind and not self.said_locked
        self._send_lock()
        self._waiting_since = min(self._waiting_since, now)
        self._retry_at = now + self._retry_in
        self._retry_in = min(2 * self._retry_in, LONGEST_RETRY_SECONDS)
        if not self._link.reports_state and self._link.answers():
            # The broker has the command, and this lock never answers.
            self._waiting_since = math.inf
            if now - self._cut_off_at > REJOIN_SECONDS:
                self._finish()

    def _send_lock(self) -> None:
        self._link.send(unlock=False, force=self._owner_insists)
        self._lock_sent_at = self._clock()
        self._lock_is_due = self._lock_was_answered = False

    def _finish(self) -> None:
        self._marker.remove()
        self._unanswered_unlocks, self._waiting_since, self._owner_insists = 0, math.inf, False

    def _retry_soon(self, seconds: float = 0) -> None:
        self._retry_at, self._retry_in = self._clock() + seconds, FIRST_RETRY_SECONDS

    def _listen(self) -> None:
        for report in self._link.reports():
            if isinstance(report, DoorReport):
                self._door.hear(report, self._clock())
                if self._owner_insists:
                    self._door.forget_old_opening(self._clock())
                self._locked_blindly &= self._door.is_unknown
            elif isinstance(report, LockReport):
                self._hear(report)
            else:
                self._door.lose_broker(self._clock())
                self._tracker.lose_broker(self._clock())
                self._tracker.miss_reports(while_moving=self._marker.exists)
                if self._opening:
                    self._opening.has_opened = False

    def _hear(self, report: LockReport) -> None:
        now, before = self._clock(), self._tracker.bolt
        answer = self._tracker.hear(report, now)
        bolt = self._tracker.bolt
        self.has_reported |= bolt != Bolt.UNKNOWN
        if report.method:
            self._external.hear_method(report.method, now)
        if bolt != Bolt.LOCKED:
            self.said_locked = False
        if answer in (Bolt.LOCKED, Bolt.UNLOCKED) and (bolt != before or report.action):
            self._failed_opening = None  # the lock has really moved
        if self._opening and (answer or bolt != before):
            self._opening.hear(answer or Bolt.UNKNOWN, now)
            if answer == Bolt.JAMMED and self._opening.is_waiting:
                self._give_up(self._opening, JAMMED)
        if answer == Bolt.LOCKED:
            self._hear_locked()
        elif bolt == Bolt.UNLOCKED and (answer or before in SHUT):
            has_moved = before in (*SHUT, Bolt.UNKNOWN) or bool(report.action)
            self._hear_opened(bool(answer), is_new=has_moved and self._external.begin(now))

    def _hear_locked(self) -> None:
        self._external.end()
        self._lock_was_answered = True
        if self._opening and self._opening.is_waiting:
            return  # this answers an earlier lock command, or the motor is still unlocking
        self.said_locked = True
        if not self._marker.exists:
            return
        if self._unanswered_unlocks or self._lock_is_due or self._opening:
            self._marker.update(MarkerContent(Bolt.LOCKED, self._unanswered_unlocks))
        else:
            self._finish()  # finish now, because the next report may be a person opening it

    def _hear_opened(self, is_real_answer: bool, is_new: bool) -> None:
        now, opening = self._clock(), self._opening
        by_a_person = self._external.is_by_a_person(now)
        may_be_ours = bool(self._unanswered_unlocks) and not by_a_person
        is_expected = bool(opening and (opening.is_waiting or opening.is_unconfirmed))
        if may_be_ours and is_real_answer and (is_new or is_expected):
            # A busy motor may say "unlocked" in answer to an earlier lock command. Then the unlock
            # is still unanswered.
            if not (opening and opening.lock_may_come_late(now)):
                self._unanswered_unlocks -= 1
            if opening and opening.is_unconfirmed:
                self._answer(opening, LockNews(Kind.UNLOCKED))
        if opening and by_a_person:
            opening.has_opened = False  # a person opened it, so the unlock is still unconfirmed
        if self._marker.exists:
            self._marker.update(MarkerContent(Bolt.UNLOCKED, self._unanswered_unlocks))
        if is_new:
            if not (is_expected and may_be_ours):
                self._external.announce(now, may_be_ours)
            is_our_motor = may_be_ours and now - self._unlock_sent_at < MOTOR_SECONDS
            self._retry_soon(0 if is_our_motor else WALK_THROUGH_SECONDS)

    def _known_bolt(self) -> Bolt:
        in_touch = self._link.connected and self._tracker.is_available
        return self._tracker.bolt if in_touch else Bolt.UNKNOWN

    def _publish_state(self) -> None:
        """Update the attributes that other threads read."""
        self.door_open = self._door.is_open
        self.is_opening = bool(self._opening and self._opening.is_waiting)
        self.problem = self._diagnose()
        self.bolt = self._describe_bolt()
        self.is_open = self.bolt != Bolt.LOCKED

    def _describe_bolt(self) -> Bolt:
        if not self._link.reports_state:
            if self._opening:
                return Bolt.TOLD_TO_OPEN
            return Bolt.LOCKING if self._marker.exists else Bolt.LOCKED
        bolt = self._known_bolt()
        if bolt != Bolt.LOCKED or self._is_relocked:
            return bolt
        if self.problem:
            return Bolt.UNKNOWN
        if self._opening:
            return Bolt.LOCKED if self.said_locked else Bolt.UNLOCKING
        return Bolt.LOCKING

    def _diagnose(self) -> LockError | None:
        now = self._clock()
        if self._tracker.is_jammed:
            return JAMMED
        if not self._link.connected and now - self._connected_at > MOTOR_SECONDS:
            return UNREACHABLE
        if self._held_open and self._door_is_open and not self._is_relocked:
            return DOOR_OPEN
        if self._failed_opening:
            return self._failed_opening
        if self._marker.exists and now - self._waiting_since > MOTOR_SECONDS:
            return NOT_LOCKED
        return CONTACT_UNKNOWN if self._locked_blindly else None
