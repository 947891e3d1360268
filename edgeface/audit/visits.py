"""The audit log as an owner reads it: one entry for each visit, with the cause in plain words."""

import math
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import filterfalse, islice
from pathlib import Path
from typing import NamedTuple

from edgeface.audit.export import moment
from edgeface.audit.names import Names
from edgeface.audit.search import VISITS, Search
from edgeface.audit.snapshots import Snapshots
from edgeface.audit.store import Row
from edgeface.config.file import Paths
from edgeface.errors import InputError
from edgeface.events import AWAITING_LOCK, Cause, Denial, Kind, Method

SAME_VISIT_SECONDS = 30.0  # two decisions on one person within this time are one visit
MOST_TRIES = 50  # in one entry, so that a page never reads the whole log
MOST_LOCK_ROWS = 40  # rows to read after a grant, to find what the lock did
ALARM_SECONDS = 86_400  # how long an unseen alarm stays on the site's Home
RECENT_ROWS = 2000  # rows to search for alarms, or for an enrolment from a visit
ALARMS_SEEN = "alarms_seen"  # a change, whose detail is the id of the newest alarm that was seen

# A headline, and what to say if the row has no detail.
ALARMS: dict[str, tuple[str, str]] = {
    Kind.PAUSED: (
        "Face entry paused after several failed tries",
        "It starts again by itself. The visits just before this show who tried.",
    ),
    Kind.ALERT: ("The lock had a fault", ""),
    Kind.DOOR_FORCED: (
        "The door was opened while locked",
        "It may have been forced. A key or an inside handle looks the same to the door.",
    ),
    Kind.DOOR_HELD_OPEN: ("The door was left open", ""),
}
# The alerts that are not about the lock.
ALERTS: dict[str | None, str] = {
    Cause.CHALLENGES_FAILED: "A face failed several challenges, and may be a recording",
    Cause.LAMP_FAILED: "The lamp failed",
    Cause.SPEAKER_FAILED: "The speaker failed",
    Cause.LENS_VEILED: "The lens was misted or dirty",
    Cause.WRONG_ROTATION: "The picture was sideways or upside down",
    Cause.MIRRORED: "The picture may be mirrored",
    Cause.NIGHT_VISION: "The camera turned to night vision",
}
ENTRIES = (*VISITS, Kind.UNLOCKED_EXTERNALLY, Kind.SOMEONE_IN_THE_DARK, *ALARMS)

# Why the door stayed shut, and what would help.
EXPLANATIONS: dict[str | None, tuple[str, str]] = {
    Denial.UNKNOWN: ("Not recognised.", "If they belong here, add pictures taken in this light."),
    Denial.NOT_LIVE: (
        "It could have been a photo or a screen.",
        "Someone who is really there gets in by turning their head as the door asks.",
    ),
    Denial.TOO_FAR: ("Too far from the camera.", "Come closer, or set a smaller size of face."),
    Denial.TOO_CLOSE: ("Too close to the camera.", "Step back a little."),
    Denial.TOO_DARK: ("Too dark to see the face.", "Put a light beside the camera."),
    Denial.TOO_BLURRY: ("The face was blurred.", "Hold still. Clean and focus the lens."),
    Denial.FACE_COVERED: ("The face was covered.", "Take off the mask, scarf or sunglasses."),
    Denial.LENS_VEILED: ("The lens was misted or dirty.", "Wipe the lens."),
    Denial.WRONG_ROTATION: (
        "The picture was sideways or upside down.",
        "Turn the picture upright, under Aim the camera.",
    ),
    Denial.PASSING: ("Passed by without facing the door.", "Stop, and look at the camera."),
    Denial.PAUSED: ("The door was pausing after failed tries.", "Wait, and try again."),
    Denial.JUST_OPENED: ("The door had just opened for them.", "Turn the head when it asks."),
    Denial.STALE_FRAME: ("The picture was too old to trust.", "Check the camera's connection."),
    Denial.BAD_SCORE: ("Recognition failed.", "If it happens again, run the door's checks."),
    Denial.REVOKED: ("Their access is revoked.", "Restore their access to let them in."),
    Denial.OUTSIDE_HOURS: ("Outside their hours.", "Change their hours to let them in."),
    Denial.OUTSIDE_DATES: ("Outside their dates.", "Change their dates to let them in."),
    Denial.CLOCK_NOT_SET: (
        "They have hours or dates, and the door did not know the time.",
        "Connect the door to the network.",
    ),
    Denial.SUSPENDED: ("Face entry was suspended.", "Resume it to let faces in."),
    Denial.ENROLLING: ("Someone was being enrolled.", "Try again ten seconds after that."),
    Denial.RULES_UNREADABLE: ("The door could not read its rules.", "Run the door's checks."),
}
METHODS: dict[str | None, str] = {
    Method.KEY: "Unlocked with a key",
    Method.MANUAL: "Unlocked by hand",
    Method.KEYPAD: "Unlocked with the keypad",
    Method.FINGERPRINT: "Unlocked with a fingerprint",
    Method.TAG: "Unlocked with a tag",
    Method.APP: "Unlocked from an app",
    Method.AUTOMATIC: "Unlocked by the lock's own timer or auto-unlock",
}


