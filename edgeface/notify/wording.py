"""The message that the owner reads: its words, its link and its picture."""

import math
from collections.abc import Mapping
from contextlib import suppress
from datetime import date, datetime
from typing import NamedTuple

from edgeface.audit.search import VISITS, Search
from edgeface.audit.snapshots import Snapshots
from edgeface.audit.store import Row
from edgeface.audit.visits import ALARMS, ALERTS, EXPLANATIONS
from edgeface.common.text import counted, printable
from edgeface.config.address import site_url
from edgeface.config.notify import Occasion
from edgeface.config.settings import Config
from edgeface.errors import EdgefaceError
from edgeface.events import Cause, Denial, Kind
from edgeface.notify.newcomers import PairedPhone, paired_phones
from edgeface.notify.notification import LET_IN_LATER, NEW_PHOTOS, Notification

TEST = "This is a test. The door's notifications will arrive here."
SIMULATION = "This is a simulation, with no real lock."
MOST_NAMES = 5  # in one message

# How the site and `edgeface notify` list the occasions.
OCCASIONS = {
    Occasion.STRANGER: "A stranger waits at the door",
    Occasion.FORGERY: "A face may be a photo or a recording",
    Occasion.REFUSED: "A resident could not get in",
    Occasion.LOCK_FAILED: "The lock failed",
    Occasion.LEFT_OPEN: "The door was left open",
    Occasion.CAMERA_LOST: "The camera gives no picture",
    Occasion.NEW_FACE: "A face was added",
    Occasion.NEW_PHONE: "A phone was paired",
    Occasion.FORCED: "The door opened while locked, perhaps by a key or from inside",
    Occasion.FAULT: "The lamp, the speaker, the lens or the program has a fault",
}
FAULTS: dict[str | None, str] = {
    **ALERTS,
    Kind.FAULT: "The door's program stopped with an error",
    Kind.MODEL_REJECTED: "The door could not load its faces",
}
LISTS = {Occasion.NEW_FACE: "/people", Occasion.NEW_PHONE: "/phones"}
# With these reasons the face only resembled a resident, so the message does not claim more.
UNSURE = {Denial.TOO_CLOSE, Denial.TOO_DARK, Denial.TOO_BLURRY, Denial.FACE_COVERED}
UNSURE |= {Denial.LENS_VEILED, Denial.WRONG_ROTATION}


class OutgoingMessage(NamedTuple):
    title: str
    """Never with a person's name, because Apprise does not escape titles."""

    text: str
    link: str | None = None

    picture: str | None = None
    """The path of a JPEG."""

    is_alarm: bool = False


def compose(
    notification: Notification, config: Config, names: Mapping[str, str]
) -> OutgoingMessage:
    """`names` are by id."""
    phone = (paired_phones(config.paths) or {}).get(notification.phone or "")
    sentences = [
        SIMULATION if notification.simulated else None,
        *_describe(notification, names, phone),
    ]
    if notification.count > 1:
        first = _clock(notification.since or notification.time)
        sentences.append(f"That makes {notification.count} times since {first}.")
    row = _row_in_log(notification, config)
    page = f"/visits/{row.id}" if row else LISTS.get(notification.occasion, "/")
    pictures = []
    if row and row.snapshot and config.settings.notify.pictures:
        pictures = Snapshots(config.paths.snapshots).pictures(row.snapshot)
    return OutgoingMessage(
        title(config) + (" (simulation)" if notification.simulated else ""),
        printable(" ".join(filter(None, sentences))),
        link_to(config, page),
        str(pictures[len(pictures) // 2]) if pictures else None,
        notification.is_alarm,
    )


def title(config: Config) -> str:
    settings = config.settings
    return settings.notify.name or (settings.mqtt.name if settings.mqtt else "Front door")


def link_to(config: Config, page: str) -> str | None:
    """None on a door whose site has never been set up."""
    has_site = config.paths.phones.parent.exists() or "web" in config.file.tables
    return site_url(config.settings.web) + page if has_site else None


def _describe(
    notification: Notification, names: Mapping[str, str], phone: PairedPhone | None
) -> list[str | None]:
    who = _list([names.get(person, "a resident") for person in notification.people])
    at, reason = f"at {_clock(notification.time)}", notification.reason
    why = EXPLANATIONS.get(reason, ("", ""))[0]
    match notification.occasion:
        case Occasion.STRANGER if reason == Cause.TOO_MANY_FAILURES:
            return [f"A stranger kept trying the door, so it paused face entry {at}."]
        case Occasion.STRANGER if reason == Denial.UNKNOWN:
            return [f"A stranger waited at the door {at}."]
        case Occasion.STRANGER:
            return [f"Someone waited at the door {at}, and was not recognised.", why]
        case Occasion.FORGERY if reason == LET_IN_LATER:
            return [
                f"A face like {who}'s was let in {at}.",
                "The door first suspected a photo or a recording, but the face then passed.",
            ]
        case Occasion.FORGERY:
            return [
                f"A face like {who}'s was refused {at}: it may have been a photo or a recording.",
                f"If it was really {who}, they could not get in.",
            ]
        case Occasion.REFUSED:
            who = f"Someone like {who}" if reason in UNSURE else who
            return [f"{who} could not get in {at}.", why]
        case Occasion.ARRIVAL:
            return [f"{who} arrived {at}."]
        case Occasion.LOCK_FAILED if who:
            return [f"The lock failed {at}, so {who} could not get in.", notification.detail]
        case Occasion.LOCK_FAILED:
            return [f"The lock failed {at}.", notification.detail]
        case Occasion.LEFT_OPEN:
            return [f"The door was left open {at}.", notification.detail]
        case Occasion.FORCED:
            what, doubt = ALARMS[Kind.DOOR_FORCED]
            return [f"{what} {at}.", doubt]
        case Occasion.CAMERA_LOST:
            return [f"The camera was lost {at}. No face opens the door until it is back."]
        case Occasion.FAULT:
            return [f"{FAULTS[reason]} {at}.", notification.detail]
        case Occasion.NEW_FACE if reason == NEW_PHOTOS:
            return [f"New photos of {who} were added to the door {at}."]
        case Occasion.NEW_FACE:
            faces = "New faces were" if len(notification.people) > 1 else "A new face was"
            return [f"{faces} added to the door {at}: {who}."]
        case Occasion.NEW_PHONE if phone:
            return [
                f"A new phone was paired with the door {at}: {phone.name}.",
                f"It belongs to {who}." if who else "It is an owner's phone.",
                f"Invited by: {phone.invited_by}.",
            ]
        case Occasion.NEW_PHONE:
            return [f"A new phone was paired with the door {at}. It has been signed out since."]


def _row_in_log(notification: Notification, config: Config) -> Row | None:
    """It is found by its time, because a restore gives the log's rows new numbers."""
    if notification.occasion in LISTS:
        return None
    time, events = notification.time, (*VISITS, *ALARMS)
    search = Search(config.paths.audit_log, None, events, time, math.nextafter(time, math.inf))
    with suppress(EdgefaceError):  # a damaged log must not stop an alarm
        return next(iter(search.newest(1)), None)
    return None


def _list(names: list[str]) -> str:
    if len(names) > MOST_NAMES:
        names = [*names[: MOST_NAMES - 1], counted(len(names) - MOST_NAMES + 1, "other")]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def _clock(time: float) -> str:
    moment = datetime.fromtimestamp(time)
    day = "" if moment.date() == date.today() else f" on {moment.day} {moment:%B}"
    return f"{moment:%H:%M}{day}"
