"""The door's own lock code joined to a stand-in lock: on a made-up clock, or on a real broker."""

import json
import math
import time

from paho.mqtt.client import topic_matches_sub

from edgeface.config.lock import LockSettings
from edgeface.config.settings import load_config
from edgeface.events import Cause, Kind
from edgeface.locks.controller import LockController
from edgeface.locks.direct import CONFIRM_SECONDS
from edgeface.locks.fittings import Fittings
from edgeface.locks.mqtt import MqttLink
from edgeface.locks.reports import Disconnected, ReportReader
from edgeface.locks.smart import SmartLock
from rig.broker import Broker
from rig.smart_lock import MAKES, MotorLock, StandInLock


class World:
    """Its broker and its clock are made up, so an hour takes a fraction of a second."""

    step = 0.25

    def __init__(self, folder, make="ESPHome", motor_seconds=2.0, **settings):
        self.marker = folder / "relock-owed"
        self.table = {"kind": "mqtt"} | MAKES[make].settings | settings
        self.settings = LockSettings(**self.table)
        self.events = []
        self.false_unlocks = []
        """Each `unlocked` logged before the bolt was drawn back, or after it was thrown."""

        self.controller = self.smart = self.link = None
        self.broker_is_up = True
        self._set_up(folder, make, motor_seconds)
        self.start()

    def now(self):
        return self._t

    def start(self):
        self.link = self._connect()
        self.smart = SmartLock(self.link, self.marker, self.now)
        self.controller = LockController(Fittings(self.smart), self.settings, self.now, self._log)
        self.wait(self.step)

    def kill(self):
        self._disconnect()
        self.controller = self.smart = self.link = None

    def lock_command(self, only_ours=True):
        """`edgeface lock` with no daemon. Returns whether it would say that the door is locked."""
        self.link = self._connect()
        smart = SmartLock(self.link, self.marker, self.now)
        is_locked, deadline = False, self.now() + CONFIRM_SECONDS
        if self.marker.exists() or not only_ours:
            smart.listen(None)
            if not only_ours:
                smart.insist()
            smart.lock(whoever_opened=True)
            while not (is_locked := smart.try_to_finish()) and self.now() < deadline:
                self.wait(self.step)
        self.kill()
        return is_locked

    def grant(self, person="Ana"):
        self.controller.unlock(Cause.FACE, person)
        self.controller.catch_up(self.now())

    def move_door(self, is_open):
        self.lock.door_open = is_open
        self.lock.report_door()

    def wait(self, seconds, until=lambda: False):
        end = self.now() + seconds
        while self.now() < end and not until():
            self._pass_time()
            if self.controller:
                self.controller.catch_up(-math.inf)
                self.controller.make_round()
        return until()

    def logged(self, *kinds):
        return [(event.event, event.reason) for event in self.events if event.event in kinds]

    @property
    def problem(self):
        return self.smart.problem and self.smart.problem.cause

    @property
    def is_connected(self):
        return self.link.connected and self._lock_is_joined

    def stop_broker(self):
        self.broker_is_up = self._lock_is_joined = False
        self._lock_rejoins_at = math.inf
        if self.link:
            self.link.drop()

    def start_broker(self, remembers=False, lock_rejoins_in=0.0, lock_repeats=True):
        """A broker that `remembers` has the retained messages from before it stopped."""
        self.broker_is_up, self._lock_repeats = True, lock_repeats
        self._lock_rejoins_at = self.now() + lock_rejoins_in
        if not remembers:
            self._retained.clear()
        if self.link:
            self.link.join(self._retained)

    def close(self):
        pass

    def _log(self, event):
        self.events.append(event)
        if event.event == Kind.UNLOCKED and self.lock.state not in ("UNLOCKED", "LOCKING"):
            self.false_unlocks.append(event)

    def _set_up(self, folder, make, motor_seconds):
        self._t, self._retained = 0.0, {}
        self._lock_is_joined, self._lock_rejoins_at = True, math.inf
        self.lock = StandInLock(MAKES[make], self._publish, self.now, motor_seconds)
        self.lock.repeat_state()

    def _connect(self):
        link = MadeUpLink(self.settings, self._command)
        if self.broker_is_up:
            link.join(self._retained)
        return link

    def _disconnect(self):
        pass

    def _command(self, payload):
        assert self.marker.exists() or payload == self.settings.lock_payload
        if self._lock_is_joined:
            self.lock.receive(payload)

    def _publish(self, topic, payload, retain):
        if self._lock_is_joined:
            if retain:
                self._retained[topic] = payload
            if self.link:
                self.link.deliver(topic, payload, retained=False)

    def _pass_time(self):
        self._t += self.step
        if self._t >= self._lock_rejoins_at:
            self._lock_is_joined, self._lock_rejoins_at = True, math.inf
            if self._lock_repeats:
                self.lock.repeat_state()
                self.lock.report_door()
        self.lock.tick()


class MadeUpLink:
    def __init__(self, settings, to_lock):
        self._settings, self._to_lock = settings, to_lock
        self._reader, self._reports = ReportReader(settings), []
        self.reports_state, self.connected = bool(settings.state_topic), False

    def join(self, retained):
        self.connected = True
        for topic, payload in retained.items():
            self.deliver(topic, payload, retained=True)

    def drop(self):
        self.connected = False
        self._reports.append(Disconnected())

    def deliver(self, topic, payload, retained):
        if any(topic_matches_sub(each, topic) for each in self._reader.topics):
            self._reports += self._reader.read(topic, payload.encode(), retained)

    def answers(self):
        return self.connected

    def send(self, unlock, force=False):
        self._to_lock(self._settings.unlock_payload if unlock else self._settings.lock_payload)

    def reports(self):
        reports, self._reports = self._reports, []
        return reports


class RealWorld(World):
    """On mosquitto, in real time. Its broker forgets, and its lock rejoins at once."""

    step = 0.1
    now = staticmethod(time.monotonic)

    @property
    def is_connected(self):
        return self.link.answers() and self.lock.is_connected

    def stop_broker(self):
        self.broker_is_up = False
        self._broker.close()

    def start_broker(self, remembers=False, lock_rejoins_in=0.0, lock_repeats=True):
        self.broker_is_up, self.lock.repeats_on_joining = True, lock_repeats
        self._broker.start()
        time.sleep(0.5)

    def close(self):
        self.kill()
        self.lock.close()
        self._broker.close()

    def _set_up(self, folder, make, motor_seconds):
        self._broker = Broker(folder)
        self.lock = MotorLock(self._broker.port, motor_seconds, make)
        file = folder / "edgeface.toml"
        table = toml_lines(self.table)
        file.write_text(f'[lock]\n{table}\n[mqtt]\nhost = "127.0.0.1"\nport = {self._broker.port}')
        self._config = load_config(file)

    def _connect(self):
        link = MqttLink(self._config, "door")
        link.await_connection(3 if self.broker_is_up else 0)
        return link

    def _disconnect(self):
        if self.link:
            self.link.close()

    def _pass_time(self):
        time.sleep(self.step)


def toml_lines(table):
    return "\n".join(f"{key} = {json.dumps(value)}" for key, value in table.items() if value)
