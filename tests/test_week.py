"""A household's week, with the features together and each part a process of its own.

Only recognition is scripted, since real faces on a live camera would depend on the machine's speed.
"""

import os
import shutil
import tempfile
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from rig import scripted
from rig.broker import Broker, free_port
from rig.door import LAMP, SMART_LOCK, Door, wait_until
from rig.phone import Phone
from rig.site import serving
from rig.smart_lock import MotorLock
from rig.sound_card import DEVICE, SoundCard
from rig.ssh import write_ssh


@pytest.fixture
def held():
    pytest.importorskip("gpiod", reason="gpiod exists only on Linux")
    if not shutil.which("aplay"):
        pytest.skip("needs alsa-utils")
    with ExitStack() as held:
        yield held


def decision(door, scene):
    """Someone waits at the door until it has decided on a fresh frame."""
    door.show(scene)
    while (event := door.expect("granted", "denied"))["reason"] == "stale_frame":
        pass
    door.show("empty")
    return event["reason"] or event["event"]


def access(door):
    return {person["name"]: person["revoked"] for person in door.json("people")}


def test_a_guest_a_rename_a_second_door_a_power_cut_and_a_new_card(held, monkeypatch, cli):
    # Not tmp_path: a socket's whole path must fit in about 100 bytes.
    house = Path(held.enter_context(tempfile.TemporaryDirectory(prefix="week")))
    broker, card = held.enter_context(closing(Broker(house))), SoundCard(house)
    motor = held.enter_context(closing(MotorLock(broker.port)))
    write_ssh(house)
    monkeypatch.setenv("PATH", f"{house}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("ALSA_CONFIG_PATH", str(card.config))
    for name in ("front", "back"):
        (house / name).mkdir()
    front, back = (held.enter_context(closing(Door(house / name))) for name in ("front", "back"))
    mqtt = f'[mqtt]\nhost = "127.0.0.1"\nport = {broker.port}\n'
    front.configure(
        top="trust_clock = true",
        actuator=SMART_LOCK,
        hold=60,
        tables=f'{mqtt}name = "front"\n[lamp]\npin = {LAMP}\n[speaker]\ndevice = "{DEVICE}"\n'
        f'[web]\nhost = "127.0.0.1"\nport = {free_port()}',
    )
    back.configure(top="trust_clock = true", tables=f'{mqtt}name = "back"')
    scripted.write_model(front.model, ("Ana", "Guest"))
    back.model.unlink()
    front.start()
    back.start()
    site = held.enter_context(serving(front.config))

    # A guest gets dates and a phone, and the back door gets the household.
    owner = Phone(front)
    assert owner.post("/person/Guest/hours", last="2099-01-01").status == 303
    guest = Phone(front, "--person", "Guest")
    assert (guest.get("/").status, guest.get("/people").status) == (200, 403)
    assert cli("sync", "front", "back").status == 0
    front.command("backup", backup := house / "monday.zip")

    # She is renamed at the back door, and her phone follows.
    back.command("rename", "Guest", "Zoë")
    assert cli("sync", "front", "back").status == 0
    assert "Zoë" in guest.get("/").text

    # At night the lamp lights her, the voice greets her, and the smart lock opens.
    wait_until(lambda: front.status().locked)
    assert decision(front, "Zoë") == "granted"
    wait_until(lambda: motor.state == "UNLOCKED" and "welcome" in card.phrases())
    wait_until(lambda: any(level for _, level in front.levels(LAMP)))

    # The power fails while it is open. Her stay is cut short before the front door is back.
    front.close()
    site.kill()
    site.wait()
    assert "Not yet on front" in back.command("revoke", "Zoë")
    front.start()
    wait_until(lambda: motor.state == "LOCKED" and access(front)["Zoë"])
    assert decision(front, "Zoë") == "revoked"
    with serving(front.config):
        assert (owner.get("/").status, guest.get("/").status) == (200, 401)

    # The front door's card dies. The backup is from before her revocation, but the broker has that.
    front.close()
    shutil.rmtree(front.state)
    front.start()
    assert "Sync this door with back again" in front.command("restore", backup, "--yes")
    wait_until(lambda: access(front) == {"Ana": False, "Guest": True})
    assert cli("sync", "front", "back").status == 0
    assert access(front) == access(back) == {"Ana": False, "Zoë": True}
    assert decision(front, "Ana") == "granted"
    logged = {row["reason"] for row in front.json("log", "--event", "changed")}
    assert logged >= {"scheduled", "restored", "renamed"}
