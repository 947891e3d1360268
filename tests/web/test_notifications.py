"""The page on which an owner sets up notifications."""

import os
import shutil
from contextlib import closing

import pytest
from playwright.sync_api import expect

from edgeface.control.status import Status
from edgeface.demo.live import free_port
from edgeface.notify.services import all_services
from edgeface.people.owner import Owner
from rig import site as rig_site
from rig.door import PATIENCE, wait_until
from rig.inbox import SECRET, Inbox


@pytest.fixture
def inbox():
    with closing(Inbox()) as inbox:
        yield inbox


def test_a_service_is_added_tested_and_removed_and_its_url_is_never_shown(house, phone, inbox):
    assert phone.post("/notifications/services", url=f" {inbox.url}\n").status_code == 303
    again = phone.post("/notifications/services", url=inbox.url)
    assert again.status_code == 400 and "already" in again.text
    inbox.status = 500
    failed = phone.post("/notifications/test")
    assert "JSON did not get the test, because it answered with error 500" in failed.text
    assert len(inbox.messages) == 1
    assert SECRET not in again.text + failed.text + phone.get("/notifications").text
    [file] = house.files_holding(SECRET.encode())
    assert file.parent == house.paths.notify and file.stat().st_mode & 0o077 == 0
    phone.post("/notifications/services/remove", service=all_services(house.owner.config)[0].id)
    assert not house.files_holding(SECRET.encode())


@pytest.mark.parametrize(
    "url", [SECRET, f"json://127.0.0.1:1/{SECRET}", f"json://{SECRET * 200}", f"a://{SECRET}\nb"]
)
def test_an_address_that_does_not_work_is_neither_saved_nor_shown(house, phone, url):
    answer = phone.post("/notifications/services", url=url)
    assert answer.status_code == 400 and SECRET not in answer.text
    assert not all_services(house.owner.config)


def test_choices_are_saved_with_ids(house, phone):
    person = house.owner.person("s5").id
    fields = {"occasion": ["forced", "nonsense"], "arrival": [person, "s28"], "pictures": "on"}
    assert phone.post("/notifications/choices", quiet_from="22:00", **fields).status_code == 400
    phone.post("/notifications/choices", quiet_from="22:00", quiet_until="00:00", **fields)
    settings = house.owner.config.settings
    assert (settings.notify.occasions, settings.notify.arrivals) == (("forced",), (person,))
    assert settings.notify.pictures and settings.audit.snapshots
    assert (settings.notify.quiet_from.hour, settings.notify.quiet_until.hour) == (22, 0)


def test_a_lasting_failure_shows_on_home(phone, monkeypatch):
    status = Status(camera="camera", notify_problem="ntfy is not getting the door's messages.")
    monkeypatch.setattr(Owner, "status", lambda owner: status)
    assert "Notifications are not being sent" in phone.get("/").text
    assert "ntfy is not getting" in phone.get("/notifications").text


def test_from_a_phone_s_browser_to_a_message_whose_link_opens_the_visit(door, inbox):
    if not shutil.which("chromium"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not installed")
    door.configure(tables=f'[web]\nhost = "127.0.0.1"\nplain_http = true\nport = {free_port()}')
    door.start()
    with rig_site.serving(door.config), rig_site.chromium() as browser:
        page = browser.new_page(**rig_site.PHONE)
        page.set_default_timeout(PATIENCE * 1000)
        page.goto(rig_site.pairing(door.config)["url"])
        page.get_by_role("button", name="Pair this phone").click()
        page.get_by_role("navigation").get_by_role("link", name="Door").click()
        page.get_by_role("link", name="Notifications").click()
        page.get_by_label("Its address").fill(inbox.url)
        page.get_by_role("button", name="Add it and send a test").click()
        inbox.expect("This is a test")
        page.get_by_label("Zoë").check()
        assert page.evaluate("document.documentElement.scrollWidth") <= 390
        page.get_by_role("button", name="Save").click()
        page.get_by_text("Your choices are saved.").wait_for()
        wait_until((door.state / "notify" / "queue.json").exists)
        door.visit("Zoë")
        page.goto(inbox.expect("Zoë arrived")["message"].splitlines()[-1])
        expect(page.get_by_role("main")).to_contain_text("Let in")
        assert "/visits/" in page.url
