import json
import math
import re
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edgeface.common.names import check_name, safe_id
from edgeface.errors import EdgefaceError, InputError
from edgeface.people import clock
from edgeface.people.admission import Admission
from edgeface.rules.hours import Hours, parse_date, parse_hours
from edgeface.rules.schedule import Schedule, describe, strictest

FRIDAY = date(2027, 3, 5)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("Mon - Wed  9:00 \N{EN DASH} 17.30", "mon,tue,wed 09:00-17:30"),
        ("tuesday, thurs 08:00-12:00", "tue,thu 08:00-12:00"),
        ("sat-mon", "mon,sat,sun 00:00-24:00"),
        ("weekends 18:00-00:00", "sat,sun 18:00-00:00"),
        ("22:00-6:00", "daily 22:00-06:00"),
        ("9am-5pm", "daily 09:00-17:00"),
        ("Mon-Fri, 9:00-17:00", "mon,tue,wed,thu,fri 09:00-17:00"),
        ("Tuesdays and Thursdays 1-4:30 p.m.", "tue,thu 13:00-16:30"),
        ("tue/thu 0900-1700", "tue,thu 09:00-17:00"),
        ("sat noon to midnight", "sat 12:00-00:00"),
    ],
)
def test_hours_as_people_type_them(typed, meant):
    assert str(parse_hours(typed)) == meant


@pytest.mark.parametrize(
    "typed",
    ["", "9-5", "9:00-5:00", "13pm-2pm", "t 09:00-10:00", "mon-", "09:00-09:00", "09:60-25:00"],
)
def test_unclear_hours_are_refused(typed):
    with pytest.raises(InputError):
        parse_hours(typed)


@pytest.mark.parametrize("typed", ["12:30-4:30", "9-5", "1:00-4:00", "13:00-5:00", "11-10:30"])
def test_both_spellings_of_a_doubtful_span_are_offered_and_accepted(typed):
    with pytest.raises(InputError, match="two things") as refusal:
        parse_hours(f"tue {typed}")
    afternoon, night = map(parse_hours, re.findall(r"[\d:]+-[\d:]+(?:am)?", str(refusal.value))[1:])
    assert (afternoon.end - night.end) % 1440 == 12 * 60


def test_a_stay_may_begin_and_end_at_a_time():
    stay = Schedule(first=parse_date("2027-03-05 6pm"), last=parse_date("2027-03-07T11:00"))
    moments = ["2027-03-05 17:59", "2027-03-05 18:00", "2027-03-07 10:59", "2027-03-07 11:00"]
    refused = [bool(stay.refusal_at(datetime.fromisoformat(now))) for now in moments]
    assert refused == [True, False, False, True]


@pytest.mark.parametrize(
    "typed", ["01/02/2027", "2027-02-30", "2027-03-05 6:00", "friday", "0027-03-05", ""]
)
def test_unclear_dates_are_refused(typed):
    with pytest.raises(InputError):
        parse_date(typed)


@given(st.frozensets(st.integers(0, 6), min_size=1), st.integers(0, 1439), st.integers(1, 1439))
@settings(derandomize=True, max_examples=50, deadline=None)
def test_hours_cover_just_the_minutes_after_each_start(days, start, length):
    hours = Hours(days, start, (start + length) % 1440)
    assert Hours.from_stored(str(hours)) == hours
    inside = {(day * 1440 + start + step) % 10_080 for day in days for step in range(length)}
    edges = [day * 1440 + start + step for day in range(7) for step in (-1, 0, length - 1, length)]
    for minute in edges:
        now = datetime(2027, 3, 1) + timedelta(minutes=minute)
        assert bool(hours.began_on(now)) == (minute % 10_080 in inside)


@pytest.mark.parametrize(
    ("now", "refusal"),
    [
        ("2027-03-05 01:00", "outside_dates"),  # Thursday's night
        ("2027-03-05 21:59", "outside_hours"),
        ("2027-03-05 22:00", None),
        ("2027-03-06 01:59", None),
        ("2027-03-06 02:00", "outside_dates"),
        ("2027-03-06 22:00", "outside_dates"),
    ],
)
def test_a_night_belongs_to_the_day_it_began_on(now, refusal):
    rule = Schedule(hours=(parse_hours("22:00-02:00"),), first=FRIDAY, last=FRIDAY)
    assert rule.refusal_at(datetime.fromisoformat(now)) == refusal


def test_a_stay_includes_both_its_days_whole():
    rule = Schedule(first=FRIDAY, last=FRIDAY + timedelta(1))
    moments = ["2027-03-04 23:59", "2027-03-05 00:00", "2027-03-06 23:59", "2027-03-07 00:00"]
    refused = [bool(rule.refusal_at(datetime.fromisoformat(now))) for now in moments]
    assert refused == [True, False, False, True]


