"""Enrolment takes effect at once, for the right face, and touches nobody else."""

import subprocess
from datetime import date

import cv2
import numpy as np
import pytest

from edgeface.audit import store as audit
from edgeface.audit.reports import Pictures
from edgeface.audit.snapshots import Snapshots
from edgeface.config.settings import load_config
from edgeface.demo import stage, story
from edgeface.demo.orl import copy_photos, orl_face
from edgeface.enrolment.outcome import RefusedFacesError
from edgeface.errors import EdgefaceError, InputError
from edgeface.model import artifact
from edgeface.recognition.templates import same_face, templates_of
from edgeface.rules.schedule import Schedule
from edgeface.store import opening
from edgeface.vision.portraits import encode
from rig.scripted import write_frames
from tests.houses import House, only, template_of


def posing(subject, size=1.0):
    return stage.visit([orl_face(subject, n) for n in range(1, 11)], 0.5, size)


@pytest.fixture(scope="module")
def posing_video(tmp_path_factory):
    stage.film(posing("s26"), path := tmp_path_factory.mktemp("video") / "posing.mp4")
    return path


def visit_of(house, subject, one_face=True, person=None):
    """The number of a refused visit, with snapshots."""
    jpegs = tuple(encode(frame) for frame in list(posing(subject))[8::7])
    folder = Snapshots(house.paths.snapshots).add(Pictures(jpegs, one_face), 1, None, 1e9)
    row = audit.Row(None, 1, "denied", person, "unknown", "{}", None, "camera", False, folder)
    audit.append(house.paths.audit_log, [row])
    return house.owner.visits().visits[0].id


def test_a_new_door_lets_someone_in_after_one_command(tmp_path, cli, verifier, orl_photos):
    house = House(tmp_path)
    done = cli("enrol", "Ana", "--photos", orl_photos / "s28", "--config", house.config)
    assert done.status == 0 and "Ana is enrolled: any time" in done.out
    assert len(list((house.paths.state / "networks").iterdir())) == 3
    [picture] = house.pictures("s28", [6])
    assert cli("identify", house.paths.model, picture, "--json").lines[0]["person"] == "Ana"
    assert not any(path.stat().st_mode & 0o077 for path in house.paths.state.rglob("*"))


def test_others_templates_and_waiting_photos_are_left_alone(house, household):
    (waiting := house.paths.photos / "Old").mkdir(parents=True)
    house.pictures("s6")[0].rename(waiting / "door-1.pgm")
    house.enrol("Ana", "s26")
    assert house.names == {*story.RESIDENTS, "Ana"}
    for name in story.RESIDENTS:
        assert np.array_equal(
            templates_of(house.model, name).lbp, templates_of(household, name).lbp
        )


def test_limits_hold_from_the_first_moment(house, monkeypatch):
    seen = []
    house.owner.people()
    monkeypatch.setattr(opening, "activate", lambda _: seen.append(house.refusals()["Ana"]))
    house.enrol("Ana", "s26", schedule=Schedule(first=date(2999, 1, 1)))
    assert seen == ["outside_dates"]


def test_a_strangers_visit_does_not_take_a_residents_key(house, household, cli):
    number = visit_of(house, "s26")
    refusal = cli("enrol", "s5", "--visit", number, "--config", house.config)
    assert refusal.status == 2 and "--replace" in refusal.err
    assert template_of(house.model, "s5") == template_of(household, "s5")
    assert house.owner.visit(number).can_teach and not house.owner.photos("s5")
    house.owner.enrol_visit("Guest", number)
    assert "Guest" in house.names and not house.owner.visit(number).pictures


@pytest.mark.parametrize(
    ("visit", "cause"), [({"one_face": False}, "more than one"), ({"person": "s5"}, "as .s5.")]
)
def test_a_visit_that_may_show_someone_else_teaches_nothing(house, visit, cause):
    with pytest.raises(InputError, match=cause):
        house.owner.enrol_visit("Guest", visit_of(house, "s26", **visit))


def test_a_residents_face_cannot_be_enrolled_as_someone_else(house):
    with pytest.raises(InputError, match="same person"):
        house.enrol("Guest", "s5")
    with pytest.raises(RefusedFacesError, match="looks like s5") as refusal:
        house.enrol("s18", "s5")
    assert refusal.value.is_another_face and len(refusal.value.candidates) == 1
    assert [verdict.used for verdict in refusal.value.verdicts] == [False] * 5


def test_replacing_a_face_leaves_no_way_back_to_the_old_one(house, household):
    house.deploy(only(household, "s5", "s18"))
    house.enrol("s5", "s5", [2, 4])
    archive = house.backup()
    house.enrol("s5", "s26", replace=True)
    assert not house.files_holding(template_of(household, "s5"))
    house.roll_back()
    assert not same_face(templates_of(house.model, "s5"), templates_of(household, "s5"))
    assert house.refusals()["s5"] is None
    house.owner.restore(archive, same_camera=True)
    assert not house.files_holding(template_of(household, "s5")) and "s5" in house.names


