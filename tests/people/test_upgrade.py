"""What releases 0.1.0 and 0.2.0 stored still opens. The faces are ORL's (AT&T Laboratories
Cambridge), with s28 as Zoë, s5 as Ana and s18 as Ben.

door-0.1.0.tar.xz was written by commit 2de572f: `train --lbp-only` on the demo's household, `revoke
Ana`, `schedule Ben`, `enrol Guest` on a clip of s26, and `run` on visits by Zoë and Ana.

door-0.2.0.tar.xz was written by commit 57a4a54: `train`, with s30 as Eve and s35 as Dan; `enrol`
Gus (s26) and Zoë; three phones; `backup early.zip`; a visit by Zoë; `revoke Ana`; `schedule Ben`;
`rename Gus Maria`; `enrol Gus` (s6); `rename Eve Eva`; `erase Eva`; `enrol Dan --replace` (s1); a
photo of Maria removed; `schedule Visitor --new`; and `backup late.zip`.
"""

import json
import shutil
import subprocess
import sys
import zipfile
from contextlib import suppress
from pathlib import Path

import pytest

from edgeface.audit.visits import VisitFilter
from edgeface.errors import EdgefaceError
from edgeface.model import artifact
from edgeface.web.phones import Phones
from tests.houses import House, link_doors, sync_houses, template_of
from tests.people.histories import FAULTS, Killed


@pytest.fixture
def old(tmp_path, cli):
    folder = tmp_path / "old"
    shutil.unpack_archive(Path(__file__).with_name("door-0.1.0.tar.xz"), folder, filter="data")

    def run(*arguments):
        done = cli(*arguments, "--config", folder / "edgeface.toml")
        assert done.status == 0, done.err
        return done

    run.state = folder / "state"
    return run


def decisions(done):
    lines = (line for line in done.lines if line["event"] in ("granted", "denied"))
    return [(line["event"], line["person"]) for line in lines]


def test_the_people_and_their_rules_are_all_there(old):
    people = {person["name"]: person for person in old("people", "--json").lines}
    assert [name for name in people if people[name]["revoked"]] == ["Ana"]
    assert people["Ben"]["hours"] == ["tue,thu 09:00-13:00", "sat 22:00-02:00"]
    assert people["Ben"]["last"] == "2999-03-14"
    assert (people["Guest"]["in_model"], people["Guest"]["door_photos"]) == (False, 4)


def test_the_model_opens_the_door_and_the_log_goes_on(old, resident_video):
    before = old("log", "--json")
    assert decisions(before) == [("granted", "Zoë"), ("denied", "Ana")]
    run = ["run", "--simulate", "--source", resident_video, "--config", "edgeface.toml"]
    subprocess.run([sys.executable, "-m", "edgeface", *run], cwd=old.state.parent, check=True)
    after = old("log", "--json")
    assert after.lines[: len(before.lines)] == before.lines
    assert decisions(after)[2:] == [("granted", "Zoë")]


def test_an_old_revocation_follows_the_face(old):
    house = House(old.state.parent)
    renamed = artifact.load(house.paths.model).renamed("Ana", "Anna")
    house.deploy(renamed)
    assert house.refusals()["Anna"] == "revoked"


def test_waiting_photos_give_access_only_when_they_are_enrolled(old):
    old("enrol", "Guest", "--photos", old.state / "photos/Guest")
    assert House(old.state.parent).refusals()["Guest"] is None


EVERYONE = {
    "Ana": ("revoked", 0),
    "Ben": ("tue,thu 09:00-13:00; through 2999-03-14", 0),
    "Dan": ("any time", 4),
    "Zoë": ("any time", 2),
    "Maria": ("any time", 3),
    "Gus": ("any time", 4),
    "Visitor": ("through 2020-01-01", 0),
}


def unpacked(folder):
    shutil.unpack_archive(Path(__file__).with_name("door-0.2.0.tar.xz"), folder, filter="data")
    return House(folder)


@pytest.fixture
def later(tmp_path):
    return unpacked(tmp_path / "later")


def everyone(house):
    return {each.name: (each.access, each.door_photos) for each in house.owner.people()}


