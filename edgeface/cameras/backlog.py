"""How old a stream's frames are when they arrive, judged from their time stamps."""

import math
from collections import deque
from statistics import median

from edgeface.cameras.frames import STALE_SECONDS

CLOCK_DRIFT = 0.001  # seconds a second by which any camera's clock may run slow
PACE_TOLERANCE = 0.05  # how far a stream may differ from the pace that was measured for it
SLOWEST_PACE = 4.5  # a slower stream is taken to have a failing connection
SPELL_SECONDS, SPELLS = 0.5, 5  # the pace is the median over the latest spells of this length
IDLE_SHARE = 0.6  # a reader that waits for this share of its time is keeping up with the stream
BURST_SPEED = 3  # frames that come this many times faster than usual had piled up
REORDERED_SECONDS = 0.5  # a stamp that goes back further means that the stamps have restarted
BURST_SECONDS = 0.3  # a burst that makes up for less than this is ordinary jitter


class Backlog:
    """After a stall, a stream delivers old frames as if they were new. Their stamps show their age.

    Many cameras only count frames: they stamp 25 a second and send 21, or half as many at night.
    So stamps are first scaled by the stream's pace, which is the real seconds that it takes for
    each second of stamps. A stall does not change the pace, as it falls within one spell. Nor
    does a reader that is too slow, as a slower pace counts only while the reader is mostly idle.
    """

    def __init__(self) -> None:
        self._stamp = self._arrival = math.nan
        self._lateness = 0.0
        self._pace, self._is_keeping_up = 1.0, False
        self._paces = deque([1.0] * SPELLS, SPELLS)
        self._spell = _Spell()
        self._made_up = math.inf  # frames pile up while a stream is being opened
        """How much more the present burst has caught up than the stream was known to be late."""

    def age(self, stamp: float, arrival: float, waited: float) -> float:
        """In seconds, or infinite if unknown. `waited` is how long the reader was idle for it."""
        stamped, elapsed = stamp - self._stamp, arrival - self._arrival
        if -REORDERED_SECONDS < stamped < 0:  # a B-frame, which is sent after a later frame
            return self._age
        self._stamp, self._arrival = stamp, arrival
        if stamped > 0:
            self._follow(stamped, elapsed)
            self._measure_pace(stamped, elapsed, waited)
        elif stamped <= 0:  # the stamps began again, or there are none
            self._lateness = self._made_up = 0.0
        return self._age

    @property
    def _age(self) -> float:
        return math.inf if self._made_up > BURST_SECONDS else self._lateness

    def _follow(self, stamped: float, elapsed: float) -> None:
        expected = self._pace * stamped
        is_well = self._is_keeping_up and self._lateness < STALE_SECONDS
        allowance = (PACE_TOLERANCE if is_well else CLOCK_DRIFT) * min(elapsed, expected)
        lateness = self._lateness + elapsed - expected - allowance
        self._lateness = max(0.0, lateness)
        is_burst = BURST_SPEED * elapsed < expected
        self._made_up = self._made_up + max(0.0, -lateness) if is_burst else 0.0
        if self._made_up > BURST_SECONDS and self._pace > 1:
            # The camera has sped up, or else it was the connection that had been slow.
            self._pace, self._paces = 1.0, deque([1.0] * SPELLS, SPELLS)

    def _measure_pace(self, stamped: float, elapsed: float, waited: float) -> None:
        spell = self._spell
        spell.add(stamped, elapsed, waited)
        if spell.elapsed < SPELL_SECONDS:
            return
        self._spell = _Spell()
        pace = spell.elapsed / spell.stamped
        self._is_keeping_up = spell.waited >= IDLE_SHARE * spell.elapsed
        is_the_cameras = self._is_keeping_up and pace <= SLOWEST_PACE
        self._paces.append(pace if is_the_cameras else self._pace)
        before, measured = self._pace, median(self._paces)
        if abs(measured / before - 1) > PACE_TOLERANCE:
            self._pace = measured
            # The spells that it took to notice a slower pace were wrongly counted as lateness.
            noticing = (SPELLS // 2 + 1) * min(spell.elapsed, 1.5 * SPELL_SECONDS)
            miscounted = noticing * max(0.0, 1 - before / measured)
            self._lateness = max(0.0, self._lateness - miscounted)


class _Spell:
    stamped = elapsed = waited = 0.0

    def add(self, stamped: float, elapsed: float, waited: float) -> None:
        self.stamped += stamped
        self.elapsed += elapsed
        self.waited += waited
