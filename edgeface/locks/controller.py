"""The lock's own thread. It applies the policy, and does all I/O for the lock and the panel."""

import queue
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial

from edgeface.config.lock import LockSettings
from edgeface.errors import EdgefaceError
from edgeface.events import Cause, Event, Kind
from edgeface.locks.fittings import Fittings
from edgeface.locks.hardware import LockError, LockNews
from edgeface.locks.indicator import Indicator
from edgeface.locks.policy import LockPolicy

POLL_SECONDS = 0.02  # while a switch is fitted or the indicator is signalling
REST_SECONDS = 0.25
LATE_SECONDS = 2.0  # an unlock that has waited this long for the thread is not wanted any more
STALLED_SECONDS = 5.0


class LockController:
    """Other threads only queue requests, so a slow lock never makes them wait.

    Until `start` is called there is no thread, and `catch_up` drives it by a video file's clock.
    `report` must never block.
    """

    def __init__(
        self,
        fittings: Fittings,
        settings: LockSettings,
        clock: Callable[[], float],
        report: Callable[[Event], None],
    ) -> None:
        self.policy = LockPolicy(
            settings.hold_seconds, settings.held_open_seconds, settings.is_smart
        )
        self._actuator, self._panel = fittings.actuator, fittings.panel
        self._deadman, self._hold_seconds = fittings.deadman, settings.hold_seconds
        self._clock, self._report = clock, report
        self._indicator = Indicator()
        self._requests: queue.SimpleQueue[Callable[[], object]] = queue.SimpleQueue()
        self._lit = self._started = self._closed = False
        self._thread = threading.Thread(target=self._keep_watch, name="lock", daemon=True)
        self._last_round = time.monotonic()
        self._failure: Exception | None = None
        self._alerted: Cause | None = None
        self._waiting: list[Event] = []
        """An `unlocked` event for each unlock, held back until a smart lock answers."""

        self._unconfirmed: list[Event] = []
        """The unlocks of this hold that the lock never confirmed. They are reported if it opens
        late."""

        self._has_opened = False

    @property
    def locked(self) -> bool:
        return not (self.policy.unlocked or self._actuator.is_open)

    @property
    def problem(self) -> str | None:
        return str(problem) if (problem := self._actuator.problem) else None

    def start(self) -> None:
        self._started = True
        self._thread.start()

    def unlock(self, cause: Cause, person: str | None = None) -> None:
        self._requests.put(partial(self._unlock, cause, person, asked_at=self._clock()))

    def lock(self, cause: Cause) -> None:
        """Somebody asked for this, so it also locks a smart lock that a person opened."""
        self._requests.put(partial(self._lock, cause, whoever_opened=True))
        if self._actuator.has_motor:
            self._requests.put(self.make_round)  # so that after `flush` the status is up to date

    def signal(self, event: Event) -> None:
        self._requests.put(lambda: self._indicator.signal(event, self._clock()))

    def flush(self) -> None:
        """Wait until the requests so far have been carried out."""
        if self._thread.is_alive():
            done = threading.Event()
            self._requests.put(done.set)
            if not done.wait(STALLED_SECONDS):
                raise EdgefaceError("The lock does not respond.")

    def catch_up(self, t: float) -> None:
        """For a video file: carry out the requests, and relock at the exact due time if that is
        before `t`."""
        if self._started:
            return
        while not self._requests.empty():
            self._requests.get()()
        if self.policy.unlocked and t >= self.policy.relock_at:
            self._apply(self.policy.tick(self.policy.relock_at))

    def check(self) -> bool:
        """True if the thread is still making its rounds. Raises if it has failed."""
        if self._failure:
            raise EdgefaceError(f"The door's pins failed: {self._failure}") from self._failure
        return time.monotonic() - self._last_round < STALLED_SECONDS

    def close(self, cause: Cause) -> None:
        """Lock the door, and end the thread."""
        if self._thread.is_alive():
            self._requests.put(partial(self._end, cause))
            self._thread.join(STALLED_SECONDS)
            if self._thread.is_alive():
                raise EdgefaceError("The lock's thread has hung. Run `edgeface lock`.")
        else:
            self._end(cause)

    def _keep_watch(self) -> None:
        try:
            while not self._closed:
                with suppress(queue.Empty):
                    self._requests.get(timeout=self.make_round())()
        except Exception as error:
            self._failure = error
            self._end(Cause.FAULT)

    def make_round(self) -> float:
        """Read the switches and tend the lock once. Returns the seconds until the next round."""
        self._last_round = time.monotonic()
        t, policy, actuator = self._clock(), self.policy, self._actuator
        switches = self._panel.read()
        wired_contact = switches.door_open
        if wired_contact is None:
            switches = switches._replace(door_open=actuator.door_open)
        self._wait_for_motor(t)
        self._apply(policy.sense(t, switches, actuator.is_open))
        if policy.exit_pressed(t, switches):
            self._unlock(Cause.EXIT_BUTTON, None, asked_at=t)
        actuator.tend(wired_contact, policy.held_open)
        self._pass_on_news()
        self._watch_for_trouble()
        lit = (policy.unlocked and self._has_opened) or self._indicator.is_on(t)
        if lit != self._lit:
            self._panel.light(lit)
            self._lit = lit
        busy = any(each is not None for each in switches) or self._indicator.is_signalling(t)
        busy = busy or actuator.is_opening
        return max(0, min(POLL_SECONDS if busy else REST_SECONDS, policy.relock_at - self._clock()))

    def _unlock(self, cause: Cause, person: str | None, asked_at: float) -> None:
        t = self._clock()
        self._wait_for_motor(t)
        self._apply(self.policy.tick(t))
        is_late = t - asked_at > LATE_SECONDS
        if self._actuator.has_motor:
            self._unlock_motor(Event(Kind.UNLOCKED, t, person, cause), cause, is_late)
        elif not is_late and self.policy.would_unlock(t, cause, person):
            self._expect_within(self._hold_seconds + LATE_SECONDS)
            self._actuator.unlock()
            self._has_opened = True
            self._apply(self.policy.unlock(self._clock(), cause, person))

    def _unlock_motor(self, unlocked: Event, cause: Cause, is_late: bool) -> None:
        """The command is sent even during a hold, because someone may have turned the bolt by
        hand."""
        self._expect_within(self._hold_seconds + LATE_SECONDS)
        try:
            if is_late:
                raise LockError(Cause.FAULT, "The lock did not open: the door was too busy.")
            self._actuator.unlock()
        except LockError as error:
            self._tell([unlocked], LockNews(Kind.UNLOCK_FAILED, error.cause, str(error)))
            self._alert(error)
        else:
            self._waiting.append(unlocked)
            self.policy.unlock(self._clock(), cause, unlocked.person)
            self._wait_for_motor(self._clock())
        self._apply([])

    def _wait_for_motor(self, t: float) -> None:
        if self._actuator.is_opening:
            self.policy.wait_for_motor(t)

    def _pass_on_news(self) -> None:
        for news in self._actuator.news():
            if news.kind == Kind.UNLOCKED_EXTERNALLY:
                self._report(Event(news.kind, self._clock(), None, news.reason, detail=news.detail))
                continue
            waiting, self._waiting = self._waiting, []
            if news.kind == Kind.UNLOCKED:
                waiting, self._unconfirmed = self._unconfirmed + waiting, []
            else:
                self._unconfirmed += waiting
            self._has_opened = news.kind != Kind.UNLOCK_FAILED
            self._tell(waiting, news)

    def _tell(self, waiting: list[Event], news: LockNews) -> None:
        for event in waiting:
            reason, t = news.reason or event.reason, self._clock()
            self._report(replace(event, event=news.kind, t=t, reason=reason, detail=news.detail))

    def _lock(self, cause: Cause, whoever_opened: bool = False) -> None:
        if cause == Cause.COMMAND:
            self._actuator.insist()
        self._actuator.lock(whoever_opened)
        self._apply(self.policy.lock(self._clock(), cause))

    def _end(self, cause: Cause) -> None:
        self._closed = True
        self._lock(cause)

    def _apply(self, events: list[Event]) -> None:
        if not self.policy.unlocked:
            self._actuator.lock()
        self._pass_on_news()
        if not self.policy.unlocked:
            self._unconfirmed, self._has_opened = [], False
        self._expect_within(self.policy.relock_at - self._clock())
        for event in events:
            self._report(event)

    def _expect_within(self, seconds: float) -> None:
        if self._deadman:
            self._deadman.expect_within(seconds)

    def _watch_for_trouble(self) -> None:
        problem = self._actuator.problem
        if problem and problem.cause != self._alerted:
            self._alert(problem)
        self._alerted = problem.cause if problem else None

    def _alert(self, problem: LockError) -> None:
        alert = Event(Kind.ALERT, self._clock(), reason=problem.cause, detail=str(problem))
        self._alerted = problem.cause
        self._indicator.signal(alert, alert.t)
        self._report(alert)
