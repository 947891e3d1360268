"""Synced doors pass on what takes access away, and nothing else."""

import tempfile
import zipfile
from contextlib import closing
from datetime import date
from pathlib import Path

import pytest

from edgeface.config.settings import load_config
from edgeface.errors import InputError
from edgeface.moving import relay
from edgeface.people.owner import Owner
from edgeface.rules.history import Change, ChangeKind
from edgeface.rules.schedule import Schedule
from edgeface.store.database import read
from rig.door import Door, wait_until
from tests.houses import House, link_doors, sync_houses, template_of

PAST = Schedule(last=date(2020, 1, 1))


@pytest.fixture
def doors(household, tmp_path, monkeypatch):
    houses = House(tmp_path / "front", household), House(tmp_path / "back")
    link_doors(monkeypatch, *houses)
    sync_houses(*houses)
    return houses


def notice_of(house):
    contents = read(house.paths)
    return relay.public_key(contents), relay.write_notice(contents)


def deliver(notice, house):
    return relay.obey(house.paths, relay.read_notice(*notice))


def test_every_kind_of_restriction_is_passed_on_without_a_face_or_a_name(doors, household):
    front, back = doors
    front.owner.revoke("s5")
    front.owner.schedule("s18", PAST)
    front.owner.erase("s28")
    front.enrol("s30", "s26", replace=True)
    front.enrol("Ana", "s6")
    key, message = notice_of(front)
    assert len(message) < 1000 and b"s5" not in message and b"Ana" not in message
    deliver((key, message), back)
    assert back.refusals() == {"s5": "revoked", "s18": "outside_dates", "s35": None}
    assert not back.files_holding(template_of(household, "s28"))
    sync_houses(front, back)
    assert back.refusals() == front.refusals() and back.refusals()["s30"] is None


def test_no_message_gives_access_and_an_old_one_changes_nothing(doors):
    front, back = doors
    front.owner.revoke("s5")
    front.owner.schedule("s18", PAST)
    deliver(first := notice_of(front), back)
    front.owner.revoke("s28")
    never_delivered = notice_of(front)
    for name in ("s5", "s28"):
        front.owner.reinstate(name)
    front.owner.schedule("s18", Schedule(last=date(2999, 1, 1)))
    deliver(notice_of(front), back)
    assert not deliver(never_delivered, back)
    assert {name for name, why in back.refusals().items() if why} == {"s5", "s18"}
    sync_houses(front, back)
    assert not deliver(first, back) and not any(back.refusals().values())


def test_only_a_synced_door_s_own_words_are_obeyed(doors, monkeypatch):
    front, back = doors
    front.owner.revoke("s5")
    key, message = notice_of(front)
    for spoiled in (message.replace(b"revocation", b"erasure"), message[:50], b"\xff" * 200):
        with pytest.raises(InputError):
            relay.read_notice(key, spoiled)
    with pytest.raises(InputError, match="signature"):
        relay.read_notice(notice_of(back)[0], message)
    back.owner.forget_door("front")
    assert not deliver((key, message), back)
    rename = Change.new(front.owner.person("s5").id, ChangeKind.NAME, name="Eve")
    monkeypatch.setattr(relay, "restrictions_in", lambda _: [rename])
    with pytest.raises(InputError, match="more than take access away"):
        relay.read_notice(*notice_of(front))


def test_a_backup_holds_no_private_key(doors):
    front, _ = doors
    with zipfile.ZipFile(front.backup()) as archive:
        packed = b"".join(map(archive.read, archive.namelist()))
    assert read(front.paths).local["key"].encode() not in packed


def test_a_revocation_reaches_a_running_door_and_one_that_was_away(door, broker, monkeypatch):
    with tempfile.TemporaryDirectory(prefix="door") as folder, closing(Door(Path(folder))) as back:
        for each in (door, back):
            mqtt = f'host = "127.0.0.1"\nport = {broker.port}\nname = "{each.folder.name}"'
            each.configure(tables=f"[mqtt]\n{mqtt}")
            each.owner = Owner(load_config(each.config))
            each.start()
        link_doors(monkeypatch, door, back)
        sync_houses(door, back)
        door.command("revoke", "Ana")
        wait_until(lambda: f"Confirmed by {back.folder.name}" in door.command("schedule", "Ana"))
        assert back.visit("Ana")["reason"] == "revoked"
        back.stop()
        assert f"Not yet on {back.folder.name}" in door.command("erase", "Zoë", "--yes")
        back.start()
        wait_until(lambda: back.status().people == ("Ana",))
        rows = [row for row in back.json("log") if row["source"] == door.folder.name]
        assert [row["person"] for row in rows if row["reason"] == "erased"] == ["Zoë"]
