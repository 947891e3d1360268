"""A rule holds for a face under any name, and an erasure leaves nothing of it."""

import shutil
from contextlib import suppress
from dataclasses import replace
from datetime import date

import numpy as np
import pytest

from edgeface.audit.reports import Pictures
from edgeface.audit.snapshots import Snapshots
from edgeface.demo import stage
from edgeface.demo.orl import orl_face
from edgeface.errors import EdgefaceError, InputError
from edgeface.model import artifact
from edgeface.people.owner import Owner
from edgeface.recognition import learning
from edgeface.recognition.templates import PersonTemplates, templates_of
from edgeface.rules.decisions import MQTT
from edgeface.rules.errors import NotYoursError
from edgeface.rules.schedule import Schedule
from edgeface.store import copies, learned
from edgeface.vision.portraits import encode
from tests.houses import House, only, template_of, with_person

PAST = Schedule(last=date(2020, 1, 1))


@pytest.mark.parametrize("arrival", ["deploy", "copy"])
def test_rules_follow_the_face_however_the_model_arrives(house, household, arrival):
    house.owner.revoke("s5")
    house.owner.schedule("s18", PAST)
    renamed = household.renamed("s5", "Zoe").renamed("s18", "Ben")
    house.deploy(renamed) if arrival == "deploy" else artifact.save(renamed, house.paths.model)
    refused = {name: why for name, why in house.refusals().items() if why}
    assert refused == {"Zoe": "revoked", "Ben": "outside_dates"}
    house.owner.reinstate("Zoe")
    house.owner.schedule("Ben", Schedule())
    assert not any(house.refusals().values())


def test_a_revoked_face_that_is_enrolled_under_another_name_stays_out(house, household):
    house.owner.revoke("s5")
    house.deploy(only(household, "s18"))
    house.enrol("Guest", "s5")
    assert house.refusals() == {"s18": None, "Guest": "revoked"}
    assert house.owner.person("Guest").access == "revoked (as s5)"
    house.owner.erase("s5")  # and so the face, under either name
    assert house.names == {"s18"}


def unlike_to_lbp(model, name):
    """As if they had been photographed in quite other light."""
    face = templates_of(model, name)
    return with_person(model, name, replace(face, lbp=-face.lbp))


@pytest.mark.parametrize("arrival", ["deploy", "copy", "restore"])
def test_a_revocation_follows_the_face_to_another_verifier(house, verifier, tmp_path, arrival):
    house.enrol("Ana", "s26")
    house.owner.revoke("Ana")
    other = House(tmp_path / "other")
    other.enrol("Guest", "s26", range(6, 11))
    other = House(tmp_path / "third", unlike_to_lbp(other.model, "Guest"))
    if arrival == "restore":
        other.owner.restore(house.backup(), same_camera=True)
        assert all(other.refusals().get(name, "revoked") == "revoked" for name in ("Ana", "Guest"))
    elif arrival == "deploy":
        assert house.deploy(other.model).renamed == {"Ana": "Guest"}
        assert house.owner.person("Guest").rule.revoked
    else:
        shutil.copy(other.paths.model, house.paths.model)
        assert house.refusals() == {"Guest": "revoked"}


def test_a_deploy_names_the_revoked_whom_lbp_cannot_look_for(house, household):
    house.owner.revoke("s5")
    house.owner.revoke("s18")
    assert house.deploy(unlike_to_lbp(household.renamed("s5", "Ben"), "Ben")).not_compared == ["s5"]


def test_a_name_like_an_erased_one_is_held_back_until_the_owner_says(house, household):
    house.owner.rename("s5", "Zoë O'Neil")
    house.owner.erase("Zoë O'Neil")
    house.deploy(with_person(house.model, "Zoe ONeil", alike(household, "s5", 0.9)))
    assert house.refusals()["Zoe ONeil"] == "revoked"
    assert "held back" in house.owner.person("Zoe ONeil").binding
    assert house.owner.rename("Zoe ONeil", "Zed").rule.revoked
    house.owner.reinstate("Zed")
    assert house.refusals()["Zed"] is None


def test_two_people_may_have_similar_names(house, cli):
    house.owner.rename("s5", "Zoë")
    house.owner.rename("s18", "Zoe")
    assert "There is also 'Zoe'" in cli("revoke", "Zoë", "--config", house.config).out
    assert house.refusals()["Zoe"] is None
    house.owner.erase("Zoë")
    assert house.refusals()["Zoe"] is None


def alike(model, name, cosine):
    """Templates that are this like those of `name`."""
    mean = templates_of(model, name).lbp[0]
    other = np.random.default_rng(0).normal(size=len(mean))
    other -= (other @ mean) * mean
    mixed = cosine * mean + np.sqrt(1 - cosine**2) * other / np.linalg.norm(other)
    return PersonTemplates(mixed[None].astype(np.float32), None, None)


def test_a_sister_is_neither_revoked_nor_erased_for_a_likeness(house, household):
    with_sister = with_person(household, "Sister", alike(household, "s5", 0.63))
    house.deploy(with_sister)
    house.owner.revoke("s5")
    assert house.refusals()["Sister"] is None
    assert house.deploy(only(with_sister, "Sister", "s18")).renamed == {}
    assert house.refusals()["Sister"] == "revoked"  # or s5 would now get in as her
    house.owner.erase("s5")
    assert house.refusals()["Sister"] is None


@pytest.mark.parametrize(
    ("name", "cosine", "refusal"), [("Zoe", 0.5, "revoked"), ("Ann", 0.5, None), ("Zoe", 0.1, None)]
)
def test_a_faint_likeness_counts_only_with_a_similar_name(house, household, name, cosine, refusal):
    house.owner.rename("s5", "Zoë")
    house.owner.revoke("Zoë")
    house.deploy(with_person(only(household, "s18"), name, alike(household, "s5", cosine)))
    assert house.refusals()[name] == refusal


