"""Stories at the door: observations a frame, and the decisions that they must bring."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edgeface.door.limits import (
    AWAY_SECONDS,
    FAILURE_SECONDS,
    FAILURES_TO_PAUSE,
    LEAVING_SECONDS,
    PAUSE_SECONDS,
    VERIFICATIONS_A_MINUTE,
    VerifierBudget,
)
from edgeface.door.policy import (
    BACKGROUND_SECONDS,
    PATIENCE_SECONDS,
    REQUEST_SECONDS,
    TRIES_A_VISIT,
    TRY_SECONDS,
)
from edgeface.door.visit import Doubt, Observation
from edgeface.events import Prompt
from tests.door.stories import Door, face

ADA = face("Ada")
VISIT_SECONDS = TRIES_A_VISIT * TRY_SECONDS + 0.5


def test_a_live_resident_opens_once_a_hold():
    door = Door().frames(1, ADA)
    assert door.decisions == ["Ada"]
    door.seconds(60, ADA).seconds(1).seconds(2, face("Ada", track=2))
    assert door.seconds(2, face("Ada", visitor=3)).decisions == ["Ada"]
    assert door.leave().seconds(1, face("Ada", visitor=4)).decisions == ["Ada"] * 2


def test_two_residents_each_get_their_grant():
    assert Door().seconds(1, ADA, face("Bob", visitor=2)).decisions == ["Ada", "Bob"]


@pytest.mark.parametrize(
    ("reason", "seconds", "seen"),
    [
        ("unknown", 2, face()),
        ("passing", 0.5, face()),
        ("too_far", 2, face("Ada", near=False)),
        ("not_live", 2, face("Ada", live=False)),
        ("bad_score", 2, face(has_bad_score=True)),
        ("too_dark", 5, face(resembled="Ada", hindrance=Prompt.MORE_LIGHT)),
        ("too_blurry", 5, face(hindrance=Prompt.HOLD_STILL, scores={})),
        ("unknown", 5, face(hindrance=Prompt.MORE_LIGHT)),
        ("unknown", 5, face(resembled="Ada")),
    ],
)
def test_every_denial_has_its_reason_and_comes_once(reason, seconds, seen):
    assert Door().seconds(seconds, seen).leave().decisions == [reason]


def test_a_flicker_is_no_visit():
    assert Door().frames(2, face()).leave().events == []


def test_a_not_live_row_names_the_resident_the_cause_and_the_deciding_scores():
    scores = {"verifier": 0.8, "liveness": 0.95}
    (still,) = Door().seconds(2, face("Ada", False, scores=scores)).leave().of_kind("denied")
    assert (still.person, still.resembled, still.scores) == (None, "Ada", {"verifier": 0.8})
    assert "did not move" in still.detail
    seen = face("Ada", doubt=Doubt.NETWORK, scores={"verifier": 0.8, "liveness": 0.1})
    (doubted,) = Door().seconds(1, seen).leave().of_kind("denied")
    assert (doubted.scores["liveness"], doubted.detail) == (0.1, Doubt.NETWORK)


@pytest.mark.parametrize("resembled", [None, "Ada"])
def test_a_stranger_is_announced_within_three_seconds_and_can_still_be_recognised(resembled):
    door = Door().seconds(2.8, face(resembled=resembled))
    assert door.decisions == ["unknown"] and door.of_kind("denied")[0].resembled is None
    assert door.seconds(3, face()).frames(1, ADA).decisions == ["unknown", "Ada"]


def test_a_face_that_has_matched_once_gets_a_whole_try_before_it_is_called_a_stranger():
    matched = face(resembled="Ada", has_matched=True)
    assert Door().seconds(TRY_SECONDS - 0.3, matched).frames(1, ADA).decisions == ["Ada"]
    assert Door().seconds(TRY_SECONDS + 0.5, matched).decisions == ["unknown"]


@pytest.mark.parametrize(
    ("seen", "prompt"),
    [
        (face(near=False), "come_closer"),
        (face(hindrance=Prompt.MORE_LIGHT), "more_light"),
        (face(hindrance=Prompt.STEP_BACK), "step_back"),
        (face(), "turn_head"),
        (face("Ada", live=False), "turn_head"),
    ],
)
def test_whoever_waits_is_told_what_to_do(seen, prompt):
    door = Door().seconds(PATIENCE_SECONDS - 0.2, seen)
    assert door.prompts == []
    assert door.seconds(2, seen).prompts == [prompt]


def test_a_prompt_is_given_once_a_try_and_not_to_someone_who_looks_away():
    seen = face("Ada", live=False, must_turn=True)
    assert Door().frames(1, seen).prompts == ["turn_head"]
    assert Door().seconds(TRY_SECONDS + 1, seen).prompts == ["turn_head"] * 2
    assert Door().seconds(5, face(near=False, yaw=45)).prompts == []


def test_a_face_in_the_background_makes_one_row():
    door = Door()
    for visitor in range(5):
        door.seconds(0.6, face(visitor=visitor, near=False)).leave(5)
    assert door.decisions == ["too_far"]
    door.leave(BACKGROUND_SECONDS).seconds(0.6, face(visitor=9, near=False)).leave()
    assert door.decisions == ["too_far"] * 2


def test_lingering_uses_up_the_visit():
    door = Door().seconds(VISIT_SECONDS - 1, face())
    assert door.policy.is_deciding(door.policy.visit(1, door.t), door.t)
    assert door.seconds(1, face()).seconds(60, face("Ada", track=2)).decisions == ["unknown"]


@pytest.mark.parametrize(
    "before",
    [{"light": 20.0}, {"light": 250.0}, {"size": 0.15}, {"hindrance": Prompt.LOOK_STRAIGHT}],
)
def test_a_refusal_is_reconsidered_when_its_cause_has_changed(before):
    door = Door().seconds(VISIT_SECONDS + 5, face(**before))
    assert door.seconds(0.3, ADA).decisions == ["unknown", "Ada"]


def test_someone_whom_a_rule_kept_out_gets_in_when_it_is_lifted():
    rules = {"Ada": "suspended"}
    door = Door(rules.get).seconds(20, ADA)
    assert door.decisions == ["suspended"] and door.events[0].person == "Ada"
    rules.clear()
    assert door.seconds(1.3, ADA).decisions == ["suspended", "Ada"]


def test_a_revoked_resident_is_not_challenged():
    door = Door(lambda _: "revoked").seconds(5, face("Ada", doubt=Doubt.SCENE))
    (event,) = door.events
    assert (event.reason, event.person, event.resembled) == ("revoked", None, "Ada")


def test_a_stale_grant_is_not_spent():
    door = Door()
    for _ in range(3):
        door.frames(1, ADA).notice("denied", "stale_frame", "Ada")
    assert door.frames(1, ADA).decisions == ["Ada"] * 4


def callers(door, count, apart=2.2):
    for _ in range(count):
        door.seconds(1.5, face(visitor=round(door.t * 10) + 100)).leave(apart)
    return door


def test_failures_pause_the_door_and_a_waiting_resident_then_gets_in():
    door = callers(Door(), FAILURES_TO_PAUSE - 1)
    assert not door.of_kind("paused")
    (pause,) = callers(door, 1).of_kind("paused")
    assert door.seconds(PAUSE_SECONDS + 1, ADA).decisions[-2:] == ["paused", "Ada"]
    assert door.events[-1].t >= pause.t + PAUSE_SECONDS


def test_failures_expire():
    assert not callers(Door(), 12, apart=FAILURE_SECONDS / 4).of_kind("paused")


def test_tries_within_visits_count_towards_the_pause():
    door = Door()
    for visitor in range(2):
        door.seconds(VISIT_SECONDS, face(visitor=visitor)).leave()
    assert door.of_kind("paused")


def test_passers_by_do_not_count_and_a_grant_clears_the_count():
    door = Door()
    for visitor in range(0, 60, 6):
        door.seconds(0.6, face(visitor=visitor)).seconds(5, face(visitor=visitor + 1, near=False))
    for name in ("Ada", "Bob", "Cy"):
        callers(door, FAILURES_TO_PAUSE - 1).frames(1, face(name, visitor=99)).leave()
    assert not door.of_kind("paused")


def holds(door, count, seen=ADA):
    """Unused holds of five seconds, each from a grant."""
    for _ in range(count):
        door.seconds(5, seen).notice("locked", "timeout")
    return door


def test_an_unused_hold_earns_one_more_opening_and_then_only_a_challenge_does():
    door = holds(Door(), 30)
    assert door.decisions == ["Ada", "Ada", "just_opened"]
    assert not door.of_kind("paused", "alert")
    assert door.obey(ADA, 60).decisions[-1] == "Ada"


@pytest.mark.parametrize(
    "notices", [[("door_opened",), ("locked", "timeout")], [("locked", "command")]]
)
def test_a_hold_that_was_used_or_ended_by_the_owner_is_not_repeated(notices):
    door = Door().seconds(1, ADA)
    for notice in notices:
        door.notice(*notice)
    assert door.seconds(30, ADA).decisions == ["Ada", "just_opened"]


def test_stepping_out_of_view_does_not_count_as_absence_but_a_minute_does():
    door = Door()
    for visitor in range(10):
        door.seconds(1, face("Ada", visitor=visitor)).leave(AWAY_SECONDS - 10)
    assert door.decisions.count("Ada") == 2
    assert door.leave(11).frames(1, face("Ada", visitor=10)).decisions.count("Ada") == 3


def test_with_no_way_to_ask_it_opens_again_after_a_minute():
    _, second, third = holds(Door(can_prompt=False), 14).of_kind("granted")
    assert AWAY_SECONDS <= third.t - second.t < AWAY_SECONDS + 1


@pytest.mark.parametrize("way_out", [("unlocked", "exit_button"), ("door_forced",)])
def test_it_does_not_reopen_for_someone_who_has_just_left(way_out):
    door = Door().notice(*way_out).seconds(LEAVING_SECONDS).notice("door_closed").seconds(3)
    assert door.seconds(25, ADA).decisions == ["just_opened"]
    assert door.frames(1, face("Bob", visitor=2)).decisions[-1] == "Bob"


def test_with_a_request_button_it_judges_only_when_asked():
    door = Door(on_request=True).seconds(30, ADA, face(visitor=2))
    assert door.events == []
    for presses in range(1, 5):
        door.notice("requested").seconds(5, ADA).notice("locked", "timeout").seconds(5, ADA)
        assert door.decisions == ["Ada"] * presses
    door.leave().notice("requested").seconds(REQUEST_SECONDS + 1)
    assert door.seconds(2, face("Bob", visitor=3)).decisions == ["Ada"] * 4


def test_nobody_is_examined_in_a_pause_or_unasked():
    for door in (callers(Door(), FAILURES_TO_PAUSE), Door(on_request=True)):
        assert not door.policy.is_deciding(door.frames(1, face()).policy.visit(1, door.t), door.t)


def test_a_change_of_light_neither_reopens_nor_lifts_a_rule():
    lighter = face("Ada", light=250.0)
    assert Door().seconds(1, ADA).seconds(2, lighter).decisions == ["Ada"]
    door = Door({"Ada": "revoked"}.get).seconds(5, ADA).seconds(5, lighter)
    assert door.decisions == ["revoked"] and door.policy.visit(1, door.t).round == 0


def test_a_resident_who_stays_with_their_face_turned_away_is_neither_absent_nor_a_failure():
    door = holds(Door(), 2).seconds(2 * AWAY_SECONDS, face(yaw=45))
    assert door.decisions == ["Ada"] * 2 and not door.of_kind("paused")
    assert door.seconds(30, ADA).decisions == ["Ada", "Ada", "just_opened"]


def test_a_visit_counts_once_for_each_try():
    door = Door()
    for visitor in range(FAILURES_TO_PAUSE - 1):
        door.seconds(TRY_SECONDS + 1, face(visitor=visitor)).leave()
    assert not door.of_kind("paused")


def test_the_verifier_has_a_cap_a_minute():
    budget = VerifierBudget()
    spent = [t for t in range(1200) if budget.spend(t / 10)]
    assert len(spent) == 2 * VERIFICATIONS_A_MINUTE and spent[VERIFICATIONS_A_MINUTE] == 600


observations = st.builds(
    Observation,
    st.integers(0, 1),
    st.integers(0, 1),
    st.booleans(),
    st.sampled_from([None, "Ada", "Bob"]),
    st.booleans(),
    st.sampled_from([None, *Doubt]),
    yaw=st.sampled_from([-20.0, 0.0, 20.0]),
    light=st.sampled_from([20.0, 128.0]),
)
notices = st.sampled_from([("locked", "timeout"), ("door_opened",), ("requested",), ("resumed",)])


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(st.tuples(observations, st.integers(1, 60), notices), max_size=15))
def test_without_a_solid_turn_only_a_near_live_resident_whom_no_rule_bars_gets_in(runs):
    door = Door({"Bob": "revoked"}.get)
    for seen, count, notice in runs:
        before = len(door.of_kind("granted"))
        for grant in door.frames(count, seen).notice(*notice).of_kind("granted")[before:]:
            assert seen.near and seen.live and seen.person == grant.person == "Ada"
    assert all(event.reason for event in door.events)


def test_someone_like_nobody_is_asked_to_turn_once_and_told_while_they_stand_there():
    door = Door().seconds(3, face())
    assert door.decisions == ["unknown"]
    assert door.seconds(10, face()).seconds(5, face(light=20)).prompts == ["turn_head"]
