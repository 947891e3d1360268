"""Opening the door for a paired phone. The daemon decides this itself, whatever the site shows."""

import queue
import threading
import time
from contextlib import suppress

from edgeface.audit.reports import Report
from edgeface.control.unlocking import LockAnswer, Refusal, UnlockRefusedError, UnlockRequest
from edgeface.door.daemon import Daemon
from edgeface.events import Denial, Event, Kind
from edgeface.locks.opening import MOTOR_SECONDS
from edgeface.people.admission import Admission

OLDEST_REQUEST_SECONDS = 5.0  # after a longer delay, whoever asked may have walked away
ANSWER_SECONDS = 2 * MOTOR_SECONDS + 2  # by then a smart lock has answered, or been given up on
LOCK_ANSWERS = (Kind.UNLOCKED, Kind.UNLOCK_SENT, Kind.UNLOCK_FAILED)


class PhoneUnlocker:
    def __init__(self, daemon: Daemon, admission: Admission, is_allowed: bool) -> None:
        self.is_allowed = is_allowed
        self._daemon, self._admission = daemon, admission
        self._one_at_a_time = threading.Lock()
        self._answers: queue.Queue[Event] = queue.Queue(1)
        daemon.listeners.append(self._keep_first_answer)

    def unlock(self, request: UnlockRequest) -> LockAnswer:
        """Raises UnlockRefusedError, or returns what the lock did."""
        if not self.is_allowed:
            raise UnlockRefusedError(Refusal.NOT_ALLOWED)
        if not self._one_at_a_time.acquire(timeout=OLDEST_REQUEST_SECONDS):
            raise UnlockRefusedError(Refusal.TOO_LATE)
        try:
            name = self._check_rules(request)
            if not 0 <= time.monotonic() - request.sent_at <= OLDEST_REQUEST_SECONDS:
                raise UnlockRefusedError(Refusal.TOO_LATE)
            self._answers = queue.Queue(1)
            self._daemon.unlock_for_phone(request.phone, name)
            return self._wait_for_answer()
        finally:
            self._one_at_a_time.release()

    def _check_rules(self, request: UnlockRequest) -> str | None:
        """Returns the name of the phone's person, if it has one.

        A suspension does not stop an owner's phone. That phone could end the suspension anyway,
        which would let faces in again too.
        """
        self._admission.refresh()
        residents = self._admission.residents.items()
        name = next((name for name, each in residents if each.id == request.person_id), None)
        if name:
            denial = self._admission.refusal(name, despite_suspension=request.is_owner)
            if denial:
                raise UnlockRefusedError(denial)
        elif request.person_id or not request.is_owner:
            raise UnlockRefusedError(Denial.UNKNOWN)
        return name

    def _wait_for_answer(self) -> LockAnswer:
        status = self._daemon.status()
        is_smart = status.bolt is not None
        with suppress(queue.Empty):
            event = self._answers.get(block=is_smart, timeout=ANSWER_SECONDS)
            return LockAnswer(event.event, event.detail)
        # A relay that is open already gives no new event.
        return LockAnswer(Kind.UNLOCK_FAILED if is_smart or status.locked else Kind.UNLOCKED)

    def _keep_first_answer(self, report: Report) -> None:
        if report.event.event in LOCK_ANSWERS:
            with suppress(queue.Full):
                self._answers.put_nowait(report.event)
