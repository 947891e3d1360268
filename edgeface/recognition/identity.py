"""The identity rule: who, if anybody, a face belongs to. The door and `identify` share it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from edgeface.common.arrays import Array, Image
from edgeface.model.model import Condition, Model
from edgeface.model.recognizer import Gallery, Match, Recognizer, unit_rows
from edgeface.recognition.cohort import (
    CorrectedGallery,
    has_cohort,
    steady_embedding,
    turn_discount,
)
from edgeface.recognition.networks import Networks
from edgeface.vision.cascade import Cascade
from edgeface.vision.face import Face
from edgeface.vision.finder import Detector, find_faces
from edgeface.vision.geometry import to_grey
from edgeface.vision.quality import flaw

# Cosines.
MIN_LEAD = 0.05  # over the next resident; names matter, as people have their own hours
LUCK = 0.03  # the most that a track's best frame may add to the score that admits it
ONE_FACE = 0.6  # two verified frames that are less alike may show two people
NEAR_MISS = 0.17  # how far under the threshold a near miss may be; most strangers are further
MOST_LEARNED_GAIN = 0.15  # the most that learned templates may add to a score
# Numbers of frames in one track.
AVERAGED = 5  # how many verified frames are averaged
LBP_AGREEING, LBP_RECENT = 3, 5  # without a verifier, 3 of the last 5 frames must pass


@dataclass(frozen=True)
class Verdict:
    person: str | None
    """Set only when the identity rule passes."""

    nearest: str | None
    score: float | None
    """The nearest person's score: from the verifier if the model has one, and otherwise LBP."""

    reason: str
    """`recognised`, `unknown`, `ambiguous`, `uncalibrated`, `blurry`, `small`, `no_face` or
    `no_score`; for a track, also `unconfirmed`."""

    scores: dict[str, float] = field(default_factory=dict)
    """The score of each stage, by its name."""

    condition: Condition | None = None
    """The view and light that matched, for a tensor model."""

    @classmethod
    def unreadable(cls, error: Exception) -> "Verdict":
        return cls(None, None, None, f"unreadable: {error}")

    @property
    def is_match(self) -> bool:
        """Whether a resident matched, even if more frames have yet to confirm that."""
        return self.reason in ("recognised", "unconfirmed")

    def withheld(self, reason: str) -> "Verdict":
        return replace(self, person=None, reason=reason)


class Sighting(NamedTuple):
    """A face in one frame, after a quick look by LBP. It is never enough to open the door."""

    face: Face
    signature: Array
    """The embedding, at unit length."""

    promise: float
    """Its plain cosine to the nearest resident, by which frames are ranked."""

    def likeness(self, other: "Sighting") -> float:
        return float(self.signature @ other.signature)


class Probe(NamedTuple):
    """A face in one frame, embedded by each stage at unit length, with LBP's own verdict."""

    lbp: Array
    first: Verdict
    verifier: Array | None = None
    discount: float = 0.0
    """What is subtracted from LBP's scores because the head is turned."""


class Stage(NamedTuple):
    """What LBP or the verifier knows of the residents."""

    name: str
    names: tuple[str, ...]
    enrolled: Gallery
    learned: Gallery | None = None

    def verdict(self, embedding: Array, bar: float | None, discount: float = 0.0) -> Verdict:
        match = self.enrolled.match(embedding)
        if match and self.learned:
            scores = self.enrolled.scores(embedding)
            scores = np.clip(self.learned.scores(embedding), scores, scores + MOST_LEARNED_GAIN)
            runner_up, best = np.sort(np.append(scores, -np.inf))[-2:].tolist()
            match = Match(self.names[scores.argmax()], best, match.condition, best - runner_up)
        return _verdict(match and match._replace(score=match.score - discount), bar, self.name)


