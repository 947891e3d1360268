"""Tells the faces at the door apart from frame to frame, and says how well each can be seen."""

from collections import deque
from dataclasses import dataclass, field
from itertools import count

from edgeface.door.evidence import STEP_SECONDS, Evidence, Findings
from edgeface.door.policy import ABSENCE_SECONDS
from edgeface.door.visit import EVIDENCE_SECONDS, FACING, Observation, Trouble
from edgeface.door.worker import PendingResult
from edgeface.events import Prompt
from edgeface.recognition.identity import Sighting
from edgeface.recognition.liveness import Moment
from edgeface.vision.face import Face
from edgeface.vision.light import DIM, face_level
from edgeface.vision.quality import Flaw, flaw
from edgeface.vision.scene import CLOSE

# LBP's likeness between sightings of one visitor. They keep their tries and their grant, but no
# check that they passed.
_STILL_THERE, _BACK_AGAIN = 0.2, 0.4
_TRAIL_LENGTH = 40  # sightings, of about 50 kB each
_TILTED = 22.0  # degrees of pitch that hinder recognition


@dataclass(eq=False)
class Visitor:
    number: int
    sighting: Sighting
    best_sighting: Sighting
    last_seen: float
    tracked_as: int = -1
    track: int = -1
    trail: deque[Moment] = field(default_factory=lambda: deque(maxlen=_TRAIL_LENGTH))
    round: int = -1
    evidence: Evidence | None = None
    job: PendingResult[Findings] | None = None
    findings: Findings = field(default_factory=Findings)
    awaits_lamp_result: bool = False
    has_taught: bool = False

    def extend_trail(self, t: float) -> bool:
        """Whether this sighting is far enough from the last to be kept."""
        if self.trail and t - self.trail[-1].t < STEP_SECONDS:
            return False
        self.trail.append(Moment(t, self.sighting))
        while t - self.trail[0].t > EVIDENCE_SECONDS:
            self.trail.popleft()
        return True

    def observation(
        self, size: float, near: bool, in_lamp_test: bool, trouble: Trouble | None, t: float
    ) -> Observation:
        """`size` is the face's width, as a share of the frame's shorter side."""
        face, light = self.sighting.face, face_level(self.sighting.face)
        # What was found before sight of the face was broken may be another's.
        found = self.findings if self.findings.track == self.track else Findings()
        person = found.person_in(self.sighting, t)
        hindrance = _hindrance(face, size, light, trouble) if near else None
        return Observation(
            self.number,
            self.track,
            near,
            person,
            live=person is not None and t - found.live_at <= EVIDENCE_SECONDS,
            doubt=found.doubt,
            in_lamp_test=in_lamp_test,
            must_turn=found.must_turn,
            turned_at=found.turned_at,
            has_matched=self.findings.has_matched,
            resembled=found.resembled,
            has_bad_score=found.has_bad_score,
            scores=found.scores,
            yaw=face.yaw,
            pitch=face.pitch,
            height=-face.placement.centre.imag * size / face.placement.width,
            light=light,
            size=size,
            hindrance=hindrance,
            trouble=trouble,
        )


class Visitors:
    def __init__(self) -> None:
        self._present: list[Visitor] = []
        self._numbers = count()

    def clear(self) -> None:
        self._present = []

    def update(self, sightings: dict[int, Sighting], t: float) -> list[Visitor]:
        """The visitor for each of the tracker's faces."""
        self._present = [v for v in self._present if t - v.last_seen <= ABSENCE_SECONDS]
        return [self._whose(number, sightings, t) for number in sightings]

    def _whose(self, number: int, sightings: dict[int, Sighting], t: float) -> Visitor:
        sighting = sightings[number]
        visitor = next((v for v in self._present if v.tracked_as == number), None)
        if visitor and sighting.likeness(visitor.sighting) < _STILL_THERE:
            visitor.tracked_as, visitor = -1, None  # another face has taken its place
        if visitor is None:
            absent = (v for v in self._present if v.tracked_as not in sightings)
            visitor = next((v for v in absent if _is_back(v, sighting)), None)
            if visitor is None:
                visitor = Visitor(next(self._numbers), sighting, sighting, t)
                self._present.append(visitor)
            visitor.tracked_as, visitor.track = number, next(self._numbers)
            visitor.trail.clear()
        visitor.sighting, visitor.last_seen = sighting, t
        visitor.best_sighting = max(visitor.best_sighting, sighting, key=lambda each: each.promise)
        return visitor


def _is_back(visitor: Visitor, sighting: Sighting) -> bool:
    return max(map(sighting.likeness, (visitor.sighting, visitor.best_sighting))) >= _BACK_AGAIN


def _hindrance(face: Face, size: float, light: float, trouble: Trouble | None) -> Prompt | None:
    if trouble == Trouble.COVERED:
        return Prompt.UNCOVER_FACE
    if light < DIM:
        return Prompt.MORE_LIGHT
    if size > CLOSE:
        return Prompt.STEP_BACK
    if fault := flaw(face):
        return Prompt.COME_CLOSER if fault == Flaw.SMALL else Prompt.HOLD_STILL
    if abs(face.yaw) > FACING:
        return Prompt.LOOK_STRAIGHT
    if abs(face.pitch) > _TILTED:
        return Prompt.CHIN_DOWN if face.pitch > 0 else Prompt.CHIN_UP
    return None
