"""Two doors. Each end is the real responder, mostly on a socket in place of ssh."""

import os
import time
from contextlib import suppress
from datetime import date

import pytest

from edgeface.control import channel
from edgeface.errors import EdgefaceError
from edgeface.rules.hours import parse_hours
from edgeface.rules.schedule import Schedule
from edgeface.transfer import sync
from tests.houses import House, link_doors, only, sync_houses, template_of
from tests.people.histories import FAULTS
from tests.transfer.loopback_ssh import lead_to, sshd, write_program


@pytest.fixture
def doors(household, tmp_path, monkeypatch):
    houses = House(tmp_path / "front", household), House(tmp_path / "back")
    link_doors(monkeypatch, *houses)
    synced(*houses)
    return houses


def synced(*houses):
    """Syncs, and sees that the doors agree, and that a second sync has nothing to do."""

    def view(house):
        people = {
            person.name: (person.access, [photo.id for photo in house.owner.photos(person.name)])
            for person in house.owner.people()
        }
        return people, {name: template_of(house.model, name) for name in house.names}

    names = [house.folder.name for house in houses]
    said = list(sync.sync_doors(names))
    assert view(houses[0]) == view(houses[1])
    assert len(list(sync.sync_doors(names))) == 1
    return said


@pytest.mark.parametrize("order", [1, -1])
def test_changes_on_either_door_reach_the_other(doors, household, order):
    front, back = doors
    front.enrol("Ana", "s26", schedule=Schedule(last=date(2020, 1, 1)))
    front.owner.rename("s5", "Ben")
    back.owner.revoke("s5")
    back.owner.erase("s18")
    front.enrol("s18", "s18", [7, 10])
    back.enrol("s28", "s28", [6, 10])
    synced(*[front, back][::order])
    expected = {"Ana": "outside_dates", "Ben": "revoked", "s28": None, "s30": None, "s35": None}
    assert front.refusals() == back.refusals() == expected
    assert not front.files_holding(template_of(household, "s18"))
    back.owner.remove_photo("Ana", back.owner.photos("Ana")[0].id)
    front.deploy(only(household, "s28"))
    synced(*[front, back][::order])
    assert back.names == {"Ana", "s28"}


def test_a_revocation_beats_a_grant_that_did_not_know_of_it(doors, cli):
    front, back = doors
    assert "Not yet on back" in cli("revoke", "s5", "--config", front.config).out
    synced(front, back)
    assert "Confirmed by back" in cli("schedule", "s5", "--config", front.config).out
    front.owner.revoke("s5")
    back.owner.reinstate("s5")
    assert "s5 was both revoked and reinstated, and stays revoked." in synced(front, back)
    assert back.refusals()["s5"] == "revoked"
    back.owner.reinstate("s5")
    synced(front, back)
    assert front.refusals()["s5"] is None


def test_a_replaced_face_is_replaced_on_both(doors, household):
    front, back = doors
    front.enrol("s5", "s26", replace=True)
    synced(back, front)
    assert not back.files_holding(template_of(household, "s5"))


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("how", ["erase", "replace"])
def test_a_deleted_face_does_not_return_by_a_rename_on_the_other_door(doors, household, how, order):
    front, back = doors
    back.owner.rename("s5", "Ben")
    back.owner.rename("Ben", "Benjamin")
    archive = back.backup()
    front.owner.erase("s5") if how == "erase" else front.enrol("s5", "s26", replace=True)
    if order == 1:
        front.owner.restore(archive, same_camera=True)
        assert not front.files_holding(template_of(household, "s5"))
    list(sync.sync_doors(["front", "back"][::order]))
    for door in doors:
        assert not door.files_holding(template_of(household, "s5"))
        assert ("Benjamin" in door.names) == (how == "replace")


def test_erasing_whoever_took_over_a_name_spares_its_first_bearer(doors):
    front, back = doors
    front.owner.rename("s5", "Ben")
    synced(front, back)
    front.enrol("s5", "s26")
    front.owner.erase("s5")
    front.owner.rename("Ben", "Benjamin")
    synced(front, back)
    assert back.refusals()["Benjamin"] is None


def test_two_doors_are_synced_over_ssh(household, server, tmp_path, monkeypatch, cli):
    front, back = House(tmp_path / "front", household), House(tmp_path / "back")
    front.owner.revoke("s5")
    lead_to(server, front.config)
    lead_to(back.folder, back.config)
    route = f'case "$*" in *" front "*) to="{server}";; *) to="{back.folder}";; esac'
    write_program(tmp_path / "ssh", f'{route}; exec "$to/ssh" "$@"')
    with sshd(back.folder):
        monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
        assert cli("sync", "front", "back").status == 0
    assert back.refusals() == front.refusals() and back.refusals()["s5"] == "revoked"


