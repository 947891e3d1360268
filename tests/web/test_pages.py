"""The pages, on a door's files with no daemon."""

import csv
import html
import io
import re
import threading
import time
from contextlib import suppress
from datetime import date, datetime
from urllib.parse import quote, unquote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edgeface.audit import store
from edgeface.audit.reports import Pictures
from edgeface.audit.search import Search
from edgeface.audit.snapshots import Snapshots
from edgeface.control.jobs import CancelledError
from edgeface.control.status import Status
from edgeface.demo.orl import orl_face
from edgeface.events import AWAITING_LOCK
from edgeface.people.owner import Owner
from edgeface.rules.hours import Hours
from edgeface.rules.schedule import Schedule
from edgeface.store.opening import changing
from edgeface.vision.portraits import encode
from edgeface.web import schedule_form, wording
from rig.door import wait_until


def log_visits(house, *visits):
    start = time.time() - 60 * len(visits)
    rows = [
        store.Row(None, start + 60 * n, event, person, reason, "{}", None, "camera", False, None)
        for n, (event, person, reason) in enumerate(visits)
    ]
    store.append(house.paths.audit_log, rows)


def uploads(files):
    return [(io.BytesIO(file.read_bytes()), "../image.jpg") for file in files]


def test_home_does_not_call_a_stopped_door_locked(phone):
    page = phone.get("/").text
    assert "The door is not running" in page and "Locked and watching" not in page


@pytest.mark.parametrize("name", ["<img src=x onerror=\"a()\"> & 'co'", "add", "50% #1?\\ {{7*7}}"])
def test_a_name_stays_text_on_every_page(house, pair, name):
    phone = pair(name)
    house.owner.rename("s5", name)
    log_visits(house, ("granted", name, None))
    own, number = f"/person/{quote(name)}", house.owner.visits().visits[0].id
    links = re.findall('href="(.*?)"', phone.get("/people").text)
    assert f"/person/{name}" in [unquote(html.unescape(link)) for link in links]
    lists = ["/", "/people", "/visits", f"/visits/{number}", "/phones"]
    for path in lists + [own + end for end in ("", "/hours", "/rename", "/erase", "/add")]:
        page = phone.get(path).text
        assert name in html.unescape(page) and "<img src=x" not in page, path


def test_photos_enrol_a_guest_with_dates_and_a_verdict_for_each(house, phone):
    files = uploads(house.pictures("s1") + house.pictures("s26", [1]))
    files.append((io.BytesIO(b"junk"), "notes.txt"))
    page = phone.finish(phone.post("/people/add", name="Guest", photos=files, last="2099-05-01"))
    assert "The door knows" in page and page.count(">Used<") == 5
    assert "does not look like the rest" in page and "is not a JPEG" in page
    assert house.owner.person("Guest").rule.schedule == Schedule(last=date(2099, 5, 1))
    assert not list(house.paths.state.glob(".edgeface-*"))
    (row,) = Search(house.paths.audit_log).newest(1)
    assert (row.reason, row.person, row.source) == ("enrolled", "Guest", "phone Hall phone")


def test_a_wrong_face_is_refused_in_the_site_s_own_words(house, phone):
    before = house.model.checksum
    page = phone.finish(phone.post("/person/s28/add", photos=uploads(house.pictures("s26"))))
    assert "Replace the face" in page and "--replace" not in page
    assert house.model.checksum == before


@pytest.mark.parametrize(
    ("fields", "problem"),
    [
        ({"name": "S28"}, "already someone called s28"),
        ({"name": "Unknown"}, "cannot be a name"),
        ({"name": "Ana"}, "Choose some photos"),
        ({"name": "Ana", "source": "camera"}, "not running"),
        ({"name": "Ana", "start": "09:00", "end": "17:00"}, "at least one day"),
        ({"name": "Ana", "days0": "1", "start": "09:00", "end": ""}, "both a start and an end"),
        ({"name": "Ana", "days0": "9", "start": "", "end": ""}, "could not be read"),
        ({"name": "Ana", "first": "2030-01-02", "last": "2030-01-01"}, "before the first"),
        ({"name": "Ana", "first": "0027-03-05"}, "all four digits"),
        ({"name": "Ana", "last_time": "12:00"}, "no date"),
    ],
)
def test_a_wrong_form_says_why_and_keeps_what_was_typed(phone, fields, problem):
    answer = phone.post("/people/add", **fields)
    assert answer.status_code == 400 and problem in answer.text
    assert f'value="{fields["name"]}"' in answer.text


