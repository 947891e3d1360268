"""Whose folder is it, and who may be added to a door that knows people already."""

import functools
import subprocess
import sys
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image as Pillow
from scipy.cluster.hierarchy import fcluster, linkage

from edgeface.demo import stage, story
from edgeface.demo.orl import orl_face
from edgeface.model import artifact
from edgeface.model.recognizer import unit_rows
from edgeface.networks.catalogue import SFACE
from edgeface.recognition import templates, thresholds
from edgeface.recognition.enrolment import AnotherFaceError, EnrolmentError, enrol, rebuild
from edgeface.recognition.samples import FaceReader, reader_for
from edgeface.recognition.templates import (
    PersonTemplates,
    same_face,
    templates_of,
    without_person,
)
from edgeface.vision.cascade import Cascade
from tests.houses import with_person

ANA, FRIEND, BOB = "s28", "s26", "s5"


@pytest.fixture(params=["lbp-only", "networks"])
def reader(request, tmp_path):
    if request.param == "lbp-only":
        return FaceReader(Cascade(), on_door=True)
    request.getfixturevalue("verifier")
    return reader_for(None, tmp_path)


@pytest.fixture
def save(tmp_path):
    def save(name, picture, quality=95):
        cv2.imwrite(str(tmp_path / name), picture, [cv2.IMWRITE_JPEG_QUALITY, quality])
        return tmp_path / name

    return save


@pytest.fixture
def shots(save):
    return lambda subject, *numbers: [
        save(f"{subject}-{number}.jpg", padded(subject, number)) for number in numbers
    ]


def padded(subject, number, scale=1.5):
    face = cv2.resize(orl_face(subject, number), None, fx=scale, fy=scale)
    return cv2.copyMakeBorder(face, *[30] * 4, cv2.BORDER_REPLICATE)


def selfie(near, far):
    picture = np.full((520, 700, 3), 70, np.uint8)
    picture[: near.shape[0], : near.shape[1]] = near
    picture[100 : 100 + far.shape[0], -far.shape[1] :] = far
    return picture


def copies(save, picture):
    return [
        save("a.jpg", picture),
        save("a (1).jpg", picture, quality=60),
        save("a-large.jpg", cv2.resize(picture, None, fx=1.7, fy=1.7)),
        save("a-cropped.jpg", picture[14:-9, 11:-17]),
        save("a-mirrored.jpg", cv2.flip(picture, 1)),
    ]


def is_ana(enrolment, reader, shots):
    known = enrol("Ana", shots(ANA, 1, 2, 3, 7), reader).templates
    return same_face(enrolment.templates, known)


def outcomes(enrolment):
    return [str(verdict.outcome) for verdict in enrolment.verdicts]


def test_whoever_holds_the_phone_is_not_the_owner(reader, save, shots):
    groups = [
        save(f"group{n}.jpg", selfie(padded(FRIEND, n, 4), padded(ANA, n, 1.3))) for n in (1, 2, 3)
    ]
    found = enrol("Ana", groups + shots(ANA, 4, 5, 7), reader)
    assert outcomes(found) == ["resolved"] * 3 + ["used"] * 3
    assert is_ana(found, reader, shots)


def test_two_who_are_always_together_are_shown_as_candidates(reader, save):
    files = [save(f"{n}.jpg", selfie(padded(FRIEND, n, 4), padded(ANA, n))) for n in (1, 2, 3)]
    with pytest.raises(EnrolmentError, match="two people") as raised:
        enrol("Ana", files, reader)
    assert list(map(len, raised.value.candidates)) == [3, 3]


def test_copies_have_one_vote(reader, save, shots):
    found = enrol("Ana", copies(save, padded(FRIEND, 1)) + shots(ANA, 1, 2, 3), reader)
    assert outcomes(found) == ["someone_else"] * 5 + ["used"] * 3


def test_copies_do_not_meet_the_minimum(reader, save):
    with pytest.raises(EnrolmentError, match="too few usable photos: 1,") as raised:
        enrol("Ana", copies(save, padded(ANA, 1)), reader)
    assert outcomes(raised.value) == ["used"] + ["copy"] * 4


