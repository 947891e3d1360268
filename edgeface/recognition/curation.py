"""Which of the faces in a person's folder are that person. Any other would get their key."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from edgeface.common.arrays import Array
from edgeface.model.recognizer import unit_rows
from edgeface.networks.catalogue import MOBILEFACENET, Network
from edgeface.recognition.independence import FoundFaces
from edgeface.recognition.samples import Sample, embeddings_of

_SHARE_OF_USUAL = 0.62
_TURNED_DEGREES = 12.0  # a turned head is less like the rest, so no stage asks more of it


class Bars(NamedTuple):
    """Cosines of the stage that decides, chosen on the door sets."""

    unrelated: float
    """A face that is less like the rest of its folder than this shows someone else."""

    akin: float
    """Two groups whose means are this alike may be one person, in other glasses or light."""

    vouched: float
    """New faces that the owner says are a known person's must be this like that person."""

    alike: float
    """Two people whose means are this alike may be taken for each other."""

    clear: float
    """A face this like another would open the door for them."""

    same: float
    """Two whose means are this alike are one person."""

    share_of_usual: float = _SHARE_OF_USUAL
    """A face that is not clearly the same must be this like the usual one in its folder."""

    feels_light: bool = False
    """Whether one face looks like two to this stage when the light on it changes."""


_LBP = Bars(
    unrelated=0.2,
    akin=0.42,
    vouched=0.55,
    alike=0.55,
    clear=0.6,
    same=0.65,
    share_of_usual=0.72,
    feels_light=True,
)
_SFACE = Bars(unrelated=0.42, akin=0.5, vouched=0.55, alike=0.6, clear=0.65, same=0.7)
_MOBILEFACENET = Bars(unrelated=0.4, akin=0.46, vouched=0.5, alike=0.55, clear=0.6, same=0.66)

# What other light costs LBP's cosine, for each unit of difference in the face's log brightness.
_UNEVEN_LIGHT, _MORE_LIGHT = 0.5, 0.1
_LEAST_IN_ANY_LIGHT = 0.15
_MORE_IN_A_TIE = 0.15  # with equal votes, a mistake could give the key to either

# A second person is not outvoted who has, as a share of the first's votes:
_NEAR_TIE = 0.75  # this, even if they are never seen without the first;
_APART = 0.5  # this in files of their own;
_APART_IF_SEVERAL, _SEVERAL = 0.25, 3  # or this, if those are several votes.
_PASSING = 1 / 3  # of the first's faces; with fewer in the same clips, they only passed by
_FAR_BEHIND = 0.6  # of the first's width; a face so small must be in most pictures to be a rival


def bars_for(verifier: Network | None) -> Bars:
    """An unknown verifier gets the strictest."""
    if verifier is None:
        return _LBP
    return _MOBILEFACENET if verifier.sha256 == MOBILEFACENET.sha256 else _SFACE


class Candidate(NamedTuple):
    """Someone who is seen in a folder."""

    samples: list[Sample]
    """At most one for each picture."""

    seen: list[Sample]
    """Those, their copies, and faces that seem to be theirs but are too poor to enrol."""

    votes: int

    @property
    def mean(self) -> Array:
        return unit_rows(embeddings_of(self.samples).mean(axis=0))

    @property
    def width(self) -> float:
        return float(np.median([sample.width for sample in self.seen]))

    @property
    def light(self) -> Array:
        """The log of the face's usual brightness, in four by four parts."""
        parts = [cv2.resize(s.crop, (4, 4), interpolation=cv2.INTER_AREA) for s in self.samples]
        return np.log(np.array(parts, np.float32) + 12).mean(axis=0)


def candidates_in(evidence: FoundFaces, bars: Bars) -> list[Candidate]:
    """Everyone with a usable face, whoever is in the most independent files first."""
    groups, rest = [], [sample for sample in evidence.originals if not sample.flaw]
    vectors, weights = embeddings_of(rest), np.array(evidence.weights(rest), np.float32)
    labels: dict[object, int] = {}
    pictures = np.array([labels.setdefault((s.file, s.frame), len(labels)) for s in rest])
    files = np.array([labels.setdefault(sample.file, len(labels)) for sample in rest])
    is_turned = np.abs([sample.yaw for sample in rest]) > _TURNED_DEGREES
    shares = np.where(is_turned, _SHARE_OF_USUAL, bars.share_of_usual)
    left = np.arange(len(rest))
    while left.size:
        group = _typical_group(
            vectors[left], weights[left], pictures[left], files[left], shares[left], bars
        )
        groups.append([rest[i] for i in left[group]])
        left = np.delete(left, group)
    seen = [list(group) for group in groups]
    means = unit_rows(np.array([embeddings_of(group).mean(axis=0) for group in groups]))
    for sample in evidence.originals:
        # Whoever stands further back is still in the picture.
        if (
            sample.flaw
            and groups
            and (likeness := means @ sample.embeddings[-1]).max() >= bars.vouched
        ):
            seen[likeness.argmax()].append(sample)
    holder = {sample: own for own in seen for sample in own}
    for copy, original in evidence.copies.items():
        holder.get(original, []).append(copy)
    found = [
        Candidate(own, all_, evidence.votes(all_)) for own, all_ in zip(groups, seen, strict=True)
    ]
    return sorted(found, key=lambda candidate: (-candidate.votes, -len(candidate.samples)))


