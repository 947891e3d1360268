"""Curation's finer rules, on embeddings whose cosines are chosen."""

from pathlib import Path

import numpy as np
import pytest

from edgeface.model.recognizer import unit_rows
from edgeface.networks.catalogue import SFACE
from edgeface.recognition.curation import candidates_in, cutoffs_for, matching, rivals_of
from edgeface.recognition.independence import FoundFaces
from edgeface.recognition.samples import Sample
from edgeface.vision.quality import Flaw

CUTOFFS = cutoffs_for(SFACE)
ANA, OTHER, THIRD = np.eye(3, dtype=np.float32)


def like_ana(cosine, towards=OTHER):
    return cosine * ANA + np.sqrt(1 - cosine**2, dtype=np.float32) * towards


def candidates(*faces):
    """Each face is a file's name, its verifier embedding and perhaps a flaw."""
    unrelated = np.eye(len(faces), dtype=np.float32)  # to LBP, so that none is a copy
    samples = [
        Sample(Path(file), None, embeddings=(lbp, unit_rows(vector)), flaw=next(iter(flaw), None))
        for lbp, (file, vector, *flaw) in zip(unrelated, faces, strict=True)
    ]
    return candidates_in(FoundFaces(samples, {each.file: each.file for each in samples}), CUTOFFS)


def files(samples):
    return "".join(sorted(str(sample.file) for sample in samples))


def test_a_look_alike_who_stood_beside_the_owner_does_not_join_them():
    sister = like_ana(0.6)
    own = [
        (file, like_ana(0.9, side * THIRD)) for file, side in zip("abcd", (1, -1) * 2, strict=True)
    ]
    first, second = candidates(*own, ("a", sister), ("e", sister))
    assert (files(first.samples), files(second.samples)) == ("abcd", "ae")


def test_a_face_that_is_too_small_to_enrol_still_votes():
    selfies = [face for file in "abcd" for face in ((file, OTHER), (file, ANA, Flaw.SMALL))]
    first, _ = candidates(*selfies, *[(file, ANA) for file in "xyz"])
    assert (files(first.samples), first.votes) == ("xyz", 7)


@pytest.mark.parametrize(
    ("cosines", "kept"),
    [
        ([0.6], "a"),
        ([0.6, 0.5, 0.5], ""),  # a stranger's one lucky frame
        ([0.9, 0.9, 0.45], "ab"),
    ],
)
def test_which_new_faces_are_a_known_person_s(cosines, kept):
    found = candidates(*zip("abc", map(like_ana, cosines), strict=False))
    assert files(matching(found, ANA[None], THIRD[None], CUTOFFS)) == kept


def test_a_face_that_is_nearer_to_another_resident_is_not_added():
    assert not matching(candidates(("a", like_ana(0.6))), ANA[None], OTHER[None], CUTOFFS)


def is_refused(samples, cutoffs):
    evidence = FoundFaces(samples, {each.file: each.file for each in samples})
    first, *others = candidates_in(evidence, cutoffs)
    return bool(rivals_of(first, others, evidence, cutoffs))


@pytest.mark.parametrize(
    ("frames", "width", "refused"), [(6, 35, False), (6, 180, True), (20, 35, True)]
)
def test_someone_far_behind_in_part_of_a_clip_is_no_rival(frames, width, refused):
    faces = [(n, ANA, 200) for n in range(20)] + [(n, OTHER, width) for n in range(frames)]
    samples = [
        Sample(Path("clip"), None, frame, embeddings=(lbp, vector), width=size)
        for lbp, (frame, vector, size) in zip(np.eye(len(faces)), faces, strict=True)
    ]
    assert is_refused(samples, CUTOFFS) == refused


def lbp_samples(*vectors):
    return [
        Sample(Path(str(number)), None, embeddings=(unrelated, vector))
        for number, (unrelated, vector) in enumerate(
            zip(np.eye(len(vectors)), vectors, strict=True)
        )
    ]


@pytest.mark.parametrize(("closest", "refused"), [(0.58, False), (0.5, True)])
def test_lbp_takes_two_groups_for_one_person_only_if_a_face_of_each_matches(closest, refused):
    lit = [ANA] * 3 + [like_ana(0.8)]
    towards_lit = closest / 0.6
    shaded = [THIRD] * 2 + [towards_lit * OTHER + np.sqrt(1 - towards_lit**2) * THIRD]
    shaded[:2] = [unit_rows(shaded[2] + THIRD)] * 2
    assert is_refused(lbp_samples(*lit, *shaded), cutoffs_for(None)) == refused


def test_lbp_does_not_enrol_a_group_s_least_typical_face():
    samples = lbp_samples(*[like_ana(0.9, side * THIRD) for side in (1, -1) * 2], like_ana(0.57))
    faces = FoundFaces(samples, {each.file: each.file for each in samples})
    [only] = candidates_in(faces, cutoffs_for(None))
    assert (only.votes, only.to_enrol) == (5, samples[:4])