@pytest.mark.parametrize("wrong", [{"right": "5"}, {"min_face": "nan"}, {"top": "high"}])
def test_a_wrong_aim_is_refused(house, phone, wrong):
    aim = {"left": 10, "top": 0, "right": 90, "bottom": 100, "min_face": 20}
    assert phone.post("/door/aim", **aim | wrong).status_code == 400
    assert not house.paths.overrides.exists()


MINUTES = st.tuples(st.integers(0, 1439), st.integers(1, 1440)).filter(lambda s: s[0] != s[1])
HOURS = st.builds(lambda d, s: Hours(d, *s), st.frozensets(st.integers(0, 6), min_size=1), MINUTES)


def days(year):
    moments = st.datetimes(datetime(year, 1, 1), datetime(year, 12, 31))
    to_the_minute = moments.map(lambda at: at.replace(second=0, microsecond=0))
    return st.none() | moments.map(datetime.date) | to_the_minute


@settings(max_examples=50, deadline=None, derandomize=True)
@given(st.builds(Schedule, st.lists(HOURS, max_size=3).map(tuple), days(2027), days(2028)))
def test_saving_the_pickers_untouched_keeps_the_schedule(schedule):
    assert schedule_form.from_fields(schedule_form.to_fields(schedule)) == schedule


def test_hours_read_as_people_say_them():
    hours = Hours(frozenset({0, 1, 2, 5}), 540, 1020), Hours(frozenset({6}), 0, 1440)
    assert wording.limits_of(Schedule(hours)) == "Mon\u2013Wed, Sat 09:00\u201317:00, Sun"


GRANT = ("granted", "s5", "recognised", AWAITING_LOCK)
OPENED = ("unlocked", "s5", "face", None)
FAILED = ("unlock_failed", "s5", "lock_silent", "Check its battery.")


@pytest.mark.parametrize(
    ("rows", "headline", "opened"),
    [
        ([GRANT, OPENED], "Let in", True),
        ([GRANT, FAILED, OPENED], "Let in", True),
        ([GRANT, ("unlock_sent", "s5", "face", None)], "the lock was told to open", True),
        ([GRANT, FAILED], "Recognised, but the lock did not open", False),
        ([GRANT, FAILED, GRANT, OPENED], "Recognised, but the lock did not open", False),
        ([GRANT, ("unlocked", None, "exit_button", None)], "has not confirmed", False),
        ([GRANT, ("ready", None, None, None), GRANT, OPENED], "has not confirmed", False),
        ([("unlocked_externally", None, "keypad", None)], "Unlocked with the keypad", True),
        ([("someone_in_the_dark", None, None, None)], "Someone was there in the dark", False),
    ],
)
def test_an_entry_says_only_what_the_lock_confirmed(house, phone, rows, headline, opened):
    store.append(
        house.paths.audit_log,
        [
            store.Row(None, time.time(), *row, "{}", None, "camera", False, None, None, detail)
            for *row, detail in rows
        ],
    )
    first = house.owner.visits().visits[-1]
    assert first.opened == opened
    page = phone.get(f"/visits/{first.id}").text
    assert headline in page and headline in phone.get("/visits").text
    assert ("Let in" in page) == (headline == "Let in")
    among_those_let_in = f'"/visits/{first.id}?' in phone.get("/visits?outcome=granted").text
    assert among_those_let_in == (first.granted and opened)


def test_home_shows_notices_and_does_not_guess_where_the_bolt_is(phone, monkeypatch):
    status = Status(locked=False, bolt="unknown", notices=("The lens is <misted>.",))
    monkeypatch.setattr(Owner, "status", lambda _: status)
    page = phone.get("/").text
    assert "Not known to be locked" in page and "The lens is &lt;misted&gt;." in page


