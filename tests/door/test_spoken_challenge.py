"""The challenge that a voice gives, mirrored pictures, and the count of failures."""

import cmath
from dataclasses import replace
from random import Random

import pytest

from edgeface.config.schema import Settings
from edgeface.door.challenge import ANSWER_SECONDS, LONGEST_HOLD_SECONDS, SIGNALLED, SPOKEN
from edgeface.door.daemon import Daemon
from edgeface.door.failed_challenges import (
    REMEMBERED_SECONDS,
    FailedChallenges,
    load_failed_challenges,
)
from edgeface.door.prompter import CHALLENGES_A_VISIT
from edgeface.door.visit import Doubt
from edgeface.people.admission import Admission
from edgeface.voice.phrases import phrase_for
from rig.playback import Playback
from tests.door.stories import FPS, PITCHES, YAWS, Door, face
from tests.door.test_pipeline import FRONT, standing

ADA, BOB = face("Ada", doubt=Doubt.NOTHING), face("Bob", doubt=Doubt.NOTHING, visitor=50)
BACKWARDS = {prompt: -yaw for prompt, yaw in YAWS.items()}


def asked(door):
    return [prompt for prompt in door.prompts if prompt in YAWS or prompt in PITCHES]


def moving(door, poses):
    """Each pose is the yaw and the pitch, as one complex number."""
    turned_at = -1.0
    for pose in poses:
        turned_at = door.t if abs(pose.real) > 10 else turned_at
        door.frames(1, replace(ADA, yaw=pose.real, pitch=pose.imag, turned_at=turned_at))
    return door


def test_doing_as_asked_opens_after_three_moves_in_any_of_four_directions():
    doors = [Door(seed=seed, speaks=True).obey(ADA) for seed in range(60)]
    assert all(door.decisions == ["Ada"] for door in doors)
    assert {asked(door)[0] for door in doors} == {*YAWS, *PITCHES}
    for door in doors:  # only a turn shows a solid head, so one is added if none was drawn
        assert len(asked(door)) == (3 if set(asked(door)[:3]) & set(YAWS) else 4)


def test_someone_whose_nod_is_not_seen_is_asked_for_twice_as_many_turns(monkeypatch):
    seed = next(seed for seed in range(99) if first_asked(seed) == "chin_up")
    monkeypatch.setitem(PITCHES, "chin_up", 1.0)
    door = Door(seed=seed, speaks=True).obey(ADA).obey(ADA)
    assert door.decisions == ["not_live", "Ada"]
    assert len(asked(door)[1:]) == 2 * SPOKEN.moves[1] and set(asked(door)[1:]) == set(YAWS)


def test_a_failed_challenge_is_not_spoken_as_a_refusal_while_another_follows():
    door = Door(speaks=True).seconds(30, ADA)
    said = [phrase_for(event) for event in door.of_kind("denied", "paused")]
    assert said[:2] == ["one_moment", "paused"] and "refused" not in said


def test_a_head_that_is_still_turned_gets_time_to_come_back():
    (door := Door()).failed.add("Ada", door.t)
    assert door.seconds(0.9, replace(ADA, yaw=18)).obey(ADA).decisions == ["Ada"]


def test_a_nod_counts_by_the_face_rising_too():
    door = Door(seed=next(s for s in range(99) if first_asked(s) == "chin_up"), speaks=True)
    door.seconds(1, ADA).frames(1, replace(ADA, pitch=2, height=ADA.height + 0.1 * ADA.size))
    assert door.prompts[-2:] == ["chin_up", "look_straight"] and not door.decisions


def first_asked(seed):
    return asked(Door(seed=seed, speaks=True).seconds(1, ADA))[0]


@pytest.mark.parametrize("corner", [20 + 9j, 20 - 9j, -20 + 9j, -20 - 9j])
def test_a_diagonal_answers_nothing(corner):
    for seed in range(8):
        door = moving(Door(seed=seed, speaks=True), [0] * 8 + [corner] * 10 + [0] * 15)
        assert len(asked(door)) == 1 and door.decisions == ["not_live"]


def test_a_circling_head_answers_nothing():
    circle = [cmath.exp(1j * n / 3) for n in range(300)]
    for seed in range(30):
        poses = [0] * 8 + [complex(22 * at.real, 10 * at.imag) for at in circle]
        assert "Ada" not in moving(Door(seed=seed, speaks=True), poses).decisions


def test_a_recording_of_the_right_kind_of_moves_passes_under_one_visit_in_thirty():
    opened, visits = 0, 400
    for seed in range(visits):
        moves = Random(-seed - 1).choices([20, -20, 10j, -10j], k=10)
        poses = [pose for move in moves for pose in [0] * (2 * FPS + 2) + [move] * 2]
        opened += "Ada" in moving(Door(seed=seed, speaks=True), poses).decisions
    assert 0 < opened <= visits / 30
    assert sum(4.0**-moves for moves in SPOKEN.moves[:CHALLENGES_A_VISIT]) < 1 / 30


