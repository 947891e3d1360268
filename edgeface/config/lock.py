"""The `[lock]` table of the config."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from edgeface.config.table import OneOrMany, Table
from edgeface.config.wiring import PanelPins, Relay
from edgeface.errors import InputError

Pin = Annotated[int, Field(ge=0)]
Topic = Annotated[str, Field(pattern=r"^[^+#\x00-\x1f]+$", max_length=1000)]
Payload = Annotated[str, Field(min_length=1, max_length=1000)]
Words = Annotated[tuple[Payload, ...], OneOrMany]

MOTOR_HOLD_SECONDS = 15  # time for the motor to turn, and for the visitor to push
MQTT_LOCK_KEYS = {"topic", "unlock_payload", "lock_payload", "state_topic", "contact_topic"}
MQTT_LOCK_KEYS |= {"state_locked", "state_unlocked", "state_jammed"}


class LockSettings(Table):
    kind: Literal["gpio", "mqtt", "home-assistant"] = "gpio"
    hold_seconds: float = Field(default=5, ge=0.2, le=60)
    held_open_seconds: float = Field(default=60, ge=1, le=86_400)
    allow_file_source: bool = False

    pin: Pin | None = None
    polarity: Literal["active-high", "active-low"] | None = None
    external_pull_up: bool = False
    chip: str | None = None
    contact_pin: Pin | None = None
    exit_button_pin: Pin | None = None
    request_button_pin: Pin | None = None
    indicator_pin: Pin | None = None

    topic: Topic | None = None
    unlock_payload: Payload = "UNLOCK"
    lock_payload: Payload = "LOCK"
    state_topic: Topic | None = None
    state_locked: Words = ("LOCKED", "LOCK")
    state_unlocked: Words = ("UNLOCKED", "UNLOCK", "OPEN")
    state_jammed: Words = ("JAMMED", "NOT_FULLY_LOCKED")
    contact_topic: Topic | None = None

    @model_validator(mode="before")
    @classmethod
    def _hold_suits_the_kind(cls, table: Any) -> Any:
        if isinstance(table, dict) and table.get("kind", "gpio") != "gpio":
            return {"hold_seconds": MOTOR_HOLD_SECONDS} | table
        return table

    @model_validator(mode="after")
    def _pins_differ(self) -> Self:
        used: dict[int, str] = {}
        for key in ("pin", *(f"{part}_pin" for part in PanelPins._fields)):
            pin = getattr(self, key)
            if pin is not None and used.setdefault(pin, key) != key:
                raise ValueError(f"{used[pin]} and {key} are both GPIO {pin}")
        return self

    @model_validator(mode="after")
    def _topics_suit_the_kind(self) -> Self:
        if self.kind != "mqtt":
            if stray := sorted(MQTT_LOCK_KEYS & self.model_fields_set):
                raise ValueError(f'{stray[0]} needs kind = "mqtt"')
            return self
        if not self.topic:
            raise ValueError('kind = "mqtt" needs topic, on which the lock takes its commands')
        if self.unlock_payload == self.lock_payload:
            raise ValueError("unlock_payload and lock_payload must differ")
        if self.topic in (self.state_topic, self.contact_topic):
            raise ValueError("topic is for commands alone; the lock reports on another")
        words = (*self.state_locked, *self.state_unlocked, *self.state_jammed)
        if len({word.casefold() for word in words}) < len(words):
            raise ValueError("state_locked, state_unlocked and state_jammed must all differ")
        return self

    @property
    def is_smart(self) -> bool:
        return self.kind != "gpio"

    def relay(self) -> Relay:
        relay = Relay.from_settings(self.model_dump())
        if relay.active_low and not self.external_pull_up:
            raise InputError(
                "lock.polarity: an active-low relay can unlock when the pin is released, at boot "
                "or after a crash. Use an active-high relay, or fit a pull-up resistor to 3.3 V "
                "and set lock.external_pull_up = true."
            )
        return relay

    def panel(self) -> PanelPins:
        return PanelPins(*(getattr(self, f"{part}_pin") for part in PanelPins._fields))
