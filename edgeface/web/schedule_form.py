"""Converts between a schedule and the fields of its form."""

from datetime import date, datetime, time

from werkzeug.datastructures import MultiDict

from edgeface.errors import InputError
from edgeface.rules.hours import MINUTES_A_DAY, Hours, check_year
from edgeface.rules.schedule import Schedule
from edgeface.web.wording import clock

Fields = MultiDict[str, str]
UNREADABLE = "A day, a date or a time could not be read. Pick it again."


def to_fields(schedule: Schedule) -> Fields:
    fields: Fields = MultiDict()
    for row, hours in enumerate(schedule.hours):
        is_whole_day = (hours.start, hours.end) == (0, MINUTES_A_DAY)
        fields.setlist(f"days{row}", [str(day) for day in hours.days])
        fields.add("start", "" if is_whole_day else clock(hours.start))
        fields.add("end", "" if is_whole_day else clock(hours.end))
    for key, day in (("first", schedule.first), ("last", schedule.last)):
        if day:
            fields[key] = day.isoformat()[:10]
            fields[f"{key}_time"] = f"{day:%H:%M}" if isinstance(day, datetime) else ""
    return fields


def from_fields(fields: Fields) -> Schedule:
    spans = zip(fields.getlist("start"), fields.getlist("end"), strict=False)
    try:
        hours = [_hours(fields.getlist(f"days{row}"), *span) for row, span in enumerate(spans)]
        return Schedule(
            tuple(filter(None, hours)), picked_day(fields, "first"), picked_day(fields, "last")
        )
    except ValueError as error:
        raise InputError(UNREADABLE) from error


def _hours(days: list[str], start: str, end: str) -> Hours | None:
    if not (days or start or end):
        return None
    if bool(start) != bool(end):
        raise InputError("Hours need both a start and an end. For a whole day, give neither.")
    first, last = (time.fromisoformat(each or "00:00") for each in (start, end))
    return Hours(
        frozenset(range(7).index(int(day)) for day in days),
        60 * first.hour + first.minute,
        60 * last.hour + last.minute or MINUTES_A_DAY,
    )


def picked_day(fields: Fields, key: str) -> date | None:
    day, at = fields.get(key), fields.get(f"{key}_time")
    if at and not day:
        raise InputError(f"The {key} day has a time, but no date.")
    try:
        if at and day:
            return check_year(datetime.strptime(f"{day} {at}", "%Y-%m-%d %H:%M"))
        return check_year(date.fromisoformat(day)) if day else None
    except ValueError as error:
        raise InputError(UNREADABLE) from error