def rivals_of(
    first: Candidate, others: Sequence[Candidate], evidence: FoundFaces, bars: Bars
) -> list[Candidate]:
    """Those who might be the folder's owner instead."""
    shared = {evidence.bursts[sample.file] for sample in first.seen}

    def is_rival(other: Candidate) -> bool:
        apart = [sample for sample in other.seen if evidence.bursts[sample.file] not in shared]
        votes_apart = evidence.votes(apart)
        if bars.feels_light and apart and _differ_only_in_light(first, other, bars):
            return False
        if other.votes >= _NEAR_TIE * first.votes:
            is_near = other.width >= _FAR_BEHIND * first.width
            share = _PASSING if other.votes == first.votes and is_near else _NEAR_TIE
            return bool(apart) or len(other.seen) > max(1, share * len(first.seen) - 1)
        if first.mean @ other.mean >= bars.akin:
            return False
        if votes_apart >= _SEVERAL:
            return votes_apart >= _APART_IF_SEVERAL * first.votes
        distinct = [sample for sample in apart if sample not in evidence.copies]
        return len(distinct) > 1 and votes_apart >= _APART * first.votes

    return [other for other in others if is_rival(other)]


def _differ_only_in_light(first: Candidate, other: Candidate, bars: Bars) -> bool:
    """Whether two groups may be one person. If so, only the first is enrolled."""
    pictures = {(sample.file, sample.frame) for sample in first.samples}
    if first.votes == 1 or any((each.file, each.frame) in pictures for each in other.samples):
        return False
    if (embeddings_of(first.samples) @ embeddings_of(other.samples).T).max() >= bars.vouched:
        return True
    likeness, change = first.mean @ other.mean, first.light - other.light
    allowance = _UNEVEN_LIGHT * change.std() + _MORE_LIGHT * abs(change.mean())
    bar = bars.akin + _MORE_IN_A_TIE * (other.votes == first.votes)
    return bool(likeness >= max(_LEAST_IN_ANY_LIGHT, bar - allowance))


def matching(
    candidates: Sequence[Candidate], own: Array, others: Array, bars: Bars
) -> list[Sample]:
    """The faces of the person with the `own` templates, who must be nearer than any of `others`."""
    best: dict[object, tuple[float, Sample]] = {}
    for candidate in candidates:
        vectors = embeddings_of(candidate.samples)
        scores = (vectors @ own.T).max(axis=1)
        # The median, as among a stranger's many frames one may be lucky.
        if np.median(scores) < bars.vouched:
            continue
        least = (vectors @ others.T).max(axis=1, initial=bars.akin)
        for sample, score, bar in zip(candidate.samples, scores, least, strict=True):
            picture = sample.file, sample.frame
            if score > best.get(picture, (bar,))[0]:
                best[picture] = score, sample
    return [sample for _, sample in best.values()]


def _typical_group(
    vectors: Array, weights: Array, pictures: Array, files: Array, shares: Array, bars: Bars
) -> Array:
    """Grows a group outwards from the most typical face, the likeliest first."""
    group, total = [], np.zeros_like(vectors[0])
    joined, files_joined = list[float](), list[float]()  # how alike each was when it joined
    free = np.ones(len(vectors), bool)
    companions = np.full(len(vectors), -1.0)  # each face's likeness to someone seen beside a member
    best = int(np.argmax(vectors @ (weights @ vectors) - weights))  # none votes for itself
    while True:
        group.append(best)
        total += weights[best] * vectors[best]
        beside = vectors[pictures == pictures[best]]
        if (beside := beside[beside @ vectors[best] < bars.clear]).size:
            companions = np.maximum(companions, (vectors @ beside.T).max(axis=1))
        free &= pictures != pictures[best]
        likeness = vectors @ unit_rows(total)
        likeness[~free | (likeness < companions)] = -np.inf
        best = int(np.argmax(likeness))
        # A clip's frames, and the closest pair alone, overstate how alike a person's photos are.
        known = files_joined if len(files_joined) > 1 else joined
        usual = np.median(known) if len(known) > 1 else min(sum(known), bars.clear)
        if likeness[best] < np.clip(shares[best] * usual, bars.unrelated, bars.clear):
            return np.sort(group)
        joined.append(likeness[best])
        if files[best] not in files[group]:
            files_joined.append(likeness[best])