@pytest.mark.parametrize(
    ("style", "each_move", "bound"),
    [(SPOKEN, 1 / 4, 1 / 25), (SIGNALLED, ANSWER_SECONDS / LONGEST_HOLD_SECONDS / 2, 1 / 16)],
)
@pytest.mark.parametrize("rest", [0, 3600, 6.1 * 3600, 24 * 3600])
def test_a_week_of_trying_stays_under_the_bound(style, each_move, bound, rest):
    """The resident answers twice a day meanwhile. The recording may rest after each pause."""
    failed, t, chance, answers = FailedChallenges(), 0.0, 0.0, 1
    while t < REMEMBERED_SECONDS:
        chance += each_move ** style.moves[min(failed.count("Ada", t), len(style.moves) - 1)]
        failed.add("Ada", t)
        paused_until = failed.paused_until("Ada")
        t = paused_until + rest if paused_until > t else t + 5
        if t > answers * 12 * 3600:
            failed.note_answer("Ada", t := t + 200)
            answers += 1
    assert chance < bound


def test_a_recording_of_one_resident_does_not_keep_another_from_answering():
    door = Door(speaks=True)
    for visitor in range(8):
        door.seconds(8, replace(ADA, visitor=visitor)).leave()
    assert door.failed.paused_until("Ada") > door.t
    assert "too_many_failures" not in [event.reason for event in door.of_kind("paused")]
    before = len(asked(door))
    assert door.obey(BOB).decisions[-1] == "Bob" and len(asked(door)) - before <= 4


def test_the_count_survives_a_restart_and_holds_no_name(orl_model, tmp_path):
    def visit():
        settings = {"recognition": {"liveness": "challenge"}}
        door = Playback(orl_model, 5, settings, memory=tmp_path, is_speaking=lambda: True)
        return door.play([standing(FRONT)] * 70).decisions

    assert visit() == [("denied", "not_live"), ("denied", "paused")]
    assert visit() == [("denied", "paused")]
    assert "s28" not in (tmp_path / "challenges.json").read_text()


def test_the_count_survives_a_rename(house):
    def visit():
        settings = Settings(recognition={"liveness": "challenge"})
        door = Playback(house.paths.model, 5, is_speaking=lambda: True, memory=house.paths.state)
        door.daemon = Daemon(settings, house.paths.model, None, Admission(house.paths), None, door)
        door.daemon.listeners.append(lambda report: door.events.append(report.event))
        return door.play([standing(FRONT)] * 70).decisions

    assert visit() == [("denied", "not_live"), ("denied", "paused")]
    house.owner.rename("s28", "Ana")
    assert visit() == [("denied", "paused")]


def test_a_wrong_clock_or_a_damaged_file_locks_nobody_out_for_long(tmp_path, monkeypatch):
    failed, path = FailedChallenges(), tmp_path / "challenges.json"
    for t in range(20):
        failed.add("Ada", t)
    path.write_text(failed.as_json(20))
    monkeypatch.setattr("time.time", lambda: 0.0)
    assert load_failed_challenges(path).paused_until("Ada") == 3600
    for damage in ("", "[]", '{"version": 1, "people": {"a": 3}}'):
        path.write_text(damage)
        assert load_failed_challenges(path).count("Ada", 0) == 0


def test_when_the_speaker_fails_the_indicator_takes_over_at_no_cost():
    door = Door(speaks=True).seconds(1, ADA)
    door.speaks, before = False, len(door.prompts)
    assert door.obey(ADA).decisions == ["Ada"]
    assert not set(door.prompts[before:]) & set(PITCHES) and not door.of_kind("denied")


@pytest.mark.parametrize("speaks", [False, True])
@pytest.mark.parametrize("mirrored", [False, True])
def test_it_never_accepts_both_directions(speaks, mirrored):
    for seed in range(10):
        right, wrong = (BACKWARDS, YAWS) if mirrored else (YAWS, BACKWARDS)
        options = {"seed": seed, "speaks": speaks, "mirrored": mirrored}
        assert Door(**options).obey(ADA, yaws=right).decisions == ["Ada"]
        assert Door(**options).obey(ADA, yaws=wrong).decisions == ["not_live"]


def test_a_door_that_does_not_know_of_its_mirror_tells_the_owner():
    door = Door().obey(ADA, yaws=BACKWARDS).obey(ADA, yaws=BACKWARDS)
    (alert,) = (event for event in door.of_kind("alert") if event.reason == "mirrored")
    assert "camera.mirrored" in alert.detail and door.prompter.suspects_mirror
    door.mirrored = True
    assert not door.prompter.suspects_mirror