def early_model(house):
    with zipfile.ZipFile(house.folder / "early.zip") as backup:
        return artifact.decode(backup.read("model.onnx"), "the backup's model")


def test_a_door_of_0_2_opens_whole_and_keeps_its_model_and_photos_as_they_are(later):
    def files():
        return {
            path: path.read_bytes()
            for path in [later.paths.model, *later.paths.photos.glob("*/e*")]
        }

    before, owner = files(), later.owner
    assert everyone(later) == EVERYONE and files() == before
    assert owner.person("Zoë").learned == 1 and owner.person("Eva").rule.erased
    assert all(photo.enrolled for photo in owner.photos("Maria"))
    assert owner.confirmations(owner.person("Ana")) == {"pi@back": False}
    assert owner.visits(VisitFilter("Zoë")).visits[0].pictures
    assert not {"faces", "learned", "peers.json"} & {
        path.name for path in later.paths.state.iterdir()
    }
    assert json.loads(later.paths.old_rules.read_text())["version"] == 3
    owner.erase("Zoë")
    assert not list(later.paths.snapshots.iterdir())


def test_its_phones_stay_with_their_people(later):
    phones, tokens = Phones(later.owner), json.loads((later.folder / "tokens.json").read_text())
    assert phones.with_token(tokens["Hall"]) and not phones.with_token(tokens["Ana phone"])
    assert phones.person_of(phones.with_token(tokens["Gus phone"]).tie).name == "Maria"
    phones.invite(None)  # which writes the file in the new form
    later.owner.revoke("Maria")
    assert [phone.name for phone in phones.all()] == ["Hall"]


@pytest.mark.parametrize("fault", ["kill", "full"])
def test_the_migration_survives_a_fault_at_any_write(later, tmp_path, fault):
    for writes in range(99):
        copy = House(shutil.copytree(later.folder, tmp_path / str(writes)))
        with suppress(Killed, OSError), FAULTS.after(writes, fault):
            assert everyone(copy) == EVERYONE  # on a full disk too
            if FAULTS.left >= 0:
                break
        assert everyone(copy) == EVERYONE and copy.owner.person("Zoë").learned == 1
        assert not (copy.paths.state / "faces").exists()
        shutil.rmtree(copy.folder)
    assert 1 < writes < 98


def test_a_damaged_old_file_stops_the_migration_and_the_backup(later):
    min((later.paths.state / "faces").iterdir()).write_bytes(b"PK")
    with pytest.raises(EdgefaceError, match=r"faces/ana"):
        later.backup()


@pytest.mark.parametrize("source", ["early.zip", "late.zip", "model"])
def test_an_old_backup_or_model_brings_back_no_face_that_was_deleted(later, verifier, source):
    early, before = early_model(later), later.model
    if source == "model":
        assert later.deploy(early.without("Dan")).erased == ["Eve"]
    else:
        with (later.folder / source).open("rb") as file:
            later.owner.restore(file, same_camera=True)
        assert not later.files_holding(template_of(early, "Dan"))
        assert template_of(later.model, "Maria") == template_of(before, "Maria")
    assert everyone(later) == EVERYONE and not later.files_holding(template_of(early, "Eve"))


def test_a_backup_of_version_1_is_restored_whole_on_a_new_card(later, tmp_path, verifier, cli):
    new = House(tmp_path / "new")
    assert cli("restore", later.folder / "late.zip", "-y", "--config", new.config).status == 0
    assert everyone(new) == EVERYONE and new.model.checksum == later.model.checksum
    new.owner.rename("Zoë", "Zoe")
    assert [visit.person for visit in new.owner.visits(VisitFilter("Zoe")).visits] == ["Zoe"]


def test_two_doors_that_were_upgraded_apart_are_one_household(later, tmp_path, monkeypatch):
    link_doors(monkeypatch, later, back := unpacked(tmp_path / "back"))
    later.owner.erase("Maria")
    back.owner.reinstate("Ana")
    sync_houses(later, back)
    assert everyone(later) == everyone(back) and back.owner.person("Ana").access == "any time"
    assert len(back.names) == 5
