"""The `[speaker]` table of the config."""

from datetime import datetime, time

from pydantic import ValidationInfo, field_validator

from edgeface.config.daily_hours import TimeOfDay, is_between
from edgeface.config.table import Table


class SpeakerSettings(Table):
    device: str = "default"
    volume: int = 100
    night_volume: int | None = None
    night_from: TimeOfDay = time(22)
    night_until: TimeOfDay = time(7)

    clips: str | None = None
    """The folder of the owner's own recordings."""

    @field_validator("volume", "night_volume", mode="before")
    @classmethod
    def _is_a_percentage(cls, value: object) -> object:
        if value is not None and not (type(value) is int and 0 <= value <= 100):
            raise ValueError("must be a whole number from 0 to 100, without quotes")
        return value

    @field_validator("device", "clips")
    @classmethod
    def _is_one_line(cls, text: str | None) -> str | None:
        if text is not None and not (text.strip() and text.isprintable()):
            raise ValueError("must be one line of text, and not empty")
        return text

    @field_validator("clips")
    @classmethod
    def _resolve(cls, folder: str | None, info: ValidationInfo) -> str | None:
        """The context, if there is one, is the `ConfigFile` that the table was read from."""
        return str(info.context.resolve(folder)) if folder and info.context else folder

    def volume_now(self) -> int:
        return self.volume_at(datetime.now().time())

    def volume_at(self, now: time) -> int:
        is_night = is_between(now, self.night_from, self.night_until)
        return self.night_volume if is_night and self.night_volume is not None else self.volume
