"""Each phone has only its own rights."""

import json
import re
import tarfile
import time
from datetime import date
from pathlib import Path

import pytest

from edgeface.audit import store
from edgeface.audit.reports import Pictures
from edgeface.audit.snapshots import Snapshots
from edgeface.config.settings import load_config
from edgeface.people.owner import Owner
from edgeface.rules.schedule import Schedule
from edgeface.web.phones import Phones
from edgeface.web.roles import Role
from tests.web.test_guards import FIELDS, files_of, routes

STAY, PAST_STAY = Schedule(last=date(2099, 1, 1)), Schedule(last=date(2020, 1, 1))
FOR_GUESTS = {
    "/",
    "/open",
    "/visits",
    "/visits/1",
    "/visits/1/pictures/0",
    "/trust",
    "/trust/edgeface-door.crt",
}
ALLOWED = {"guest": FOR_GUESTS, "resident": FOR_GUESTS | {"/lock", "/photos/a.jpg"}}


def log_visit(house, person=None, resembled=None, one_face=True):
    ids = [name and house.owner.person(name).id for name in (person, resembled)]
    pictures = Pictures([b"jpeg"], one_face)
    folder = Snapshots(house.paths.snapshots).add(pictures, time.time(), ids[0], 1e9)
    what = ("granted", person, None) if person else ("denied", None, "unknown")
    cells = time.time(), *what, "{}", None, "camera", False, folder, resembled, None, *ids
    store.append(house.paths.audit_log, [store.Row(None, *cells)])
    return f"/visits/{house.owner.visits().visits[0].id}"


def roles(house):
    phones = Phones(house.owner)
    return [phones.role_of(each) for each in phones.all()]


@pytest.mark.parametrize("role", ["resident", "guest"])
def test_every_address_refuses_a_role_that_it_is_not_for(app, house, pair, role):
    phone = pair(person="s5", role=Role(role))
    phone.get("/")
    before = files_of(house)
    for method, path in routes(app):
        answer = phone.send(path, method, data={"csrf": phone.csrf, **FIELDS})
        if path not in ALLOWED[role]:
            assert answer.status_code == 403, (method, path)
        else:
            assert b"so it cannot do that" not in answer.data
        assert answer.mimetype != "text/html" or "s28" not in answer.text
    assert files_of(house) == before


def test_no_address_refuses_an_owner(app):
    assert all(Role.OWNER.may(rule.endpoint) for rule in app.url_map.iter_rules())


@pytest.mark.parametrize("role", ["resident", "guest"])
def test_a_phone_sees_only_its_own_person_s_visits(house, pair, role):
    phone = pair(person="s5", role=Role(role))
    own, in_company = log_visit(house, "s5"), log_visit(house, "s5", one_face=False)
    alike = log_visit(house, resembled="s5")
    others = [log_visit(house, "s28"), log_visit(house), log_visit(house, "s28", "s5")]
    for path in ("/", "/visits", "/visits?person=s28"):
        links = re.findall(r'href="(/visits/\d+)', phone.get(path).text)
        assert set(links) == {own, in_company, alike}
    assert phone.get(f"{own}/pictures/0").data == b"jpeg"
    for visit in (in_company, alike):
        assert "s28" not in phone.get(visit).text
        assert phone.get(f"{visit}/pictures/0").status_code == 404
    for visit in others:
        assert phone.get(visit).status_code == phone.get(f"{visit}/pictures/0").status_code == 403


def test_a_resident_sees_the_door_and_their_photos_and_a_guest_their_dates(house, pair):
    house.enrol("Ana", "s26")
    house.enrol("Ben", "s1")
    house.owner.schedule("Ben", STAY)
    resident, guest = pair(person="Ana"), pair(person="Ben")
    page = resident.get("/").text
    assert "The door is not running" in page and ">Lock<" in page and "/people" not in page
    assert resident.get(re.search(r'src="(/photos/.*?)"', page)[1]).mimetype == "image/jpeg"
    assert resident.get(f"/photos/{house.owner.photos('Ben')[0].id}").status_code == 404
    page = guest.get("/").text
    assert "1 Jan 2099" in page and not re.search("not running|>Lock<|/photos/", page)


def test_the_role_follows_the_person_unless_an_owner_chooses(cli, house, pair, phone):
    house.owner.schedule("s18", STAY)
    pair("A", "s5"), pair("B", "s18"), pair("C", link=phone.invitation(person="s5", role="guest"))
    assert roles(house) == ["owner", "resident", "guest", "guest"]
    assert cli("pair", "--phone", "A", "--role", "owner", "--config", house.config).status == 0
    assert phone.post("/phones/B/role", role="resident").status_code == 303
    assert phone.post("/phones/Hall phone/tie", person="s28").status_code == 303
    assert phone.post("/phones/Hall phone/role", role="guest").status_code == 400
    listed = cli("pair", "--list", "--json", "--config", house.config).lines
    assert [each["role"] for each in listed] == ["owner", "owner", "resident", "guest"]
    assert "Change its role" in phone.get("/phones").text
    assert "must be tied" in phone.post("/phones/invite", role="guest").text


@pytest.mark.parametrize("how", ["its stay ends", "it is made a resident's"])
def test_a_phone_s_links_end_with_its_rights(house, pair, phone, stranger, how):
    tied = pair("Tied", "s5", role=Role.OWNER)
    link = tied.invitation()
    if how == "its stay ends":
        house.owner.schedule("s5", PAST_STAY)
    else:
        Phones(house.owner).set_role("Tied", Role.RESIDENT)
    assert stranger.send(link).status_code == 401


def test_a_guest_s_phone_works_only_until_the_stay_ends(house, pair, phone, stranger):
    house.owner.schedule("s5", STAY)
    guest, unused = pair(person="s5"), phone.invitation(person="s5")
    house.owner.schedule("s5", PAST_STAY)
    assert guest.get("/").status_code == stranger.send(unused).status_code == 401
    assert "the stay has ended" in phone.get("/phones").text
    assert "has ended" in phone.post("/phones/invite", person="s5").text
    house.owner.schedule("s5", STAY)
    assert guest.is_paired


def test_phones_from_before_roles_get_theirs(tmp_path):
    with tarfile.open(Path(__file__).parents[1] / "people" / "door-0.2.0.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    owner = Owner(load_config(next(tmp_path.rglob("edgeface.toml"))))
    tokens = json.loads(next(tmp_path.rglob("tokens.json")).read_text())
    owner.people()
    phones = Phones(owner)
    hall, tied = (phones.with_token(tokens[name]) for name in ("Hall", "Gus phone"))
    assert (phones.role_of(hall), phones.role_of(tied)) == ("owner", "resident")
    owner.schedule("Maria", STAY)
    assert phones.role_of(tied) == "guest"