class NoSuchVisitError(InputError):
    def __init__(self, number: int) -> None:
        super().__init__(f"There is no visit {number}. See `edgeface log --event denied`.")


class VisitEnding(NamedTuple):
    """How a visit ended."""

    headline: str
    opened: bool = False
    why: str = ""
    remedy: str = ""


LET_IN = VisitEnding("Let in", opened=True)
UNANSWERED = VisitEnding("Recognised, but the lock has not confirmed that it opened")
AFTER_A_GRANT: dict[str, VisitEnding] = {
    Kind.UNLOCKED: LET_IN,
    Kind.UNLOCK_SENT: VisitEnding("Recognised, and the lock was told to open", opened=True),
    Kind.UNLOCK_FAILED: VisitEnding("Recognised, but the lock did not open"),
}


@dataclass(frozen=True)
class LoggedVisit:
    id: int
    """The id of the row that holds the decision."""

    time: datetime
    event: str
    granted: bool
    """The door decided to open. `opened` says what became of that."""

    refused: bool

    is_alarm: bool
    """True if this is not a visit, but an alarm that the owner should hear of."""

    person: str | None
    resembled: str | None

    about: str | None
    """The id of `person` or, if nobody was recognised, of `resembled`."""

    reason: str | None
    detail: str | None
    scores: dict[str, float]
    tries: int
    pictures: list[Path]

    can_teach: bool
    """The pictures show one face, so someone can be enrolled from them."""

    headline: str
    opened: bool
    """The lock opened or, if it cannot say, was told to."""

    why: str
    remedy: str

    taught: str | None = None
    """The person who was enrolled from its snapshots, if any. Only `read_visit` fills this in."""

    @property
    def is_suspected_forgery(self) -> bool:
        return self.refused and self.reason == Denial.NOT_LIVE


@dataclass(frozen=True)
class VisitFilter:
    person: str | None = None
    granted: bool | None = None
    since: float = -math.inf
    until: float = math.inf

    def search(self, paths: Paths, names: Names) -> Search:
        events = {None: ENTRIES, True: [Kind.GRANTED], False: [Kind.DENIED]}[self.granted]
        return Search(paths.audit_log, self.person, events, self.since, self.until, names)


class VisitPage(NamedTuple):
    visits: list[LoggedVisit]
    """Newest first."""

    next: int | None
    """The `before` of the page after this one, if there is one."""


def read_page(
    paths: Paths, names: Names, wanted: VisitFilter, before: int | None, limit: int
) -> VisitPage:
    found = _by_visit(wanted.search(paths, names), before, 2 * limit + 2)
    if wanted.granted:
        found = (rows for rows in found if _ending(paths, rows[0]).opened)
    groups = list(islice(found, limit + 1))
    visits = [_visit(paths, rows) for rows in groups[:limit]]
    return VisitPage(visits, groups[limit - 1][-1].id if len(groups) > limit else None)


def read_visit(paths: Paths, names: Names, number: int) -> LoggedVisit:
    row = Search(paths.audit_log, names=names).row(number)
    if row is None or row.event not in ENTRIES:
        raise NoSuchVisitError(number)
    visit = _visit(paths, [row])
    if row.snapshot and not visit.pictures:
        changes = Search(paths.audit_log, events=[Kind.CHANGED], names=names)
        for change in changes.following(number, RECENT_ROWS):
            source = re.search(r"from visit (\d+)", change.detail or "")
            if change.reason == "enrolled" and source and int(source[1]) == number:
                return replace(visit, taught=change.person)
    return visit


def unseen_alarms(paths: Paths, names: Names) -> list[LoggedVisit]:
    """The latest unseen alarm of each kind, newest first."""
    if not (newest := Search(paths.audit_log).newest(1)):
        return []
    since, events = time.time() - ALARM_SECONDS, [*ALARMS, Kind.CHANGED]
    search = Search(paths.audit_log, events=events, since=since, names=names)
    rows = search.following((newest[0].id or 0) - RECENT_ROWS, RECENT_ROWS)
    marks = [row.detail or "" for row in rows if row.reason == ALARMS_SEEN]
    seen = max((int(mark) for mark in marks if mark.isdecimal()), default=0)
    latest = {
        _ending(paths, row).headline: row
        for row in rows
        if row.event in ALARMS and (row.id or 0) > seen and not _repeats_an_alert(row)
    }
    return sorted((_visit(paths, [row]) for row in latest.values()), key=lambda each: -each.id)


