"""A schedule read back in whole words, so that the owner notices a mistake in the form."""

from calendar import day_name
from datetime import date, datetime, time, timedelta

from edgeface.rules.hours import MINUTES_A_DAY, Hours
from edgeface.rules.schedule import Schedule
from edgeface.web.wording import clock


def read_back(schedule: Schedule) -> str:
    hours = "; and ".join(map(_hours, schedule.hours)) or "at any hour"
    dates = [f"from {_day(schedule.first)}"] if schedule.first else []
    if last := schedule.last:
        dates.append(f"{'until' if isinstance(last, datetime) else 'to the end of'} {_day(last)}")
    said = f"They can come in {hours}, {' '.join(dates) or 'with no last day'}."
    if schedule.is_over():
        return f"{said} That time is over."
    if not _has_an_opening(schedule):
        return f"{said} No such hours are left within those dates, so the door will not open."
    return said


def _has_an_opening(schedule: Schedule) -> bool:
    """Whether the door would ever open from now on. Hours repeat weekly, so it checks 8 days."""
    first = schedule.first or date.today()
    start = first if isinstance(first, datetime) else datetime.combine(first, time())
    start = max(start, datetime.now())
    midnight = datetime.combine(start, time())
    beginnings = [
        midnight + timedelta(days=days, minutes=hours.start)
        for days in range(min(8, (date.max - start.date()).days))
        for hours in schedule.hours
    ]
    return any(not schedule.refusal_at(each) for each in (start, *beginnings) if each >= start)


def _hours(hours: Hours) -> str:
    names = [f"{day_name[day]}s" for day in sorted(hours.days)]
    days = "every day" if len(names) == 7 else f"on {', '.join(names)}"
    if (hours.start, hours.end) == (0, MINUTES_A_DAY):
        return f"{days}, at any hour"
    next_day = " the next day" if hours.end <= hours.start else ""
    return f"{days} from {clock(hours.start)} until {clock(hours.end)}{next_day}"


def _day(day: date) -> str:
    at = f" at {day:%H:%M}" if isinstance(day, datetime) else ""
    return f"{day:%A} {day.day} {day:%B %Y}{at}"