class Identifier:
    """Threads may share it, but only one at a time may use its detector."""

    def __init__(self, model: Model, networks: Networks | None) -> None:
        self.model, self.networks = model, networks
        self.detector: Detector = networks.detector if networks else Cascade()
        self._recognizer = Recognizer(model)
        self._corrected = has_cohort(model)
        gallery = self._recognizer.gallery
        if self._corrected:
            gallery = CorrectedGallery(model.names, model.templates)
        self.lbp = Stage("lbp", model.names, gallery)
        if model.verification:
            gallery = Gallery(model.names, model.verification.templates, "cosine")
            self.verifier = Stage("verifier", model.names, gallery)

    def identify(self, picture: Image) -> Verdict:
        """Identify the largest face in a colour picture. A cropped model takes the whole
        picture."""
        if self.model.cropped:
            return _verdict(self._recognizer.match(to_grey(picture)), self.model.threshold, "lbp")
        faces = find_faces(picture, self.detector)
        if not faces:
            return Verdict(None, None, None, "no_face")
        verdict = self.decide([self.probe(picture, faces[0])])
        return verdict.withheld(str(fault)) if (fault := flaw(faces[0])) else verdict

    def glance(self, face: Face) -> Sighting:
        embedding = self._recognizer.embed(face.crop())
        match = self._recognizer.gallery.match(embedding)
        return Sighting(face, unit_rows(embedding), match.score if match else -1.0)

    def probe(self, picture: Image, face: Face, stretch: float = 1.0) -> Probe:
        """This runs the verifier, if there is one, which is slow."""
        embed = self._recognizer.embed
        lbp = steady_embedding(embed, face) if self._corrected else embed(face.crop())
        discount = turn_discount(face) if self._corrected else 0.0
        probe = Probe(lbp, self.lbp.verdict(lbp, self.model.threshold, discount), None, discount)
        if not self.networks:
            return probe
        vector = self.networks.verifier.embed(picture, face, stretch)
        return probe._replace(verifier=unit_rows(vector))

    def decide(self, probes: Sequence[Probe], allowance: float = 0.0) -> Verdict:
        """Decide on the mean of the probes. With one probe, this is the rule for a picture."""
        verification, first = self.model.verification, probes[-1].first
        if not verification or first.score is None:
            return first
        mean = mean_embedding(probes)
        verdict = self.verifier.verdict(mean, verification.threshold - allowance)
        if verdict.nearest and all(probe.first.person == verdict.nearest for probe in probes):
            verdict = self.verifier.verdict(mean, verification.floor - allowance)
        return replace(verdict, scores=first.scores | verdict.scores, condition=first.condition)

    def decide_track(self, probes: Sequence[Probe]) -> Verdict:
        """Whom the last of a track's probes shows. One lucky frame is never enough."""
        verification, last = self.model.verification, probes[-1]
        alone = self.decide([last])
        if not verification:
            agreeing = sum(probe.first.person == alone.person for probe in probes[-LBP_RECENT:])
            return alone if agreeing >= LBP_AGREEING else _unconfirmed(alone)
        if alone.score is None or (
            alone.person == last.first.person
            and alone.person
            and alone.score >= verification.threshold
        ):
            return alone  # both stages are sure, each by itself
        alike = probes_of_last_face(probes)
        if len(alike) < 2 or alone.score < verification.floor - LUCK:
            return _unconfirmed(alone)
        verdict = self.decide(alike)
        for left_out in range(len(alike) if verdict.person else 0):
            if self.decide(alike[:left_out] + alike[left_out + 1 :], LUCK).person != verdict.person:
                return _unconfirmed(verdict)
        return verdict

    def is_near_miss(self, verdict: Verdict, margin: float = NEAR_MISS) -> bool:
        """Whether this could be the nearest resident, seen in poor conditions."""
        verification = self.model.verification
        bar = verification.threshold if verification else self.model.threshold
        return bar is not None and verdict.score is not None and verdict.score >= bar - margin


def probes_of_last_face(probes: Sequence[Probe]) -> list[Probe]:
    """The recent probes that, by the verifier, show the same face as the last one."""
    last = mean_embedding(probes[-1:])
    return [probe for probe in probes[-AVERAGED:] if mean_embedding([probe]) @ last >= ONE_FACE]


def mean_embedding(probes: Sequence[Probe]) -> Array:
    """The mean of the verifier's embeddings, at unit length."""
    return unit_rows(np.array([probe.verifier for probe in probes]).sum(axis=0))


def _unconfirmed(verdict: Verdict) -> Verdict:
    return verdict.withheld("unconfirmed") if verdict.person else verdict


def _verdict(match: Match | None, bar: float | None, stage: str) -> Verdict:
    if match is None:
        return Verdict(None, None, None, "no_score")
    if bar is None:
        reason = "uncalibrated"
    elif match.score >= bar:
        reason = "recognised" if match.lead >= MIN_LEAD else "ambiguous"
    else:
        reason = "unknown"
    person = match.name if reason == "recognised" else None
    return Verdict(person, match.name, match.score, reason, {stage: match.score}, match.condition)
