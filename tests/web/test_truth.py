"""The pages say only what is true, and give no access by mistake."""

import html
import re
import time
from pathlib import Path

import pytest

from edgeface.audit import store
from edgeface.audit.reports import Pictures
from edgeface.audit.snapshots import Snapshots
from edgeface.control.status import Status
from edgeface.demo.orl import orl_face
from edgeface.people.owner import Owner
from edgeface.provision.findings import Finding, Grade
from edgeface.vision.portraits import encode
from edgeface.web import tasks
from edgeface.web.door_state import door_state
from edgeface.web.jobs import SiteJob
from edgeface.web.phones import Phones
from edgeface.web.tasks import JobOutcome
from tests.web.test_pages import uploads

WATCHING = {"camera": "a camera", "people": ("s5",)}


@pytest.fixture
def door_says(monkeypatch):
    return lambda **status: monkeypatch.setattr(Owner, "status", lambda _: Status(**status))


def log(house, event, reason=None, person=None, resembled=None, detail=None, face=None):
    pictures = face and Pictures([encode(orl_face(face, 6))], True)
    folder = face and Snapshots(house.paths.snapshots).add(pictures, time.time(), None, 1e9)
    cells = time.time(), event, person, reason, "{}", None, "camera", False, folder
    store.append(house.paths.audit_log, [store.Row(None, *cells, resembled, detail)])
    return f"/visits/{house.owner.visits().visits[0].id}"


def unfolded(page):
    """What a page shows until someone asks for the installer's details."""
    return re.sub("<details>.*?</details>", "", page)


def test_trying_again_keeps_a_guest_s_hours_and_dates(house, phone):
    hours = {"days0": ["1", "4"], "start": "09:00", "end": "17:00", "last": "2099-05-01"}
    too_few = uploads(house.pictures("s1", [1]))
    page = phone.finish(phone.post("/people/add", name="Guest", photos=too_few, **hours))
    link = html.unescape(re.search('href="([^"]*)">Try again', page)[1])
    form = phone.get(link).text
    assert all(f'value="{each}"' in form for each in ("Guest", "09:00", "17:00", "2099-05-01"))
    assert form.count(" checked") == 2 and "<details open><summary>Limit" in form
    assert "csrf" not in link and "<details open>" not in phone.get("/people/add").text


def test_a_door_that_is_loading_its_faces_is_starting(phone, door_says):
    door_says(camera="a camera")
    assert "Starting" in (page := phone.get("/").text) and "first person" not in page
    empty = Status(camera="a camera", model_problem="There is no model.")
    assert door_state(empty, False, [], []).line == "It knows nobody yet."


def test_no_banner_outlasts_a_suspension(house, phone):
    phone.post("/suspend")
    assert "Face entry is suspended" in phone.get("/").text
    phone.post("/suspend")
    house.owner.resume()
    assert "is suspended" not in phone.get("/").text
    assert 'role="status"' not in phone.get(phone.post("/resume").location).text


@pytest.mark.parametrize(
    ("event", "reason", "headline"),
    [
        ("paused", "too_many_failures", "paused after several failed tries"),
        ("door_forced", None, "opened while locked"),
        ("door_held_open", None, "left open"),
        ("alert", "challenges_failed", "may be a recording"),
        ("alert", "lock_jammed", "The lock had a fault"),
    ],
)
def test_an_alarm_stays_on_home_until_it_is_seen(house, phone, door_says, event, reason, headline):
    door_says(**WATCHING)
    entry = log(house, event, reason)
    home = phone.get("/").text
    alarmed = "badge limited" if event == "door_forced" else "badge bad"  # a key looks the same
    assert alarmed in home
    assert all(headline in phone.get(path).text for path in ("/", "/visits", entry))
    log(house, event, reason)
    for expected in (alarmed, "badge good"):  # the second came after the page was loaded
        phone.post(re.search(r"/alarms/\d+/seen", home)[0])
        home = phone.get("/").text
        assert expected in home


def test_home_is_not_green_in_the_dark(phone, door_says):
    door_says(**WATCHING, notices=("The camera sees only darkness.",))
    assert "badge limited" in phone.get("/").text


def test_a_damaged_log_is_not_taken_for_an_empty_one(house, phone):
    house.paths.audit_log.write_text("worn out" * 99)
    assert "cannot be read" in (page := phone.get("/").text) and "Nobody has come" not in page


def test_a_suspected_forgery_has_its_own_row_with_its_cause_and_a_warning(house, phone):
    cause = "The head hid the scene."
    forgery = log(house, "denied", "not_live", resembled="s28", detail=cause, face="s28")
    log(house, "denied", "too_far", resembled="s28")
    log(house, "granted", "recognised", "s28")
    assert [visit.tries for visit in house.owner.visits().visits] == [2, 1]
    page = phone.get(forgery).text
    assert cause in page and "suspected a photo" in page and "primary" not in page
    assert phone.post(f"{forgery}/teach", name="s28").status_code == 400


def test_teaching_says_what_it_did_or_why_not(house, phone):
    visit = log(house, "denied", "unknown", face="s28")
    page = phone.finish(phone.post(f"{visit}/teach", name="s5"))
    assert "learned nothing from this visit" in page and "Replace" not in page
    assert "learned from this visit" in phone.finish(phone.post(f"{visit}/teach", name="s28"))
    assert "became photos of <bdi>s28" in phone.get(visit).text


