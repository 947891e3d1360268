"""A motorised lock that behaves as owners of real ones report, and the broker client for it."""

import json
import math
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import paho.mqtt.client as mqtt

COMMANDS, STATE, CONTACT = "lock/set", "lock/state", "lock/door"


class Make(NamedTuple):
    """How one kind of lock speaks. `settings` is its `[lock]` table."""

    settings: dict
    states: dict[str, str]
    """A state that is missing here is never reported."""

    door_words: dict[bool | None, str]
    has_hub: bool = False
    """A hub stands between it and the broker, and repeats the last state that it heard."""

    repeats_itself: bool = True
    """It answers a command that changes nothing. ESPHome drops such a repeat."""

    tell_method: Callable[[str, str], tuple[str, str]] | None = None
    """The topic and payload for an opening by "keypad", "manual" or "rf", given the hub's cache."""


def _zigbee(state, **more):
    return json.dumps({"battery": 80, "lock_state": state, **more})


def _zigbee_method(method, cached):
    action = "manual_unlock" if method == "manual" else "unlock"
    state = json.loads(cached)["lock_state"]
    return "zigbee2mqtt/door", _zigbee(state, action=action, action_source_name=method)


def _zwave_method(method, _):
    name = {"keypad": "Keypad", "manual": "Manual", "rf": "RF"}[method]
    return f"zwave/hall/door/113/0/Access_Control/{name}_unlock_operation", '{"time": 1}'


def _nuki_method(method, _):
    event = {"keypad": "1,0,54321,12345,1", "manual": "1,2,0,0,1", "rf": "1,172,0,0,0"}[method]
    return "nuki/2BB28570/lockActionEvent", event


MAKES = {
    "ESPHome": Make(
        {"topic": COMMANDS, "state_topic": STATE, "contact_topic": CONTACT},
        {state: state for state in ("LOCKED", "UNLOCKING", "UNLOCKED", "LOCKING", "JAMMED")},
        {True: "ON", False: "OFF", None: "None"},
        repeats_itself=False,
    ),
    "Nuki": Make(
        {
            "topic": "nuki/2BB28570/lockAction",
            "unlock_payload": "1",
            "lock_payload": "2",
            "state_topic": "nuki/2BB28570/state",
            "state_locked": "1",
            "state_unlocked": ["3", "5", "6"],
            "state_jammed": "254",
            "contact_topic": "nuki/2BB28570/doorsensorState",
        },
        {"LOCKED": "1", "UNLOCKING": "2", "UNLOCKED": "3", "LOCKING": "4", "JAMMED": "254"},
        {True: "3", False: "2", None: "4"},
        tell_method=_nuki_method,
    ),
    "Zigbee2MQTT": Make(
        {
            "topic": "zigbee2mqtt/door/set",
            "state_topic": "zigbee2mqtt/door",
            "contact_topic": "zigbee2mqtt/door contact",
        },
        {
            "LOCKED": _zigbee("locked"),
            "UNLOCKED": _zigbee("unlocked"),
            "JAMMED": _zigbee("not_fully_locked"),
        },
        {True: '{"contact": false}', False: '{"contact": true}', None: '{"contact": null}'},
        has_hub=True,
        tell_method=_zigbee_method,
    ),
    "Z-Wave JS UI": Make(
        {
            "topic": "zwave/hall/door/98/0/targetMode/set",
            "unlock_payload": "0",
            "lock_payload": "255",
            "state_topic": "zwave/hall/door/98/0/currentMode",
            "state_locked": "255",
            "state_unlocked": "0",
            "state_jammed": "254",
            "contact_topic": "zwave/hall/contact/113/0/Access_Control/Door_state",
        },
        {"LOCKED": '{"value": 255}', "UNLOCKED": '{"value": 0}', "JAMMED": '{"value": 254}'},
        {True: '{"value": 22}', False: '{"value": 23}', None: '{"value": null}'},
        has_hub=True,
        tell_method=_zwave_method,
    ),
}