@pytest.mark.parametrize(("night", "open_hours"), [("03-20", 8), ("03-27", 7), ("10-30", 9)])
def test_hours_follow_the_wall_clock_when_it_changes(night, open_hours):
    rule = Schedule(hours=(parse_hours("sat 22:00-06:00"),))
    noon = datetime.fromisoformat(f"2027-{night} 12:00").replace(tzinfo=UTC)
    moments = [(noon + timedelta(hours=n)).astimezone(ZoneInfo("Europe/Berlin")) for n in range(24)]
    assert sum(rule.refusal_at(now) is None for now in moments) == open_hours


@pytest.mark.parametrize(
    "name", ["", " ", "..", "../x", "a/b", ".Ana", "a\nb", "x" * 120, "Unknown", "Ana\u200e"]
)
def test_names_that_would_break_a_folder_or_training_are_refused(name):
    with pytest.raises(InputError):
        check_name(name)


@given(st.lists(st.text(max_size=8) | st.sampled_from(["Zoë", "Zoe", "zoe", "李"]), unique=True))
@settings(derandomize=True)
def test_any_names_give_safe_and_different_ids(names):
    ids = set(map(safe_id, names))
    assert len(ids) == len(names)
    assert all(each.isascii() and each.replace("_", "").isalnum() for each in ids)


def admission_of(house, model, **options):
    (admission := Admission(house.paths, **options)).prepare(model)
    admission.use(model)
    return admission


def test_until_the_clock_is_set_only_restricted_people_are_refused(house, monkeypatch, tmp_path):
    monkeypatch.setattr(clock, "TIMESYNCD_MARK", tmp_path / "synchronized")
    monkeypatch.setenv("PATH", str(tmp_path))
    house.owner.schedule("s5", Schedule(first=date(2000, 1, 1)))
    admission = admission_of(house, house.model)
    assert [admission.refusal(name) for name in ("s18", "s5")] == [None, "clock_not_set"]
    assert "clock" in admission.problem()
    clock.TIMESYNCD_MARK.touch()
    assert admission.refusal("s5") is None


def test_a_revocation_holds_for_any_spelling(house):
    house.owner.rename("s5", "Zoë Ng")
    house.owner.revoke("ZOE\N{COMBINING DIAERESIS}  ng")
    assert house.refusals()["Zoë Ng"] == "revoked"


@pytest.mark.parametrize("valid_seconds", [0, math.inf])
def test_the_thread_that_asks_reads_no_file(house, valid_seconds):
    def note(event, _):
        if watching and event in ("open", "sqlite3.connect", "subprocess.Popen"):
            readers.add(threading.current_thread())

    house.owner.schedule("s5", Schedule(first=date(2000, 1, 1)))
    admission, readers, watching = admission_of(house, house.model), set(), True
    admission.valid_seconds = valid_seconds
    sys.addaudithook(note)
    admission.refusal("s5"), admission.is_suspended()
    watching = False
    assert threading.current_thread() not in readers


def stored(*people):
    entry = {"revoked": False, "hours": [], "first": None, "last": None}
    return json.dumps({"version": 1, "people": [entry | person for person in people]})


@pytest.mark.parametrize(
    "content",
    [
        *("", "[]", '{"version": 9, "people": []}', stored({"name": 1})),
        stored({"name": "Ana", "revoked": True}, {"name": "ANA"}),
        stored({"name": "Ana", "revoked": True}).replace('"hours"', '"revoked": false, "hours"'),
    ],
)
def test_old_rules_that_cannot_be_read_let_nobody_in_and_are_not_overwritten(house, content):
    house.paths.old_rules.write_text(content)
    assert admission_of(house, house.model).refusal("s5") == "rules_unreadable"
    with pytest.raises(EdgefaceError, match=r"people\.json"):
        house.owner.revoke("s5")
    assert house.paths.old_rules.read_text() == content


@pytest.mark.parametrize("damage", ["deleted", "emptied", "junk", "link"])
def test_a_lost_database_lets_nobody_in_until_a_backup_is_restored(house, damage):
    house.owner.revoke("s5")
    archive, path = house.backup(), house.paths.database
    path.unlink()
    if damage == "link":
        path.symlink_to("unmounted/household.sqlite")
    elif damage != "deleted":
        path.write_bytes(b"junk" * 100 * (damage == "junk"))
    assert admission_of(house, house.model).refusal("s5") == "rules_unreadable"
    if damage != "link":
        house.owner.restore(archive, same_camera=True)
        assert [name for name, why in house.refusals().items() if why] == ["s5"]


def test_changes_made_at_the_same_time_are_all_kept(house):
    stay = Schedule(last=FRIDAY)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: house.owner.schedule(f"p{n}", stay, new=True), range(24)))
    assert len(house.owner.people()) == 24 + 5


def test_two_schedules_are_shown_as_what_both_allow():
    weekdays, mondays, sundays = (
        Schedule((parse_hours(text),)) for text in ("weekdays", "mon 9am-5pm", "sun")
    )
    assert strictest([weekdays, Schedule(last=FRIDAY), mondays]) == Schedule(
        mondays.hours, None, FRIDAY
    )
    assert describe([weekdays, mondays]) == str(mondays)
    assert str(weekdays) in describe([weekdays, sundays]) and "sun" in describe([weekdays, sundays])
