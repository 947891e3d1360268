"""All the tables of the config, and the rules between them. See docs/reference/config.md."""

from typing import Literal, Self

from pydantic import Field, model_validator

from edgeface.config.camera import CameraSettings
from edgeface.config.lock import LockSettings, Pin
from edgeface.config.notify import NotifySettings
from edgeface.config.recognition import RecognitionSettings
from edgeface.config.speaker import SpeakerSettings
from edgeface.config.table import Table
from edgeface.config.web import WebSettings


class AuditSettings(Table):
    keep_days: int = Field(default=365, ge=1, le=36_500)
    max_megabytes: float = Field(default=20, ge=0.1, le=10_000)
    snapshots: bool = False
    snapshot_days: int = Field(default=14, ge=1, le=36_500)
    snapshot_megabytes: float = Field(default=100, ge=0.1, le=100_000)


class LampSettings(Table):
    pin: Pin


MQTT_CONNECTION_KEYS = {"host", "port", "name", "username", "password_file", "tls", "ca_file"}


class MqttSettings(Table):
    host: str = Field(pattern=r"^[A-Za-z0-9_.:-]+$", max_length=253)
    port: int | None = Field(default=None, ge=1, le=65_535)
    allow_unlock: bool = False
    request_button: bool = False
    name: str = Field(default="Front door", min_length=1, max_length=100)
    username: str | None = None
    password_file: str | None = None
    tls: bool = False
    ca_file: str | None = None

    @model_validator(mode="after")
    def _nothing_is_ignored(self) -> Self:
        if self.password_file and not self.username:
            raise ValueError("password_file needs a username")
        if self.ca_file and not self.tls:
            raise ValueError("ca_file needs tls = true")
        if self.host.count(":") == 1:
            raise ValueError("host is a name or address alone; the port has its own key")
        return self


NO_WAY_TO_PROMPT = (
    "This door has no speaker, no indicator and no MQTT, so a resident whom it asks to turn, or "
    "to come closer, cannot know."
)
PROMPT_REMEDY = (
    "Fit a speaker and add [speaker] to the config, fit an LED or a buzzer and set "
    "lock.indicator_pin, or add [mqtt]."
)


class Settings(Table):
    version: Literal[1] = 1
    model: str | None = None
    state_folder: str | None = None
    trust_clock: bool = False
    camera: CameraSettings = CameraSettings()
    recognition: RecognitionSettings = RecognitionSettings()
    lock: LockSettings = LockSettings()
    lamp: LampSettings | None = None
    speaker: SpeakerSettings | None = None
    audit: AuditSettings = AuditSettings()
    mqtt: MqttSettings | None = None
    notify: NotifySettings = NotifySettings()
    web: WebSettings = WebSettings()

    @model_validator(mode="after")
    def _smart_lock_has_a_broker(self) -> Self:
        if self.lock.is_smart and not self.mqtt:
            raise ValueError(f'lock.kind = "{self.lock.kind}" needs an [mqtt] table with a host')
        return self

    @model_validator(mode="after")
    def _lamp_has_its_own_pin(self) -> Self:
        if self.lamp and self.lamp.pin in (self.lock.pin, *self.lock.panel()):
            raise ValueError(f"lamp.pin: [lock] uses GPIO {self.lamp.pin} already")
        return self

    @property
    def can_prompt(self) -> bool:
        return self.speaker is not None or self.can_prompt_without_speaker

    @property
    def can_prompt_without_speaker(self) -> bool:
        return self.lock.indicator_pin is not None or self.mqtt is not None

    @property
    def on_request(self) -> bool:
        """Faces are checked only after a press of a request button."""
        return self.lock.request_button_pin is not None or bool(
            self.mqtt and self.mqtt.request_button
        )
