"""The lamp: how it may switch, what its timing proves, and whole visits in its light."""

from functools import cache
from itertools import chain, pairwise
from random import Random
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from edgeface.demo import stage, story
from edgeface.door import evidence, lamp_test, lighting
from edgeface.door.flashes import ANY_DELAY, Delay, delay_if_in_time, largest_steps, plan_flashes
from edgeface.door.lamp import Lamp, Switching
from edgeface.door.lamp_trust import WARY_SECONDS, LampTrust, load_lamp_trust
from edgeface.door.screen_check import ScreenCheck
from edgeface.door.verification import Verification
from edgeface.door.visit import LampFailure
from edgeface.recognition.antispoof import AntiSpoof
from edgeface.vision.difference import Exposure, Pair, gain_of_features
from edgeface.vision.finder import find_faces
from rig import lamp
from rig.lamp import Camera
from rig.playback import Playback, answering
from tests.door.test_pipeline import FRONT, IN, OUT, TURNED, before, head_turn, standing, street

SIZE, NIGHT, WALL = (320, 240), 0.0003, 170


def test_no_plan_makes_it_flash_more_than_three_times_in_a_second():
    random, events = Random(0), []
    light = Lamp(lambda on: None, lambda: 0.0, events.append)
    for frame in range(3000):
        t = frame / 30
        times = sorted(t + random.uniform(-0.1, 0.3) for _ in range(4))
        light.follow([Switching(at, n % 2 == 0) for n, at in enumerate(times)])
        light.catch_up(t)
    times = [event.t for event in events]
    assert len(times) > 100
    assert all(times[n + 6] - times[n] > 1 for n in range(len(times) - 6))
    assert all(one.event != other.event for one, other in pairwise(events))


def test_a_plan_cannot_leave_it_on():
    with pytest.raises(ValueError, match="end with the lamp off"):
        Lamp(print, float, print).follow([Switching(0, True)])


def is_in_time(plan, is_lit, fps, delay=ANY_DELAY):
    times = np.arange(0, plan[-1].t + delay.most + 1 / fps, 1 / fps)
    levels = [1.0 + is_lit(t) for t in times]
    steps = largest_steps(levels, len(plan))
    return delay_if_in_time(times, levels, steps, plan, delay) is not None


def following(plan, delay):
    return lambda t: sum(switching.t + delay <= t for switching in plan) % 2


@pytest.mark.parametrize("fps", [5, 10, 15, 30])
def test_light_that_follows_the_lamp_passes_only_at_a_delay_that_the_camera_can_have(fps):
    random = Random(fps)
    for _ in range(100):
        plan = plan_flashes(random, 0, False, 1 / fps, ANY_DELAY, is_wary=random.random() < 0.3)
        assert is_in_time(plan, following(plan, random.uniform(0, 0.3)), fps)
        assert not is_in_time(plan, following(plan, 0.37 + 1 / fps), fps)
        assert not is_in_time(plan, following(plan, 0.13 + 1 / fps), fps, Delay(0.03, 0.1))
        assert not is_in_time(plan, lambda t, plan=plan: not following(plan, 0.1)(t), fps)


def test_every_switching_must_come_after_one_and_the_same_delay():
    plan = [Switching(0.3 + 0.6 * n, n % 2 == 0) for n in range(4)]
    late = [plan[0], plan[1]._replace(t=plan[1].t + 0.2), *plan[2:]]
    assert is_in_time(plan, following(plan, 0.05), 15)
    assert not is_in_time(plan, following(late, 0.05), 15)
    assert not is_in_time(plan, following(plan, 0.05), 15, Delay(0.2, 0.3))


@pytest.mark.parametrize("fps", [10, 15, 30])
def test_a_steady_flicker_at_any_rate_passes_under_once_in_a_hundred(fps):
    random = Random(0)
    for rate in np.geomspace(0.4, 14, 14):
        passed = 0
        for _ in range(200):
            plan = plan_flashes(random, 0, False, 1 / fps, ANY_DELAY, is_wary=False)
            phase, duty = random.random(), random.uniform(0.2, 0.8)
            passed += is_in_time(plan, lambda t: (t * rate + phase) % 1 < duty, fps)  # noqa: B023
        assert passed <= 2, rate


def small(frames):
    return [cv2.resize(frame, SIZE, interpolation=cv2.INTER_AREA) for frame in frames]