def test_the_broker_gives_back_only_what_it_took(house):
    broker = Owner(house.owner.config, MQTT)
    broker.revoke("s5")
    broker.suspend()
    broker.resume(only_by=MQTT)
    assert not broker.reinstate("s5", only_by=MQTT).rule.revoked
    for owner in (broker, house.owner):
        owner.revoke("s5")
        owner.suspend()
    with pytest.raises(NotYoursError):
        broker.reinstate("s5", only_by=MQTT)
    with pytest.raises(NotYoursError):
        broker.resume(only_by=MQTT)


def test_a_rename_keeps_the_rules_the_photos_and_the_history(house):
    house.enrol("Ana", "s26", schedule=PAST)
    photos = [photo.id for photo in house.owner.photos("Ana")]
    house.owner.rename("ana", "Anna")
    assert house.refusals()["Anna"] == "outside_dates" and "Ana" not in house.names
    assert [photo.id for photo in house.owner.photos("Anna")] == photos
    assert "Ana" not in [person.name for person in house.owner.people()]
    with pytest.raises(InputError, match="already someone"):
        house.owner.rename("Anna", "S5")


def test_an_erased_persons_earlier_name_may_be_someone_elses_by_now(house):
    house.owner.rename("s5", "Ana")
    house.enrol("s5", "s26")
    house.owner.erase("Ana")
    assert house.refusals()["s5"] is None and house.owner.photos("s5")


def test_erasing_leaves_no_template_and_no_picture(house, household):
    state, template = house.paths.state, template_of(household, "s5")
    house.deploy(only(household, "s5", "s18"))
    house.owner.schedule("s5", PAST)
    house.enrol("s5", "s5", [2, 4])
    vector = np.frombuffer(template, np.float32)
    lesson = learning.encode([learning.LearnedFace(vector, vector, 0.0)], "0" * 64)
    learned.write(house.paths, house.model, "s5", 1, lesson)
    artifact.save(household, state / ".edgeface-left-by-a-kill")
    artifact.save(household, state / "copied by hand.onnx")
    for number, name in enumerate(("s5", "s18")):
        pictures, person = Pictures((name.encode(),), True), house.owner.person(name).id
        Snapshots(house.paths.snapshots).add(pictures, number, person, 1e6)
    (sheet := state / "model-faces.html").touch()
    assert len(house.files_holding(template)) >= 4
    photo = house.owner.photos("s5")[0].path.read_bytes()[-300:]
    house.owner.erase("s5")
    assert not house.files_holding(template) and not house.files_holding(photo)
    assert [picture.read_text() for picture in state.rglob("*.jpg")] == ["s18"]
    assert not sheet.exists()
    assert house.deploy(household).erased == ["s5"] and "s5" not in house.names


def test_erasing_finds_the_face_under_an_earlier_name(house, household):
    house.deploy(household.renamed("s5", "Ana"))
    house.owner.erase("Ana")
    assert not house.files_holding(template_of(household, "s5"))


def test_a_linked_photo_folder_does_not_stop_an_erasure_or_lose_the_owners_album(house, tmp_path):
    house.enrol("Ana", "s26")
    album = shutil.move(house.paths.photos / "Ana", tmp_path / "album")
    (album / "holiday.jpg").touch()
    (house.paths.photos / "Ana").symlink_to(album)
    house.owner.erase("Ana")
    assert "Ana" not in house.names
    assert [file.name for file in album.iterdir()] == ["holiday.jpg"]


def test_erasing_says_where_templates_remain(house):
    for path in (house.paths.previous_model, house.paths.state / "copy.onnx"):
        path.write_bytes(house.paths.model.read_bytes()[:-1])
    with pytest.raises(EdgefaceError, match=r"may remain in \S+copy\.onnx"):
        house.owner.erase("s5")
    assert "s5" not in house.names and not house.paths.previous_model.exists()


@pytest.mark.parametrize("arrival", ["deploy", "copy"])
def test_an_old_model_does_not_give_an_erased_face_the_key_of_a_namesake(house, household, arrival):
    house.owner.erase("s5")
    house.enrol("s5", "s26")
    new = template_of(house.model, "s5")
    for model in (household, household.renamed("s5", "Somebody")):
        house.deploy(model) if arrival == "deploy" else artifact.save(model, house.paths.model)
        assert house.refusals()["s5"] is None and template_of(house.model, "s5") == new
        assert not house.files_holding(template_of(household, "s5"))


def test_the_owner_can_release_an_erased_name_for_a_model(house, household, cli):
    house.owner.erase("s5")
    assert "stays erased" in cli("revoke", "s5", "--undo", "--config", house.config).out
    assert house.deploy(household).added == ["s5"] and house.refusals()["s5"] is None


@pytest.mark.parametrize("is_killed", [False, True])
def test_erasing_deletes_the_snapshots_that_took_them_for_a_stranger(house, monkeypatch, is_killed):
    snapshots = Snapshots(house.paths.snapshots)
    for number, subject in enumerate(("s26", "s6")):
        frames = list(stage.visit([orl_face(subject, n) for n in (7, 8, 9)], 0.5))[-12::4]
        strangers = snapshots.add(Pictures(tuple(map(encode, frames)), True), number, None, 1e9)
    house.enrol("Ana", "s26")
    with monkeypatch.context() as patch, suppress(ZeroDivisionError):
        if is_killed:
            patch.setattr(copies, "finish", lambda *_: 1 / 0)
        house.owner.erase("Ana")
    house.owner.people()
    assert [path.name for path in house.paths.snapshots.iterdir()] == [strangers] * (not is_killed)
