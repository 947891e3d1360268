"""One hold of a smart lock: whether the bolt has opened, and when to tell it again."""

import math

from edgeface.locks.hardware import Bolt

MOTOR_SECONDS = 10.0  # a lock that takes longer than this counts as silent
LATE_COMMAND_SECONDS = 60.0  # a hub may hold a command back for this long
RESEND_SECONDS = 2.0
OPEN_ALREADY_SECONDS = 2.0  # for a lock that was last reported open to report otherwise


class Opening:
    """A motor that is still locking ignores an unlock.

    So the unlock is repeated while a recent lock command may still be running, and again when the
    lock says that it has locked.
    """

    def __init__(self, lock_sent_at: float, lock_was_answered: bool) -> None:
        self.deadline: float | None = None
        """When to stop waiting for the lock's answer. None if nobody is waiting."""

        self.has_opened = False
        self.is_unconfirmed = False
        """The unlock was reported as failed or unconfirmed, and the visitor may still be there."""

        self._lock_may_come_until = (
            -math.inf if lock_was_answered else lock_sent_at + LATE_COMMAND_SECONDS
        )
        self._asked_at = self._latest_deadline = self._resend_at = math.inf
        self._resend_until = lock_sent_at + MOTOR_SECONDS
        self._locking_until = -math.inf if lock_was_answered else self._resend_until

    @property
    def is_waiting(self) -> bool:
        return self.deadline is not None

    def ask(self, now: float) -> None:
        """Call this when an unlock has been sent for a visitor."""
        if self.lock_may_come_late(now):
            self._resend_until = now + MOTOR_SECONDS - RESEND_SECONDS
        self._resend_at = now + RESEND_SECONDS if now < self._resend_until else math.inf
        if not self.is_waiting:
            self.has_opened = False  # someone may have turned the bolt without a report
            self._asked_at = now
            self.deadline, self._latest_deadline = now + MOTOR_SECONDS, now + 2 * MOTOR_SECONDS

    def hear(self, answer: Bolt, now: float) -> None:
        self.has_opened = answer == Bolt.UNLOCKED
        if answer in (Bolt.UNLOCKING, Bolt.UNLOCKED):
            self._resend_at = math.inf
        if answer == Bolt.UNLOCKING:
            self._locking_until = -math.inf
        if answer == Bolt.LOCKING and self.is_waiting:
            self._wait_longer(now)
        if answer == Bolt.LOCKED and (self.is_waiting or now < self._locking_until):
            self._locking_until, self._resend_at = -math.inf, now
            self._wait_longer(now)

    def lock_may_come_late(self, now: float) -> bool:
        return now < self._lock_may_come_until

    def is_overdue(self, now: float) -> bool:
        return self.deadline is not None and now >= self.deadline

    def has_had_time_to_move(self, now: float) -> bool:
        return now >= max(self._asked_at + OPEN_ALREADY_SECONDS, self._locking_until)

    def take_resend(self, now: float) -> bool:
        """True if the unlock should be sent again now. It also schedules the next repeat."""
        if now < self._resend_at:
            return False
        self._resend_at = now + RESEND_SECONDS if now < self._resend_until else math.inf
        return True

    def _wait_longer(self, now: float) -> None:
        if now < self._latest_deadline:
            self.deadline = min(now + MOTOR_SECONDS, self._latest_deadline)
