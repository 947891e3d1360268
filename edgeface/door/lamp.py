"""Switches the lamp at planned moments, on a thread of its own so that no frame can delay it."""

import math
import threading
from collections import deque
from collections.abc import Callable, Sequence
from typing import NamedTuple

from edgeface.errors import EdgefaceError
from edgeface.events import Event, Kind
from edgeface.locks.deadman import Deadman

# More than three flashes in a second can cause seizures, and a flash is two switchings.
SHORTEST_HOLD_SECONDS = 0.18
_FROZEN_SECONDS = 3.0  # a process that leaves the lamp on for this long unattended is killed
_ROUND_SECONDS = 0.5


class Switching(NamedTuple):
    t: float
    on: bool


class Lamp:
    """For a video file it is not started, and `catch_up` switches it by the file's clock."""

    def __init__(
        self,
        set_pin: Callable[[bool], None],
        clock: Callable[[], float],
        report: Callable[[Event], None],
        deadman: Deadman | None = None,
    ) -> None:
        self._set_pin, self._clock, self._report, self._deadman = set_pin, clock, report, deadman
        self._plan: Sequence[Switching] = ()
        self._done = deque([Switching(-math.inf, False)], maxlen=32)
        self._changed = threading.Condition()
        self._thread = threading.Thread(target=self._keep_switching, name="lamp", daemon=True)
        self._closed, self._caught_up_to = False, 0.0
        self._failure: Exception | None = None

    @property
    def last(self) -> Switching:
        return self._done[-1]

    def is_in_use(self, t: float) -> bool:
        """Whether it is on, is about to switch, or has switched within the last second."""
        return any(switching.t > t - 1 for switching in (self.last, *self._plan))

    def switchings_since(self, t: float) -> list[Switching]:
        """Those that really happened, at their real times."""
        with self._changed:
            return [switching for switching in self._done if switching.t >= t]

    def follow(self, plan: Sequence[Switching]) -> None:
        """Replace the plan. It must end with the lamp off, so that a hung caller leaves it off."""
        if plan and plan[-1].on:
            raise ValueError("a plan must end with the lamp off")
        with self._changed:
            self._plan = plan
            self._changed.notify()

    def start(self) -> None:
        self._thread.start()

    def catch_up(self, t: float) -> None:
        """Do each switching at the very time that it fell due, up to `t`."""
        if self._thread.ident or self._closed:
            return
        while (due := self._next_due(self._caught_up_to)) <= t:
            self._switch(due)
        self._caught_up_to = t

    def check(self) -> None:
        if self._failure:
            raise EdgefaceError(f"The lamp's pin failed: {self._failure}") from self._failure

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify()
            if self.last.on and not self._failure:
                self._switch(self._clock())
            if self._deadman:
                self._deadman.expect_within(math.inf)

    def _keep_switching(self) -> None:
        try:
            with self._changed:
                while not self._closed:
                    now = self._clock()
                    if (wait := self._next_due(now) - now) <= 0:
                        self._switch(now)
                    if self._deadman:
                        self._deadman.expect_within(_FROZEN_SECONDS if self.last.on else math.inf)
                    self._changed.wait(min(max(wait, 0), _ROUND_SECONDS))
        except Exception as error:
            self._failure = error

    def _next_due(self, now: float) -> float:
        """The first moment from `now` at which the lamp may change, and the plan wants it to."""
        earliest = max(now, self.last.t + SHORTEST_HOLD_SECONDS)
        wanted = [switching.on for switching in self._plan if switching.t <= earliest]
        if (wanted[-1] if wanted else False) != self.last.on:
            return earliest
        later = (each.t for each in self._plan if each.t > earliest and each.on != self.last.on)
        return next(later, math.inf)

    def _switch(self, t: float) -> None:
        on = not self.last.on
        self._set_pin(on)
        self._done.append(Switching(t, on))
        self._report(Event(Kind.LAMP_ON if on else Kind.LAMP_OFF, t))
