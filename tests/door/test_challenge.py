"""Challenges, as people answer them and as recordings try to."""

from dataclasses import replace
from itertools import pairwise

import pytest

from edgeface.door.challenge import ANSWER_SECONDS, LONGEST_HOLD_SECONDS, SIGNALLED, Outcome
from edgeface.door.failed_challenges import REMEMBERED_SECONDS
from edgeface.door.prompter import CHALLENGES_A_VISIT
from edgeface.door.visit import Doubt
from edgeface.events import Prompt
from tests.door.stories import FPS, YAWS, Door, face

DOUBTED = face("Ada", doubt=Doubt.SCENE)
TURNS = SIGNALLED.moves


def asked(door):
    return [prompt for prompt in door.prompts if prompt in YAWS]


def failure(door):
    (denial,) = door.of_kind("denied")
    assert denial.reason == "not_live" and denial.detail.startswith(Doubt.SCENE)
    return denial.detail.removeprefix(f"{Doubt.SCENE} ")


def test_the_right_answer_opens_whatever_is_asked():
    doors = [Door(seed=seed).obey(DOUBTED) for seed in range(30)]
    assert all(door.decisions == ["Ada"] and len(asked(door)) == TURNS[0] for door in doors)
    assert len({tuple(asked(door)) for door in doors}) == 4
    firsts = [door.of_kind("prompt")[1].t for door in doors]
    assert max(firsts) - min(firsts) > 0.8 * LONGEST_HOLD_SECONDS


def test_anything_else_does_not():
    mirrored = {prompt: -yaw for prompt, yaw in YAWS.items()}
    assert failure(Door().obey(DOUBTED, yaws=mirrored)) == Outcome.WRONG_WAY
    assert failure(Door().obey(DOUBTED, yaws={})) == Outcome.UNANSWERED
    assert (
        failure(Door().obey(DOUBTED, yaws={p: y / 2 for p, y in YAWS.items()}))
        == Outcome.UNANSWERED
    )
    assert failure(Door().obey(DOUBTED, solid=False)) == Outcome.NOT_SOLID
    held = Door().seconds(1, DOUBTED)
    assert failure(held.frames(1, replace(DOUBTED, yaw=20))) == Outcome.TOO_EARLY
    assert failure(Door().seconds(1, DOUBTED).frames(1, replace(DOUBTED, track=7))) == Outcome.LOST


def test_a_solid_turn_from_before_the_prompt_answers_nothing():
    door = Door().seconds(0.3, DOUBTED)
    early = replace(DOUBTED, turned_at=door.t)
    while not door.decisions:
        door.frames(1, replace(early, yaw=YAWS.get(door.prompts[-1], 0.0)))
    assert door.decisions == ["not_live"]


def test_another_resident_cannot_answer_for_the_one_who_was_challenged():
    door = Door().seconds(0.3, DOUBTED).obey(face("Bob", doubt=Doubt.SCENE))
    assert door.decisions == ["not_live"]


def test_nobody_else_is_prompted_during_a_challenge():
    others = face(visitor=2), face(visitor=3, near=False), face("Bob", visitor=4, doubt=Doubt.SCENE)
    alone = Door().seconds(7, DOUBTED)
    assert Door().seconds(7, DOUBTED, *others).prompts == alone.prompts


@pytest.mark.parametrize("meanwhile", [[], [replace(DOUBTED, near=False)]])
def test_a_recording_cannot_choose_its_moment_by_pausing(meanwhile):
    """It is not seen for as long as any hold lasts, so that it is asked as soon as it is back."""
    opened = 0
    for seed in range(100):
        door = Door(seed=seed)
        for _ in range(2):
            door.seconds(0.8, DOUBTED)
            for _ in range(4):
                door.seconds(1.7, *meanwhile).frames(1, meanwhile[0] if meanwhile else DOUBTED)
            door.frames(1, DOUBTED).frames(3, replace(DOUBTED, yaw=20, turned_at=door.t + 0.1))
        opened += "Ada" in door.decisions
    assert opened <= 5


def test_a_screen_cannot_shed_doubts_by_changing_its_light():
    door = Door()
    for light in (40.0, 200.0) * 4:
        door.seconds(0.5, face("Ada", doubt=Doubt.NETWORK, light=light))
    assert door.of_kind("paused")


@pytest.mark.parametrize("centre", [-15.0, 15.0])
def test_turns_are_measured_from_where_the_head_was_held(centre):
    seen = replace(DOUBTED, yaw=centre)
    assert Door().obey(seen).decisions == ["Ada"]
    assert Door().obey(seen, yaws={p: y / 2 for p, y in YAWS.items()}).decisions == ["not_live"]


