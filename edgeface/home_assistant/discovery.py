"""The discovery message, which describes the door and its entities to Home Assistant."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from edgeface.common.names import safe_id
from edgeface.config.broker import device_topic
from edgeface.config.schema import Settings
from edgeface.events import Kind, Prompt
from edgeface.people.admission import Resident

PERSON_PREFIX = "person_"
ACCESS_EVENTS = (
    *(Kind.GRANTED, Kind.DENIED, Kind.PAUSED, Kind.UNLOCKED, Kind.LOCKED, Kind.DOOR_FORCED),
    *(Kind.DOOR_HELD_OPEN, Kind.FAULT, Kind.ALERT, Kind.SCENE_CHANGED, Kind.SCENE_LEARNED),
    *(Kind.UNLOCK_SENT, Kind.UNLOCK_FAILED, Kind.UNLOCKED_EXTERNALLY, Kind.SOMEONE_IN_THE_DARK),
)

type Component = dict[str, Any]


@dataclass(frozen=True)
class Device:
    name: str
    id: str
    settings: Settings

    @property
    def discovery_topic(self) -> str:
        return f"homeassistant/device/edgeface_{self.id}/config"

    def topic(self, leaf: str) -> str:
        return device_topic(self.id, leaf)

    def components(self, people: Mapping[str, str]) -> dict[str, Component]:
        """The entities, by key. `people` maps each `entity_id` to that person's name.

        An entity's state is on the topic that ends in its key, and its commands are on the topic
        that ends in `<key>/set`.
        """
        entities = self._own_entities()
        for person, name in people.items():
            entities[person_key(person)] = _entity(
                "sensor", f"{name} last entered", device_class="timestamp"
            )
            entities[access_key(person)] = _entity(
                "switch", f"{name} access", icon="mdi:account-key"
            )
        for key, entity in entities.items():
            entity["unique_id"] = f"edgeface_{self.id}_{key}"
            if entity["platform"] in ("lock", "switch", "button"):
                entity["command_topic"] = self.topic(f"{key}/set")
            if entity["platform"] == "image":
                entity["image_topic"] = self.topic(key)
            elif entity["platform"] != "button":
                entity["state_topic"] = self.topic(key)
        return entities

    def _own_entities(self) -> dict[str, Component]:
        lock = self.settings.lock
        problem = {"device_class": "problem", "entity_category": "diagnostic"}
        entities = {
            "lock": _entity("lock", None, retain=False),
            "access": _entity("event", "Access", event_types=ACCESS_EVENTS),
            "prompt": _entity("event", "Prompt", event_types=list(Prompt)),
            "unknown_visitor": _entity(
                "binary_sensor", "Unknown visitor", device_class="occupancy", off_delay=30
            ),
            "last_person": _entity("sensor", "Last person", icon="mdi:account"),
            "suspended": _entity("switch", "Suspend face entry", icon="mdi:account-cancel"),
            "camera": _entity("binary_sensor", "Camera", **problem),
        }
        if lock.contact_pin is not None or lock.contact_topic:
            entities["door"] = _entity("binary_sensor", "Door", device_class="door")
        if lock.is_smart:
            entities["lock_problem"] = _entity("binary_sensor", "Lock problem", **problem)
        if self.settings.on_request:
            entities["request"] = _entity("button", "Request entry", icon="mdi:face-recognition")
        if self.settings.audit.snapshots:
            entities["snapshot"] = _entity("image", "Last visit", content_type="image/jpeg")
        return entities

    def discovery(self, components: dict[str, Component]) -> dict[str, Any]:
        return {
            "device": {
                "identifiers": [f"edgeface_{self.id}"],
                "name": self.name,
                "model": "edgeface",
            },
            "origin": {"name": "edgeface"},
            "availability_topic": self.topic("availability"),
            "components": components,
        }


def _entity(platform: str, name: str | None, **details: Any) -> Component:
    return {"platform": platform, "name": name, **details}


def entity_id(resident: Resident) -> str:
    """People who were enrolled before the door had ids keep the entity ids that came from their
    names."""
    return safe_id(resident.old_name) if resident.old_name else resident.id


def access_key(entity: str) -> str:
    return f"access_{entity}"


def person_key(entity: str) -> str:
    return PERSON_PREFIX + entity
