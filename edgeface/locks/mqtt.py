"""Talks to a smart lock over MQTT, on the lock's own topics or those of the Home Assistant
blueprint."""

import json
import queue
import threading
import time
from typing import Any

from edgeface.config.broker import device_topic, expiring_in, make_client
from edgeface.config.lock import LockSettings
from edgeface.config.settings import Config
from edgeface.locks.reports import Disconnected, LinkReport, ReportReader

ROUND_TRIP_SECONDS = 1.0
COMMAND_SECONDS = 5  # after this, neither the broker nor the blueprint passes a command on


class MqttLink:
    """It has its own connection, so that a command never waits behind a picture.

    Commands use QoS 0 and are never retained, so the broker cannot deliver one later.
    """

    def __init__(self, config: Config, device_id: str) -> None:
        assert config.settings.mqtt
        self.connected = False
        self._lock = lock = _with_topics(config.settings.lock, device_id)
        self.reports_state = lock.state_topic is not None
        self._reader = ReportReader(lock)
        self._reports: queue.SimpleQueue[LinkReport] = queue.SimpleQueue()
        self._acknowledged: int | None = None
        self._news = threading.Condition()
        self._client = make_client(config.settings.mqtt, config.file, client_id="")
        self._client.on_connect = self._on_connect
        self._client.on_disconnect = self._on_disconnect
        self._client.on_message = self._on_message
        self._client.on_unsubscribe = self._on_unsubscribe
        self._client.loop_start()

    def await_connection(self, seconds: float) -> bool:
        with self._news:
            return self._news.wait_for(lambda: self.connected, seconds) and self.answers()

    def answers(self) -> bool:
        if not self.connected:
            return False
        # An unsubscribe serves as a ping: the broker must answer it, and no other client sees it.
        _, number = self._client.unsubscribe("edgeface/ping")
        with self._news:
            return self._news.wait_for(lambda: self._acknowledged == number, ROUND_TRIP_SECONDS)

    def send(self, unlock: bool, force: bool = False) -> None:
        lock = self._lock
        assert lock.topic
        payload = lock.unlock_payload if unlock else lock.lock_payload
        if lock.kind == "home-assistant":
            until = time.time() + COMMAND_SECONDS
            payload = json.dumps({"command": payload, "until": until, "force": force})
        if self.connected:
            self._client.publish(lock.topic, payload, properties=expiring_in(COMMAND_SECONDS))

    def reports(self) -> list[LinkReport]:
        return [self._reports.get() for _ in range(self._reports.qsize())]

    def close(self) -> None:
        self.answers()  # wait until the broker has everything that was sent
        self._client.disconnect()

    def _on_connect(self, client: Any, _: Any, flags: Any, reason: Any, properties: Any) -> None:
        if reason.is_failure:
            return
        for topic in self._reader.topics:
            client.subscribe(topic)
        with self._news:
            self.connected = True
            self._news.notify_all()

    def _on_disconnect(self, *_: Any) -> None:
        self.connected = False
        self._reports.put(Disconnected())

    def _on_unsubscribe(self, client: Any, _: Any, number: int, *details: Any) -> None:
        with self._news:
            self._acknowledged = number
            self._news.notify_all()

    def _on_message(self, client: Any, _: Any, message: Any) -> None:
        for report in self._reader.read(message.topic, message.payload, message.retain):
            self._reports.put(report)


def _with_topics(lock: LockSettings, device_id: str) -> LockSettings:
    if lock.kind != "home-assistant":
        return lock
    topics = {"topic": "bolt/set", "state_topic": "bolt", "contact_topic": "bolt/door"}
    return lock.model_copy(
        update={key: device_topic(device_id, leaf) for key, leaf in topics.items()}
    )
