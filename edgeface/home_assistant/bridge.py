"""Publishes the door's state and events to Home Assistant.

Everything is sent at QoS 0. While the broker is away, messages are dropped, so that an old event
never fires an automation later. Each new connection starts by sending the whole state.
"""

import json
import logging
import sys
import threading
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

import numpy as np

from edgeface.audit.reports import Listener, Report
from edgeface.config.broker import SubscribeOptions, device_name, make_client
from edgeface.config.settings import Config
from edgeface.door.daemon import Daemon
from edgeface.events import Denial, Kind
from edgeface.home_assistant.commands import Commands
from edgeface.home_assistant.discovery import (
    ACCESS_EVENTS,
    PERSON_PREFIX,
    Device,
    access_key,
    entity_id,
    person_key,
)
from edgeface.locks.hardware import Bolt
from edgeface.people.admission import Admission
from edgeface.vision.portraits import encode

log = logging.getLogger(__name__)

BIRTH_TOPIC = "homeassistant/status"
PATIENCE_SECONDS = 1.0
STRANGERS = (Denial.UNKNOWN, Denial.NOT_LIVE)  # unless they resembled a resident
UNKNOWN = "None"  # which Home Assistant shows as unknown
UNCONFIRMED = (Bolt.UNKNOWN, Bolt.TOLD_TO_OPEN)


