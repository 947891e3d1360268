"""One face's stay at the door: what was observed of it, and what it has been told."""

import math
from dataclasses import dataclass, field
from enum import StrEnum

from edgeface.door.challenge import Challenge, Head, Outcome
from edgeface.events import Denial, Event, Kind, Prompt

EVIDENCE_SECONDS = 4.0  # older evidence opens nothing
PASSER_BY_SECONDS = 1.0  # someone unknown who is gone sooner was not trying the door
FACING = 30.0  # degrees of yaw
OTHER_LIGHT, OTHER_SIZE = 1.7, 1.4  # times more or less, at which a face deserves another look
_LONGEST_FRAME_SECONDS = 0.75
_CAUSES = {
    Prompt.MORE_LIGHT: Denial.TOO_DARK,
    Prompt.STEP_BACK: Denial.TOO_CLOSE,
    Prompt.HOLD_STILL: Denial.TOO_BLURRY,
}


class Doubt(StrEnum):
    """The reason why only a challenge can open the door."""

    SCENE = "The door's own scene was not there around the head."
    HIDDEN = "The head hid the door's scene."
    NOTHING = "There was no known scene around the head: a plain wall, darkness or a new view."
    NETWORK = "The liveness network doubted the face."
    CONFIG = "The config asks for a challenge."


class LampFailure(StrEnum):
    """Why a lamp test proved nothing. Where one is needed, only a challenge will then do."""

    NO_LIGHT = "The lamp's light did not show on the face."
    OUT_OF_TIME = "The light on the face did not keep time with the lamp."
    INTERRUPTED = "Another light changed during the lamp test."
    DISTRUSTED = "Too many lamp tests have been out of time."
    FLAT = "The lamp lit the background as much as the face, as it does on a print or a screen."
    NO_FACE = "The lamp's light came back as a glare or a haze, and not as a face."
    ANOTHER_FACE = "The face that the lamp lit was not recognised as this resident's."


class Trouble(StrEnum):
    """What keeps a face from being seen as it is."""

    COVERED = "Something covered the face."
    VEILED = "Something veiled the lens."
    TURNED = "The picture's rotation was wrong."
    INFRARED = "The picture was infrared, and night_vision is not set."

    @property
    def denial(self) -> Denial | None:
        return _TROUBLE_DENIALS.get(self)


_TROUBLE_DENIALS = {
    Trouble.COVERED: Denial.FACE_COVERED,
    Trouble.VEILED: Denial.LENS_VEILED,
    Trouble.TURNED: Denial.WRONG_ROTATION,
}


@dataclass(frozen=True)
class Observation:
    """One face in one frame, with all that is known of it by then."""

    visitor: int
    """The same number for the same face, even after it was briefly out of sight."""

    track: int
    """Changes whenever the face was lost from sight. Passed checks are then forgotten."""

    near: bool
    person: str | None = None
    """The resident who was recognised on this track, if this frame shows that face."""

    live: bool = False
    """That face has passed every check that needs no challenge."""

    doubt: Doubt | LampFailure | None = None
    in_lamp_test: bool = False
    must_turn: bool = False
    """No network can pass this face, so only a turn of the head will."""

    turned_at: float = -math.inf
    """When this track last showed that person's head to be solid."""

    has_matched: bool = False
    """Some frame of this visitor has matched a resident. That alone recognises nobody."""

    resembled: str | None = None
    has_bad_score: bool = False
    scores: dict[str, float] = field(default_factory=dict)

    yaw: float = 0.0
    pitch: float = 0.0
    height: float = 0.5
    light: float = 128.0
    size: float = 0.3
    hindrance: Prompt | None = None
    """What would make the face easier to see."""

    trouble: Trouble | None = None

    @property
    def head(self) -> Head:
        return Head(self.yaw, self.pitch, self.height, self.size)

    @property
    def is_facing(self) -> bool:
        return abs(self.yaw) <= FACING


