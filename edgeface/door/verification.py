"""Chooses the frames that are given to the verifier, and keeps whom it recognised."""

import math
from collections import deque
from collections.abc import Sequence
from statistics import median

from edgeface.common.arrays import Image
from edgeface.door.limits import VerifierBudget
from edgeface.door.visit import EVIDENCE_SECONDS, FACING
from edgeface.recognition.identity import (
    AVERAGED,
    ONE_FACE,
    Identifier,
    Probe,
    Sighting,
    Verdict,
    mean_embedding,
)
from edgeface.recognition.liveness import Moment
from edgeface.vision.face import Face
from edgeface.vision.light import face_level
from edgeface.vision.quality import sharpness

SAME_FACE = 0.55  # a frame counts only with this LBP likeness to a recognised sighting
RENEW_SECONDS = 3.0  # evidence is gathered again before it lapses

MAX_VERIFICATIONS = 10  # that admit nobody, in one round of a visit
APART_SECONDS = 0.2  # between the first two; each later wait is longer,
_SLOWING = 1.45  # by this factor, so that they last for all of a visit's tries
_LBP_APART_SECONDS = 0.1  # without a verifier
_HOPELESS, _HOPELESS_SECONDS = 0.2, 1.2  # a face this far under the threshold waits this long
# The verifier gives the same picture the same score. So a hopeless face waits longer still while it
# looks as it did, and its light and its size stay within this factor.
_UNCHANGED, _UNCHANGED_SECONDS = 1.15, 3.0
_CLEARLY_BETTER = 0.1  # a frame that LBP scores this much over every refused one is tried sooner
_GOOD_ENOUGH = 1.0  # the quality at which a track's first frame, often blurred, is used
_CHOOSY_SECONDS = 0.1  # for which a better frame than this one is awaited
_POSE = 80.0  # degrees of yaw or pitch that cost as much quality as all of the sharpness
_TURNED_ALLOWANCE = 0.1  # under the threshold, for a recognised face in mid-turn or in lamplight


class Recognition:
    """Whom one track shows. It is dropped when the face is lost from sight."""

    def __init__(self) -> None:
        self.candidate: str | None = None
        self.anchors: deque[Moment] = deque(maxlen=3)
        """The latest sightings in which the candidate was seen."""

        self.confirmed_at = -math.inf
        self.confirmed_on: tuple[Probe, ...] = ()
        self.probes: deque[tuple[float, Probe]] = deque(maxlen=AVERAGED)
        self.qualities: deque[float] = deque(maxlen=5)


