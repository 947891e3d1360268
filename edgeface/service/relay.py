"""Passes revocations, erasures and limits between synced doors, over their broker."""

import logging
import math
import threading
import time
from contextlib import suppress
from typing import Any

from edgeface.audit.reports import Listener, Report
from edgeface.audit.store import record_change
from edgeface.config.broker import make_client
from edgeface.config.settings import Config
from edgeface.errors import EdgefaceError, InputError
from edgeface.people.admission import Admission
from edgeface.rules.history import ChangeKind, merge
from edgeface.store import opening, peers
from edgeface.store.database import read

log = logging.getLogger(__name__)

RETRY_SECONDS = 10.0
IN_THE_LOG = {
    ChangeKind.REVOCATION: "revoked",
    ChangeKind.ERASURE: "erased",
    ChangeKind.REMOVAL: "removed",
    ChangeKind.SCHEDULE: "scheduled",
}


class RestrictionRelay(Listener):
    """It connects, and loads its libraries, only once the door has been synced."""

    def __init__(self, config: Config, admission: Admission) -> None:
        self._config, self._paths, self._admission = config, config.file.paths(), admission
        self._client: Any = None
        self._doors: dict[str, tuple[str, str]] = {}
        """Each other door's name and key, by its topic."""

        self._unsaved: dict[str, Any] = {}
        self._published: object = None
        self._retry_at = -math.inf
        self._mutex = threading.RLock()
        admission.on_refresh = self._publish

    def deliver(self, report: Report) -> None:
        pass

    def tend(self) -> None:
        """Store what could not be stored before, and delete erased faces from the model."""
        if self._client and time.monotonic() >= self._retry_at:
            self._retry_at = time.monotonic() + RETRY_SECONDS
            self._store()
            if opening.has_deletions_to_make(read(self._paths)):
                opening.current(self._paths)

    def close(self) -> None:
        if self._client:
            self._client.disconnect()

    def _publish(self) -> None:
        """The broker keeps each door's last message, for a door that is away."""
        with self._mutex, suppress(EdgefaceError):  # the status says what is wrong with the store
            contents = read(self._paths)
            keys = peers.keys(contents)
            news = contents.local.get("revision"), keys
            if "key" not in contents.local or news == self._published or not (keys or self._client):
                return
            from edgeface.moving import relay

            own = relay.public_key(contents)
            self._client = self._client or self._connect(own)
            if self._client.is_connected():
                doors = {relay.topic(key): (name, key) for name, key in keys.items()}
                for topic in doors.keys() - self._doors.keys():
                    self._client.subscribe(topic, qos=1)
                self._client.publish(relay.topic(own), relay.write_notice(contents), 1, retain=True)
                self._doors, self._published = doors, news

    def _connect(self, key: str) -> Any:
        assert self._config.settings.mqtt
        client = make_client(self._config.settings.mqtt, self._config.file, f"edgeface_{key[:16]}")
        client.on_connect, client.on_message = self._on_connect, self._on_message
        client.loop_start()
        return client

    def _on_connect(self, *_: Any) -> None:
        with self._mutex:
            self._doors, self._published = {}, None
            self._publish()

    def _on_message(self, client: Any, _: Any, message: Any) -> None:
        from edgeface.moving import relay

        try:
            with self._mutex:
                if message.topic in self._doors and message.payload:
                    name, key = self._doors[message.topic]
                    notice = relay.read_notice(key, message.payload)
                    if name not in self._unsaved or notice.serial > self._unsaved[name].serial:
                        self._unsaved[name] = notice
            self._store()
            self._retry_at = -math.inf
        except InputError as error:
            log.warning("MQTT: %s: %s", message.topic, error)
        except Exception:  # an exception would end paho's thread
            log.exception("MQTT: %s", message.topic)

    def _store(self) -> None:
        from edgeface.moving import relay

        with self._mutex:
            if not self._unsaved:
                return
            news = []
            for name, notice in list(self._unsaved.items()):
                try:
                    news += [(name, change) for change in relay.obey(self._paths, notice)]
                    del self._unsaved[name]
                except EdgefaceError as error:
                    log.error(
                        "The restrictions from %s apply, but are not stored yet. %s", name, error
                    )
            self._admission.unsaved = merge(*(each.history for each in self._unsaved.values()))
        self._admission.refresh()
        people = read(self._paths).household.by_id
        rows = ((n, c.kind, people[c.person]) for n, c in news if c.person in people)
        for name, kind, record in dict.fromkeys(rows):
            what, detail = IN_THE_LOG[ChangeKind(kind)], "passed on by another door"
            record_change(self._paths.audit_log, name, what, record.name, record.id, detail)
