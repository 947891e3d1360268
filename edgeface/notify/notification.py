"""One thing to tell the owner."""

from dataclasses import dataclass, replace

from edgeface.config.notify import Occasion
from edgeface.events import Cause

# All others are alarms, which quiet hours never hold back.
CAN_WAIT = (Occasion.STRANGER, Occasion.ARRIVAL, Occasion.FAULT)
# Each of these messages is about somebody new, so it is never held back as a repeat.
NEWCOMERS = (Occasion.NEW_FACE, Occasion.NEW_PHONE)

# Reasons that no event has.
LET_IN_LATER = "let_in_later"  # a suspected forgery, after which that face was let in
NEW_PHOTOS = "new_photos"  # of a face that the door knew already


@dataclass(frozen=True)
class Notification:
    """It holds no name and no picture. Those are looked up when it is sent."""

    occasion: Occasion

    time: float
    """Unix time. If it is about a visit, this is exactly the time of that row in the log."""

    reason: str | None = None

    people: tuple[str, ...] = ()
    """The ids of those whom it is about."""

    phone: str | None = None
    """The id of a new phone."""

    detail: str | None = None
    """What a lock or a fault says is wrong."""

    simulated: bool = False

    count: int = 1
    """How often it happened. `time` is the last of those times, and `since` the first."""

    since: float | None = None

    @property
    def is_alarm(self) -> bool:
        return self.occasion not in CAN_WAIT or self.reason == Cause.TOO_MANY_FAILURES

    @property
    def subject(self) -> tuple[object, ...]:
        """Notifications with the same subject are gathered into one message."""
        match self.occasion:
            case Occasion.NEW_FACE | Occasion.LOCK_FAILED | Occasion.FAULT:
                which: object = self.reason
            case Occasion.FORGERY:
                which = self.people, self.reason == LET_IN_LATER
            case _:
                which = self.people, self.phone
        return self.occasion, which, self.is_alarm, self.simulated

    def followed_by(self, later: "Notification") -> "Notification":
        if self.occasion == Occasion.NEW_FACE:
            return replace(later, people=tuple(dict.fromkeys(self.people + later.people)))
        return replace(later, count=self.count + later.count, since=self.since or self.time)

    def without(self, erased: set[str]) -> "Notification | None":
        """None if it was only about people who have been erased."""
        people = tuple(person for person in self.people if person not in erased)
        return replace(self, people=people) if people or not self.people else None
