"""What the daemon tells about itself. `edgeface status --json` prints a `Status`."""

from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple, Self

from edgeface.control.channel import Message


@dataclass(frozen=True)
class LastEvent:
    event: str
    time: float
    """Unix time."""

    person: str | None = None
    reason: str | None = None
    resembled: str | None = None
    detail: str | None = None
    source: str = ""
    t: float = 0.0
    scores: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Status:
    """Each `_problem` is None when all is well, and otherwise a sentence for the owner."""

    camera: str | None = None
    """None while the daemon is starting."""

    camera_problem: str | None = None
    frame_rate: float = 0.0
    scene_changed: bool = False
    """The view is not the one that was learned, so residents are challenged."""

    locked: bool = True
    """A smart lock counts as locked only once it has confirmed."""

    bolt: str | None = None
    """Of a smart lock: locked, unlocking, unlocked, locking, jammed, told_to_open or unknown."""

    lock_problem: str | None = None
    lock_has_reported: bool = False
    """A smart lock has told its state since the daemon started."""

    gpio_chip: str | None = None
    """The label of the chip on which the daemon holds a relay."""

    simulated: bool = False
    door_open: bool | None = None
    """None without a door contact, or while its reading is unknown."""

    can_prompt: bool = False
    """The door has a way to tell a visitor what to do."""

    phones_may_unlock: bool = False
    """The daemon was started with `[web] allow_unlock`."""

    suspended: bool = False
    suspended_until: str | None = None
    """The local date and time at which the suspension ends by itself, if it does."""

    enrolling: bool = False
    model: str = ""
    """The path of the model's file, whether or not there is one."""

    model_checksum: str | None = None
    model_problem: str | None = None
    model_attempts: int = 0
    people: tuple[str, ...] = ()
    rules_problem: str | None = None
    log_problem: str | None = None
    notify_problem: str | None = None
    mqtt: str | None = None
    """`connected`, `connecting` or what is wrong; None without MQTT."""

    config_digest: str | None = None
    notices: tuple[str, ...] = ()
    """Things that the owner should know, each in plain sentences."""

    last_event: LastEvent | None = None

    @property
    def lock_in_words(self) -> str:
        if self.locked:
            return "locked"
        if self.bolt in ("unknown", "locked"):
            return "not known to be locked"
        return (self.bolt or "unlocked").replace("_", " ")

    @classmethod
    def from_message(cls, message: Message) -> Self:
        """During an upgrade the daemon may be of another release, with other keys."""
        known = _known(cls, message)
        for key in ("people", "notices"):
            known[key] = tuple(message.get(key, ()))
        if last := message.get("last_event"):
            known["last_event"] = LastEvent(**_known(LastEvent, last))
        return cls(**known)


class FaceBox(NamedTuple):
    """The edges are shares of the picture's width and height, from its top left."""

    left: float
    top: float
    right: float
    bottom: float
    size: float
    """The face's width as a share of the region's shorter side: the measure of `min_face`."""


@dataclass(frozen=True)
class Picture:
    jpeg: bytes
    width: int
    height: int
    faces: tuple[FaceBox, ...]
    region: tuple[float, ...]
    """The part of the whole view that the door watches: left, top, right and bottom."""

    min_face: float


def _known(kind: type, message: Message) -> dict[str, Any]:
    return {each.name: message[each.name] for each in fields(kind) if each.name in message}