def test_removing_a_photo_takes_it_out_of_the_templates(house, household, cli):
    house.enrol("s5", "s5", [2])
    assert template_of(house.model, "s5") != template_of(household, "s5")
    [photo] = cli("photos", "s5", "--json", "--config", house.config).lines
    assert cli("photos", "s5", "--remove", photo["id"], "--config", house.config).status == 0
    assert template_of(house.model, "s5") == template_of(household, "s5")
    assert not house.owner.photos("s5")
    with pytest.raises(InputError, match="no photo"):
        house.owner.remove_photo("s5", "../../model.onnx")


def test_a_deploy_keeps_whoever_was_enrolled_at_the_door(house, household):
    house.enrol("Ana", "s26")
    before = template_of(house.model, "Ana")
    plan = house.deploy(only(household, "s5"))
    assert list(plan.kept) == ["Ana"] and len(plan.losing_access) == 4
    assert template_of(house.model, "Ana") == before
    house.roll_back()
    assert house.names == {*story.RESIDENTS, "Ana"}


def test_a_deploy_asks_before_it_gives_a_name_to_another_face(house, household):
    house.enrol("Ana", "s26")
    house.owner.revoke("Ana")
    other = House(house.folder / "other", only(household, "s18"))
    other.enrol("Ana", "s6")
    assert house.deploy(other.model).replaced == ["Ana"] and house.refusals()["Ana"] == "revoked"
    assert not any(photo.enrolled for photo in house.owner.photos("Ana"))
    assert "Ana" in house.deploy(household.renamed("s18", "Ana")).losing_access


def test_a_model_that_is_copied_into_place_keeps_them_too(house, household):
    house.enrol("Guest", "s26")
    artifact.save(only(household, "s5"), house.paths.model)
    assert set(house.refusals()) == {"s5", "Guest"}


def test_a_deploy_with_another_verifier_enrols_them_again_from_their_photos(
    house, verifier, tmp_path
):
    house.enrol("Ana", "s26")
    other = House(tmp_path / "other")
    other.enrol("Ben", "s6")
    house.deploy(other.model)
    assert house.names == {"Ana", "Ben"} and house.model.verification


def test_the_running_daemon_enrols_and_stays_shut_meanwhile(door, household, posing_video):
    House(door.folder / "seed", household).paths.model.replace(door.model)
    door.environment["RIG_REAL_RECOGNITION"] = "1"
    door.config.write_text(door.config.read_text().replace("128, 96", "640, 480"))
    door.start()
    with door.spawn("enrol", "Zoë", stdout=subprocess.PIPE) as abandoned:
        assert "Stand at the door" in abandoned.stdout.readline()
        assert "Someone else" in door.command("enrol", "Ana", status=1)
        abandoned.kill()
    door.expect("enrolment_ended")
    door.show(str(posing_video))
    said = door.command("enrol", "Zoë", "--hours", "sat")
    assert "Zoë is enrolled: sat 00:00-24:00. The running door has it" in said
    assert "Zoë" in door.json("status")[0]["people"]
    assert door.expect("model_loaded", "enrolment_ended")["event"] == "model_loaded"
    (album := door.folder / "album").mkdir()
    (album / "notes.txt").write_text("not a picture")
    copy_photos("s6", range(1, 6), album)
    assert f"{album}/notes.txt" in door.command("enrol", "Ben", "--photos", album)
    door.command("rename", "Ben", "Benno")
    assert "Benno" in door.json("status")[0]["people"] and not list(door.state.glob(".edgeface-*"))
    assert len({event["reason"] for event in door.events if event["event"] == "prompt"}) > 1


@pytest.mark.parametrize(("configured", "is_lowered"), [(0.6, True), (0.1, False)])
def test_the_size_of_a_face_at_the_door_is_taken_from_enrolment(
    household, tmp_path, posing_video, configured, is_lowered
):
    config = f'[camera]\nsource = "{posing_video}"\n[recognition]\nmin_face = {configured}'
    house = House(tmp_path, household, config)
    house.owner.enrol_camera("Ana")
    min_face = load_config(house.config).settings.recognition.min_face
    assert 0.15 < min_face < 0.3 if is_lowered else min_face == configured


def test_a_doorbell_that_sees_small_faces_learns_their_size(tmp_path, verifier):
    frames = [
        cv2.copyMakeBorder(f, 600, 600, 640, 640, cv2.BORDER_REPLICATE) for f in posing("s26")
    ]
    clip = write_frames(tmp_path / "doorbell.avi", frames[6:36])
    house = House(tmp_path, config=f'[camera]\nsource = "{clip}"')
    house.owner.enrol_camera("Ana")
    assert 0.05 < load_config(house.config).settings.recognition.min_face < 0.08


def test_two_faces_or_none_enrol_nobody(house, tmp_path):
    pairs = zip(posing("s26"), posing("s6"), strict=True)
    two = (np.hstack([left[:, 160:480], right[:, 160:480]]) for left, right in pairs)
    for frames, cause in ((two, "Two faces"), (stage.empty(1), "Too few")):
        stage.film(frames, clip := tmp_path / "clip.mp4")
        with pytest.raises(EdgefaceError, match=cause):
            house.owner.enrol_camera("Ana", source=str(clip))
    assert "Ana" not in house.names and not house.paths.photos.exists()
