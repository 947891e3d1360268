"""Hours and dates, on the wall clock: 09:00 is 09:00 on either side of a change of the clocks."""

import re
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from typing import NamedTuple, Self

from edgeface.errors import InputError

DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
GROUPS = {"daily": "mon-sun", "weekdays": "mon-fri", "weekends": "sat-sun"}
SYNONYMS = {
    "[\N{EN DASH}\N{EM DASH}]|\\b(?:to|until|till)\\b": "-",
    r"[&/]|\band\b": ",",
    r"(?<![a-z])([ap])\.m\.?": r"\1m",
    r"\b(?:12 ?)?noon\b": "12pm",
    r"\b(?:12 ?)?midnight\b": "12am",
    r"(?<![\d-])(\d\d)(\d\d) ?- ?(\d\d)(\d\d)\b": r"\1:\2-\3:\4",
    r"\bevery ?day\b": "daily",
    r"\b(weekday|weekend)\b": r"\1s",
}
TIME = r"(\d\d?)(?:[:.](\d\d))? ?([ap]m)?"
MINUTES_A_DAY = 24 * 60
NOON = 12 * 60
EVENING = 18 * 60
EARLIEST_YEAR = 1900
EXAMPLES = "Write them as `mon-fri 9am-5pm`, `tue,thu 8:30-12:00`, `sat` or `22:00-06:00`."


@dataclass(frozen=True)
class Hours:
    days: frozenset[int]
    """The days on which the hours begin; Monday is 0."""

    start: int
    end: int
    """Minutes after midnight. An end before the start is on the next day."""

    def __post_init__(self) -> None:
        if not (0 <= self.start < MINUTES_A_DAY and 0 <= self.end <= MINUTES_A_DAY):
            raise InputError(f"{self} has a time that does not exist. {EXAMPLES}")
        if self.start == self.end:
            raise InputError(f"{self} ends when it starts. For a whole day, give no times.")
        if not self.days:
            raise InputError("Hours need at least one day of the week.")

    @classmethod
    def from_stored(cls, text: str) -> Self:
        """The inverse of `str`. Stored hours use the 24-hour clock, so they are never ambiguous."""
        days, start, end = _read(text)
        return cls(days, start.minutes, end.minutes)

    def began_on(self, now: datetime) -> date | None:
        """The day on which the stretch that includes `now` began, if there is one."""
        minute = 60 * now.hour + now.minute
        if self.start <= minute and (minute < self.end or self.end < self.start):
            day = now.date()
        elif minute < self.end < self.start:
            day = now.date() - timedelta(days=1)
        else:
            return None
        return day if day.weekday() in self.days else None

    def __str__(self) -> str:
        days = ",".join(DAYS[day][:3] for day in sorted(self.days))
        return f"{'daily' if len(self.days) == 7 else days} {_clock(self.start)}-{_clock(self.end)}"


class _Time(NamedTuple):
    minutes: int
    """Counted from midnight. A time that could be am or pm is taken as am."""

    has_suffix: bool
    could_be_pm: bool
    """An hour of 1 to 12 with no leading zero, and no am or pm."""

    @classmethod
    def read(cls, hour: str, minute: str | None, suffix: str | None, text: str) -> Self:
        hours, minutes = int(hour), int(minute or 0)
        if minutes > 59 or hours > 24 or (suffix and not 1 <= hours <= 12):
            raise InputError(f"{text!r} has a time that does not exist. {EXAMPLES}")
        if suffix:
            hours = hours % 12 + (12 if suffix == "pm" else 0)
        could_be_pm = not suffix and hours <= 12 and not hour.startswith("0")
        return cls(60 * hours + minutes, bool(suffix), could_be_pm)


def parse_hours(text: str) -> Hours:
    """Hours as people type them. Where they could mean two things, both are offered."""
    days, start, end = _read(text)
    first, last = start.minutes, end.minutes
    # If only one end has am or pm, as in `1-5pm`, take the shorter of the two possible spans.
    if start.could_be_pm and end.has_suffix:
        first = (last - ((last - first) % NOON or NOON)) % MINUTES_A_DAY
    elif start.has_suffix and end.could_be_pm:
        last = (first + ((last - first) % NOON or NOON)) % MINUTES_A_DAY
    elif afternoon := _as_afternoon(start, end):
        # 10:00 and 11:00 cannot take a leading zero.
        suffix = "am" if 10 * 60 <= last < NOON else ""
        raise InputError(
            f"{text!r} could mean two things. Write {'-'.join(map(_clock, afternoon))} for the "
            f"afternoon, or {_clock(first)}-{_clock(last)}{suffix} for the night."
        )
    return Hours(days, first, last)


