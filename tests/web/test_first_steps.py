"""A new door's Home is a list that ticks itself off."""

import io
import re
import shutil

import pytest

from edgeface.config.settings import load_config
from edgeface.notify.services import add_service
from edgeface.web.app import make_app
from edgeface.web.site import Site
from rig.door import LAMP, wait_until
from rig.sound_card import DEVICE, SoundCard
from tests.web.test_open import phone_of
from tests.web.test_truth import log

AIM = {"left": 10, "top": 0, "right": 100, "bottom": 70, "min_face": 20}


def steps(phone):
    found = re.findall(r"<b>(.*?)</b>(<span class=.unseen.>Done)?", phone.get("/").text)
    return {label: bool(done) for label, done in found}


def done(phone):
    return {label for label, is_done in steps(phone).items() if is_done}


def start_site_before_anyone_is_enrolled(config, model):
    model.rename(aside := model.with_name("aside"))
    make_app(Site(load_config(config)))
    aside.rename(model)


@pytest.fixture
def new_phone(house, pair):
    start_site_before_anyone_is_enrolled(house.config, house.paths.model)
    return pair()


def test_a_door_that_has_people_or_visits_is_not_new(house, phone):
    assert "First steps" not in phone.get("/").text
    log(house, "granted", "recognised", "s5")
    start_site_before_anyone_is_enrolled(house.config, house.paths.model)
    assert "First steps" not in phone.get("/").text


def test_each_step_is_ticked_when_it_is_done_and_then_the_list_goes(house, new_phone, pair):
    phone = new_phone
    assert done(phone) == {"Add yourself"} and "Try the lamp" not in steps(phone)
    assert "First steps" not in pair("Other", "s5").get("/").text
    log(house, "granted", "phone")
    house.owner.backup(io.BytesIO())
    house.enrol("Ana", "s26")
    assert done(phone) == {"Add yourself"}
    phone.post("/door/aim", **AIM)
    log(house, "granted", "recognised", "Ana")
    phone.post("/door/try", part="lock")
    assert done(phone) == {"Aim the camera", "Add yourself", "Try a visit", "Try the lock"}
    add_service(house.owner.config, "json://127.0.0.1:1", "JSON")
    assert "5 of 6 done" in phone.get("/").text
    house.owner.backup(io.BytesIO())
    assert "First steps" not in phone.get("/").text


def test_a_hidden_or_damaged_list_stays_away(house, new_phone):
    new_phone.post("/first-steps/hide")
    new_phone.post("/door/aim", **AIM)
    assert "First steps" not in new_phone.get("/").text
    (house.paths.state / "web" / "first-steps.json").write_text("{")
    assert "Latest visits" in new_phone.get("/").text


def test_the_running_door_follows_a_turn_and_its_region_turns_too(door):
    phone = phone_of(door.start())
    phone.post("/door/aim", **AIM)
    phone.post("/door/turn")
    wait_until(lambda: door.status().frame_rate and door.client.picture(whole=True).width == 96)
    assert door.client.picture().region == (0.3, 0.1, 1, 1)
    for _ in range(3):
        phone.post("/door/turn")
    camera = load_config(door.config).settings.camera
    assert (camera.rotation, camera.region) == (0, (0.1, 0, 1, 0.7))


@pytest.mark.skipif(not shutil.which("aplay"), reason="needs alsa-utils")
def test_the_lamp_and_the_speaker_are_ticked_only_if_they_work(door):
    card = SoundCard(door.folder)
    door.environment["ALSA_CONFIG_PATH"] = str(card.config)
    door.configure(tables=f'[lamp]\npin = {LAMP}\n[speaker]\ndevice = "{DEVICE}"')
    start_site_before_anyone_is_enrolled(door.config, door.model)
    phone = phone_of(door.start())
    assert "did not see the lamp" in phone.post("/door/try", part="lamp").text
    assert any(level for _, level in door.levels(LAMP))
    card.unplug()
    assert "could not play" in phone.post("/door/try", part="speaker").text
    assert done(phone) == {"Add yourself"}
    card.plug_in()
    assert phone.post("/door/try", part="speaker").status_code == 303
    assert done(phone) == {"Add yourself", "Try the speaker"}
    assert not any(level for _, level in door.levels())
