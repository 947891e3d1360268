"""Stories of log rows, and the notifications that they give."""

import random

import pytest

from edgeface.audit.store import Row
from edgeface.events import Cause, Denial, Kind
from edgeface.notify.incidents import HOLD_SECONDS, VISIT_SECONDS, Incidents

STRANGER = ("denied", "unknown")
LET_IN = [("granted", "recognised", "ana"), ("unlocked", "face", "ana")]
BY_PHONE = [("granted", "phone", "ana"), ("unlocked", "phone", "ana")]


def row(time, event, reason=None, person=None):
    return Row(None, time, event, None, reason, "{}", None, "camera", False, None, person_id=person)


def told(*story, is_quiet=False):
    """A number in the story lets that many seconds pass."""
    incidents, now, found = Incidents(), 0.0, []
    for step in (*story, 1000):
        if isinstance(step, tuple):
            incidents.add(row(now, *step), now, is_quiet)
        else:
            found += incidents.release(now := now + step)
    return found


def summary(*story):
    return [(each.occasion, *each.people) for each in told(*story)]


@pytest.mark.parametrize(
    ("story", "expected"),
    [
        ([("denied", "unknown")], [("stranger",)]),
        ([("denied", "face_covered"), 3, ("denied", "unknown")], [("stranger",)]),
        ([("denied", "too_dark"), HOLD_SECONDS + 1, ("denied", "unknown")], [("stranger",)]),
        ([("denied", "unknown"), 15, ("denied", "unknown")], [("stranger",), ("stranger",)]),
        ([("denied", "passing"), ("denied", "too_far"), ("denied", "just_opened", "ana")], []),
        ([("denied", "unknown"), 3, *LET_IN], [("arrival", "ana")]),
        ([("denied", "too_dark", "ana"), 3, *LET_IN], [("arrival", "ana")]),
        ([*LET_IN, 8, *LET_IN], [("arrival", "ana")]),
        ([*LET_IN, VISIT_SECONDS, *LET_IN], [("arrival", "ana")] * 2),
        ([*LET_IN, 2, ("denied", "unknown")], [("arrival", "ana"), ("stranger",)]),
        ([("denied", "revoked", "bo"), 2, *LET_IN], [("refused", "bo"), ("arrival", "ana")]),
        ([("denied", "unknown"), 2, ("denied", "outside_hours", "bo")], [("refused", "bo")]),
        ([("denied", "too_dark", "bo"), 2, ("denied", "not_live", "bo")], [("forgery", "bo")]),
        (
            [("denied", "not_live", "bo"), 12, ("alert", "challenges_failed", "bo")],
            [("forgery", "bo")],
        ),
        ([("denied", "not_live", "ana"), 6, *LET_IN], [("forgery", "ana")]),
        ([("denied", "too_dark", "ana"), 5, *BY_PHONE], [("arrival", "ana")]),
        ([("denied", "not_live", "ana"), 5, *BY_PHONE], [("forgery", "ana"), ("arrival", "ana")]),
        ([STRANGER, 3, ("enrolment_started",), STRANGER, 20, ("enrolment_ended",), STRANGER], []),
        ([("enrolment_ended",), HOLD_SECONDS, STRANGER], [("stranger",)]),
        ([("enrolment_ended",), ("denied", "not_live", "bo")], [("forgery", "bo")]),
        ([("unlocked", "exit_button"), ("locked", "timeout")], []),
        (
            [LET_IN[0], 9, ("alert", "lock_silent"), ("unlock_failed", "lock_silent", "ana")],
            [("lock_failed", "ana")],
        ),
        (
            [LET_IN[0], 9, ("unlock_failed", "lock_jammed", "ana"), ("alert", "lock_jammed")],
            [("lock_failed", "ana")],
        ),
        ([("door_held_open",), ("alert", "door_open")], [("left_open",)]),
        ([("camera_lost", "unplugged")], [("camera_lost",)]),
        ([("camera_lost", "unplugged"), 4, ("camera_restored",)], []),
    ],
)
def test_a_visit_or_a_fault_gives_one_notification(story, expected):
    assert summary(*story) == expected


def test_a_suspected_forgery_that_gets_in_after_its_alarm_is_reported_again():
    story = [("denied", "not_live", "ana"), HOLD_SECONDS + 2, *LET_IN]
    assert [each.reason for each in told(*story)] == ["not_live", "let_in_later"]


def test_a_stranger_who_keeps_trying_is_an_alarm_in_quiet_hours():
    story = [("denied", "unknown"), 8, ("paused", "too_many_failures")]
    assert [each.is_alarm for each in told(*story)] == [False]
    assert [each.is_alarm for each in told(*story, is_quiet=True)] == [True]


def test_whatever_else_happens_a_suspected_forgery_is_reported():
    chance = random.Random(0)
    steps = [*LET_IN, 1, 5, 20, (Kind.PAUSED, Cause.TOO_MANY_FAILURES)]
    steps += [("denied", reason, who) for reason in Denial for who in (None, "ana", "bo")][::5]
    for _ in range(2000):
        story = chance.choices(steps, k=8)
        story.insert(chance.randrange(9), ("denied", "not_live", "ana"))
        assert ("forgery", "ana") in summary(*story), story
