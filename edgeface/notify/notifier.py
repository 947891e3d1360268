"""The daemon's thread for notifications: it queues them, and has them sent. Nothing waits on it."""

import logging
import math
import threading
import time
from collections import defaultdict, deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import datetime

from edgeface.audit.store import Row
from edgeface.common.files import fingerprint
from edgeface.config.notify import NotifySettings, Occasion
from edgeface.config.settings import Config
from edgeface.control.jobs import running_jobs
from edgeface.errors import EdgefaceError
from edgeface.events import Kind
from edgeface.notify import newcomers, sending, services
from edgeface.notify.arrivals import people_in
from edgeface.notify.incidents import Incidents
from edgeface.notify.notification import NEWCOMERS, Notification
from edgeface.notify.pacing import Pacing
from edgeface.notify.send_queue import SendQueue, load_queue, save_queue
from edgeface.notify.services import Service
from edgeface.notify.wording import compose
from edgeface.rules.history import History
from edgeface.rules.household import Household

log = logging.getLogger(__name__)

TICK_SECONDS = 0.5
CLOSE_SECONDS = 8.0
JOB_SECONDS = 30.0  # the news of a face or a phone waits this long for a job to end
MOST_UNREAD_ROWS = 1000


class Notifier:
    """It takes only the rows of `camera`, so a video file that is played first sends nothing.

    `names_in_model` are by id. They serve for a model that is not the household's own.
    """

    def __init__(
        self,
        config: Config,
        camera: str,
        simulated: bool,
        read_household: Callable[[], Household],
        names_in_model: Callable[[], Mapping[str, str]] = dict,
    ) -> None:
        self.problem: str | None = None
        """A lasting failure, in sentences for the owner."""

        self._config, self._camera, self._simulated = config, camera, simulated
        self._read_household, self._names_in_model = read_household, names_in_model
        self._household = Household(History())
        self._rows: deque[tuple[Row, float]] = deque(maxlen=MOST_UNREAD_ROWS)
        self._incidents = Incidents()
        self._queue = load_queue(config.paths)
        self._saved = self._queue.model_copy(deep=True)
        self._services: list[Service] = []
        self._services_problem: str | None = None
        self._pacing: dict[str, Pacing] = defaultdict(Pacing)
        self._settings_seen: object = None
        self._is_ready = False
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._run, name="notifications", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def hear(self, row: Row) -> None:
        """From any thread, for each row that goes into the log."""
        if row.source == self._camera:
            self._rows.append((row, time.monotonic()))

    def close(self) -> None:
        """What has not been sent is saved, and is sent after the next start."""
        self._stop.set()
        self._thread.join(CLOSE_SECONDS)

    def step(self, now: float) -> None:
        """One round of the thread's work. `now` is monotonic time."""
        began = time.monotonic()
        self._collect(now)
        if batches := self._due(now):
            self._send(batches, lambda: now + time.monotonic() - began)
            self._save()
        self._set_problem(self._services_problem or self._describe_failures())

    def _run(self) -> None:
        while not self._stop.wait(TICK_SECONDS):
            try:
                self.step(time.monotonic())
            except Exception as error:  # its text is left out, as it might quote a URL
                self._set_problem(f"Notifications are not sent ({type(error).__name__}).")
        self._collect(math.inf)

    @property
    def _settings(self) -> NotifySettings:
        return self._config.settings.notify

    def _is_quiet(self) -> bool:
        return self._settings.is_quiet_at(datetime.now().time())

    def _collect(self, now: float) -> None:
        """Queue whatever has happened since the last round."""
        self._follow_settings()
        while self._rows:
            row, heard_at = self._rows.popleft()
            # At its first start the daemon may import the faces of an older release.
            self._is_ready |= row.event == Kind.READY
            self._incidents.add(row, heard_at, self._is_quiet())
        found = self._incidents.release(now)
        if self._services:
            found = self._find_newcomers() + found
            for notification in filter(self._is_wanted, found):
                self._enqueue(notification)
            self._queue.forget({each for record in self._household.erased for each in record.ids})
        self._save()

    def _follow_settings(self) -> None:
        paths = self._config.paths
        files = (paths.overrides, paths.notify / services.FILE, paths.notify / sending.TESTED)
        if (seen := list(map(fingerprint, files))) == self._settings_seen:
            return
        self._settings_seen, self._config = seen, self._config.current()
        for pacing in self._pacing.values():
            pacing.retry_now()
        try:
            self._services, self._services_problem = services.all_services(self._config), None
        except EdgefaceError as error:
            self._services = services.config_services(self._config)
            self._services_problem = str(error)
            return
        waiting = self._queue.waiting
        self._queue.waiting = {
            each.id: list(filter(self._is_still_wanted, waiting.get(each.id, [])))
            for each in self._services
        }
        if not self._services:
            self._queue = SendQueue()

    def _find_newcomers(self) -> list[Notification]:
        queue, found = self._queue, list[Notification]()
        with suppress(EdgefaceError, OSError):  # the status says what is wrong with the household
            household, before = self._read_household(), self._household
            if self._is_ready and (household is not before or queue.faces is None):
                self._household, faces = household, newcomers.known_faces(household)
                if queue.faces is not None:
                    found += newcomers.new_faces(queue.faces, faces, time.time())
                queue.faces = faces
        if (phones := newcomers.paired_phones(self._config.paths)) is not None:
            if queue.phones is not None:
                found += newcomers.new_phones(queue.phones, phones, time.time())
            queue.phones = list(phones)
        return [replace(each, simulated=self._simulated) for each in found]

    def _is_wanted(self, notification: Notification) -> bool:
        if notification.occasion != Occasion.ARRIVAL:
            return notification.occasion in self._settings.occasions
        [person] = notification.people
        records = people_in(self._settings.arrivals, self._household).values()
        is_named = self._names_in_model().get(person) in self._settings.arrivals
        return is_named or any(record and person in record.ids for record in records)

    def _is_still_wanted(self, notification: Notification) -> bool:
        return notification.occasion in (*self._settings.occasions, Occasion.ARRIVAL)

    def _enqueue(self, notification: Notification) -> None:
        for service in self._services:
            self._queue.add(service.id, notification)
            if notification.is_alarm:
                self._pacing[service.id].retry_now()

    def _due(self, now: float) -> dict[Service, list[Notification]]:
        batches = {}
        for service in self._services if self._is_ready else ():
            queue = self._queue.waiting.get(service.id, [])
            if due := self._pacing[service.id].due(queue, now, self._is_quiet()):
                batches[service] = due
        # The job that has just added a face may still need the memory.
        can_wait = all(
            each.occasion in NEWCOMERS and 0 <= time.time() - each.time < JOB_SECONDS
            for due in batches.values()
            for each in due
        )
        return {} if batches and can_wait and running_jobs(self._config.paths.state) else batches

    def _send(self, batches: dict[Service, list[Notification]], clock: Callable[[], float]) -> None:
        names = {person: record.name for person, record in self._household.by_id.items()}
        names = {**self._names_in_model(), **names}
        messages = {
            service: [compose(each, self._config, names) for each in due]
            for service, due in batches.items()
        }
        for service, attempts in sending.send(messages, self._stop).items():
            pacing = self._pacing[service.id]
            for notification, attempt in zip(batches[service], attempts, strict=False):
                if attempt.failure:
                    pacing.note_failure(attempt.failure, clock())
                else:
                    pacing.note_success(notification, clock())
                    self._queue.waiting[service.id].remove(notification)

    def _save(self) -> None:
        if self._queue != self._saved:
            self._saved = self._queue.model_copy(deep=True)
            with suppress(OSError):  # on a full disk, the queue in memory is still sent
                save_queue(self._config.paths, self._queue)

    def _describe_failures(self) -> str | None:
        failures = [
            f"{service.label} is not getting the door's messages: {why}."
            for service in self._services
            if (why := self._pacing[service.id].lasting_failure)
        ]
        advice = "Check the door's network and that address. The door keeps trying."
        return " ".join([*failures, advice]) if failures else None

    def _set_problem(self, problem: str | None) -> None:
        if problem and problem != self.problem:
            log.error("%s", problem)
        self.problem = problem