class StandInLock:
    """The lock, its hub and its door contact. `tick` lets time pass."""

    def __init__(self, make, publish, clock, seconds):
        self.make, self._publish, self._clock = make, publish, clock
        self.state, self.seconds = "LOCKED", seconds
        self.jams = self.is_flat = self.answers_while_busy = self.loses_reports = False
        self.delay = 0.0
        """For which the hub holds each command back."""

        self.held = deque()
        self.commands = []
        """Each that reached the hub, obeyed or not."""

        self.opened_by_command = False
        self.door_open, self.contact_works = None, True
        self._rested_at, self._stops_at = "LOCKED", math.inf
        self._cached = make.states["LOCKED"]

    @property
    def is_moving(self):
        return self.state.endswith("ING")

    def receive(self, payload):
        unlock = payload == self.make.settings.get("unlock_payload", "UNLOCK")
        self.commands.append("UNLOCK" if unlock else "LOCK")
        self.held.append((self._clock() + self.delay, self.commands[-1]))

    def tick(self):
        if self._clock() >= self._stops_at:
            self._stops_at = math.inf
            self.turn("JAMMED" if self.jams else self.state.replace("ING", "ED"))
        while self.held and self.held[0][0] <= self._clock():
            self._obey(self.held.popleft()[1])

    def turn(self, state, reported=True):
        self.state = state
        if not self.is_moving:
            self._rested_at = state
        if reported:
            self._report(state)

    def turn_by_hand(self, state, method="manual", reported=True):
        """Many locks do not report this."""
        self.opened_by_command, self._stops_at = False, math.inf
        if reported and state == "UNLOCKED":
            self._tell_method(method)
        self.turn(state, reported)

    def repeat_state(self):
        """As a hub does with each battery report, and as all do on joining the broker."""
        if self.make.has_hub:
            self._publish(self.make.settings["state_topic"], self._cached, True)
        else:
            self._report(self.state)

    def report_door(self):
        if self.door_open is not None:
            word = self.make.door_words[self.door_open if self.contact_works else None]
            self._publish(self.make.settings["contact_topic"], word, True)

    def _obey(self, command):
        if self.is_flat:
            return
        if self.is_moving:
            if self.answers_while_busy:
                self._report(self._rested_at)
        elif self.state == f"{command}ED":
            if self.make.repeats_itself:
                self._report(self.state)
        else:
            if self.answers_while_busy and self.make.has_hub:
                self._report(self.state)  # the hub reads the state straight after its command
            self.opened_by_command |= command == "UNLOCK"
            self._stops_at = self._clock() + self.seconds
            self.turn(f"{command}ING")

    def _report(self, state):
        if state in self.make.states and not (self.is_flat or self.loses_reports):
            self._cached = self.make.states[state]
            self._publish(self.make.settings["state_topic"], self._cached, True)

    def _tell_method(self, method):
        if self.make.tell_method and not (self.is_flat or self.loses_reports):
            self._publish(*self.make.tell_method(method, self._cached), False)


class MotorLock(StandInLock):
    """On a real broker, in real time."""

    def __init__(self, port, seconds=0.1, make="ESPHome"):
        self._client = mqtt.Client(mqtt.CallbackAPIVersion.VERSION2, protocol=mqtt.MQTTv5)
        super().__init__(MAKES[make], self._send, time.monotonic, seconds)
        self.repeats_on_joining = True
        self._joined, self._closed = threading.Event(), threading.Event()
        self._client.reconnect_delay_set(0.1, 0.2)
        self._client.on_connect = self._on_connect
        self._client.on_subscribe = lambda *_: self._joined.set()
        self._client.on_message = self._on_message
        self._client.connect("127.0.0.1", port)
        self._client.loop_start()
        self._joined.wait()
        threading.Thread(target=self._keep_time, daemon=True).start()

    @property
    def is_connected(self):
        return self._client.is_connected()

    def flush(self):
        """Wait until the broker has everything that was reported so far."""
        self._client.publish("lock/flush", qos=1).wait_for_publish()

    def close(self):
        self._closed.set()
        self._client.disconnect()
        self._client.loop_stop()

    def _send(self, topic, payload, retain):
        with suppress(OSError):
            self._client.publish(topic, payload, retain=retain)

    def _keep_time(self):
        while not self._closed.wait(0.02):
            self.tick()

    def _on_connect(self, client, *_):
        if self.repeats_on_joining:
            self.repeat_state()
            self.report_door()
        options = mqtt.SubscribeOptions(retainAsPublished=True)
        client.subscribe(self.make.settings["topic"], options=options)

    def _on_message(self, client, _, message):
        if message.retain:
            self.commands.append("retained")
        self.receive(message.payload.decode())