def by_the_clock(folder, number):
    exif = Pillow.Exif()
    exif.get_ifd(0x8769)[0x9003] = f"2026:05:01 12:00:{number:02}"
    Pillow.fromarray(padded(FRIEND, number)).save(path := folder / f"{number}.jpg", exif=exif)
    return path


def by_name(folder, number):
    path = folder / f"door-20260501-120000-ab12-{number:02}.jpg"
    cv2.imwrite(str(path), padded(FRIEND, number))
    return path


@pytest.mark.parametrize("shoot", [by_the_clock, by_name])
def test_a_burst_has_one_vote_but_is_enough_by_itself(reader, shots, tmp_path, shoot):
    burst = [shoot(tmp_path, number) for number in range(1, 9)]
    found = enrol("Ana", burst + shots(ANA, 1, 2, 3), reader)
    assert outcomes(found) == ["someone_else"] * 8 + ["used"] * 3
    alone = enrol("Friend", burst, reader)
    assert alone.faces >= 6 and len(alone.bursts) == 1


def test_frames_saved_from_one_video_have_one_vote(reader, save, shots):
    frames = list(stage.visit([orl_face(FRIEND, 1)]))[6:]
    burst = [save(f"frame{n}.jpg", frame) for n, frame in enumerate(frames)]
    assert is_ana(enrol("Ana", burst + shots(ANA, 1, 2, 3), reader), reader, shots)


def test_one_clip_is_enough(reader, tmp_path):
    stage.film(stage.visit(story.poses(ANA)), clip := tmp_path / "clip.mp4")
    assert enrol("Ana", [clip], reader).faces >= 3


@pytest.mark.parametrize(("own", "other"), [(7, 3), (4, 2), (3, 3)])
def test_a_sizeable_group_is_never_outvoted(reader, shots, own, other):
    files = shots(ANA, *(1, 2, 3, 4, 5, 7, 8)[:own]) + shots(FRIEND, *range(1, other + 1))
    with pytest.raises(EnrolmentError, match=rf"(?s)Person 2.*{FRIEND}-1|{FRIEND}-1.*Person 2"):
        enrol("Ana", files, reader)


@pytest.mark.parametrize(
    ("spoil", "outcome"),
    [
        (lambda face: cv2.GaussianBlur(face, (0, 0), 6), "blurry"),
        (lambda face: face[::14, ::14].repeat(14, axis=0).repeat(14, axis=1), "small"),
    ],
)
def test_faces_without_detail_are_not_enrolled(reader, save, spoil, outcome):
    files = [save(f"{n}.jpg", spoil(padded(ANA, n, 3))) for n in (1, 2, 3, 4)]
    with pytest.raises(EnrolmentError, match="too few usable photos: 0") as raised:
        enrol("Ana", files, reader)
    assert outcome in outcomes(raised.value)


@pytest.fixture
def household(reader, shots):
    model = None
    for name, subject in (("Ana", ANA), ("Bob", BOB)):
        found = enrol(name, shots(subject, 1, 2, 3, 5), reader, model)
        model = with_person(model, name, found.templates)
    return model


def test_a_known_person_gains_only_their_own_faces(reader, shots, household):
    found = enrol("Ana", shots(FRIEND, 1, 2, 3, 4) + shots(ANA, 6), reader, household)
    assert outcomes(found) == ["someone_else"] * 4 + ["used"]
    assert len(found.templates.lbp) == len(templates_of(household, "Ana").lbp) + 1


def test_another_face_needs_an_explicit_word(reader, shots, household):
    with pytest.raises(AnotherFaceError, match="--replace"):
        enrol("Ana", shots(FRIEND, 1, 2, 3), reader, household)
    found = enrol("Ana", shots(FRIEND, 1, 2, 3), reader, household, replace=True)
    assert not same_face(found.templates, templates_of(household, "Ana"))


