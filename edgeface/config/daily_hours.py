"""A span of hours that repeats each day, such as the night."""

import re
from datetime import time
from typing import Annotated

from pydantic import BeforeValidator


def _read_time(value: object) -> time:
    if isinstance(value, time):
        return value
    if match := re.fullmatch(r"([01]?[0-9]|2[0-3]|24(?=:00)):([0-5][0-9])(:00)?", str(value)):
        return time(int(match[1]) % 24, int(match[2]))
    raise ValueError('must be a time on the 24-hour clock, in quotes, such as "22:30"')


TimeOfDay = Annotated[time, BeforeValidator(_read_time)]


def is_between(now: time, start: time, end: time) -> bool:
    """If `end` is earlier than `start`, the span runs past midnight."""
    return start <= now < end if start <= end else not end <= now < start
