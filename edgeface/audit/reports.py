"""An event with its time, source and pictures, and the queues that carry it to each listener."""

import logging
import queue
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from edgeface.events import Event

log = logging.getLogger(__name__)

WAITING_REPORTS = 256
TEND_SECONDS = 1.0
CLOSE_SECONDS = 2.0


@dataclass(frozen=True)
class Pictures:
    jpegs: tuple[bytes, ...]
    """Oldest first."""

    one_face: bool
    """True if they all show one face that was followed throughout, so that they can be enrolled."""


@dataclass(frozen=True)
class Report:
    event: Event
    source: str
    time: float
    """Unix time."""

    model: str | None = None
    """The checksum of the model in use."""

    simulated: bool = False
    pictures: Pictures | None = None

    def summary(self) -> dict[str, Any]:
        """What `edgeface run --json` prints."""
        event = self.event
        summary = {
            "event": event.event,
            "person": event.person,
            "reason": event.reason,
            "source": self.source,
            "t": round(event.t, 3),
            "scores": {stage: round(float(score), 4) for stage, score in event.scores.items()},
        }
        return summary | self.particulars()

    def particulars(self) -> dict[str, str]:
        """The event's `resembled` and `detail`, leaving out any that is empty."""
        both = {"resembled": self.event.resembled, "detail": self.event.detail}
        return {key: text for key, text in both.items() if text}


class Listener:
    """Somewhere that reports go. It may be slow, and it may fail."""

    def deliver(self, report: Report) -> None:
        raise NotImplementedError

    def tend(self) -> None:
        """Called whenever no report is waiting, and about once a second while none comes."""

    def close(self) -> None:
        pass


class Outbox:
    """Runs a listener on a thread of its own, so that the door never waits for it.

    A full outbox drops reports. A `patient` one waits instead, which is right when the frames come
    from a file.
    """

    def __init__(self, name: str, listener: Listener, patient: bool) -> None:
        self._name, self._listener, self._patient = name, listener, patient
        self._waiting: queue.Queue[Report | None] = queue.Queue(WAITING_REPORTS)
        self._dropped = 0
        self._failure: str | None = None
        self._thread = threading.Thread(target=self._keep_delivering, name=name, daemon=True)
        self._thread.start()

    def put(self, report: Report) -> None:
        try:
            self._waiting.put(report, block=self._patient)
        except queue.Full:
            self._dropped += 1

    def close(self) -> None:
        timeout = None if self._patient else CLOSE_SECONDS
        with suppress(queue.Full):
            self._waiting.put(None, timeout=timeout)
            self._thread.join(timeout)
        if self._thread.is_alive():
            log.error("%s is stuck, and %d events are lost", self._name, self._waiting.qsize())

    def _keep_delivering(self) -> None:
        while True:
            with suppress(queue.Empty):
                report = self._waiting.get(timeout=TEND_SECONDS)
                if report is None:
                    break
                self._attempt(self._listener.deliver, report)
            if self._waiting.empty():
                self._attempt(self._listener.tend)
                if self._dropped:
                    log.error("%s fell behind and missed %d events", self._name, self._dropped)
                    self._dropped = 0
        self._attempt(self._listener.close)

    def _attempt(self, step: Callable[..., None], *arguments: Report) -> None:
        try:
            step(*arguments)
        except Exception as error:
            if str(error) != self._failure:
                log.error("%s: %s", self._name, error)
            self._failure = str(error)