@pytest.mark.parametrize(("name", "replace"), [("Ana", False), ("Ana", True), ("Cy", False)])
def test_a_resident_gets_no_second_name(reader, shots, household, name, replace):
    with pytest.raises(EnrolmentError, match="Bob"):
        enrol(name, shots(BOB, 6, 7, 8, 9), reader, household, replace=replace)


def test_rebuilding_takes_the_owner_s_face_from_each_portrait(reader, save, shots, household):
    photos = [save(f"{n}.jpg", selfie(padded(FRIEND, n, 4), padded(ANA, n))) for n in (1, 2, 3)]
    assert same_face(
        rebuild("Ana", photos, reader, household, None), templates_of(household, "Ana")
    )
    with pytest.raises(EnrolmentError, match="too few"):
        rebuild("Ana", photos[:2], reader, household, None)


def random_person(seed, network=SFACE):
    random = np.random.default_rng(seed)
    width = len(templates.prior_projection().weights)
    lbp, verifier = (unit_rows(random.normal(size=(3, n)).astype("f4")) for n in (width, 128))
    return PersonTemplates(lbp, verifier, network)


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.sampled_from("abcdefghi"), st.booleans()), min_size=8, max_size=25))
def test_a_change_touches_one_person_and_the_threshold_follows_the_household(steps):
    people = {"first": random_person(99)}
    model = with_person(None, "first", people["first"])
    for seed, (name, leaves) in enumerate(steps):
        if leaves and people.pop(name, None):
            model = without_person(model, name)
        else:
            people[name] = random_person(seed)
            model = with_person(model, name, people[name])
    assert model.names == tuple(people)
    for name, person in people.items():
        assert np.array_equal(templates_of(model, name).verifier, person.verifier)
        assert np.array_equal(templates_of(model, name).lbp, person.lbp)
    assert model.verification.threshold == thresholds.scale_of(SFACE).threshold_for(len(people))


def test_a_threshold_that_strangers_raised_outlasts_a_large_household(orl_model):
    model = replace(artifact.load(orl_model), threshold=0.62)
    guests = [f"guest {number}" for number in range(10)]
    for seed, name in enumerate(guests):
        model = with_person(model, name, random_person(seed))
    assert model.threshold > 0.64
    model = artifact.decode(artifact.encode(model), "the model")
    assert functools.reduce(without_person, guests, model).threshold == 0.62


@pytest.mark.parametrize("count", [2, 10, 11, 150])
def test_clusters_are_those_of_scipy(count):
    points = np.random.default_rng(count).normal(size=(count, 16))
    labels = fcluster(linkage(points, "ward"), 10, "maxclust")
    expected = np.array([points[labels == label].mean(axis=0) for label in set(labels)])
    found = templates.ward_centres(points, 10)
    assert np.sort(found, axis=0) == pytest.approx(np.sort(expected, axis=0))


def test_enrolment_needs_none_of_the_workstation_s_packages(orl_photos):
    program = f"""
import sys, pathlib
sys.modules.update(dict.fromkeys(["scipy", "sklearn", "matplotlib", "tensorly"]))
from edgeface.model.artifact import encode
from edgeface.recognition import enrolment, samples, templates
files = sorted(pathlib.Path({str(orl_photos / ANA)!r}).iterdir())
found = enrolment.enrol("Ana", files, samples.FaceReader(samples.Cascade()))
encode(templates.door_model({{"Ana": found.templates}}))
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_lbp_keeps_the_largest_group_of_a_face_that_the_camera_followed(shots):
    files, reader = shots(ANA, 1, 2, 3, 5) + shots(FRIEND, 1, 2, 3), FaceReader(Cascade())
    with pytest.raises(EnrolmentError, match="two people"):  # as a turned head can be, to LBP
        enrol("Ana", files, reader)
    assert enrol("Ana", files, reader, one_burst=True).faces >= 3


def test_a_bystander_in_the_door_s_portraits_is_no_candidate(reader, save, shots):
    files = [save(f"{n}.jpg", selfie(padded(ANA, n, 4), padded(FRIEND, n))) for n in (1, 2, 3)]
    assert is_ana(enrol("Ana", files, reader, one_burst=True), reader, shots)
