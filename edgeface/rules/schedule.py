"""The hours and dates within which someone may come in."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, datetime
from typing import Any, Self

from edgeface.errors import InputError
from edgeface.events import Denial
from edgeface.rules.hours import MINUTES_A_DAY, Hours, spell_date

MINUTES_A_WEEK = 7 * MINUTES_A_DAY


@dataclass(frozen=True)
class Schedule:
    hours: tuple[Hours, ...] = ()

    first: date | None = None
    last: date | None = None
    """A day is included whole. A `datetime` is the moment at which access begins or ends."""

    def __post_init__(self) -> None:
        first, last = self.first, self.last
        if first and last and _moment(last, datetime.max) <= _moment(first, datetime.min):
            raise InputError(
                f"The last day, {spell_date(last)}, is before the first, {spell_date(first)}."
            )

    @classmethod
    def decode(cls, hours: list[str], first: str | None, last: str | None) -> Self:
        return cls(tuple(map(Hours.from_stored, hours)), _date(first), _date(last))

    def encode(self) -> dict[str, Any]:
        return {
            "hours": [str(hours) for hours in self.hours],
            "first": self.first and spell_date(self.first),
            "last": self.last and spell_date(self.last),
        }

    def __bool__(self) -> bool:
        return bool(self.hours or self.first or self.last)

    def refusal_at(self, now: datetime) -> Denial | None:
        """`now` is local time. Hours that run past midnight count for the day they began on."""
        days = [day for hours in self.hours if (day := hours.began_on(now))]
        if not any(self._includes(day, now) for day in days or [now.date()]):
            return Denial.OUTSIDE_DATES
        return Denial.OUTSIDE_HOURS if self.hours and not days else None

    def is_over(self) -> bool:
        return bool(self.last and _moment(self.last, datetime.max) <= datetime.now())

    def _includes(self, day: date, now: datetime) -> bool:
        first, last = self.first or date.min, self.last or date.max
        has_begun = first <= now if isinstance(first, datetime) else first <= day
        return has_begun and (now < last if isinstance(last, datetime) else day <= last)

    def __str__(self) -> str:
        limits = [*map(str, self.hours)]
        if self.first:
            limits.append(f"from {spell_date(self.first)}")
        if self.last:
            word = "until" if isinstance(self.last, datetime) else "through"
            limits.append(f"{word} {spell_date(self.last)}")
        return "; ".join(limits) or "any time"


def strictest(schedules: Sequence[Schedule]) -> Schedule:
    """Combine schedules for display: the fewest hours, the latest start and the earliest end."""
    if len(schedules) < 2:
        return schedules[0] if schedules else Schedule()
    fewest = min(schedules, key=lambda schedule: len(_minutes(schedule)))
    firsts, lasts = [s.first for s in schedules if s.first], [s.last for s in schedules if s.last]
    first = max(firsts, key=lambda day: _moment(day, datetime.min), default=None)
    last = min(lasts, key=lambda day: _moment(day, datetime.max), default=None)
    with suppress(InputError):
        return replace(fewest, first=first, last=last)
    return replace(fewest, first=None, last=last)  # the stays do not overlap


def describe(schedules: Sequence[Schedule]) -> str:
    """In words, the times that all of these schedules allow."""
    shown = strictest(schedules)
    if len(schedules) < 2 or all(
        _minutes(shown) <= _minutes(other) and (shown.first or not other.first)
        for other in schedules
    ):
        return str(shown)
    return f"only when all of these allow it: {' / '.join(map(str, schedules))}"


def _minutes(schedule: Schedule) -> set[int]:
    """The minutes of the week that its hours allow."""
    return {
        (day * MINUTES_A_DAY + hours.start + minute) % MINUTES_A_WEEK
        for hours in schedule.hours
        for day in hours.days
        for minute in range((hours.end - hours.start) % MINUTES_A_DAY or MINUTES_A_DAY)
    } or set(range(MINUTES_A_WEEK))


def _moment(day: date, end: datetime) -> datetime:
    return day if isinstance(day, datetime) else datetime.combine(day, end.time())


def _date(text: str | None) -> date | None:
    if not text:
        return None
    return datetime.strptime(text, "%Y-%m-%d %H:%M") if " " in text else date.fromisoformat(text)
