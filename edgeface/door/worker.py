"""A thread beside the frames', whose results are picked up between frames."""

import logging
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait

from edgeface.errors import EdgefaceError

HUNG_SECONDS = 60.0  # no job takes a hundredth of this on the slowest Pi
_CLOSE_SECONDS = 5.0

log = logging.getLogger(__name__)


class PendingResult[Result]:
    def __init__(self, future: Future[Result], live: bool) -> None:
        self.result = future.result
        """Raises what the work raised."""

        self._future, self._live, self._began = future, live, time.monotonic()

    def is_done(self) -> bool:
        """For a video file this waits, so that a fast and a slow machine give the same events."""
        if not self._live:
            wait([self._future])
        if not self._future.done() and time.monotonic() - self._began > HUNG_SECONDS:
            raise EdgefaceError(f"Recognition has not answered for {HUNG_SECONDS:.0f} s.")
        return self._future.done()


class Worker:
    """Does its jobs in order."""

    def __init__(self, name: str, live: bool) -> None:
        self._name, self._live = name, live
        self._executor = ThreadPoolExecutor(1, name)

    def submit[Result](self, work: Callable[[], Result]) -> PendingResult[Result]:
        return PendingResult(self._executor.submit(work), self._live)

    def close(self) -> None:
        if wait([self._executor.submit(int)], _CLOSE_SECONDS).not_done:
            log.warning("The %s thread is still busy after %.0f s", self._name, _CLOSE_SECONDS)
        self._executor.shutdown(wait=False, cancel_futures=True)