def parse_date(text: str) -> date:
    """A day, or a `datetime` if a time follows it."""
    plain = _plain(text)
    match = re.fullmatch(rf"(\d{{4}})-(\d\d?)-(\d\d?)(?:[ t,]{TIME})?", plain, re.ASCII)
    try:
        day = check_year(date(*map(int, match.groups()[:3] if match else (0, 0, 0))))
        if not match or not match[4]:
            return day
        at = _Time.read(match[4], match[5], match[6], text)
        if "midnight" in text.lower():
            raise InputError(f"{text!r} could be at either end of that day. Write 00:00 or 24:00.")
        if at.could_be_pm and at.minutes < 10 * 60:
            raise InputError(
                f"{text!r} could mean two things. Write {_clock(at.minutes + NOON)} for the "
                f"afternoon, or {_clock(at.minutes)} for the morning."
            )
        return datetime.combine(day, time()) + timedelta(minutes=at.minutes)
    except (ValueError, OverflowError) as error:
        raise InputError(
            f"{text!r} is not a date. Write year-month-day, with a time if you like: 2027-03-01 "
            "or '2027-03-01 18:00'."
        ) from error


def check_year(day: date) -> date:
    """A date picker takes a typed `27` for the year 27, which would let a guest in at once."""
    if day.year < EARLIEST_YEAR:
        raise InputError(f"{spell_date(day)} is in the year {day.year}. Give all four digits.")
    return day


def spell_date(day: date) -> str:
    return day.isoformat(" ", "minutes") if isinstance(day, datetime) else day.isoformat()


def _as_afternoon(start: _Time, end: _Time) -> tuple[int, int] | None:
    """The afternoon hours that a span such as `9-5` or `1:00-4:00` could also mean, if any."""
    if not end.could_be_pm or end.minutes >= NOON:
        return None
    later = end.minutes + NOON
    if end.minutes <= start.minutes < later:
        # If the start is clearly on the 24-hour clock, an end of 10 or 11 is taken to be too.
        return (start.minutes, later) if start.minutes < 13 * 60 or later < 22 * 60 else None
    if start.could_be_pm and start.minutes + NOON < min(later, EVENING):
        return start.minutes + NOON, later
    return None


def _read(text: str) -> tuple[frozenset[int], _Time, _Time]:
    plain = _plain(text)
    match = re.fullmatch(rf"([a-z][a-z, -]*?)?[,:]? ?(?:{TIME}-{TIME})?", plain, re.ASCII)
    if not plain or not match:
        raise InputError(f"{text[:200]!r} are not hours. {EXAMPLES}")
    start = _Time.read(match[2] or "0", match[3], match[4], text)
    end = _Time.read(match[5] or "24", match[6], match[7], text)
    return _read_days(match[1] or "daily", text), start, end


def _plain(text: str) -> str:
    text = text[:200].lower()
    for pattern, word in SYNONYMS.items():
        text = re.sub(pattern, word, text)
    return re.sub(r" ?([-,]) ?", r"\1", " ".join(text.split()))


def _read_days(spans: str, text: str) -> frozenset[int]:
    def number(word: str) -> int:
        for day, name in enumerate(DAYS):
            if len(word) >= 3 and name.startswith(word.removesuffix("s")):
                return day
        raise InputError(f"{word!r} in {text!r} is not a day. {EXAMPLES}")

    days = set()
    for span in re.split("[, ]+", spans):
        first, dash, last = GROUPS.get(span, span).partition("-")
        start, end = number(first), number(last if dash else first)
        days |= {(start + step) % 7 for step in range((end - start) % 7 + 1)}
    return frozenset(days)


def _clock(minutes: int) -> str:
    return f"{minutes // 60:02}:{minutes % 60:02}"