@cache
def visit(subject="s28"):
    """They wait for the lamp, and then turn."""
    front, turned = story.poses(subject)
    return tuple(stage.visit([front, front, front, turned, front]))[5:]


@cache
def mask():
    (frame,) = small([standing(FRONT)])
    return lamp.outline(frame.shape, find_faces(frame)[0])


def real(frames, **light):
    return (lamp.real(frame, mask(), **light) for frame in small(frames))


def empty(frames, **light):
    return (lamp.real(frame, **light) for frame in small(frames))


def screen(frames, finish="glossy"):
    return (lamp.screen(frame, finish) for frame in small(frames))


def door_with_lamp(model, **options):
    return Playback(model, settings={"lamp": {"pin": 25}}, **options)


def play(door, *parts, **camera):
    return door.play(Camera(**camera).film(chain(*parts), stage.FPS, lamp.lamp_of(door)))


def prompts(door):
    return {event.reason for event in door.of_kind("prompt")}


def detail(door):
    return door.of_kind("denied")[0].detail


@pytest.fixture(params=["orl_model", "network_model"])
def model(request, monkeypatch):
    monkeypatch.setattr(AntiSpoof, "probability_live", lambda *_: 1.0)
    return request.getfixturevalue(request.param)


HALF = {"other": 0.5, "lamp": 0.5}


@pytest.mark.parametrize("delay", [0.03, 0.28])
@pytest.mark.parametrize("porch", ["plain", "dark behind", "unlit"])
def test_a_resident_gets_in_without_a_challenge_and_the_lamp_then_goes_off(model, porch, delay):
    light = {"other": NIGHT} if porch == "unlit" else HALF
    ground = {"plain": WALL, "dark behind": 0}.get(porch)
    nobody, frames = (
        list(each) if ground is None else before(ground, each) for each in (stage.empty(2), visit())
    )
    door = door_with_lamp(model)
    play(
        door, empty(nobody, **light), real(frames, **light), empty(nobody * 2, **light), delay=delay
    )
    assert door.decisions == IN and "look_straight" not in prompts(door)
    assert door.of_kind("lamp_off")[-1].t < door.now() and not door.of_kind("alert")


def test_a_porch_light_that_comes_on_during_the_test_brings_a_second_test(orl_model, monkeypatch):
    results, judge = [], lamp_test.find_lit_face
    monkeypatch.setattr(
        evidence, "find_lit_face", lambda r: results.append(judge(r)) or results[-1]
    )
    frames = before(0, stage.visit([FRONT] * 7 + [TURNED, FRONT]))
    lights = (
        lamp.real(frame, mask(), other=0.3 if number < 8 else 0.7, lamp=0.3)
        for number, frame in enumerate(small(frames)[5:])
    )
    door = play(door_with_lamp(orl_model, seed=1), empty(before(0, stage.empty(2))), lights)
    assert results[0] == LampFailure.INTERRUPTED and len(results) == 2
    assert door.decisions == IN and "look_straight" not in prompts(door)


def test_by_day_in_its_own_scene_no_test_is_needed(model):
    door = play(door_with_lamp(model), empty(stage.empty(2), lamp=0), real(visit(), lamp=0))
    assert door.decisions == IN and all(event.t < 2 for event in door.of_kind("lamp_on"))


@pytest.mark.parametrize("finish", ["glossy", "matte"])
@pytest.mark.parametrize("ground", [0, WALL])
def test_a_screen_opens_nothing(model, finish, ground):
    nobody = empty(before(ground, stage.empty(2)), lamp=0.5)
    door = play(door_with_lamp(model), nobody, screen(before(ground, visit()), finish))
    assert set(door.decisions) == set(OUT) and door.of_kind("lamp_on")[-1].t > 2


def test_a_haze_that_keeps_time_is_no_face(model, monkeypatch):
    monkeypatch.setattr(lamp_test, "gain_beside_head", lambda pair: None)
    door = door_with_lamp(model)
    play(door, empty(before(0, stage.empty(2))), screen(before(0, visit()), "matte"))
    assert door.decisions == OUT and LampFailure.NO_FACE in detail(door)


def test_the_lamp_strengthens_the_features_of_a_face_but_not_those_on_a_screen():
    (frame,) = small([standing(FRONT)])
    place = find_faces(frame)[0].placement

    def gain(light):
        both = (light[0] + light.from_lamp, light[0])
        pictures = (cv2.convertScaleAbs(each ** (1 / 2.2), alpha=200) for each in both)
        return gain_of_features(Pair(*(Exposure.of(p, 0, place, place.width) for p in pictures)))

    assert gain(lamp.real(frame, mask(), **HALF)) > 0.5
    assert abs(gain(lamp.screen(frame, "matte"))) < 0.04