def _repeats_an_alert(row: Row) -> bool:
    """This pause comes with an alert that says the same."""
    return row.event == Kind.PAUSED and row.reason == Cause.CHALLENGES_FAILED


def _by_visit(search: Search, before: int | None, batch: int) -> Iterator[list[Row]]:
    group: list[Row] = []
    while True:
        rows = search.newest(batch, before)
        for row in filterfalse(_repeats_an_alert, rows):
            if group and not (len(group) < MOST_TRIES and _is_same_visit(row, group[-1])):
                yield group
                group = []
            group.append(row)
        if len(rows) < batch:
            break
        before = rows[-1].id
    if group:
        yield group


def _is_same_visit(earlier: Row, later: Row) -> bool:
    """A refusal is joined with the next decision on the same person. Strangers are never joined, as
    they may be different people.

    A suspected forgery stays apart, since whoever came next may not be the one who tried it.
    """
    who = _who(earlier)
    return (
        earlier.event == Kind.DENIED
        and earlier.reason != Denial.NOT_LIVE
        and later.event in VISITS
        and who is not None
        and who == _who(later)
        and 0 <= later.time - earlier.time <= SAME_VISIT_SECONDS
    )


def _who(row: Row) -> str | None:
    return row.person_id or row.person or row.resembled_id or row.resembled


def _visit(paths: Paths, rows: list[Row]) -> LoggedVisit:
    row, snapshots = rows[0], Snapshots(paths.snapshots)
    return LoggedVisit(
        id=row.id or 0,
        time=moment(row),
        event=row.event,
        granted=row.event == Kind.GRANTED,
        refused=row.event == Kind.DENIED,
        is_alarm=row.event in ALARMS,
        person=row.person,
        resembled=row.resembled,
        about=row.person_id if row.person else row.resembled_id,
        reason=row.reason,
        detail=row.detail,
        scores=row.readable_scores() or {},
        tries=len(rows),
        pictures=snapshots.pictures(row.snapshot or ""),
        can_teach=bool(snapshots.faces(row.snapshot or "")),
        **_ending(paths, row)._asdict(),
    )


def _ending(paths: Paths, row: Row) -> VisitEnding:
    match row.event:
        case Kind.GRANTED:
            ending = (
                _ending_at_the_lock(paths, row) if AWAITING_LOCK in (row.detail or "") else LET_IN
            )
            return _from_a_phone(ending, row) if row.reason == Cause.PHONE else ending
        case Kind.UNLOCKED_EXTERNALLY:
            headline = METHODS.get(row.reason, "Unlocked, but not by a face")
            return VisitEnding(headline, opened=True, why=row.detail or "")
        case Kind.SOMEONE_IN_THE_DARK:
            return VisitEnding(
                "Someone was there in the dark", False, *EXPLANATIONS[Denial.TOO_DARK]
            )
        case alarm if alarm in ALARMS:
            headline, why = ALARMS[alarm]
            if alarm == Kind.ALERT:
                headline = ALERTS.get(row.reason, headline)
            return VisitEnding(headline, why=row.detail or why)
    why, remedy = EXPLANATIONS.get(row.reason, ("Refused.", ""))
    return VisitEnding(why.rstrip("."), False, f"{why} {row.detail or ''}".rstrip(), remedy)


def _from_a_phone(ending: VisitEnding, grant: Row) -> VisitEnding:
    """The same ending for someone who pressed Open, and so was not recognised by their face."""
    headline = ending.headline.replace("Recognised", "Open was pressed")
    phone = (grant.detail or "").removesuffix(AWAITING_LOCK).strip()
    return ending._replace(
        headline="Opened from a phone" if headline == LET_IN.headline else headline,
        why=f"{phone} {ending.why}".strip(),
    )


def _ending_at_the_lock(paths: Paths, grant: Row) -> VisitEnding:
    """What the lock last reported for this grant. A slow lock may open after a reported failure."""
    search = Search(paths.audit_log, events=[Kind.READY, Kind.GRANTED, *AFTER_A_GRANT])
    grant = Search(paths.audit_log).row(grant.id or 0) or grant  # with the name that it had then
    ending = UNANSWERED
    for row in search.following(grant.id or 0, MOST_LOCK_ROWS):
        if row.event == Kind.READY:  # the daemon was restarted
            break
        if row.person != grant.person:
            continue
        if row.event != Kind.GRANTED:
            ending = AFTER_A_GRANT[row.event]._replace(why=row.detail or "")
        elif ending != UNANSWERED:
            break
    return ending
