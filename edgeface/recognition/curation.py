"""Deciding which faces in a person's folder are that person. Any other face would get their key.

The faces are grouped by likeness. The group that appears on the most occasions is taken for the
folder's owner, unless a second group is too large to ignore.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from edgeface.common.arrays import Array
from edgeface.model.recognizer import unit_rows
from edgeface.networks.catalogue import MOBILEFACENET, Network
from edgeface.recognition.independence import FoundFaces
from edgeface.recognition.samples import Sample, embeddings_of

MIN_FACES = 3  # to enrol a new person
# To join a group, a face needs this share of the likeness with which its members usually joined.
_SHARE_TO_JOIN = 0.62
_TURNED_DEGREES = 12.0  # a head that is turned further is less like the rest, whoever it is


class Cutoffs(NamedTuple):
    """What the cosines of the deciding stage mean. They were chosen on the door sets."""

    unrelated: float
    """A face that is less like the rest of its folder than this shows someone else."""

    maybe_same: float
    """Two groups whose means are this alike may be one person, in other glasses or light."""

    known_person: float
    """New faces that the owner says are a known person's must be this like that person."""

    look_alike: float
    """Two people whose means are this alike may be taken for each other."""

    opens_door: float
    """A face that is this like another would open the door as that person."""

    same_person: float
    """Two people whose means are this alike are one person."""

    share_to_enrol: float = _SHARE_TO_JOIN
    """If higher than _SHARE_TO_JOIN, a group's least typical faces vote but are not enrolled."""

    is_misled_by_light: bool = False
    """Whether this stage can take one face in two lights for two people."""


_LBP = Cutoffs(0.2, 0.42, 0.55, 0.55, 0.6, 0.65, share_to_enrol=0.72, is_misled_by_light=True)
_SFACE = Cutoffs(0.42, 0.5, 0.55, 0.6, 0.65, 0.7)
_MOBILEFACENET = Cutoffs(0.4, 0.46, 0.5, 0.55, 0.6, 0.66)

# A second person stops the enrolment if they have this share of the first person's votes:
_NEAR_TIE = 0.75  # even if they are never seen without the first
_APART = 0.5  # in files of their own
_APART_IF_SEVERAL, _SEVERAL = 0.25, 3  # in files of their own, from at least three occasions
# Someone who is only in the first person's clips, with as many votes, just passed by if:
_PASSING = 1 / 3  # they have under this share of the first's faces
_FAR_BEHIND = 0.6  # or their face is under this share of the first's width, and is not in most


def cutoffs_for(verifier: Network | None) -> Cutoffs:
    """LBP's if there is no verifier. An unknown verifier gets the strictest."""
    if verifier is None:
        return _LBP
    return _MOBILEFACENET if verifier.sha256 == MOBILEFACENET.sha256 else _SFACE


class Candidate(NamedTuple):
    """A group of faces in a folder that seem to be one person."""

    samples: list[Sample]
    """At most one for each picture."""

    to_enrol: list[Sample]
    """The samples that are typical enough to enrol, if this is the folder's owner."""

    seen: list[Sample]
    """The samples, their copies, and faces that seem to be theirs but are too poor to enrol."""

    votes: int
    """On how many independent occasions they are seen."""

    @property
    def mean(self) -> Array:
        return unit_rows(embeddings_of(self.samples).mean(axis=0))

    @property
    def width(self) -> float:
        return float(np.median([sample.width for sample in self.seen]))

    def shares_a_picture_with(self, other: "Candidate") -> bool:
        pictures = {(sample.file, sample.frame) for sample in self.samples}
        return any((sample.file, sample.frame) in pictures for sample in other.samples)


def candidates_in(faces: FoundFaces, cutoffs: Cutoffs) -> list[Candidate]:
    """Everyone with a usable face, with the most votes first."""
    groups, left = [], [sample for sample in faces.originals if not sample.flaw]
    weights = dict(zip(left, faces.weights(left), strict=True))
    while left:
        groups.append(_grow_group(left, [weights[sample] for sample in left], cutoffs))
        grouped = set(groups[-1][0])
        left = [sample for sample in left if sample not in grouped]
    seen = [list(group) for group, _ in groups]
    means = unit_rows(np.array([embeddings_of(group).mean(axis=0) for group in seen]))
    # A face that is too small or blurred to enrol still shows who was there, so it votes.
    for sample in (each for each in faces.originals if each.flaw and groups):
        if (likeness := means @ sample.embeddings[-1]).max() >= cutoffs.known_person:
            seen[likeness.argmax()].append(sample)
    holder = {sample: own for own in seen for sample in own}
    for copy, original in faces.copies.items():
        holder.get(original, []).append(copy)
    found = [
        Candidate(*group, own, faces.votes(own)) for group, own in zip(groups, seen, strict=True)
    ]
    return sorted(found, key=lambda candidate: (-candidate.votes, -len(candidate.samples)))


