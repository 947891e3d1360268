"""The daemon's side of the audit log: writing rows, deleting old ones, and riding out faults."""

import json
import logging
import math
import time
from collections import deque
from collections.abc import Callable
from dataclasses import replace

from edgeface.audit import store
from edgeface.audit.reports import Listener, Report
from edgeface.audit.snapshots import Snapshots
from edgeface.audit.store import DamagedLogError, Row
from edgeface.common.text import printable
from edgeface.config.file import Paths
from edgeface.config.schema import AuditSettings
from edgeface.errors import EdgefaceError
from edgeface.events import PRINTED_ONLY, Denial, Kind

log = logging.getLogger(__name__)

HOUR, DAY = 3600, 86_400
RETRY_SECONDS = 10
VISIT_SECONDS = 30
UNWRITTEN_ROWS = 1000
KEPT_OUT_BY_A_RULE = {
    *(Denial.REVOKED, Denial.OUTSIDE_HOURS, Denial.OUTSIDE_DATES, Denial.CLOCK_NOT_SET),
    *(Denial.SUSPENDED, Denial.ENROLLING, Denial.RULES_UNREADABLE),
}

type IdOf = Callable[[str | None, str | None], str | None]
"""Given a model's checksum and a name in that model, returns the person's id."""


class Recorder(Listener):
    def __init__(
        self, paths: Paths, settings: AuditSettings, id_of: IdOf = lambda *_: None
    ) -> None:
        self._id_of = id_of
        self.problem: str | None = None
        self.on_row: Callable[[Row], None] = lambda row: None
        """Called with each row before it is written, so even if the disk is full."""

        self._path, self.settings = paths.audit_log, settings
        self._snapshots = Snapshots(paths.snapshots)
        self._unwritten: deque[Row] = deque(maxlen=UNWRITTEN_ROWS)
        self._held_prompt: Report | None = None
        """A prompt that the visitor could not get. It is held to be added to the visit's row."""

        self._held_prompt_due = math.inf
        self._verified = False
        self._retry_at = self._prune_at = -math.inf
        self._clock_offsets: deque[float] = deque(maxlen=DAY // HOUR)

    def deliver(self, report: Report) -> None:
        event = report.event
        if event.event in PRINTED_ONLY:
            return
        if event.event == Kind.PROMPT:  # part of a visit, which gets one row
            if event.detail and not self._held_prompt:
                self._held_prompt, self._held_prompt_due = report, time.monotonic() + VISIT_SECONDS
            return
        if event.event == Kind.DENIED and event.reason in KEPT_OUT_BY_A_RULE:
            self._held_prompt = None  # the visitor would have been refused even with the prompt
        if self._held_prompt and event.event in (Kind.GRANTED, Kind.DENIED):
            prompt, self._held_prompt = self._held_prompt.event, None
            detail = " ".join(filter(None, [event.detail, prompt.detail]))
            report = replace(report, event=replace(event, detail=detail))
        self._add(report)
        # Rows normally wait for the next `tend`, which writes them together.
        if len(self._unwritten) >= UNWRITTEN_ROWS // 10:
            self.tend()

    def tend(self) -> None:
        now = time.monotonic()
        if self._held_prompt and now >= self._held_prompt_due:
            self._add(self._held_prompt)
            self._held_prompt = None
        if self._unwritten and now >= self._retry_at:
            self._write()
        if now >= self._prune_at:
            self._prune_at = now + HOUR
            self._prune()

    def close(self) -> None:
        self._retry_at = self._held_prompt_due = -math.inf
        self.tend()

    def _add(self, report: Report) -> None:
        event = report.event
        self._unwritten.append(
            Row(
                id=None,
                time=report.time,
                event=event.event,
                person=event.person,
                # A path in any of these may hold bytes that are not text, which SQLite refuses.
                reason=event.reason and printable(event.reason),
                detail=event.detail and printable(event.detail),
                source=printable(report.source),
                scores=json.dumps(report.summary()["scores"]),
                model=report.model,
                simulated=report.simulated,
                snapshot=self._keep_pictures(report),
                resembled=event.resembled,
                person_id=self._id_of(report.model, event.person),
                resembled_id=self._id_of(report.model, event.resembled),
            )
        )
        self.on_row(self._unwritten[-1])

    def _keep_pictures(self, report: Report) -> str | None:
        if not report.pictures:
            return None
        person = self._id_of(report.model, report.event.person)
        most_bytes = self.settings.snapshot_megabytes * 1e6
        try:
            return self._snapshots.add(report.pictures, report.time, person, most_bytes)
        except OSError as error:
            log.error("cannot keep a snapshot: %s", error)
            return None

    def _write(self) -> None:
        try:
            try:
                self._append()
            except DamagedLogError:
                kept = store.set_aside(self._path)
                log.error("the audit log was damaged, and is kept as %s; a new one begins", kept)
                self._append()
        except (EdgefaceError, OSError) as error:
            if str(error) != self.problem:
                log.error("%s The door works on.", error)
            self.problem, self._retry_at = str(error), time.monotonic() + RETRY_SECONDS
        else:
            self.problem = None

    def _append(self) -> None:
        if not self._verified:
            store.verify(self._path)
            self._verified = True
        store.append(self._path, self._unwritten, self.settings.max_megabytes * 1e6)
        self._unwritten.clear()

    def _prune(self) -> None:
        # Go by the slowest that the clock has been in the last day, so that a clock that jumps
        # ahead does not empty the log.
        self._clock_offsets.append(time.time() - time.monotonic())
        now = time.monotonic() + min(self._clock_offsets)
        self._snapshots.drop_older(now - self.settings.snapshot_days * DAY)
        if self._path.exists() and not self.problem:
            store.drop_older(self._path, now - self.settings.keep_days * DAY)
