"""How the relay, the switches and the indicator are wired.

This is checked without pydantic, so that `edgeface lock` starts at once, and works even if the rest
of the config is wrong.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from edgeface.errors import InputError


class PanelPins(NamedTuple):
    """The GPIO number of each part, or None for a part that is not fitted."""

    contact: int | None = None
    exit_button: int | None = None
    request_button: int | None = None
    indicator: int | None = None

    @property
    def any_fitted(self) -> bool:
        return any(pin is not None for pin in self)


@dataclass(frozen=True)
class Relay:
    pin: int
    active_low: bool
    chip: str | None = None
    """The GPIO chip's label; None finds the Raspberry Pi's header."""

    @classmethod
    def from_settings(cls, lock: Mapping[str, Any]) -> "Relay":
        """Read the `[lock]` table. Nothing about the relay is ever guessed."""
        pin, polarity = lock.get("pin"), lock.get("polarity")
        if type(pin) is not int or pin < 0:
            raise InputError(
                "lock.pin: the config must give the GPIO number of the lock's relay, such as 17. "
                "For a smart lock, set lock.kind. To try the door without a lock, use "
                "`edgeface run --simulate`."
            )
        if polarity not in ("active-high", "active-low"):
            raise InputError(
                'lock.polarity: the config must say "active-high" (a high pin unlocks) '
                'or "active-low" (a low pin unlocks).'
            )
        return cls(pin, polarity == "active-low", lock.get("chip"))
