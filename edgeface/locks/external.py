"""Reports each opening of a smart lock by key, keypad or app, once, and with its method."""

import math

from edgeface.events import Kind, Method
from edgeface.locks.hardware import LockNews
from edgeface.locks.opening import MOTOR_SECONDS

METHOD_SECONDS = 2.0  # the report of how a lock was opened may follow its state by this long


class ExternalOpenings:
    """One opening can bring several reports, in any order: the method, the state and the latch."""

    def __init__(self) -> None:
        self._method: Method | None = None
        self._method_at = self._opened_at = -math.inf
        self._due_at = math.inf
        self._detail: str | None = None
        self._ready: list[LockNews] = []

    def hear_method(self, method: Method, now: float) -> None:
        self._method, self._method_at = method, now

    def is_by_a_person(self, now: float) -> bool:
        """A lock reports this door's own command as an app's, so an app does not count as a
        person."""
        return self._recent_method(now) not in (None, Method.APP)

    def begin(self, now: float) -> bool:
        """Call this when the lock says that it has opened. False means a repeat of the same
        opening."""
        if now - self._opened_at <= MOTOR_SECONDS:
            return False
        self._opened_at, self._method = now, self._recent_method(now)
        return True

    def announce(self, now: float, may_be_ours: bool) -> None:
        self._due_at = now + METHOD_SECONDS
        self._detail = "It may have obeyed this door's own unlock late." if may_be_ours else None

    def end(self) -> None:
        """Call this when the lock has locked."""
        self._flush()
        self._opened_at, self._method = -math.inf, None

    def news(self, now: float) -> list[LockNews]:
        if self._method or now >= self._due_at:
            self._flush()
        ready, self._ready = self._ready, []
        return ready

    def _recent_method(self, now: float) -> Method | None:
        return self._method if now - self._method_at <= MOTOR_SECONDS else None

    def _flush(self) -> None:
        if self._due_at < math.inf:
            self._due_at = math.inf
            self._ready.append(LockNews(Kind.UNLOCKED_EXTERNALLY, self._method, self._detail))
