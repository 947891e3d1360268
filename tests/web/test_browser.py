"""Chromium at a phone's size, against `edgeface demo --web`: the real daemon and real faces."""

import os
import re
import shutil
from urllib.parse import urljoin

import pytest
from playwright.sync_api import expect

from edgeface.audit.search import Search
from edgeface.config.settings import load_config
from edgeface.moving.archive import Archive
from edgeface.people.owner import Owner
from rig import site
from rig.door import PATIENCE, wait_until

expect.set_options(timeout=2 * PATIENCE * 1000)

AUDIT = """() => ({
  tooWide: document.documentElement.scrollWidth > 390,
  headings: document.querySelectorAll("h1").length,
  unnamed: [...document.querySelectorAll("a, button, select, input:not([type=hidden])")]
    .filter((each) => !each.labels?.length && !each.textContent.trim()
      && !each.matches("[aria-label], [aria-labelledby], :has(img:not([alt='']))"))
    .map((each) => each.outerHTML),
})"""


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    if not shutil.which("chromium"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not installed")
    with site.demo(folder := tmp_path_factory.mktemp("demo")) as (config, link):
        yield load_config(config), link, folder


@pytest.fixture
def owner(demo):
    return lambda: Owner(demo[0].current())


@pytest.fixture(scope="module")
def paired(demo):
    with site.chromium() as browser:
        page = browser.new_page(**site.PHONE, base_url=urljoin(demo[1], "/"))
        page.set_default_timeout(PATIENCE * 1000)
        page.goto(demo[1])
        page.get_by_label("This phone's name").fill("In the hall")
        page.get_by_role("button", name=re.compile("^Pair")).click()
        expect(page.get_by_role("navigation")).to_be_visible()
        yield page


@pytest.fixture
def page(paired, demo):
    """On Home. Each page that a test loads must run cleanly, and ask only the door."""
    faults = []
    listeners = {
        "pageerror": faults.append,
        "console": lambda said: "Content Security" in said.text and faults.append(said.text),
        "request": lambda ask: (
            ask.url.removeprefix("blob:").startswith(urljoin(demo[1], "/"))
            or faults.append(ask.url)
        ),
    }
    for event, listener in listeners.items():
        paired.on(event, listener)
    paired.goto("/")
    yield paired
    for event, listener in listeners.items():
        paired.remove_listener(event, listener)
    assert not faults


def tap(page, *names):
    for name in names:
        control = page.get_by_role("link", name=name).or_(page.get_by_role("button", name=name))
        page.wait_for_load_state()
        assert page.evaluate(AUDIT) == {"tooWide": False, "headings": 1, "unnamed": []}
        control.first.click()


def sees(page, text):
    expect(page.get_by_text(text).first).to_be_visible()


def test_suspending_and_resuming_by_keyboard(page, owner):
    page.get_by_role("button", name="Suspend face entry").press("Enter")
    sees(page, "Face entry is suspended")
    wait_until(lambda: owner().status().suspended)
    page.get_by_role("button", name="Resume face entry").press("Enter")
    sees(page, "Suspend face entry")
    wait_until(lambda: not owner().status().suspended)


def test_a_guest_from_the_phone_s_photos_to_their_erasure(page, owner, demo):
    tap(page, "People", "Add someone")
    page.get_by_label("Photos").set_input_files(sorted((demo[2] / "guest-photos").iterdir()))
    page.get_by_label("Name").fill("s5")
    tap(page, "Use these photos")
    sees(page, "already someone called s5")
    page.get_by_label("Name").fill(long := "W" * 100)
    tap(page, "Use these photos")
    sees(page, "The door knows")
    assert long in owner().status().people

    tap(page, "Done", "Rename")
    page.get_by_label("Name").fill("Guest")
    tap(page, "Save", "Hours and dates")
    for day in ("Monday", "Tuesday"):
        page.get_by_label(day).first.check()
    page.get_by_label("From").first.fill("09:00")
    page.get_by_label("To", exact=True).first.fill("17:30")
    page.get_by_label("Last day").fill("2099-05-01")
    tap(page, "Save")
    sees(page, "The hours and dates are saved.")
    assert owner().person("Guest").access == "mon,tue 09:00-17:30; through 2099-05-01"

    photos = len(owner().photos("Guest"))
    page.once("dialog", lambda question: question.accept())
    tap(page, "Photo 1", "Remove this photo", "Revoke access")
    sees(page, "no longer opens for Guest")
    assert owner().person("Guest").rule.revoked and len(owner().photos("Guest")) == photos - 1
    tap(page, "Restore access", "Erase", "Erase for good")
    sees(page, "Guest is erased")
    assert "Guest" not in owner().status().people
    names = owner().names_in_log()
    changes = Search(demo[0].paths.audit_log, "Guest", ["changed"], names=names).newest(20)
    assert {row.source for row in changes} == {"phone In the hall"}
    assert [row.reason for row in reversed(changes)] == [
        *("enrolled", "renamed", "scheduled", "photo_removed", "revoked", "reinstated", "erased")
    ]


def test_a_stranger_s_visit_is_explained_and_cannot_be_taught_as_a_resident(page, owner):
    def of_a_stranger():
        visits = owner().visits().visits
        return next((v for v in visits if v.can_teach and not (v.person or v.resembled)), None)

    page.goto(f"/visits/{wait_until(of_a_stranger, 3 * PATIENCE).id}")
    sees(page, "The door stayed shut")
    before = owner().status().model_checksum
    page.get_by_label("This was").select_option("s30")
    tap(page, "Teach the door")
    sees(page, "does not look like s30")
    assert owner().status().model_checksum == before


def test_adding_someone_at_the_door_s_camera(page, owner):
    tap(page, "People", "Add someone")
    page.get_by_label("Name").fill("Lodger")
    tap(page, "Use the door's camera")
    sees(page, re.compile("at the camera|your head|your chin"))
    expect(page.get_by_role("img", name=re.compile("Faces in view"))).to_be_visible()
    sees(page, "The door knows Lodger")
    assert "Lodger" in owner().status().people


def test_open_asks_once_and_the_visit_names_the_phone(page, owner):
    tap(page, re.compile("^Open$"), "Yes, open the door")
    visit = wait_until(lambda: [v for v in owner().visits().visits if v.reason == "phone"])[0]
    page.goto(f"/visits/{visit.id}")
    sees(page, "In the hall")


def test_the_checks_and_a_backup(page):
    tap(page, "Door")
    with page.expect_download() as download:
        tap(page, "Download a backup")
    with download.value.path().open("rb") as file:
        assert Archive(file).made
    tap(page, "Run the checks")
    expect(page.get_by_role("listitem").filter(has_text="Camera").first).to_contain_text("Fine")


def test_aiming_by_dragging_and_the_snapshot_switch(page, owner):
    tap(page, "Door", "Aim the camera")
    picture = page.get_by_role("img", name=re.compile("Faces in view")).bounding_box()
    page.mouse.move(picture["x"] + 0.2 * picture["width"], picture["y"] + 0.2 * picture["height"])
    page.mouse.down()
    page.mouse.move(picture["x"] + 0.9 * picture["width"], picture["y"] + picture["height"] + 9)
    page.mouse.up()
    page.get_by_label("Smallest face").fill("20")
    tap(page, "Save")
    sees(page, "The aim is saved.")
    tap(page, "Door")
    page.get_by_role("switch", name="Snapshots", checked=True).click()
    sees(page, "Snapshots are off.")
    settings = owner().config.settings
    assert settings.camera.region == pytest.approx((0.2, 0.2, 0.9, 1), abs=0.011)
    assert (settings.recognition.min_face, settings.audit.snapshots) == (0.2, False)


def test_one_phone_pairs_another_and_signs_it_out(page):
    tap(page, "Door", "Paired phones", "Show a pairing code")
    other = page.context.browser.new_page(**site.PHONE, java_script_enabled=False)
    other.goto(page.get_by_text("/pair/").inner_text())
    other.get_by_label("This phone's name").fill("Kitchen tablet")
    other.get_by_role("button", name="Pair this phone").click()
    sees(other, "Latest visits")
    page.once("dialog", lambda question: question.dismiss())
    tap(page, "Paired phones", "Sign out Kitchen tablet")
    assert other.reload().ok
    page.once("dialog", lambda question: question.accept())
    tap(page, "Sign out Kitchen tablet")
    sees(page, "Kitchen tablet is signed out.")
    other.reload()
    sees(other, "This phone is not paired")


@pytest.mark.parametrize("path", ["/", "/door"])
def test_a_door_that_hangs_is_not_shown_as_live(page, path):
    page.goto(path)
    unanswered = []
    page.route("**", lambda route: unanswered.append(route))
    try:
        sees(page, "The door does not answer")
    finally:
        page.unroute_all(behavior="ignoreErrors")