@pytest.mark.parametrize(("wait", "track", "opens"), [(0, 1, True), (0, 2, False), (5, 1, False)])
def test_an_answer_holds_only_for_its_own_track_and_moment(wait, track, opens):
    door = Door().frames(1, DOUBTED)
    visit = door.policy.visit(1, door.t)
    while visit.challenge:  # turned, the face is not recognised
        yaw = YAWS.get(door.prompts[-1], 0.0)
        door.frames(1, replace(DOUBTED, person=None, yaw=yaw, turned_at=door.t if yaw else -1))
    door.seconds(wait, replace(DOUBTED, person=None)).frames(1, replace(DOUBTED, track=track))
    assert ("Ada" in door.decisions) == opens


def test_a_doubt_that_flickers_still_makes_a_failure_count():
    door = Door()
    for _ in range(2):
        door.frames(1, DOUBTED).seconds(12, face("Ada", live=False)).leave()
    assert door.of_kind("alert")


@pytest.mark.parametrize("how", ["answered", "time"])
def test_failed_challenges_are_forgotten(how):
    door = Door().obey(DOUBTED, yaws={}).leave()
    if how == "answered":
        door.obey(replace(DOUBTED, visitor=2)).leave()
    else:
        door.t += REMEMBERED_SECONDS
    before = len(asked(door))
    assert door.obey(replace(DOUBTED, visitor=3)).decisions[-1] == "Ada"
    assert len(asked(door)) - before == TURNS[0]


def test_a_head_may_turn_out_of_sight_and_come_back():
    door, track, turned_at = Door(), 1, -1.0
    while not door.decisions:
        if yaw := YAWS.get((door.prompts or [None])[-1]):
            door.frames(1, replace(DOUBTED, track=track, yaw=yaw)).seconds(1.2)
            assert door.prompts[-1] == "look_straight" or door.decisions
            track, turned_at = track + 1, door.t
        door.frames(1, replace(DOUBTED, track=track, turned_at=turned_at))
    assert door.decisions == ["Ada"]


def test_the_bound_on_a_recording_holds_over_all_of_a_visits_tries():
    each_turn = ANSWER_SECONDS / LONGEST_HOLD_SECONDS / 2
    assert sum(each_turn**turns for turns in TURNS[:CHALLENGES_A_VISIT]) < 1 / 20


@pytest.mark.parametrize("ways", [(20, 20), (20, -20)])
@pytest.mark.parametrize("period", [4.5, 7.0])
def test_a_recording_of_a_turning_head_passes_at_most_one_visit_in_twenty(ways, period):
    opened, visits = 0, 400
    for seed in range(1000, 1000 + visits):
        door, turned_at = Door(seed=seed), -1.0
        for frame in range(round(5 * period * FPS)):
            turns, into = divmod(frame / FPS, period)
            yaw = ways[int(turns) % 2] if into > period - 1 else 0
            turned_at = door.t if yaw else turned_at
            door.frames(1, replace(DOUBTED, yaw=yaw, turned_at=turned_at))
        opened += "Ada" in door.decisions
    assert opened <= visits / 20


def test_failed_challenges_earn_an_alert_and_ever_longer_pauses_and_challenges():
    door = Door()
    for visitor in range(60):
        door.seconds(12, replace(DOUBTED, visitor=visitor)).leave()
    alerts = door.of_kind("alert")
    gaps = [later.t - earlier.t for earlier, later in pairwise(alerts)]
    assert len(alerts) >= 4 and alerts[0].resembled == "Ada"
    assert all(later > 1.5 * earlier for earlier, later in pairwise(gaps))
    assert door.frames(1, face("Bob", visitor=99)).decisions[-1] == "Bob"  # who needs none

    door.t += REMEMBERED_SECONDS / 2
    before = len(asked(door))
    assert door.obey(replace(DOUBTED, visitor=100), 90).decisions[-1] == "Ada"
    assert len(asked(door)) - before == TURNS[-1]


def test_staying_gives_only_so_many_challenges():
    door = Door().seconds(1000, DOUBTED)
    assert len(asked(door)) == CHALLENGES_A_VISIT and door.decisions == ["not_live", "paused"]


def test_leaving_after_a_prompt_counts_as_failing_but_not_before():
    door = Door()
    for visitor in range(3):
        door.seconds(0.4, replace(DOUBTED, visitor=visitor)).leave(200)
    assert not door.of_kind("alert")
    for count in (1, 2):
        while len(asked(door)) < count:
            door.frames(1, replace(DOUBTED, visitor=10 + count))
        door.leave()
    assert door.of_kind("alert")


def test_in_the_dark_it_asks_for_light_first_and_opens_when_there_is_some():
    dark = face("Ada", doubt=Doubt.NETWORK, hindrance=Prompt.MORE_LIGHT, light=20.0)
    door = Door().seconds(2, dark)
    assert door.prompts == ["more_light", "look_straight"]
    visit = door.policy.visit(1, door.t)
    assert door.frames(1, replace(dark, hindrance=None, light=120.0)) and visit.round == 1
    assert door.frames(1, face("Ada")).decisions == ["Ada"]
