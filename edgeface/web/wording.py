"""The door's facts in words for someone who never opens a terminal."""

import errno
import re
from datetime import date, datetime
from itertools import groupby
from typing import NamedTuple

from markupsafe import Markup, escape

from edgeface.audit.visits import LoggedVisit, NoSuchVisitError
from edgeface.common.names import check_name
from edgeface.common.text import counted, printable
from edgeface.control.jobs import JobStatus, NoSuchJobError
from edgeface.control.status import Status
from edgeface.errors import InputError
from edgeface.people.person import Person
from edgeface.rules.errors import BusyError, NotSavedError, UnknownPersonError
from edgeface.rules.hours import DAYS, MINUTES_A_DAY, Hours
from edgeface.rules.schedule import Schedule

DAY_NAMES = [day[:3].title() for day in DAYS]
# For each check whose own words are an installer's: its name, and what a fault in it means.
CHECKS = {
    "service": ("Face entry", "It is stopped or suspended, or is not running as it was set up."),
    "pin": ("Lock", "The door may be unable to work the lock."),
    "lock": ("Lock", "The door cannot be sure that it reaches the lock."),
    "prompts": ("Guiding visitors", "The door may be unable to tell a visitor what to do."),
    "notify": ("Notifications", "A test message did not arrive, or is not as you chose."),
    "boot": ("After a power cut", "The lock may not stay shut while the door starts."),
    "watchdog": ("Restarting by itself", "The door may not restart if it hangs."),
    "clock": ("Clock", "The door may not know the time. Check that it is on the network."),
    "model": ("Faces", "The door knows nobody yet, or could not load the faces that it knows."),
}
JOBS = {
    "enrol": "Adding {}",
    "erase": "Erasing {}",
    "rename": "Renaming {}",
    "remove_photo": "Removing a photo of {}",
    "backup": "Making a backup",
    "restore": "Restoring a backup",
    "deploy": "Taking in a new model",
    "sync": "Syncing with another door",
}


class Trouble(NamedTuple):
    what: str
    remedy: str
    is_grave: bool = True


class Access(NamedTuple):
    text: str
    tone: str
    """`good`, `limited` or `bad`."""


def troubles(status: Status) -> list[Trouble]:
    found = []
    if status.lock_problem:
        found.append(Trouble("The lock needs attention", status.lock_problem))
    if status.camera_problem:
        remedy = _sentence(status.camera_problem)
        if "check" not in remedy.lower():
            remedy += " Check its cable and its power."
        found.append(Trouble("The camera gives no picture", remedy))
    if status.rules_problem:
        found.append(Trouble("People may be refused", status.rules_problem))
    if status.model_problem and status.people:
        found.append(Trouble("The latest faces were not loaded", status.model_problem))
    if status.log_problem:
        found.append(Trouble("Visits are not being recorded", status.log_problem, False))
    if status.notify_problem:
        found.append(Trouble("Notifications are not being sent", status.notify_problem, False))
    if status.mqtt not in (None, "connected"):
        remedy = f"{_sentence(f'MQTT: {status.mqtt}')} Check that the broker is running."
        found.append(Trouble("Home Assistant is out of reach", remedy, False))
    return found + [Trouble("Please note", notice, False) for notice in status.notices]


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
        case NoSuchVisitError():
            return "The door no longer has that visit."
        case NoSuchJobError():
            return "That job has ended already."
        case OSError(errno=errno.ENOSPC | errno.EROFS):
            return "The door's memory card is full, or cannot be written."
        case OSError():
            return "The door could not use one of its files. Try again, and then run the checks."
    return str(error)


def checked_name(name: str) -> str:
    try:
        return check_name(name)
    except InputError as error:
        raise InputError(
            "That cannot be a name. Use a short one, with no slash, no hidden characters and no "
            "dot in front. Do not add \u201cUnknown\u201d or \u201cStranger\u201d: whoever has a "
            "name is let in."
        ) from error


def binding(person: Person) -> str:
    """Why someone else's rule holds for them, and how to lift it."""
    other, restore = person.taken_for[0], "\u201cRestore access\u201d"
    if other.erased:
        return (
            f"{person.name} is held back, as they may be the {other.name} who was erased. If this "
            f"is someone else, {restore} lets them in."
        )
    lift = restore if other.own_rule.revoked else "\u201cHours and dates\u201d"
    rule = "revocation holds" if other.own_rule.revoked else "hours and dates hold"
    return (
        f"{person.name} is taken for {other.name}, whose {rule} for them too. {lift} changes that."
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
    return visit.person or (f"Perhaps {visit.resembled}" if visit.resembled else "Someone")


def tone(visit: LoggedVisit) -> str:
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
    """Of a plain word only, as a checksum or a config key would be another."""
    return text[0].upper() + text[1:] if re.match(r"[a-z']+(\s|$)", text) else text


def _sentence(text: str) -> str:
    """A message that begins with a person's name keeps their spelling."""
    starts_plainly = re.match(r"(the|this|it|no|cannot|there) ", text)
    text = _capital(text) if starts_plainly else text
    return text if text.endswith((".", "?")) else f"{text}."


FILTERS = {
    "access": access,
    "binding": binding,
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
