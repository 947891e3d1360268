"""A suspension with a date ends by itself, and never early."""

import time
from datetime import date, datetime

import pytest

from edgeface.people import clock
from edgeface.people.admission import Admission
from edgeface.store import suspension

LAST_DAY, END = date(2099, 5, 1), datetime(2099, 5, 2).timestamp()


@pytest.fixture
def set_clock(monkeypatch):
    return lambda now: monkeypatch.setattr(time, "time", lambda: now)


def is_suspended_after_a_restart(house, trust_clock=True):
    (admission := Admission(house.paths, trust_clock)).refresh()
    return admission.is_suspended()


def test_it_ends_after_its_last_day(cli, house, set_clock):
    assert cli("suspend", "--until", "2099-05-01", "--config", house.config).status == 0
    set_clock(END - 60)
    assert is_suspended_after_a_restart(house)
    set_clock(END + 1)
    assert not is_suspended_after_a_restart(house) and not house.owner.is_suspended()


def test_a_clock_that_is_not_synchronised_does_not_end_it(house, set_clock, monkeypatch):
    house.owner.suspend(LAST_DAY)
    set_clock(END + 1)
    for is_synchronised in (False, True):
        monkeypatch.setattr(clock, "is_synchronised", lambda answer=is_synchronised: answer)
        assert is_suspended_after_a_restart(house, trust_clock=False) != is_synchronised


def test_a_clock_that_leaps_ahead_does_not_end_it(house, set_clock):
    house.owner.suspend(LAST_DAY)
    (admission := Admission(house.paths, trust_clock=True)).refresh()
    set_clock(END + 1)
    admission.refresh()
    assert admission.is_suspended()


def test_a_later_suspension_with_no_date_outlasts_it(house, set_clock):
    house.owner.suspend(LAST_DAY)
    suspension.suspend(house.paths, "remote")
    assert house.owner.suspended_until() is None
    set_clock(END + 1)
    assert is_suspended_after_a_restart(house)
    assert suspension.suspended_by(house.paths) == {"remote"}


@pytest.mark.parametrize("until", ['{"a": "soon"}', '{"a": NaN}', '{"a": null}', "3"])
def test_a_damaged_end_never_comes(house, until):
    house.paths.suspension.write_text(f'{{"version": 2, "by": ["a"], "until": {until}}}')
    assert is_suspended_after_a_restart(house)


@pytest.mark.parametrize("until", ["2020-01-01", "soon", "", "9999-12-31"])
def test_a_wrong_date_changes_nothing(cli, house, until):
    assert cli("suspend", "--until", until, "--config", house.config).status != 0
    assert not house.owner.is_suspended()
