"""The interfaces through which the lock's thread reaches the hardware.

The base classes do nothing. They stand for a part that is not fitted, or is simulated.
"""

from enum import StrEnum, auto
from typing import NamedTuple

from edgeface.errors import EdgefaceError
from edgeface.events import Cause, Kind, Method


class LockError(EdgefaceError):
    """The lock did not do as it was told. The daemon raises an alert and keeps running."""

    def __init__(self, cause: Cause, detail: str) -> None:
        super().__init__(detail)
        self.cause = cause


class Bolt(StrEnum):
    """Where a smart lock's bolt is."""

    LOCKED = auto()
    UNLOCKING = auto()
    UNLOCKED = auto()
    LOCKING = auto()
    JAMMED = auto()
    UNKNOWN = auto()
    TOLD_TO_OPEN = auto()


class LockNews(NamedTuple):
    """A smart lock's answer to an unlock, or the news that something else has opened it."""

    kind: Kind
    reason: Cause | Method | None = None
    detail: str | None = None


class Actuator:
    """Whatever moves the bolt. Its methods may be slow, and only the lock's thread calls them."""

    has_motor = False
    """A motor takes time to open, and may fail. A relay is open as soon as `unlock` returns."""

    bolt: Bolt | None = None
    is_open = False
    """The bolt may be open although no hold is running: the motor is busy or jammed, or someone
    turned it."""

    is_opening = False
    """Somebody is waiting for the lock's answer to an unlock."""

    door_open: bool | None = None
    """The reading of the lock's own door sensor. None if there is no sensor or no reading."""

    problem: LockError | None = None
    has_reported = False
    chip_label: str | None = None

    def unlock(self) -> None:
        """Send the unlock now, or raise `LockError`. It is never queued for later."""

    def lock(self, whoever_opened: bool = False) -> None:
        """Lock after this door's own unlock. With `whoever_opened`, lock after anybody's."""

    def insist(self) -> None:
        """The owner wants it locked: do not wait for a contact whose reading is old or unknown."""

    def tend(self, wired_contact: bool | None, held_open: bool = False) -> None:
        """Called several times a second. `held_open` means that the door has stood open too
        long."""

    def news(self) -> list[LockNews]:
        """What has happened since the last call."""
        return []

    def close(self) -> None:
        """Lock, and release the hardware. Closing twice is harmless."""


class Switches(NamedTuple):
    """The reading of each switch, or None for a switch that is not fitted."""

    door_open: bool | None = None
    exit_pressed: bool | None = None
    request_pressed: bool | None = None


class Panel:
    """The door contact, the buttons and the indicator."""

    def read(self) -> Switches:
        return Switches()

    def light(self, on: bool) -> None:
        pass

    def close(self) -> None:
        pass
