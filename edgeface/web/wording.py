"""The door's facts in words for someone who never opens a terminal."""

import errno
import re
from datetime import date, datetime
from itertools import groupby
from typing import NamedTuple

from markupsafe import Markup, escape

from edgeface.audit.store import DamagedLogError
from edgeface.audit.visits import LoggedVisit, NoSuchVisitError
from edgeface.common.names import check_name
from edgeface.common.text import counted, printable
from edgeface.control.channel import PassedOSError
from edgeface.control.client import NoAnswerError, NotRunningError
from edgeface.control.jobs import JobStatus, NoSuchJobError
from edgeface.control.status import Status
from edgeface.errors import InputError
from edgeface.events import Cause, Kind
from edgeface.people.person import Person
from edgeface.rules.errors import (
    BusyError,
    DamagedStoreError,
    ModelRefusedError,
    NotSavedError,
    UnknownPersonError,
)
from edgeface.rules.hours import DAYS, MINUTES_A_DAY, Hours
from edgeface.rules.schedule import Schedule

DAY_NAMES = [day[:3].title() for day in DAYS]
# The checks' own messages are for an installer. For a householder, each has a name here, and a
# sentence that says what a fault in it means.
CHECKS = {
    "service": ("Face entry", "It is stopped or suspended, or is not running as it was set up."),
    "camera": ("Camera", "It gives no picture, or a black one. Check its cable and its lens."),
    "lamp": ("Lamp", "The camera did not see it flash. In daylight, that is to be expected."),
    "speaker": ("Speaker", "Visitors may not hear the door. Check that it is plugged in."),
    "speed": ("Speed", "The door is too slow. Check its power supply, and that it is not hot."),
    "pin": ("Lock", "The door may be unable to work the lock."),
    "lock": ("Lock", "The door cannot be sure that it reaches the lock."),
    "prompts": ("Guiding visitors", "The door may be unable to tell a visitor what to do."),
    "notify": ("Notifications", "A test message was not sent, or cannot have its picture."),
    "boot": ("After a power cut", "The lock may not stay shut while the door starts."),
    "watchdog": ("Restarting by itself", "The door may not restart if it hangs."),
    "clock": ("Clock", "The door may not know the time. Check that it is on the network."),
    "model": ("Faces", "The door knows nobody yet, or could not load the faces that it knows."),
}
JOBS = {
    **dict.fromkeys(["enrol", "camera", "photos"], "Adding {}"),
    "visit": "Learning from a visit by {}",
    "checks": "Checking the door",
    "erase": "Erasing {}",
    "rename": "Renaming {}",
    "remove_photo": "Removing a photo of {}",
    "backup": "Making a backup",
    "restore": "Restoring a backup",
    "deploy": "Installing a new model",
    "sync": "Syncing with another door",
}


class Concern(NamedTuple):
    what: str
    remedy: str

    details: str = ""
    """The technical cause, for whoever set up the door."""

    is_grave: bool = True


class Access(NamedTuple):
    text: str
    tone: str
    """`good`, `limited` or `bad`."""


TRY_RESTARTING = "Unplug the door's computer for ten seconds, and plug it in again."
NOT_RUNNING = Concern(
    "Face entry is not running",
    TRY_RESTARTING,
    "`sudo systemctl restart edgeface` starts it, and `journalctl -u edgeface` says why it ended.",
)


def concerns(status: Status) -> list[Concern]:
    found = []
    if status.lock_problem:
        found.append(Concern("The lock needs attention", status.lock_problem))
    if problem := status.camera_problem:
        remedy = "Check its cable and its power."
        found.append(Concern("The camera gives no picture", remedy, problem))
    if problem := status.rules_problem:
        remedy = (
            "The door does not know the time, or cannot read who may come in. Check that it is "
            "on the network."
        )
        found.append(Concern("People may be refused", remedy, problem))
    if (problem := status.model_problem) and status.people:
        remedy = "The door still uses the faces that it knew before. Try your last change again."
        found.append(Concern("The latest faces were not loaded", remedy, problem))
    if problem := status.log_problem:
        remedy = "The door's memory card may be full or worn out. Download a backup soon."
        found.append(Concern("Visits are not being recorded", remedy, problem, False))
    if problem := status.notify_problem:
        found.append(Concern("Notifications are not being sent", problem, is_grave=False))
    if status.mqtt not in (None, "connected"):
        remedy = "Check that Home Assistant, or whichever hub you use, is on and on the network."
        found.append(
            Concern("Your home hub is out of reach", remedy, f"MQTT: {status.mqtt}", False)
        )
    return found + [Concern("Please note", notice, is_grave=False) for notice in status.notices]


def in_words(error: Exception) -> str:
    match error:
        case UnknownPersonError():
            hint = f" Did you mean {error.suggestion}?" if error.suggestion else ""
            return f"Nobody here is called {error.name}.{hint}"
        case BusyError():
            return "The door is busy with another job, which Home shows. Try again after it."
        case NotSavedError():
            return (
                "Nothing has changed, as the door's memory card is full or cannot be written. "
                "You can still suspend face entry, on Home."
            )
        case NotRunningError():
            return f"The door is not running. {TRY_RESTARTING}"
        case NoAnswerError():
            return f"The door does not answer. {TRY_RESTARTING}"
        case DamagedStoreError():
            return (
                "The door's list of people is damaged. Ask whoever set up the door to restore a "
                "backup."
            )
        case DamagedLogError():
            return f"The door's record of visits is damaged. {TRY_RESTARTING}"
        case NoSuchVisitError():
            return "The door no longer has that visit."
        case NoSuchJobError():
            return "That job has ended already."
        case ModelRefusedError():
            return "The door could not load the changed faces, so nothing has changed. Try again."
        case OSError() | PassedOSError() if error.errno in (errno.ENOSPC, errno.EROFS):
            return "The door's memory card is full, or cannot be written."
        case OSError() | PassedOSError():
            return "The door could not use one of its files. Try again, and then run the checks."
    return str(error)