class Verification:
    """Runs the verifier for one visitor. It counts their refusals over all their tracks."""

    def __init__(self, identifier: Identifier, budget: VerifierBudget) -> None:
        self.best: Verdict | None = None
        self.has_bad_score = False
        self._identifier, self._budget = identifier, budget
        self._refusals = 0
        self._last_refused: Sighting | None = None
        self._best_refused = self._probed_at = -math.inf

    def update(self, track: Recognition, frame: Image, moment: Moment, stretch: float) -> bool:
        """Whether the track has a new candidate, to whom no earlier evidence belongs."""
        t, sighting = moment
        while track.anchors and t - track.anchors[0].t > EVIDENCE_SECONDS:
            track.anchors.popleft()
        is_known = is_anchored(sighting, track.anchors) or abs(sighting.face.yaw) > FACING
        if (is_known and t - track.confirmed_at < RENEW_SECONDS) or not self._is_due(track, moment):
            return False
        self._probed_at = t
        track.probes.append((t, self._identifier.probe(frame, sighting.face, stretch)))
        probes = [probe for when, probe in track.probes if t - when <= EVIDENCE_SECONDS]
        self._note(verdict := self._identifier.decide_track(probes), sighting)
        if not verdict.is_match:
            return False
        if is_new := verdict.nearest != track.candidate or not track.anchors:
            track.candidate, track.confirmed_at = verdict.nearest, -math.inf
            track.anchors.clear()
        if verdict.person or math.isinf(track.confirmed_at):
            track.anchors.append(moment)
        if verdict.person:
            track.confirmed_at, track.confirmed_on = t, tuple(probes)
        return is_new

    def is_still(self, person: str | None, frame: Image, moment: Moment, stretch: float) -> bool:
        """Whether a turned head is still `person`, so that nobody can answer for a photo."""
        if not self._budget.spend(moment.t):
            return False
        probe = self._identifier.probe(frame, moment.sighting.face, stretch)
        return self._identifier.decide([probe], _TURNED_ALLOWANCE).person == person

    def accepts_lit_face(
        self,
        track: Recognition,
        picture: Image,
        face: Face,
        moments: Sequence[Moment],
        stretch: float,
    ) -> bool:
        """Whether the face in the lamp's light alone is a resident's, and none but this track's.

        It is the mean of several frames, and may recognise someone whom side light hid. `moments`
        are the track's sightings in frames that it was made from.
        """
        if not moments or not self._budget.spend(t := moments[-1].t):
            return False
        verdict = self._identifier.decide([probe := self._identifier.probe(picture, face, stretch)])
        self.has_bad_score |= verdict.score is None
        if track.anchors and verdict.nearest != track.candidate:
            return False
        if not verdict.person:
            is_recognised = t - track.confirmed_at <= EVIDENCE_SECONDS
            return is_recognised and self._is_same_face(track, probe, verdict)
        if t - track.confirmed_at > EVIDENCE_SECONDS:
            self.best, track.confirmed_on = verdict, ()  # nothing is learned from this light
        track.candidate, track.confirmed_at = verdict.person, max(t, track.confirmed_at)
        track.anchors.extend(moments)
        return True

    def _is_same_face(self, track: Recognition, probe: Probe, verdict: Verdict) -> bool:
        if self._identifier.networks and track.confirmed_on:
            return bool(mean_embedding([probe]) @ mean_embedding(track.confirmed_on) >= ONE_FACE)
        return self._identifier.is_near_miss(verdict, _TURNED_ALLOWANCE)

    def _is_due(self, track: Recognition, moment: Moment) -> bool:
        waited = moment.t - self._probed_at + 1e-6
        if not (verification := self._identifier.model.verification):
            return waited >= _LBP_APART_SECONDS
        wait = APART_SECONDS * _SLOWING ** max(self._refusals - 1, 0)
        if self.best and (self.best.score or 0) < verification.threshold - _HOPELESS:
            is_unchanged = self._looks_as_when_refused(moment.sighting)
            wait = max(wait, _UNCHANGED_SECONDS if is_unchanged else _HOPELESS_SECONDS)
        is_better = moment.sighting.promise > self._best_refused + _CLEARLY_BETTER
        if is_better or math.isfinite(track.confirmed_at):
            wait = APART_SECONDS
        is_first = not track.qualities
        track.qualities.append(quality := _quality(moment.sighting.face))
        if quality < (_GOOD_ENOUGH if is_first else median(track.qualities)):
            wait += _CHOOSY_SECONDS
            if is_first:
                return False
        return (
            waited >= wait and self._refusals < MAX_VERIFICATIONS and self._budget.spend(moment.t)
        )

    def _looks_as_when_refused(self, sighting: Sighting) -> bool:
        if not (refused := self._last_refused) or sighting.likeness(refused) < SAME_FACE:
            return False
        now, then = sighting.face, refused.face
        light = (face_level(now) + 1) / (face_level(then) + 1)
        size = now.placement.width / then.placement.width
        return max(light, 1 / light, size, 1 / size) <= _UNCHANGED

    def _note(self, verdict: Verdict, sighting: Sighting) -> None:
        self.has_bad_score |= verdict.score is None
        if verdict.person or not self.best or (verdict.score or -1) > (self.best.score or -1):
            self.best = verdict
        if not verdict.person:
            self._refusals += 1
            self._last_refused = sighting
            self._best_refused = max(self._best_refused, sighting.promise)


def is_anchored(sighting: Sighting, anchors: Sequence[Moment], likeness: float = SAME_FACE) -> bool:
    return any(sighting.likeness(anchor.sighting) >= likeness for anchor in anchors)


def _quality(face: Face) -> float:
    return sharpness(face) - math.hypot(face.yaw, face.pitch) / _POSE