def test_a_face_that_is_replaced_on_both_doors_stays_on_both(doors, household):
    front, back = doors
    front.enrol("s5", "s26", replace=True)
    back.enrol("s5", "s26", range(6, 11), replace=True)
    assert "given a new face twice" in str(synced(front, back))
    for door in doors:
        assert door.refusals()["s5"] is None and len(door.owner.photos("s5")) > 5
        assert not door.files_holding(template_of(household, "s5"))


def test_erasing_the_first_bearer_of_a_name_spares_whoever_has_it_now(doors, household):
    front, back = doors
    for door in doors:
        door.owner.rename("s5", "Maria")
    front.enrol("s5", "s26")
    back.owner.erase("Maria")
    assert "front: erased Maria" in synced(front, back)
    for door in doors:
        assert door.refusals()["s5"] is None and "Maria" not in door.names
        assert not door.files_holding(template_of(household, "s5"))


@pytest.mark.parametrize("years", [-1, 1])
def test_no_clock_decides_between_two_schedules(doors, monkeypatch, years):
    front, back = doors
    loose, strict = (Schedule((parse_hours(text),)) for text in ("weekdays", "mon 9am-10am"))
    front.owner.schedule("s5", loose)
    with monkeypatch.context() as patch:
        patch.setattr(time, "time", lambda real=time.time: real() + years * 3e7)
        back.owner.schedule("s5", strict)
        assert "the stricter limits hold: mon 09:00-10:00" in str(synced(front, back))
    assert front.owner.person("s5").rule.schedule == strict
    front.owner.schedule("s5", loose)  # which has seen both
    synced(back, front)
    assert back.owner.person("s5").rule.schedule == loose


def test_a_sync_that_a_full_disk_stopped_is_finished_by_the_next(doors, household):
    front, back = doors
    front.enrol("s5", "s26", replace=True)
    for writes in range(12):
        with suppress(EdgefaceError), FAULTS.after(writes, "full"):
            sync_houses(front, back)
    synced(front, back)
    assert not back.files_holding(template_of(household, "s5")) and len(back.names) == 5


def test_one_name_with_two_faces_is_two_people(doors):
    front, back = doors
    front.enrol("Ana", "s26")
    back.enrol("Ana", "s6")
    assert "Two people were called Ana" in str(synced(front, back))
    front.owner.erase("Ana")
    assert "Ana (2)" in front.names and "Ana" not in front.names


@pytest.mark.parametrize("name", ["Ana", "Anna"])
def test_one_face_that_two_doors_enrolled_is_one_person(doors, name):
    front, back = doors
    front.enrol("Ana", "s26")
    back.enrol(name, "s26", range(3, 8))
    front.owner.revoke("Ana")
    synced(front, back)
    assert len(back.names) == 6 and list(filter(None, back.refusals().values())) == ["revoked"]


def test_an_erasure_holds_back_a_namesake_whom_the_other_door_enrolled_meanwhile(doors):
    front, back = doors
    front.enrol("Ana", "s26")
    back.enrol("Ana", "s26", range(6, 11))
    front.owner.erase("Ana")
    assert "may be the Ana who was erased" in str(synced(front, back))
    assert front.refusals()["Ana"] == "revoked"


@pytest.mark.parametrize("order", [1, -1])
def test_a_failure_names_its_door(doors, order):
    doors[1].paths.database.write_text("worn out" * 99)
    with pytest.raises(EdgefaceError, match=r"complete\. On back: \S*household\.sqlite is damaged"):
        sync_houses(*doors[::order])


def test_a_door_that_is_not_upgraded_stops_the_sync_before_anything_changes(doors, monkeypatch):
    def greet(self):
        self._write(b"%s%d\n" % (channel.GREETING, next(versions)))

    front, back = doors
    front.owner.revoke("s5")
    versions = iter([channel.VERSION, channel.VERSION, 2])
    monkeypatch.setattr(channel.Channel, "greet", greet)
    link_doors(monkeypatch, front, back, side := House(front.folder.with_name("side")))
    with pytest.raises(EdgefaceError, match=r"Nothing has changed\. On side: .* older release"):
        sync_houses(front, back, side)
    assert back.refusals()["s5"] is None
