"""The `[notify]` table of the config."""

import re
from datetime import time
from enum import StrEnum, auto
from typing import Annotated, Self

from pydantic import AfterValidator, Field, Strict, model_validator

from edgeface.config.daily_hours import TimeOfDay, is_between
from edgeface.config.table import OneOrMany, Table

MOST_URLS = 10
LONGEST_URL = 2000


class Occasion(StrEnum):
    """What a notification can be about."""

    STRANGER = auto()
    FORGERY = auto()
    REFUSED = auto()
    LOCK_FAILED = auto()
    LEFT_OPEN = auto()
    CAMERA_LOST = auto()
    NEW_FACE = auto()
    NEW_PHONE = auto()
    FORCED = auto()
    FAULT = auto()
    ARRIVAL = auto()
    """This one is turned on for each person, with `arrivals`."""


# A key or an inside handle looks like a forced door, so that would be sent whenever someone left.
DEFAULT_OCCASIONS = tuple(
    each for each in Occasion if each not in (Occasion.FORCED, Occasion.FAULT, Occasion.ARRIVAL)
)


def check_url(text: str) -> str:
    """Only its shape: Apprise is too large to load here. The error never quotes the URL."""
    url = text.strip()
    if not (re.fullmatch(r"[A-Za-z0-9]{1,20}://.*", url) and url.isprintable()):
        raise ValueError("must be an address on one line, such as ntfy://my-secret-topic")
    if len(url) > LONGEST_URL:
        raise ValueError(f"must have at most {LONGEST_URL} characters")
    if re.search(r"[\s,][A-Za-z0-9]+://", url):
        raise ValueError("must be one address; give each service its own")
    return url


Url = Annotated[str, AfterValidator(check_url)]


class NotifySettings(Table):
    urls: Annotated[tuple[Url, ...], OneOrMany] = Field(
        default=(), max_length=MOST_URLS, repr=False
    )

    name: str | None = Field(default=None, pattern=r"^[^\x00-\x1f]+$", max_length=100)
    """The title of each message. By default it is `mqtt.name`, or "Front door"."""

    occasions: Annotated[tuple[Annotated[Occasion, Strict(False)], ...], OneOrMany] = (
        DEFAULT_OCCASIONS
    )

    arrivals: Annotated[tuple[str, ...], OneOrMany] = ()
    """The ids or names of the people whose arrival is sent. The site stores ids."""

    quiet_from: TimeOfDay | None = None
    quiet_until: TimeOfDay | None = None

    pictures: bool = False
    """Attach one of the visit's snapshots, if `audit.snapshots` keeps any."""

    @model_validator(mode="after")
    def _nothing_is_ignored(self) -> Self:
        if (self.quiet_from is None) != (self.quiet_until is None):
            raise ValueError("quiet_from and quiet_until go together; give both or neither")
        if self.quiet_from is not None and self.quiet_from == self.quiet_until:
            raise ValueError("quiet_from and quiet_until must be different times")
        if Occasion.ARRIVAL in self.occasions:
            raise ValueError('arrivals are turned on for each person, as in arrivals = ["Ana"]')
        return self

    def is_quiet_at(self, now: time) -> bool:
        start, end = self.quiet_from, self.quiet_until
        return start is not None and end is not None and is_between(now, start, end)