def test_every_switching_must_strengthen_the_features_of_the_face(orl_model, monkeypatch):
    gains = iter([0.7, 0.7, 0.0, 0.7])
    monkeypatch.setattr(lamp_test, "gain_of_features", lambda _: next(gains))
    nobody = empty(before(0, stage.empty(2)))
    door = play(door_with_lamp(orl_model), nobody, real(before(0, visit()), **HALF))
    assert door.decisions == OUT and LampFailure.NO_FACE in detail(door)


def test_a_print_that_moves_like_a_head_is_given_away_by_its_surroundings(model):
    sheet = (lamp.real(frame, 1.0, **HALF) for frame in small(before(WALL, visit())))
    door = play(door_with_lamp(model), empty(before(WALL, stage.empty(2)), **HALF), sheet)
    assert door.decisions == OUT and LampFailure.FLAT in detail(door)


def test_the_face_that_the_lamp_lights_must_be_the_residents(model):
    """A resident's video is projected onto a stranger who stands in the same place."""
    shown, behind = (small(before(0, visit(each))) for each in ("s28", story.STRANGER))
    lights = (
        lamp.Light(lamp.linear(frame), lamp.linear(other) * 0.25)
        for frame, other in zip(shown, behind, strict=True)
    )
    door = play(door_with_lamp(model), empty(before(0, stage.empty(2))), lights)
    assert not door.of_kind("granted") and "lamp" in detail(door)


@pytest.mark.parametrize("seconds_of_daylight", [0, 6])
def test_a_screen_that_brings_the_doors_own_daylight_must_pass_the_test_too(
    model, seconds_of_daylight
):
    day, night = empty(stage.empty(2), lamp=0), empty(stage.empty(3), other=NIGHT)
    door = play(
        door_with_lamp(model), day, night, screen([*stage.empty(seconds_of_daylight), *visit()])
    )
    assert set(door.decisions) == set(OUT)


def test_dusk_that_the_exposure_hides_is_found_by_trying_the_lamp(model):
    door = play(door_with_lamp(model), empty(stage.empty(3), lamp=2), screen(visit()))
    assert door.decisions == OUT


def test_a_passed_test_does_not_outweigh_a_contradicted_scene(orl_model):
    door = play(door_with_lamp(orl_model), empty([street()] * 30, **HALF), real(visit(), **HALF))
    assert door.decisions == OUT and "scene" in detail(door)


@pytest.mark.parametrize(("found", "is_passed"), [("silent", True), ("contradicted", False)])
def test_while_the_lamp_lights_the_porch_the_scene_is_judged_in_an_unlit_frame(found, is_passed):
    check = ScreenCheck(SimpleNamespace(around=lambda *_: found), has_lamp=True)
    check.note_lamp_pass(SimpleNamespace(small=None, head=None), 0)
    assert check.is_passed(0) == is_passed


def test_a_sharp_face_in_the_difference_is_not_enough_if_it_is_anothers(model, monkeypatch):
    picture = standing(story.poses(story.STRANGER)[0])
    other = {"picture": picture, "face": find_faces(picture)[0]}
    monkeypatch.setattr(
        evidence, "find_lit_face", lambda frames: lamp_test.find_lit_face(frames)._replace(**other)
    )
    nobody = empty(before(0, stage.empty(2)))
    door = play(door_with_lamp(model), nobody, real(before(0, visit()), **HALF))
    assert door.decisions == OUT and LampFailure.ANOTHER_FACE in detail(door)


def test_a_passed_test_confirms_the_scene_behind_it(orl_model):
    dark, dusk = empty(before(0, stage.empty(2))), empty(stage.empty(4), **HALF)
    door = play(door_with_lamp(orl_model), dark, dusk, real(visit(), **HALF))
    assert door.decisions == IN and door.of_kind("scene_learned")[0].reason == "lamp_test"


def test_a_broken_lamp_is_reported_and_locks_nobody_out(orl_model):
    door = door_with_lamp(orl_model)
    visitor = (lamp.real(f, lamp=0) for f in answering(door, small(before(0, head_turn()))))
    play(door, empty(before(0, stage.empty(2)), lamp=0), visitor)
    assert door.decisions == IN
    assert [event.reason for event in door.of_kind("alert")] == ["lamp_failed"]


