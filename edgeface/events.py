"""The events that the daemon prints, logs and publishes (see docs/reference/daemon.md)."""

from dataclasses import dataclass, field
from enum import StrEnum, auto


class Kind(StrEnum):
    READY = auto()
    GRANTED = auto()
    """The door decided to open. One of UNLOCKED, UNLOCK_SENT and UNLOCK_FAILED says if it did."""

    DENIED = auto()
    PROMPT = auto()
    PAUSED = auto()
    ALERT = auto()
    REQUESTED = auto()
    SCENE_CHANGED = auto()
    SCENE_LEARNED = auto()
    SOMEONE_IN_THE_DARK = auto()
    LAMP_ON = auto()
    LAMP_OFF = auto()
    UNLOCKED = auto()
    """The relay is driven, or the smart lock has confirmed that it opened."""

    UNLOCK_SENT = auto()
    """A smart lock was told to open, and it cannot be known whether it did."""

    UNLOCK_FAILED = auto()
    """A smart lock should have opened, and did not."""

    UNLOCKED_EXTERNALLY = auto()
    """A smart lock was opened by something other than this door, such as a key."""

    LOCKED = auto()
    DOOR_OPENED = auto()
    DOOR_CLOSED = auto()
    DOOR_HELD_OPEN = auto()
    DOOR_FORCED = auto()
    CAMERA_LOST = auto()
    CAMERA_RESTORED = auto()
    MODEL_LOADED = auto()
    MODEL_REJECTED = auto()
    SUSPENDED = auto()
    RESUMED = auto()
    ENROLMENT_STARTED = auto()
    ENROLMENT_ENDED = auto()
    CHANGED = auto()
    FAULT = auto()


# These happen many times in a visit, so they are printed but not logged or published.
PRINTED_ONLY = frozenset({Kind.LAMP_ON, Kind.LAMP_OFF})

# The `detail` of a grant at a smart lock. It tells readers of the log to look for the lock's answer
# in a later row.
AWAITING_LOCK = "The lock has yet to confirm."


class Denial(StrEnum):
    """Why a visit was refused."""

    UNKNOWN = auto()
    NOT_LIVE = auto()
    TOO_FAR = auto()
    TOO_CLOSE = auto()
    TOO_DARK = auto()
    TOO_BLURRY = auto()
    FACE_COVERED = auto()
    LENS_VEILED = auto()
    WRONG_ROTATION = auto()
    PASSING = auto()
    PAUSED = auto()
    JUST_OPENED = auto()
    STALE_FRAME = auto()
    BAD_SCORE = auto()
    # Recognised, but kept out by a rule.
    REVOKED = auto()
    OUTSIDE_HOURS = auto()
    OUTSIDE_DATES = auto()
    CLOCK_NOT_SET = auto()
    SUSPENDED = auto()
    ENROLLING = auto()
    RULES_UNREADABLE = auto()


class Prompt(StrEnum):
    """What the door asks of whoever stands there."""

    TURN_HEAD = auto()
    TURN_LEFT = auto()
    TURN_RIGHT = auto()
    LOOK_STRAIGHT = auto()
    CHIN_UP = auto()
    CHIN_DOWN = auto()
    COME_CLOSER = auto()
    STEP_BACK = auto()
    MORE_LIGHT = auto()
    HOLD_STILL = auto()
    UNCOVER_FACE = auto()


class Cause(StrEnum):
    """The reason for any other event."""

    RECOGNISED = auto()
    TOO_MANY_FAILURES = auto()
    CHALLENGES_FAILED = auto()
    CHALLENGE = auto()
    OWNER = auto()
    TIME = auto()
    LAMP_TEST = auto()
    ENROLMENT = auto()
    FACE = auto()
    EXIT_BUTTON = auto()
    REMOTE = auto()
    PHONE = auto()
    TIMEOUT = auto()
    DOOR_CLOSED = auto()
    COMMAND = auto()
    SHUTDOWN = auto()
    LOCK_JAMMED = auto()
    LOCK_SILENT = auto()
    LOCK_UNREACHABLE = auto()
    DOOR_OPEN = auto()
    CONTACT_UNKNOWN = auto()
    LAMP_FAILED = auto()
    SPEAKER_FAILED = auto()
    LENS_VEILED = auto()
    WRONG_ROTATION = auto()
    MIRRORED = auto()
    NIGHT_VISION = auto()
    BUTTON = auto()
    FAULT = auto()


class Method(StrEnum):
    """How a smart lock says that it was opened."""

    KEY = auto()
    MANUAL = auto()
    """A key, a thumb turn or the lock's button: most locks cannot tell which."""

    KEYPAD = auto()
    FINGERPRINT = auto()
    TAG = auto()
    APP = auto()
    """Any command by radio: the lock's app, or a hub."""

    AUTOMATIC = auto()


@dataclass(frozen=True)
class Event:
    event: Kind

    t: float
    """Seconds since the source began."""

    person: str | None = None

    reason: Denial | Prompt | Cause | Method | str | None = None
    """Free text is used only to quote an error."""

    scores: dict[str, float] = field(default_factory=dict)
    """The finite scores behind a decision, by stage."""

    resembled: str | None = None
    """The resident whom a refused face looked like, without being shown to be them."""

    detail: str | None = None
    """The cause in a sentence, where the reason alone does not tell it."""

    has_left: bool = False
    """The visit was over by the time of this event, so there is nobody to tell."""

    will_retry: bool = False
    """A refusal after a failed challenge, when the visitor is about to get another."""