def test_what_is_hard_to_undo_asks_first(house, pair):
    phone = pair(person="s5", role="owner")
    phone.post("/person/s18/hours", last="2099-01-01")
    for path in ("/person/s18/hours", "/phones", "/person/s5/erase"):
        assert "data-confirm" in phone.get(path).text, path


def test_suspending_until_a_date(house, phone):
    assert "has passed" in phone.post("/suspend/until", last="2020-01-01").text
    assert "could not be read" in phone.post("/suspend/until", last="soon").text
    assert not house.owner.is_suspended()
    phone.post("/suspend/until", last="2099-05-01", last_time="18:00")
    assert "resumes by itself: Friday 1 May 2099 at 18:00" in phone.get("/").text


def test_hours_are_read_back_with_a_warning_if_they_never_come(phone):
    hours = {"days0": "0", "start": "09:00", "end": "01:00", "first": "2099-05-01"}
    page = phone.get(phone.post("/person/s5/hours", **hours, last="2099-05-04").location).text
    assert "on Mondays from 09:00 until 01:00 the next day, from Friday 1 May 2099" in page
    assert "will not open" not in page
    page = phone.get(phone.post("/person/s5/hours", **hours, last="2099-05-03").location).text
    assert "will not open" in page


def test_a_filter_is_named_and_holds_through_a_visit(house, phone):
    visit = log(house, "denied", "revoked", "s5")
    page = html.unescape(phone.get(f"/visits{(query := '?person=s5&outcome=denied')}").text)
    assert "s5, refused" in page and f'"{visit}{query}"' in page
    assert f'"/visits{query}"' in html.unescape(phone.get(visit + query).text)


def test_a_visit_s_snapshots_can_be_deleted(house, phone):
    visit = log(house, "denied", "unknown", face="s28")
    phone.post(f"{visit}/delete")
    assert not list(house.paths.snapshots.iterdir()) and "no snapshot" in phone.get(visit).text


def test_pairing_a_browser_again_replaces_its_entry(house, phone):
    link = phone.invitation()
    assert "paired already" in phone.get(link).text
    phone.send(link, data={"name": "Hall phone"})
    assert phone.is_paired and [each.name for each in Phones(house.owner).all()] == ["Hall phone"]


def test_mistakes_are_told_in_a_householder_s_words(phone, monkeypatch):
    def lose_a_file(_):
        raise FileNotFoundError(2, "No such file or directory")

    answers = [phone.post(path, name="a" * 300) for path in ("/people/add", "/person/s5/rename")]
    answers.append(phone.get("/visits/999"))
    for right in ("50", "wide"):
        box = {"left": "50", "top": "0", "right": right, "bottom": "100", "min_face": "15"}
        answers.append(phone.post("/door/aim", **box))
    for end in ("22:00", "late", ""):
        answers.append(phone.post("/notifications/choices", quiet_from="22:00", quiet_until=end))
    monkeypatch.setattr(Owner, "people", lose_a_file)
    for answer in (*answers, phone.get("/people")):
        assert answer.status_code >= 400
        alert = re.search('role="alert">(.*?)</p>', answer.text)[1]
        assert not re.search(r"255 bytes|Errno|<code>|region|quiet_", alert)


def fill_the_card(owner, *_, **__):
    Path("/dev/full").write_bytes(b"a photo")


def test_a_full_card_is_named_though_another_process_met_it(house, phone, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))
    monkeypatch.setattr(tasks, "back_up", fill_the_card)
    monkeypatch.setattr(tasks, "check_up", fill_the_card)
    for page in (phone.post("/door/backup").text, phone.finish(phone.post("/door/checks"))):
        assert "memory card is full" in page
        assert "Errno" in page and "Errno" not in unfolded(page)


def test_a_check_gives_an_installer_s_words_only_on_request(site, phone):
    finding = Finding("pin", Grade.FAIL, "Set lock.pin.")
    job = SiteJob(
        "checks", id="1", outcome=JobOutcome(findings=[finding]), ended_at=time.monotonic()
    )
    site.jobs._jobs.append(job)
    shown, folded = phone.get("/jobs/1").text.split("<details>")
    assert "unable to work the lock" in shown and "lock.pin" not in shown and "lock.pin" in folded


def test_home_folds_away_the_technical_cause_of_each_trouble(phone, door_says):
    kinds = ("camera_problem", "rules_problem", "model_problem", "log_problem", "mqtt")
    pages = [phone.get("/").text, phone.post("/lock").text]  # with no daemon
    door_says(**WATCHING, **dict.fromkeys(kinds, "run `edgeface doctor`"))
    pages.append(phone.get("/").text)
    assert pages[-1].count("edgeface doctor") == len(kinds)
    assert not any("<code>" in unfolded(page) for page in pages)


def test_the_button_that_enter_presses_uses_the_photos(phone):
    for path in ("/people/add", "/person/s5/add"):
        assert 'value="photos"' in re.search("<button.*?>", phone.get(path).text)[0]