def test_visits_are_paged_filtered_explained_and_exported(house, phone):
    log_visits(house, *[("granted", "s28", None)] * 35, ("denied", "s5", "outside_hours"))
    first = phone.get("/visits").text
    older = phone.get(html.unescape(re.search('href="([^"]*before=.*?)"', first)[1])).text
    assert (first.count('class="row"'), older.count('class="row"')) == (30, 6)
    refused = phone.get("/visits?outcome=denied").text
    (link,) = re.findall(r'href="(/visits/\d+)', refused)
    assert "Change their hours" in phone.get(link).text
    assert "No visit matches" in phone.get("/visits?last=2020-01-01").text
    exported = phone.get("/visits.csv?person=s5").data.decode("utf-8-sig")
    assert [row["reason"] for row in csv.DictReader(io.StringIO(exported))] == ["outside_hours"]
    for query in ("first=soon", "before=-1", f"before={10**30}", "last=0001-01-01", "person=%00"):
        assert phone.get(f"/visits?{query}").status_code in (200, 400), query


@pytest.mark.parametrize("damaged", ["model", "database"])
def test_visits_and_phones_outlast_a_damaged_file(house, phone, damaged):
    if damaged == "model":  # before it was ever imported
        house.paths.database.unlink(missing_ok=True)
        house.paths.old_rules.unlink(missing_ok=True)
    getattr(house.paths, damaged).write_text("{" * 200)
    for path in ("/", "/visits", "/door", "/phones"):
        assert phone.get(path).status_code == 200, path
    assert getattr(house.paths, damaged).name in phone.get("/people").text


def test_a_refused_visit_teaches_the_door(house, phone):
    pictures = Pictures([encode(orl_face("s28", 6))], True)
    folder = Snapshots(house.paths.snapshots).add(pictures, time.time(), None, 1e9)
    cells = time.time(), "denied", None, "unknown", "{}", None, "camera", False, folder, "s28"
    store.append(house.paths.audit_log, [store.Row(None, *cells)])
    visit = f"/visits/{house.owner.visits().visits[0].id}"
    assert "This was s28" in phone.get(visit).text
    assert phone.get(f"{visit}/pictures/0").data == pictures.jpegs[0]
    assert "The door knows" in phone.finish(phone.post(f"{visit}/teach", name="s28"))
    assert len(house.owner.photos("s28")) == 1


def test_an_erased_person_leaves_the_list_and_their_name_is_a_new_person_s(house, phone):
    house.owner.rename("s5", "Guest")
    log_visits(house, ("granted", "s5", None))
    assert "Latest visits" in phone.get("/person/Guest").text
    phone.post("/person/Guest/erase")
    assert not re.search("Erased|s5", phone.get("/people").text)
    page = phone.finish(
        phone.post("/people/add", name="Guest", photos=uploads(house.pictures("s1")))
    )
    assert "Any time" in page and "Latest visits" not in phone.get("/person/Guest").text


def test_a_revocation_and_a_suspension_wait_for_no_job(house, site, phone):
    with site._one_call, house.owner.job("backup") as job, changing(house.paths, job):
        for path in ("/person/s5/revoke", "/person/s18/hours", "/suspend"):
            assert phone.post(path, last="2020-01-01").status_code == 303
        assert house.owner.person("s5").rule.revoked and house.owner.is_suspended()


def test_a_job_from_the_command_line_is_followed_and_cancelled_from_a_phone(house, phone):
    def back_up():
        with suppress(CancelledError), house.owner.job("backup") as job:
            while True:
                job.step("Packing", 1, 2)
                time.sleep(0.01)

    (worker := threading.Thread(target=back_up, daemon=True)).start()
    link = wait_until(lambda: re.search(r'"(/jobs/\w+)".*Making a backup', phone.get("/").text))[1]
    wait_until(lambda: phone.get(f"{link}/step").json["text"] == "Packing")
    assert "command line" in phone.get(link).text
    assert "It was cancelled" in phone.get(phone.post(f"{link}/cancel").location).text
    worker.join()


def test_a_cancelled_enrolment_says_what_became_of_it(house, site, phone):
    started = phone.post("/people/add", name="Ana", photos=uploads(house.pictures("s1")))
    wait_until(lambda: not (job := site.jobs.running) or job.step.text == "Saving")
    phone.post(f"{started.location}/cancel")
    page = phone.finish(started)
    assert ("Cancelled" in page) != ("The door knows" in page) == ("Ana" in house.names)
