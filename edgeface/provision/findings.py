"""The results of the door's checks."""

from collections.abc import Callable
from enum import StrEnum
from typing import NamedTuple

from edgeface.errors import EdgefaceError


class Grade(StrEnum):
    OK = "ok"
    SKIP = "skip"

    WARN = "warn"
    """The door works, but worse than it should."""

    FAIL = "FAIL"


class Finding(NamedTuple):
    name: str
    grade: Grade
    what: str

    remedy: str = ""
    """Empty if all is well, or if `what` includes the remedy."""


class NotOkError(Exception):
    def __init__(self, what: str, remedy: str = "", grade: Grade = Grade.FAIL) -> None:
        self.what, self.remedy, self.grade = what, remedy, grade


def skipped(why: str) -> NotOkError:
    return NotOkError(why, grade=Grade.SKIP)


def run_check(name: str, check: Callable[[], str]) -> Finding:
    """A check returns what it found if all is well, and raises otherwise."""
    try:
        return Finding(name, Grade.OK, check())
    except NotOkError as error:
        return Finding(name, error.grade, error.what, error.remedy)
    except (EdgefaceError, OSError) as error:
        return Finding(name, Grade.FAIL, str(error))
