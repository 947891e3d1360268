"""Decides which commands from the broker are obeyed. One that takes access away always is."""

import logging
import math
import time
from contextlib import suppress

from edgeface.config.settings import Config
from edgeface.door.daemon import Daemon
from edgeface.events import Cause
from edgeface.home_assistant.discovery import access_key, entity_id
from edgeface.people.admission import Admission
from edgeface.people.owner import Owner
from edgeface.rules.decisions import MQTT
from edgeface.rules.errors import NotYoursError

log = logging.getLogger(__name__)

OLDEST_UNLOCK_SECONDS = 5.0


class Commands:
    """Obeys commands, and ignores an unlock that may be old.

    A command carries no time, and a stalled connection can deliver it late. So the daemon keeps
    sending its own time to itself through the broker, as an "echo". The broker keeps messages in
    order, so a command is never older than the last echo before it.
    """

    LEAVES = ("+/set", "echo")

    def __init__(self, config: Config, daemon: Daemon, admission: Admission) -> None:
        self.allow_unlock = bool(config.settings.mqtt and config.settings.mqtt.allow_unlock)
        self._config, self._daemon, self._admission = config, daemon, admission
        self._given_after = -math.inf

    def subscribing(self) -> None:
        self._given_after = time.monotonic()

    def echo(self) -> str:
        return repr(time.monotonic())

    def obey(self, leaf: str, payload: bytes, retained: bool) -> None:
        key = leaf.removesuffix("/set")
        match key, payload:
            case "lock", b"LOCK":
                self._daemon.lock(Cause.REMOTE)
            case "suspended", b"ON":
                self._admission.suspend(MQTT)  # this works even if the disk is full
            case _, b"OFF" if person := self._person(key):
                Owner(self._config, MQTT).revoke(person)
            case _ if retained:
                if payload:
                    log.warning("MQTT: ignored a retained command on %s", leaf)
            case "echo", _:
                with suppress(ValueError):
                    self._given_after = min(time.monotonic(), float(payload))
            case "lock", b"UNLOCK":
                self._unlock()
            case "request", b"PRESS":
                self._daemon.request()
            case "suspended", b"OFF":
                self._give_back(None)
            case _, b"ON" if person := self._person(key):
                self._give_back(person)

    def _person(self, key: str) -> str | None:
        """The id of the person whose access switch this is."""
        residents = self._admission.residents.values()
        return next((each.id for each in residents if access_key(entity_id(each)) == key), None)

    def _give_back(self, person: str | None) -> None:
        """Give access back to one person. With None, end a suspension."""
        only_by = None if self.allow_unlock else MQTT
        try:
            if person:
                Owner(self._config, MQTT).reinstate(person, only_by)
            else:
                self._admission.resume(only_by)
        except NotYoursError as error:
            log.warning("MQTT: %s Undoing that from here needs mqtt.allow_unlock.", error)

    def _unlock(self) -> None:
        if not self.allow_unlock:
            log.warning("MQTT: ignored UNLOCK, because mqtt.allow_unlock is off")
        elif time.monotonic() - self._given_after > OLDEST_UNLOCK_SECONDS:
            log.warning(
                "MQTT: ignored UNLOCK, which may be old, because the broker is slow or stalled"
            )
        else:
            self._daemon.unlock_remotely()