def test_the_difference_picture_recognises_someone_whom_side_light_hid(orl_model, monkeypatch):
    """Here no ordinary frame is recognised at all."""
    monkeypatch.setattr(Verification, "update", lambda *_: False)
    day = empty(stage.empty(2), lamp=0)
    frames = list(stage.visit([FRONT] * 4 + [TURNED]))[5:]
    assert play(door_with_lamp(orl_model), day, real(frames, **HALF)).decisions == IN
    day, stranger = empty(stage.empty(2), lamp=0), real(visit(story.STRANGER), **HALF)
    assert play(door_with_lamp(orl_model), day, stranger).decisions == [("denied", "unknown")]


def test_tests_that_are_out_of_time_grow_longer_and_then_stop(orl_model):
    def flickering():
        frames = small(before(0, [standing(FRONT)] * 45))
        return (lamp.real(f, other=0.5 + 0.5 * (n % 6 < 3), lamp=0) for n, f in enumerate(frames))

    def dark():
        return empty(before(0, stage.empty(6)))

    lengths, judge = [], lamp_test.delay_if_in_time
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            lamp_test, "delay_if_in_time", lambda *a: lengths.append(len(a[3])) or judge(*a)
        )
        door = play(
            door_with_lamp(orl_model), *(part() for _ in range(6) for part in (dark, flickering))
        )
    assert lengths == [4, 6, 6, 6, 6] and not door.of_kind("granted")


@pytest.mark.parametrize(("seconds_later", "stays_wary"), [(10, False), (3600, True)])
def test_a_resident_who_passes_later_gives_a_recording_no_new_short_test(seconds_later, stays_wary):
    trust = LampTrust()
    trust.note_result(LampFailure.OUT_OF_TIME, 0)
    trust.note_result(ANY_DELAY, seconds_later)
    assert trust.is_wary(4000) == stays_wary and not trust.is_wary(WARY_SECONDS)


def test_a_restart_gives_a_recording_no_new_short_test(orl_model, tmp_path, monkeypatch):
    def flickering():
        frames = small(before(0, [standing(FRONT)] * 45))
        return (lamp.real(f, other=0.5 + 0.5 * (n % 6 < 3), lamp=0) for n, f in enumerate(frames))

    were_wary, plan = [], lighting.plan_flashes
    monkeypatch.setattr(lighting, "plan_flashes", lambda *a: were_wary.append(a[-1]) or plan(*a))
    for _ in range(2):
        door = door_with_lamp(orl_model, memory=tmp_path)
        play(door, empty(before(0, stage.empty(6))), flickering())
    assert were_wary == [False, True]


@pytest.mark.parametrize("damage", ["", "[]", '{"version": 2}', '{"version": 1, "misses": 0}'])
def test_a_damaged_record_of_lamp_tests_makes_them_long_until_one_passes(tmp_path, damage):
    (path := tmp_path / "lamp-tests.json").write_text(damage)
    trust = load_lamp_trust(path)
    assert trust.is_wary(0) and trust.is_trusted
    trust.note_result(ANY_DELAY, 1)
    path.write_text(trust.unsaved_json(1))
    assert not load_lamp_trust(path).is_wary(0)


def test_a_picture_that_is_pulled_away_in_each_test_gets_long_tests(orl_model, monkeypatch):
    def brief():
        return real(before(0, [standing(FRONT)] * 8), **HALF)

    def dark():
        return empty(before(0, stage.empty(6)))

    were_wary, plan = [], lighting.plan_flashes
    monkeypatch.setattr(lighting, "plan_flashes", lambda *a: were_wary.append(a[-1]) or plan(*a))
    play(door_with_lamp(orl_model), *(part() for _ in range(3) for part in (dark, brief)))
    assert were_wary == [False, False, True]


@pytest.mark.parametrize("comes", [True, False])
def test_a_door_with_no_lamp_says_that_someone_is_there_in_the_dark(orl_model, comes):
    frames = stage.visit([FRONT]) if comes else stage.empty(20)
    door = Playback(orl_model)
    lights = chain(empty(stage.empty(2), other=NIGHT), real(frames, other=NIGHT))
    door.play(Camera().film(lights, stage.FPS, lambda t: []))
    assert len(door.of_kind("someone_in_the_dark")) == comes