def rivals_of(
    first: Candidate, others: Sequence[Candidate], faces: FoundFaces, cutoffs: Cutoffs
) -> list[Candidate]:
    """The other candidates who might be the folder's owner instead of the first."""
    shared = {faces.bursts[sample.file] for sample in first.seen}
    linked = _linked_to(first, others, cutoffs) if cutoffs.is_misled_by_light else []

    def is_rival(other: Candidate) -> bool:
        apart = [sample for sample in other.seen if faces.bursts[sample.file] not in shared]
        votes_apart = faces.votes(apart)
        if apart and other in linked:
            return False
        if other.votes >= _NEAR_TIE * first.votes:
            is_near = other.width >= _FAR_BEHIND * first.width
            share = _PASSING if other.votes == first.votes and is_near else _NEAR_TIE
            return bool(apart) or len(other.seen) > max(1, share * len(first.seen) - 1)
        if first.mean @ other.mean >= cutoffs.maybe_same:
            return False
        if votes_apart >= _SEVERAL:
            return votes_apart >= _APART_IF_SEVERAL * first.votes
        distinct = [sample for sample in apart if sample not in faces.copies]
        return len(distinct) > 1 and votes_apart >= _APART * first.votes

    return [other for other in others if is_rival(other)]


def _linked_to(first: Candidate, others: Sequence[Candidate], cutoffs: Cutoffs) -> list[Candidate]:
    """The groups that are the first person in other light: one of their faces matches one of the
    first's, or one of another such group's. They are not rivals, but they are not enrolled either.

    A weaker likeness is not accepted, even where the light plainly differs. LBP finds two people
    in one hard light more alike than one person in two, so that would enrol strangers.
    """
    linked, left = [first], [other for other in others if not first.shares_a_picture_with(other)]
    for one in linked:  # which grows as links are found
        own = embeddings_of(one.samples).T
        linked += [
            o for o in left if (embeddings_of(o.samples) @ own).max() >= cutoffs.known_person
        ]
        left = [other for other in left if other not in linked]
    return linked[1:]


def matching(
    candidates: Sequence[Candidate], own: Array, others: Array, cutoffs: Cutoffs
) -> list[Sample]:
    """The faces that match the `own` templates, and match them better than any of `others`."""
    best: dict[object, tuple[float, Sample]] = {}
    for candidate in candidates:
        vectors = embeddings_of(candidate.samples)
        scores = (vectors @ own.T).max(axis=1)
        # The median counts, since one of a stranger's many frames may match by luck.
        if np.median(scores) < cutoffs.known_person:
            continue
        least = (vectors @ others.T).max(axis=1, initial=cutoffs.maybe_same)
        for sample, score, needed in zip(candidate.samples, scores, least, strict=True):
            picture = sample.file, sample.frame
            if score > best.get(picture, (needed,))[0]:
                best[picture] = score, sample
    return [sample for _, sample in best.values()]


def _grow_group(
    samples: list[Sample], weights: list[float], cutoffs: Cutoffs
) -> tuple[list[Sample], list[Sample]]:
    """Start from the most typical face, and add the face that is most like the group until none is
    alike enough. Returns the group, and the part of it that is typical enough to enrol."""
    vectors, labels = embeddings_of(samples), dict[object, int]()
    pictures = np.array([labels.setdefault((s.file, s.frame), len(labels)) for s in samples])
    group, files, total, enrolled = [], set(), np.zeros_like(vectors[0]), None
    # How like the group each face was when it joined: all of them, and the first of each file.
    joined, files_joined = list[float](), list[float]()
    free = np.ones(len(vectors), bool)
    # Each face's likeness to someone who was seen beside a member, and so is not that person.
    companions = np.full(len(vectors), -1.0)
    votes = np.array(weights, np.float32)
    best = int(np.argmax(vectors @ (votes @ vectors) - votes))  # no face votes for itself
    while True:
        group.append(best)
        files.add(samples[best].file)
        total += votes[best] * vectors[best]
        beside = vectors[pictures == pictures[best]]
        if (beside := beside[beside @ vectors[best] < cutoffs.opens_door]).size:
            companions = np.maximum(companions, (vectors @ beside.T).max(axis=1))
        free &= pictures != pictures[best]
        likeness = vectors @ unit_rows(total)
        likeness[~free | (likeness < companions)] = -np.inf
        best = int(np.argmax(likeness))
        # A clip's frames, and the closest pair alone, overstate how alike a person's photos are.
        known = files_joined if len(files_joined) > 1 else joined
        usual = np.median(known) if len(known) > 1 else min(sum(known), cutoffs.opens_door)
        is_turned = abs(samples[best].yaw) > _TURNED_DEGREES
        shares = np.array([_SHARE_TO_JOIN, _SHARE_TO_JOIN if is_turned else cutoffs.share_to_enrol])
        to_join, to_enrol = np.clip(shares * usual, cutoffs.unrelated, cutoffs.opens_door)
        if likeness[best] < to_enrol and len(group) >= MIN_FACES:
            enrolled = enrolled or group.copy()
        if likeness[best] < to_join:
            whole, part = (
                [samples[i] for i in sorted(each)] for each in (group, enrolled or group)
            )
            return whole, part
        joined.append(likeness[best])
        if samples[best].file not in files:
            files_joined.append(likeness[best])
