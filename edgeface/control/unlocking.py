"""What the site and the daemon tell each other when somebody presses Open."""

import time
from dataclasses import dataclass, field
from enum import StrEnum, auto
from typing import NamedTuple

from edgeface.errors import EdgefaceError
from edgeface.events import Denial


@dataclass(frozen=True)
class UnlockRequest:
    phone: str
    """The phone's name, for the log."""

    person_id: str | None
    is_owner: bool

    sent_at: float = field(default_factory=time.monotonic)
    """By the monotonic clock, which all of a machine's processes share."""


class LockAnswer(NamedTuple):
    event: str
    """`unlocked`, `unlock_sent` or `unlock_failed`."""

    detail: str | None = None


class Refusal(StrEnum):
    """Why a phone was refused, where the cause is not one that a face can meet too."""

    NOT_ALLOWED = auto()
    TOO_LATE = auto()


class UnlockRefusedError(EdgefaceError):
    def __init__(self, reason: Denial | Refusal) -> None:
        super().__init__(f"The door stays locked ({reason}).")
        self.reason = reason