class Visit:
    def __init__(self, t: float, tries: int) -> None:
        self.began = self.last_seen = t
        self.frames = self.challenges_failed = 0
        self.person: str | None = None
        self.resembled: str | None = None
        self.failure: Outcome | None = None
        self.denials: set[str] = set()
        self.all_advice: set[Prompt] = set()
        self.granted_at = self.failed_at = -math.inf
        self.was_admitted = self.has_missed_nod = False
        self._facing_seconds = 0.0
        self._was_near = False
        self.round = -1
        """Counts the fresh starts of this visit. Each forgets what was known of the face."""

        self.begin_again(tries)

    def begin_again(self, tries: int) -> None:
        self.round += 1
        self.tries, self.failed_tries, self.tried_seconds = tries, 0, 0.0
        self.settled = self.admitted = self.was_live = False
        self.look_again_at = math.inf
        self.person_refused: str | None = None
        self.challenge: Challenge | None = None
        self.challenged: str | None = None
        self.doubt: Doubt | LampFailure | None = None
        self.answered = -1, -math.inf
        """The track on which a challenge was answered, and the time."""

        self.advice: set[Prompt] = set()
        self.trouble: Trouble | None = None
        self.scores: dict[str, float] = {}
        self._has_bad_score = False
        self._last_tried: Observation | None = None

    def settle(self, look_again_at: float = math.inf) -> None:
        self.settled, self.challenge = True, None
        self.look_again_at = look_again_at

    def admit(self) -> None:
        self.settle()
        self.admitted = self.was_admitted = True

    def note(self, seen: Observation, elapsed: float, is_trying: bool) -> None:
        elapsed = min(max(elapsed, 0), _LONGEST_FRAME_SECONDS)
        self.frames += 1
        if seen.is_facing:
            self._facing_seconds += elapsed
        self._was_near |= seen.near
        if not (seen.near and is_trying):
            return
        if not (self.challenge or seen.in_lamp_test):
            self.tried_seconds += elapsed
        if not self.doubt:  # keep the observation from when the doubt arose
            self._last_tried = seen
        self.person = seen.person or self.person
        self.resembled = seen.person or seen.resembled or self.resembled
        self.doubt = seen.doubt or self.doubt
        self.trouble = seen.trouble
        self.was_live |= seen.live
        self._has_bad_score |= seen.has_bad_score
        self.scores = seen.scores or self.scores

    def has_waited(self, seconds: float) -> bool:
        return self._facing_seconds >= seconds

    def has_answered(self, seen: Observation, t: float) -> bool:
        track, when = self.answered
        return (
            seen.person == self.challenged and seen.track == track and t - when <= EVIDENCE_SECONDS
        )

    def is_seen_otherwise(self, seen: Observation) -> bool:
        """Whether the light, the distance or what hindered the face has changed since."""
        if not (then := self._last_tried) or not seen.near:
            return False
        if then.hindrance and not seen.hindrance and self.settled:
            return True
        light, size = (seen.light + 5) / (then.light + 5), seen.size / then.size
        return max(light, 1 / light) > OTHER_LIGHT or max(size, 1 / size) > OTHER_SIZE

    @property
    def reason(self) -> Denial:
        """Why it has not opened the door."""
        if not self._was_near:
            return Denial.TOO_FAR
        if self._has_bad_score:
            return Denial.BAD_SCORE
        if self.was_live:
            return Denial.JUST_OPENED
        if not self._last_tried:
            return Denial.PAUSED
        # A suspected forgery is always reported as one.
        if self.trouble and self.trouble.denial and not self.doubt:
            return self.trouble.denial
        if self.person:
            return Denial.NOT_LIVE
        if self.tried_seconds < PASSER_BY_SECONDS and not self.resembled:
            return Denial.PASSING
        hindrance = self._last_tried.hindrance
        # Someone whom the verifier saw, and found like nobody, is a stranger in any light.
        if hindrance in _CAUSES and (self.resembled or not self.scores):
            return _CAUSES[hindrance]
        return Denial.UNKNOWN

    def deny(self, t: float, reason: str | None = None, person: str | None = None) -> list[Event]:
        """The event for a refusal. A visit is refused only once for each reason."""
        reason = reason or self.reason
        if reason in self.denials:
            return []
        self.denials.add(reason)
        scores, detail = dict(self.scores), None
        if reason == Denial.NOT_LIVE:
            causes = [self.doubt or "The face did not move as a living one does.", self.failure]
            causes.append(self.trouble)
            detail = " ".join(cause for cause in causes if cause)
            if self.doubt != Doubt.NETWORK:
                scores.pop("liveness", None)  # it decided nothing
        resembled = None if person or reason == Denial.UNKNOWN else self.resembled
        return [Event(Kind.DENIED, t, person, reason, scores, resembled, detail)]
