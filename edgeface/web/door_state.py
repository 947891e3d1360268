"""The door's state as a headline, for the top of Home."""

from typing import NamedTuple

from edgeface.audit.visits import LoggedVisit
from edgeface.control.status import Status
from edgeface.web.wording import Concern, tone


class DoorState(NamedTuple):
    tone: str
    icon: str
    title: str
    line: str = ""


def door_state(
    status: Status | None, is_suspended: bool, concerns: list[Concern], alarms: list[LoggedVisit]
) -> DoorState:
    if not status:
        line = "This page cannot tell whether it is locked."
        return DoorState("bad", "alert", "The door is not running", line)
    if any(concern.is_grave for concern in concerns):
        line = "" if status.lock_problem else f"It is {status.lock_in_words}."
        return DoorState("bad", "alert", "The door needs attention", line)
    if not status.locked:
        return DoorState("limited", "unlocked", status.lock_in_words.capitalize())
    if "bad" in map(tone, alarms):
        return DoorState("bad", "alert", "Something happened at the door", "It is locked now.")
    if is_suspended:
        line = "The door is locked, and no face opens it."
        return DoorState("limited", "pause", "Face entry is suspended", line)
    if status.enrolling:
        return DoorState("limited", "people", "Adding someone", "The door stays locked meanwhile.")
    if is_starting(status):
        line = "The door is locked, and will be watching soon."
        return DoorState("limited", "locked", "Starting", line)
    if not status.people:
        return DoorState("limited", "locked", "Locked", "It knows nobody yet.")
    is_all_well = not (concerns or alarms or status.scene_changed)
    return DoorState("good" if is_all_well else "limited", "locked", "Locked and watching")


def is_starting(status: Status) -> bool:
    """The camera opens first, and the faces are loaded after it."""
    return not (status.camera and (status.people or status.model_problem))
