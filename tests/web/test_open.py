"""Open, against the real daemon with a relay or a smart lock."""

import json
import re
import time
from contextlib import closing
from datetime import date, datetime, timedelta

import pytest

from edgeface.config.settings import load_config
from edgeface.control.unlocking import UnlockRefusedError, UnlockRequest
from edgeface.errors import InputError
from edgeface.moving.backup_config import merge_config
from edgeface.people.owner import Owner
from edgeface.rules.hours import Hours
from edgeface.rules.schedule import Schedule
from edgeface.web import tickets
from edgeface.web.app import make_app
from edgeface.web.phones import Phones
from edgeface.web.roles import Role
from edgeface.web.site import Site
from rig.door import wait_until
from rig.smart_lock import MotorLock
from tests.web.conftest import Client

ALLOWED = "[web]\nallow_unlock = true"


def owner_of(door):
    return Owner(load_config(door.config))


def phone_of(door, person=None, role=None):
    phone = Client(make_app(Site(load_config(door.config))))
    token = Phones(owner_of(door)).invite(person, role=role)
    phone.send(f"/pair/{token}", data={"name": f"{person or 'Hall'} phone"})
    return phone


def ticket_of(phone):
    return re.search('name="ticket" value="(.*?)"', phone.get("/open").text)[1]


def press_open(phone):
    return phone.post("/open", ticket=ticket_of(phone))


def never_unlocked(door):
    return not any(level for _, level in door.levels())


def latest_headline(door):
    return next((visit.headline for visit in owner_of(door).visits().visits), None)


@pytest.fixture
def allowing(door):
    door.configure(tables=ALLOWED, top="trust_clock = true", hold=60)
    return door.start()


def test_by_default_neither_the_site_nor_the_socket_can_unlock(door):
    entry = {"value": True, "in_place_of": False}
    (door.state / "overrides.json").write_text(json.dumps({"version": 1, "allow_unlock": entry}))
    phone = phone_of(door.start())
    assert ">Open<" not in phone.get("/").text
    assert phone.get("/open").status_code == phone.post("/open").status_code == 403
    with pytest.raises(UnlockRefusedError, match="not_allowed"):
        door.client.unlock(UnlockRequest("Hall phone", None, is_owner=True))
    with pytest.raises(InputError, match="only in the config"):
        owner_of(door).override(allow_unlock=True)
    assert "allow_unlock" not in (merge_config(load_config(door.config).file, ALLOWED).text or "")
    assert never_unlocked(door)


def test_a_pairing_link_says_whether_it_can_open_the_door(door):
    for tables, is_a_key in (("", False), (ALLOWED, True)):
        door.configure(tables=tables)
        printed = door.command("pair", "--person", "Ana")
        page = phone_of(door).post("/phones/invite", person="Ana", role="guest").text
        for said in (page, printed):
            assert "whoever uses it can" in said and ("open the door" in said) == is_a_key


def test_a_refused_resident_opens_once_and_the_log_names_the_phone(allowing):
    door, phone = allowing, phone_of(allowing, "Ana")
    owner_of(door).suspend()
    door.visit("Ana")
    owner_of(door).resume()
    [visit] = wait_until(lambda: owner_of(door).visits().visits)
    assert all('href="/open"' in phone.get(path).text for path in ("/", f"/visits/{visit.id}"))
    ticket = ticket_of(phone)
    assert never_unlocked(door)
    assert "was unlocked" in phone.get(phone.post("/open", ticket=ticket).location).text
    assert door.unlocked and door.expect("unlocked")["person"] == "Ana"
    wait_until(lambda: latest_headline(door) == "Opened from a phone")
    assert "Ana phone" in door.command("log", "--event", "granted")
    phone.post("/lock")
    assert phone.post("/open", ticket=ticket).status_code == 409 and not door.unlocked


def test_an_old_or_borrowed_request_opens_nothing(allowing, monkeypatch):
    phone, other = phone_of(allowing), phone_of(allowing, "Ana")
    assert phone.post("/open").status_code == 409
    assert phone.post("/open", ticket=ticket_of(other)).status_code == 409
    fields = {"csrf": phone.csrf, "ticket": ticket_of(phone)}
    elsewhere = {"Origin": "https://localhost:9999"}
    assert phone.send("/open", data=fields, headers=elsewhere).status_code == 403
    monkeypatch.setattr(tickets, "TICKET_SECONDS", -1)
    assert press_open(phone).status_code == 409
    with pytest.raises(UnlockRefusedError, match="too_late"):
        allowing.client.unlock(UnlockRequest("Hall phone", None, True, time.monotonic() - 60))
    assert never_unlocked(allowing)


def test_a_phone_obeys_its_person_s_rules_whatever_its_role(allowing):
    door, owner = allowing, owner_of(allowing)
    phones = [phone_of(door, "Ana", role) for role in Role]
    in_three_days = frozenset([(datetime.now() + timedelta(days=3)).weekday()])
    for schedule, words in [
        (Schedule(hours=(Hours(in_three_days, 0, 60),)), "outside your hours"),
        (Schedule(first=date(2099, 1, 1)), "outside your dates"),
    ]:
        owner.schedule("Ana", schedule)
        assert all(words in press_open(phone).text for phone in phones)
    assert "unlock_refused" in door.command("log", "--event", "changed")
    owner.schedule("Ana", Schedule())
    ticket, ana = ticket_of(phones[0]), owner.revoke("Ana").id
    assert phones[0].post("/open", ticket=ticket).status_code == 401
    for person, is_owner in [(ana, True), ("nobody", True), (None, False)]:
        with pytest.raises(UnlockRefusedError, match=r"revoked|unknown"):
            door.client.unlock(UnlockRequest("A phone", person, is_owner))
    assert never_unlocked(door)


def test_a_suspension_stops_every_phone_but_an_owner_s(allowing):
    owner_of(allowing).suspend(date(2099, 5, 1))
    assert "suspended" in press_open(phone_of(allowing, "Ana")).text and never_unlocked(allowing)
    assert press_open(phone_of(allowing, "Ana", Role.OWNER)).status_code == 303
    assert allowing.unlocked
    wait_until(lambda: "suspended until 2099-05-02 00:00" in allowing.command("status"))


def test_the_phone_and_the_log_say_what_a_smart_lock_did(door, broker):
    door.configure_smart(broker.port, mqtt=ALLOWED, hold=60)
    with closing(MotorLock(broker.port)) as motor:
        phone = phone_of(door.start())
        wait_until(lambda: door.status().lock_has_reported)
        assert press_open(phone).status_code == 303 and motor.state == "UNLOCKED"
        wait_until(lambda: latest_headline(door) == "Opened from a phone")
        door.command("lock")
        motor.jams = True
        assert "jammed" in press_open(phone).text

        def headlines():
            return [visit.headline for visit in owner_of(door).visits().visits]

        wait_until(lambda: "Open was pressed, but the lock did not open" in headlines())


def test_a_lock_that_reports_nothing_is_only_said_to_have_been_told(door, broker):
    door.configure_smart(broker.port, mqtt=ALLOWED, actuator='kind = "mqtt"\ntopic = "lock/set"')
    phone = phone_of(door.start())
    answer = wait_until(lambda: press_open(phone).location)  # once the broker is connected
    assert "was told to open" in phone.get(answer).text
