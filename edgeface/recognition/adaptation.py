"""Which visits the door learns from, and the templates that it makes of them.

Learning never changes the enrolled templates. Only a face that is close to them is learned, and
`identity.MOST_LEARNED_GAIN` limits how much the learned templates can add to any score.
"""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from edgeface.common.arrays import Array
from edgeface.model.model import Templates
from edgeface.model.recognizer import Gallery, unit_rows
from edgeface.recognition import thresholds
from edgeface.recognition.cohort import CorrectedGallery, has_cohort
from edgeface.recognition.identity import Identifier, Probe, mean_embedding, probes_of_last_face
from edgeface.recognition.learning import LearnedFace

# MARGIN to NOTHING_NEW are cosines of the verifier.
MARGIN = 0.02  # a visit must score this much over the threshold to be learned
NEAR_ENROLMENT = 0.1  # on enrolled templates alone, it may be this far under the threshold
LEAD = 0.15  # its lead over every other resident, so that relatives do not learn each other
NOTHING_NEW = 0.93  # a visit this like a kept face adds nothing
MOST_FACES = 24  # for each person
LIFE_SECONDS = 180 * 24 * 3600.0  # two seasons
_RENEW_SECONDS = LIFE_SECONDS / 6  # a kept face that is seen again is renewed this often at most


def lesson(
    identifier: Identifier, person: str, probes: Sequence[Probe], now: float
) -> LearnedFace | None:
    """The face to learn from a visit that was granted on these probes, or None."""
    assert identifier.model.verification
    probes = probes_of_last_face(probes)
    face = LearnedFace(
        mean_embedding(probes), unit_rows(np.sum([probe.lbp for probe in probes], axis=0)), now
    )
    bar = identifier.model.verification.threshold + MARGIN
    is_confident = identifier.verifier.verdict(face.verifier, bar).person == person
    return face if is_confident and _fits(identifier, person, face, now) else None


def with_lesson(kept: Sequence[LearnedFace], new: LearnedFace) -> list[LearnedFace] | None:
    """The faces to keep from now on; None if this one changes nothing."""
    twins = [face for face in kept if face.verifier @ new.verifier >= NOTHING_NEW]
    if any(new.time - face.time < _RENEW_SECONDS for face in twins):
        return None
    faces = [*(face for face in kept if face.verifier @ new.verifier < NOTHING_NEW), new]
    if len(faces) > MOST_FACES:  # drop the older of the two most alike
        vectors = np.array([face.verifier for face in faces])
        del faces[int(np.triu(vectors @ vectors.T, 1).max(axis=1).argmax())]
    return faces


def still_valid(
    identifier: Identifier, person: str, faces: Sequence[LearnedFace], now: float
) -> list[LearnedFace]:
    """The faces that have not expired, and that still resemble this person's enrolment."""
    return [face for face in faces if _fits(identifier, person, face, now)][-MOST_FACES:]


def teach(identifier: Identifier, learned: Mapping[str, Sequence[LearnedFace]]) -> None:
    """Give `identifier` these faces' templates, in place of any that it had."""
    model, verification = identifier.model, identifier.model.verification
    assert verification
    owners = np.array([n for n, name in enumerate(model.names) for _ in learned.get(name, ())])
    faces = [face for name in model.names for face in learned.get(name, ())]
    verifier = lbp = None
    if faces:
        # More templates give a stranger more chances of a lucky match, so each scores less.
        growth = math.log1p(len(faces) / len(verification.templates.vectors))
        templates = _half_way([face.verifier for face in faces], owners, verification.templates)
        handicap = thresholds.scale_of(verification.verifier).tail * growth
        verifier = Gallery(model.names, templates, "cosine", handicap)
        if has_cohort(model):
            templates = _half_way([face.lbp for face in faces], owners, model.templates)
            lbp = CorrectedGallery(model.names, templates, thresholds.LBP.tail * growth)
    identifier.verifier = identifier.verifier._replace(learned=verifier)
    identifier.lbp = identifier.lbp._replace(learned=lbp)


def _half_way(vectors: list[Array], owners: Array, enrolled: Templates) -> Templates:
    """Templates half-way between each visit and the person's enrolled mean. A single visit by
    itself would match strangers in the same light."""
    units = unit_rows(enrolled.vectors)
    means = {owner: unit_rows(units[enrolled.owners == owner].sum(axis=0)) for owner in set(owners)}
    return Templates.of(np.array(vectors) + [means[owner] for owner in owners], owners)


def _fits(identifier: Identifier, person: str, face: LearnedFace, now: float) -> bool:
    model, verification = identifier.model, identifier.model.verification
    assert verification
    shapes = verification.templates.vectors.shape[1:], model.templates.vectors.shape[1:]
    if (face.verifier.shape, face.lbp.shape) != shapes or now - face.time > LIFE_SECONDS:
        return False
    scores, own = identifier.verifier.enrolled.scores(face.verifier), model.names.index(person)
    others = np.delete(scores, own).max(initial=-1)
    return bool(scores[own] >= max(verification.threshold - NEAR_ENROLMENT, others + LEAD))
