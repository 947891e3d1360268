"""Reading the messages of a smart lock and its door contact."""

import json
from contextlib import suppress
from typing import Any, NamedTuple

from edgeface.config.lock import LockSettings
from edgeface.events import Method
from edgeface.locks.hardware import Bolt

LONGEST_REPORT = 65_536  # bytes

# The keys under which a JSON report has its state: two of Zigbee2MQTT's, the more exact one first,
# and then Z-Wave JS UI's.
STATE_KEYS = ("lock_state", "state", "value")
# The numbers are Nuki's.
MOVING_WORDS = {
    **dict.fromkeys(("unlocking", "opening", "2", "7"), Bolt.UNLOCKING),
    **dict.fromkeys(("locking", "4"), Bolt.LOCKING),
}
# `contact` is Zigbee2MQTT's, and true while shut. 2 and 3 are Nuki's; 22 and 23 are Z-Wave's.
DOOR_WORDS = {
    **dict.fromkeys(("open", "opened", "on", "contact:false", "3", "22"), True),
    **dict.fromkeys(("closed", "off", "contact:true", "2", "23"), False),
}
# Words in the names of Zigbee2MQTT's actions and sources, and of Z-Wave's notifications.
METHOD_WORDS = {
    "keypad": Method.KEYPAD,
    "key": Method.KEY,
    "fingerprint": Method.FINGERPRINT,
    "rfid": Method.TAG,
    "manual": Method.MANUAL,
    "schedule": Method.AUTOMATIC,
    "rf": Method.APP,
}
ZWAVE_STATE, ZWAVE_ACTIONS = "/98/0/currentMode", "/113/0/Access_Control/+"
NUKI_STATE, NUKI_ACTIONS = "/state", "/lockActionEvent"
NUKI_OPENINGS = ("1", "3", "4", "5")  # unlock, unlatch, and "lock 'n' go" without and with unlatch
NUKI_TRIGGERS = {"1": Method.MANUAL, "2": Method.MANUAL, "3": Method.AUTOMATIC}


class LockReport(NamedTuple):
    state: Bolt | None = None
    retained: bool = False
    """The broker had stored this message, so it may be old."""

    from_hub: bool = False
    """The report was JSON. Hubs send those, and may be repeating a cached state."""

    action: Bolt | None = None
    """What the lock says that it has just done. Hubs never cache this."""

    method: Method | None = None
    """How it was opened, or is about to be."""


class DoorReport(NamedTuple):
    is_open: bool | None
    """None if the sensor has failed."""

    retained: bool = False


class Disconnected:
    """Marks the place among the reports where the broker was lost. Reports may be missing there."""


type LinkReport = LockReport | DoorReport | Disconnected


class ReportReader:
    def __init__(self, lock: LockSettings) -> None:
        self._lock = lock
        self._states = MOVING_WORDS | {
            word.casefold(): bolt
            for bolt, words in (
                (Bolt.LOCKED, lock.state_locked),
                (Bolt.UNLOCKED, lock.state_unlocked),
                (Bolt.JAMMED, lock.state_jammed),
            )
            for word in words
        }
        topics = (lock.state_topic, lock.contact_topic, _action_topic(lock))
        self.topics = list(dict.fromkeys(filter(None, topics)))

    def read(self, topic: str, payload: bytes, retained: bool) -> list[LinkReport]:
        said = _parse(payload)
        reports: list[LinkReport | None] = []
        if topic == self._lock.state_topic:
            reports.append(self._read_state(said, retained))
        if topic == self._lock.contact_topic:
            reports.append(_read_contact(said, retained))
        if not reports and not retained:
            is_nuki = topic.endswith(NUKI_ACTIONS)
            reports.append(_read_nuki_action(str(said)) if is_nuki else _read_zwave_action(topic))
        return [report for report in reports if report is not None]

    def _read_state(self, said: Any, retained: bool) -> LockReport:
        word, is_json = _word(said), isinstance(said, dict)
        report = LockReport()
        if is_json and not retained:
            report = _read_action(str(said.get("action")), str(said.get("action_source_name")))
        state = self._states.get(word, Bolt.UNKNOWN) if word else None
        return report._replace(state=state, retained=retained, from_hub=is_json)


def _action_topic(lock: LockSettings) -> str | None:
    """Nuki and Z-Wave JS UI say how the lock was opened on a topic beside its state."""
    topic = lock.state_topic or ""
    if topic.endswith(ZWAVE_STATE):
        return topic.removesuffix(ZWAVE_STATE) + ZWAVE_ACTIONS
    if topic.startswith("nuki/") and topic.endswith(NUKI_STATE):
        return topic.removesuffix(NUKI_STATE) + NUKI_ACTIONS
    return None


def _read_action(name: str, source: str = "") -> LockReport:
    """`key_unlock` reports a success. `unlock_failure_...` does not, so only the last word
    counts."""
    words = name.casefold().split("_")
    if words[-1] == "lock":
        return LockReport(action=Bolt.LOCKED)
    if words[-1] == "unlock":
        methods = (METHOD_WORDS[word] for word in (*words, source) if word in METHOD_WORDS)
        return LockReport(action=Bolt.UNLOCKED, method=next(methods, None))
    return LockReport()


def _read_zwave_action(topic: str) -> LockReport | None:
    """The topic ends in a name such as `Keypad_unlock_operation`."""
    name = topic.rpartition("/")[2]
    if name.endswith("_operation"):
        return _read_action(name.removesuffix("_operation").removesuffix("_locked"))
    return None


def _read_nuki_action(text: str) -> LockReport | None:
    """Nuki announces an action before its motor runs, so this says nothing of the bolt."""
    match text.split(","):
        case [action, trigger, _, keypad_code, source, *_] if action in NUKI_OPENINGS:
            if keypad_code != "0":
                return LockReport(method=Method.FINGERPRINT if source == "2" else Method.KEYPAD)
            return LockReport(method=NUKI_TRIGGERS.get(trigger, Method.APP))
    return None


def _read_contact(said: Any, retained: bool) -> DoorReport | None:
    if isinstance(said, dict):
        if "contact" in said:
            said = f"contact:{said['contact']}"
        elif said.keys().isdisjoint(STATE_KEYS):
            return None  # it is about something else, such as the battery
    return DoorReport(DOOR_WORDS.get(_word(said)), retained)


def _parse(payload: bytes) -> Any:
    text = payload[:LONGEST_REPORT].decode(errors="replace")
    with suppress(ValueError, RecursionError):
        return json.loads(text)
    return text


def _word(said: Any) -> str:
    """The state in a report, or an empty string if the report is about something else."""
    if isinstance(said, dict):
        said = next((said[key] for key in STATE_KEYS if said.get(key) is not None), "")
    return str(said).strip().casefold()