def technical_cause(error: Exception) -> str | None:
    """What `in_words` leaves out, for whoever set up the door."""
    is_needed = not isinstance(error, InputError) and in_words(error) != str(error)
    return str(error) if is_needed else None


def checked_name(name: str) -> str:
    try:
        return check_name(name)
    except InputError as error:
        raise InputError(
            "That cannot be a name. Use a short one, with no slash, no hidden characters and no "
            "dot in front. \u201cUnknown\u201d and \u201cStranger\u201d are not allowed, because "
            "everyone whom you add is let in."
        ) from error


def shared_rule(person: Person) -> str:
    """For a person who looks like someone with a stricter rule: why it applies, and the remedy."""
    other, restore = person.taken_for[0], "\u201cRestore access\u201d"
    if other.erased:
        return (
            f"{person.name} is refused, because they may be the {other.name} who was erased. If "
            f"this is someone else, {restore} lets them in."
        )
    lift = restore if other.own_rule.revoked else "\u201cHours and dates\u201d"
    rule = "revocation applies" if other.own_rule.revoked else "hours and dates apply"
    return (
        f"The door takes {person.name} and {other.name} for the same person, so {other.name}'s "
        f"{rule} to both. {lift} changes that."
    )


def job_title(job: JobStatus) -> str:
    return JOBS.get(job.kind, job.kind).format(job.person)


def access(person: Person) -> Access:
    schedule = person.rule.schedule
    if person.rule.revoked:
        return Access("Erased" if person.rule.erased else "Revoked", "bad")
    if not person.in_model:
        return Access("No face enrolled", "limited")
    if schedule.is_over():
        return Access(f"Ended {_date(schedule.last)}", "bad")
    if not schedule:
        return Access("Any time", "good")
    return Access(limits_of(schedule), "limited" if schedule.refusal_at(datetime.now()) else "good")


def limits_of(schedule: Schedule) -> str:
    parts = list(map(_hours, schedule.hours))
    if schedule.first:
        parts.append(f"from {_date(schedule.first)}")
    if schedule.last:
        parts.append(f"until {_date(schedule.last)}")
    return _capital(", ".join(parts))


def visitor(visit: LoggedVisit) -> str:
    if visit.is_alarm and not visit.resembled:
        return "The door"
    if visit.reason == Cause.PHONE and not visit.person:
        return "An owner"
    return visit.person or (f"Perhaps {visit.resembled}" if visit.resembled else "Someone")


def tone(visit: LoggedVisit) -> str:
    if visit.event == Kind.DOOR_FORCED:  # a key or an inside handle is by far the likeliest cause
        return "limited"
    if visit.is_alarm or visit.is_suspected_forgery:
        return "bad"
    return "good" if visit.opened else "limited"


def day(moment: date | float) -> str:
    if isinstance(moment, float):
        moment = date.fromtimestamp(moment)
    when = moment.date() if isinstance(moment, datetime) else moment
    named = {0: "Today", 1: "Yesterday"}.get((date.today() - when).days)
    return named or f"{when:%A} {_date(when)}"


def prose(message: str) -> Markup:
    """A message as a sentence, with any command in it set as code."""
    parts = _sentence(" ".join(map(printable, message.split()))).split("`")
    code = Markup("<code>{}</code>")
    return Markup().join(code.format(p) if n % 2 else escape(p) for n, p in enumerate(parts))


def initials(name: str) -> str:
    return "".join(word[0] for word in re.findall(r"\w+", name)[:2]).upper() or name[:1]


def _hours(hours: Hours) -> str:
    spans = []
    for _, run in groupby(enumerate(sorted(hours.days)), lambda pair: pair[1] - pair[0]):
        names = [DAY_NAMES[number] for _, number in run]
        spans += [f"{names[0]}\u2013{names[-1]}"] if len(names) > 2 else names
    days = "every day" if len(hours.days) == len(DAYS) else ", ".join(spans)
    if (hours.start, hours.end) == (0, MINUTES_A_DAY):
        return days
    return f"{days} {clock(hours.start)}\u2013{clock(hours.end)}"


def clock(minutes: int) -> str:
    return f"{minutes // 60 % 24:02}:{minutes % 60:02}"


def _date(when: date | None) -> str:
    assert when
    year = "" if when.year == date.today().year else f" {when.year}"
    return f"{when.day} {when:%b}{year}" + (f" {when:%H:%M}" if isinstance(when, datetime) else "")


def _capital(text: str) -> str:
    """Capitalise a plain first word. A checksum or a config key must keep its spelling."""
    return text[0].upper() + text[1:] if re.match(r"[a-z']+(\s|$)", text) else text


def _sentence(text: str) -> str:
    """A message that begins with a person's name keeps their spelling."""
    starts_plainly = re.match(r"(the|this|it|no|cannot|there) ", text)
    text = _capital(text) if starts_plainly else text
    return text if text.endswith((".", "?")) else f"{text}."


FILTERS = {
    "access": access,
    "shared_rule": shared_rule,
    "capital": _capital,
    "counted": counted,
    "day": day,
    "initials": initials,
    "job_title": job_title,
    "limits": limits_of,
    "prose": prose,
    "tone": tone,
    "visitor": visitor,
}