class Bridge(Listener):
    def __init__(
        self, config: Config, device_id: str, daemon: Daemon, admission: Admission
    ) -> None:
        self.state = "connecting"
        self._daemon, self._admission = daemon, admission
        settings = config.settings.mqtt
        assert settings
        self._device = Device(device_name(settings, daemon.simulated), device_id, config.settings)
        self._commands = Commands(config, daemon, admission)
        self._client = make_client(settings, config.file, f"edgeface_{self._device.id}")
        self._client.will_set(self._device.topic("availability"), "offline", retain=True)
        self._client.on_connect = self._on_connect
        self._client.on_connect_fail = self._on_connect_fail
        self._client.on_disconnect = self._on_disconnect
        self._client.on_message = self._on_message
        self._started = self._closing = False
        self._answered = threading.Event()
        self._mutex = threading.RLock()  # between the outbox's thread and paho's
        self._people: dict[str, str] = {}
        self._states = {"unknown_visitor": "OFF"}
        self._announced: dict[str, str] = {}
        """The platform of each entity that Home Assistant may know of, by key."""

    def deliver(self, report: Report) -> None:
        event = report.event
        if event.event == Kind.READY and not self._started:  # only now are the people known
            self._started = True
            self._publish_status()
            self._client.loop_start()
            self._answered.wait(PATIENCE_SECONDS)
        is_smart = self._device.settings.lock.is_smart
        if event.event in (Kind.UNLOCKED, Kind.LOCKED) and not is_smart:
            self._show(
                "lock", event.event.upper()
            )  # `_publish_status` publishes a smart lock's state
        if event.event == (Kind.UNLOCKED if is_smart else Kind.GRANTED) and event.person:
            self._show("last_person", event.person)
            entered = datetime.fromtimestamp(report.time, UTC).isoformat(timespec="seconds")
            if resident := self._admission.residents.get(event.person):
                self._show(person_key(entity_id(resident)), entered)
        if report.pictures:  # first, so that an automation finds the right picture
            self._send("snapshot", report.pictures.jpegs[-1])
        if event.event == Kind.DENIED and event.reason in STRANGERS and not event.resembled:
            self._send("unknown_visitor", "ON")
        if event.event in ACCESS_EVENTS:
            details = {"event_type": event.event, "person": event.person, "reason": event.reason}
            self._send("access", json.dumps(details | report.particulars()))
        if event.event == Kind.PROMPT:
            self._send("prompt", json.dumps({"event_type": event.reason}))

    def tend(self) -> None:
        if self._started:
            self._publish_status()
            if self._commands.allow_unlock:
                self._send("echo", self._commands.echo())

    def close(self) -> None:
        self._closing = True
        # After a clean disconnect, the broker does not send the will.
        self._send("availability", "offline", retain=True)
        self._client.disconnect()

    def _publish_status(self) -> None:
        status, settings = self._daemon.status(), self._daemon.settings
        bolt = status.bolt or (Bolt.LOCKED if status.locked else Bolt.UNLOCKED)
        self._show("lock", UNKNOWN if bolt in UNCONFIRMED else bolt.upper())
        self._show("camera", "ON" if status.camera_problem else "OFF")
        self._show("suspended", "ON" if status.suspended else "OFF")
        if status.door_open is not None or "door" in self._states:
            self._show("door", {True: "ON", False: "OFF", None: UNKNOWN}[status.door_open])
        if settings.lock.is_smart:
            self._show("lock_problem", "ON" if status.lock_problem else "OFF")
        residents = self._admission.residents
        # While the rules cannot be read, nobody gets in, but everybody keeps their entities.
        is_unknown = bool(status.people) and not residents
        people = self._people if is_unknown else {entity_id(r): n for n, r in residents.items()}
        with self._mutex:
            if (people, settings) != (self._people, self._device.settings):
                self._people, self._device = people, replace(self._device, settings=settings)
                self._publish_entities()
        allowed = {entity_id(each) for each in residents.values() if not each.rule.revoked}
        for person in people:
            self._show(access_key(person), "ON" if person in allowed else "OFF")

    def _show(self, key: str, state: str) -> None:
        with self._mutex:
            if self._states.get(key) != state:
                self._states[key] = state
                self._client.publish(self._device.topic(key), state, retain=True)

    def _send(self, leaf: str, payload: str | bytes, retain: bool = False) -> None:
        """Waits for a slow broker, so that events queue in the outbox, whose size is limited."""
        if self._client.is_connected():
            sent = self._client.publish(self._device.topic(leaf), payload, retain=retain)
            with suppress(RuntimeError):  # the connection was lost just now
                sent.wait_for_publish(PATIENCE_SECONDS)

    def _publish_entities(self) -> None:
        if not self._client.is_connected():
            return
        device = self._device
        components = device.components(self._people)
        gone = {key: kind for key, kind in self._announced.items() if key not in components}
        # Home Assistant removes an entity that is listed with nothing but its platform.
        removals = {key: {"platform": kind} for key, kind in gone.items()}
        for listed in [components | removals, components] if gone else [components]:
            message = json.dumps(device.discovery(listed))
            self._client.publish(device.discovery_topic, message, retain=True)
        self._announced = {key: component["platform"] for key, component in components.items()}
        for key in gone:
            self._states.pop(key, None)
            self._client.publish(device.topic(key), None, retain=True)
        # The last person or the picture may be of someone who is gone.
        if any(key.startswith(PERSON_PREFIX) for key in gone):
            self._states["last_person"] = UNKNOWN
            self._client.publish(device.topic("last_person"), UNKNOWN, retain=True)
            if "snapshot" in components:
                self._client.publish(device.topic("snapshot"), encode(np.zeros((8, 8), np.uint8)))

    def _publish_everything(self) -> None:
        with self._mutex:
            self._publish_entities()
            for key, state in (self._states | {"availability": "online"}).items():
                self._client.publish(self._device.topic(key), state, retain=True)

    def _on_connect(self, client: Any, _: Any, flags: Any, reason: Any, properties: Any) -> None:
        if reason.is_failure:
            self._set_state(f"refused by the broker: {reason}")
            return
        never_retained = SubscribeOptions(
            retainAsPublished=True, retainHandling=SubscribeOptions.RETAIN_DO_NOT_SEND
        )
        self._commands.subscribing()
        topics = [*map(self._device.topic, Commands.LEAVES), BIRTH_TOPIC]
        client.subscribe([(topic, never_retained) for topic in topics])
        # The retained discovery message of the last run shows whose entities must now be removed.
        client.subscribe(self._device.discovery_topic, options=SubscribeOptions(noLocal=True))
        self._publish_everything()
        self._set_state("connected")

    def _on_connect_fail(self, *_: Any) -> None:
        # paho passes no cause, but calls this while it is handling it.
        self._set_state(f"cannot reach the broker: {sys.exception()}")

    def _on_disconnect(self, *_: Any) -> None:
        if not self._closing and not self.state.startswith("refused"):
            self._set_state("lost the broker")

    def _on_message(self, client: Any, _: Any, message: Any) -> None:
        try:
            if message.topic == BIRTH_TOPIC:
                if message.payload == b"online":
                    self._publish_everything()
            elif message.topic != self._device.discovery_topic:
                leaf = message.topic.removeprefix(self._device.topic(""))
                self._commands.obey(leaf, message.payload, message.retain)
            elif message.retain:
                self._remove_old_entities(json.loads(message.payload)["components"])
        except Exception as error:  # an exception would end paho's thread
            log.error("MQTT: %s: %s", message.topic, error)

    def _remove_old_entities(self, earlier: dict[str, Any]) -> None:
        with self._mutex:
            if earlier.keys() - self._announced.keys():
                self._announced |= {key: entity["platform"] for key, entity in earlier.items()}
                self._publish_entities()

    def _set_state(self, state: str) -> None:
        if state != self.state and (state != "connected" or self._answered.is_set()):
            log.warning("MQTT: %s", state)
        self.state = state
        self._answered.set()
