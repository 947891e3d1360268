"""The seams between the lock's thread and the door: what moves the bolt, and what is beside it.

Each base class is a door without that part, which is all that a simulation needs.
"""

from enum import StrEnum, auto
from typing import NamedTuple

from edgeface.errors import EdgefaceError
from edgeface.events import Cause, Kind, Method


class LockError(EdgefaceError):
    """The lock did not do as it was told. The door works on, and raises an alert."""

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
    """What a smart lock made of our unlock, or that something else has opened it."""

    kind: Kind
    reason: Cause | Method | None = None
    detail: str | None = None


class Actuator:
    """Its methods may be slow, and only the lock's thread calls them."""

    has_motor = False
    """It takes time to open, and may not. A relay has opened as soon as `unlock` returns."""

    bolt: Bolt | None = None
    is_open = False
    """It may be open outside a hold: a motor is not done, has jammed, or was turned by hand."""

    is_opening = False
    """Somebody is waiting for the lock's answer to an unlock."""

    door_open: bool | None = None
    """What a sensor that comes with the lock says; None without one, or without a reading."""

    problem: LockError | None = None
    has_reported = False
    chip_label: str | None = None

    def unlock(self) -> None:
        """Now or never: raises `LockError` rather than wait."""

    def lock(self, whoever_opened: bool = False) -> None:
        """End our own opening or, with `whoever_opened`, anybody's."""

    def insist(self) -> None:
        """The owner wants it locked: do not wait for a contact whose reading is old or unknown."""

    def tend(self, wired_contact: bool | None, held_open: bool = False) -> None:
        """Called several times a second. `held_open`: the door has stood open for too long."""

    def news(self) -> list[LockNews]:
        """What has happened since the last call."""
        return []

    def close(self) -> None:
        """Lock, and let go. Closing twice is harmless."""


class Switches(NamedTuple):
    """None stands for one that is not fitted."""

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
