"""Limits on the size and the rate of requests, and on viewers of the live picture."""

import threading
import time
from collections import OrderedDict

LARGEST_FORM = 64 << 10  # bytes
LARGEST_UPLOAD = 200 << 20  # bytes, of all its files
MOST_FILES = 60  # in an upload
MOST_VIEWERS = 3  # phones that have the live picture at one time
VIEWER_SECONDS = 5.0  # after its last picture, a phone is no longer a viewer
_MOST_CALLERS = 1024  # a rate limit remembers this many


class RateLimit:
    """A bucket for each caller, which holds `burst` requests and refills at `per_second`."""

    def __init__(self, burst: int, per_second: float) -> None:
        self._burst, self._per_second = burst, per_second
        self._buckets: OrderedDict[str, tuple[float, float]] = OrderedDict()
        self._mutex = threading.Lock()

    def allows(self, caller: str) -> bool:
        with self._mutex:
            now = time.monotonic()
            left, then = self._buckets.pop(caller, (self._burst, now))
            left = min(self._burst, left + (now - then) * self._per_second)
            allowed = left >= 1
            self._buckets[caller] = left - 1 if allowed else left, now
            if len(self._buckets) > _MOST_CALLERS:
                self._buckets.popitem(last=False)
            return allowed


class Viewers:
    def __init__(self) -> None:
        self._seen: dict[str, float] = {}
        self._mutex = threading.Lock()

    def admit(self, phone: str) -> bool:
        with self._mutex:
            now = time.monotonic()
            self._seen = {who: at for who, at in self._seen.items() if now - at < VIEWER_SECONDS}
            if phone in self._seen or len(self._seen) < MOST_VIEWERS:
                self._seen[phone] = now
            return phone in self._seen


class Limits:
    def __init__(self) -> None:
        self.unpaired = RateLimit(burst=120, per_second=2)  # for each address
        self.reading = RateLimit(burst=600, per_second=30)  # for each phone; pictures count too
        self.changing = RateLimit(burst=60, per_second=1)
        self.viewers = Viewers()
