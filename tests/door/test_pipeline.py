"""Frames through the daemon's loop and the whole of recognition, liveness and policy."""

import gc
import multiprocessing
import threading
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import replace
from functools import cache

import cv2
import numpy as np
import pytest
from numba.core.registry import CPUDispatcher

from edgeface.config.recognition import RecognitionSettings
from edgeface.demo import stage, story
from edgeface.demo.orl import orl_face
from edgeface.door import evidence
from edgeface.door.limits import FAILURES_TO_PAUSE
from edgeface.door.pipeline import Pipeline
from edgeface.door.scenes import Scenes
from edgeface.door.screen_check import ScreenCheck
from edgeface.door.verification import MAX_VERIFICATIONS
from edgeface.locks.fittings import Fittings
from edgeface.model import artifact
from edgeface.recognition.antispoof import AntiSpoof
from edgeface.recognition.identity import Identifier
from edgeface.recognition.networks import load_networks
from edgeface.recognition.verifier import Verifier
from edgeface.vision.face import Face
from edgeface.vision.scene import Surroundings
from rig.forgeries import MOVES, held_up, on_screen
from rig.playback import Playback, answering

FRONT, TURNED = story.poses("s28")  # the turn is to the picture's left
IN, OUT = [("granted", "s28")], [("denied", "not_live")]


@pytest.fixture(params=["orl_model", "network_model"])
def model(request):
    return request.getfixturevalue(request.param)


@cache
def resident():
    return tuple(stage.visit([FRONT, TURNED]))


@cache
def stranger():
    return tuple(stage.visit(story.poses(story.STRANGER)))


def standing(pose):
    return list(stage.visit([pose], 0.1))[-1]


@cache
def head_turn():
    """From the visitor's right to their left."""
    half = [standing(pose) for pose in (TURNED, *stage.turn(TURNED, FRONT), FRONT)]
    mirrored = TURNED[:, ::-1].copy()
    return half + [standing(pose) for pose in (*stage.turn(FRONT, mirrored), mirrored)]


@cache
def street():
    blobs = np.random.default_rng(1).integers(40, 220, (30, 40, 3), np.uint8)
    return cv2.resize(blobs, (stage.WIDTH, stage.HEIGHT), interpolation=cv2.INTER_CUBIC)


def play(model, *parts, fps=stage.FPS, **recognition):
    return Playback(model, fps, {"recognition": recognition}).play(*parts)


def pipeline_of(path, live=False, **options):
    model = artifact.load(path)
    settings, options = RecognitionSettings(), {"is_trial": True} | options
    return Pipeline(model, load_networks(model), settings, lambda _: None, live=live, **options)


def watch(pipeline, frames, start=0.0):
    events = [e for n, frame in enumerate(frames) for e in pipeline.see(frame, start + n / 10)]
    events += pipeline.finish(start + len(frames) / 10)
    return [(e.event, e.person or e.reason) for e in events if e.event in ("granted", "denied")]


def test_no_kernel_is_compiled_while_someone_waits(model):
    """On a Pi that would outlast the watchdog. In a new process, so that none is loaded yet."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        assert process.submit(kernels_loaded_in_a_visit, model).result() == set()


def kernels_loaded_in_a_visit(path):
    def loaded():
        kernels = (each for each in gc.get_objects() if type(each) is CPUDispatcher)
        return {f"{kernel.__name__}{types}" for kernel in kernels for types in kernel.signatures}

    pipeline, before = pipeline_of(path), loaded()
    assert watch(pipeline, [*stage.empty(1), *resident()]) == IN
    assert watch(pipeline, [frame[4:, 4:] for frame in resident()], start=100) == IN
    return loaded() - before


def test_a_resident_who_turns_gets_in_and_a_stranger_does_not(model):
    assert play(model, stage.empty(2), resident()).decisions == IN
    assert play(model, stranger()).decisions == [("denied", "unknown")]


def test_a_resident_who_keeps_still_is_asked_to_turn(model):
    door = play(model, [standing(FRONT)] * 20)
    assert (door.prompt, door.decisions) == ("turn_head", OUT)
    assert door.of_kind("denied")[0].resembled == "s28"


def test_a_resident_who_is_not_at_the_door_is_asked_to_come_closer(model):
    far = stage.visit([FRONT, TURNED, FRONT], 1.2, size=0.55)
    door = play(model, stage.empty(0.5), far, min_face=0.4)
    assert (door.prompt, door.decisions) == ("come_closer", [("denied", "too_far")])


@pytest.mark.parametrize("move", MOVES)
def test_an_enrolment_picture_never_opens(model, move, fooled):
    picture, share = standing(orl_face("s28", 1)), 1.0 if len(move) % 2 else 0.7
    assert set(play(model, held_up(picture, move, share=share, frames=20)).decisions) == set(OUT)


@pytest.fixture
def fooled(monkeypatch):
    monkeypatch.setattr(AntiSpoof, "probability_live", lambda *_: 1.0)


@pytest.mark.parametrize("frames_each", [1, 4])
def test_two_swapped_photos_are_not_a_turn(model, fooled, frames_each):
    pair = [standing(FRONT)] * frames_each + [standing(TURNED)] * frames_each
    assert play(model, pair * (12 // frames_each)).decisions == OUT


@pytest.mark.parametrize("photo_first", [True, False])
def test_a_photo_swapped_with_a_live_stranger_fails(model, fooled, photo_first):
    photo = [standing(FRONT)] * 8
    parts = (photo, stranger()[6:]) if photo_first else (stranger()[6:], photo)
    assert not play(model, *parts, *parts).of_kind("granted")


@pytest.mark.parametrize("share", [1.0, 0.75])
def test_a_video_on_a_flawless_screen_gets_a_challenge(model, fooled, share):
    video = [on_screen(frame, street(), share) for frame in resident()]
    door = play(model, [street()] * 10, video, video[::-1])
    assert door.decisions == OUT and "scene" in door.of_kind("denied")[0].detail
    assert "look_straight" in [event.reason for event in door.events]


def test_only_a_file_that_begins_with_a_face_is_spared_the_screen_check(model):
    (grant,) = play(model, resident()).of_kind("granted")
    assert "screen check was skipped" in grant.detail
    assert play(model, stage.empty(2), resident()).of_kind("granted")[0].detail is None
    door = Playback(model, is_trial=False).play(resident())
    assert door.decisions == OUT and "no known scene" in door.of_kind("denied")[0].detail


@pytest.mark.parametrize(
    ("kind", "is_real", "is_spared"),
    [("file", False, True), ("file", True, False), ("usb", False, False)],
)
def test_a_live_camera_or_a_real_lock_is_never_spared_it(orl_model, kind, is_real, is_spared):
    door = Playback(orl_model, fittings=Fittings() if is_real else None, kind=kind, live=False)
    assert door.play(resident()).decisions == (IN if is_spared else OUT)


def before(grey, frames):
    porch = next(stage.empty(1))
    return [np.where(frame != porch, frame, np.uint8(grey)) for frame in frames]


@pytest.mark.parametrize("night_vision", [False, True])
@pytest.mark.parametrize("porch", ["plain", "dark", "covered", "own room"])
def test_with_nothing_to_go_by_a_flawless_video_is_challenged(model, fooled, porch, night_vision):
    black, wall = before(0, stage.empty(2)), before(150, stage.empty(2))
    frames = {
        "plain": [*wall, *before(150, resident())],
        "dark": [*black, *before(0, resident())],
        "covered": [*stage.empty(2), *black, *before(0, resident())],
        "own room": [*black, *stage.empty(8), *resident()],
    }[porch]
    if night_vision:
        frames = [frame[:, :, 1:2].repeat(3, axis=2) for frame in frames]
    door = play(model, frames, frames[:-15:-1], night_vision=night_vision)
    assert door.decisions == OUT and "look_straight" in [e.reason for e in door.events]


def test_before_a_plain_wall_a_resident_gets_in_on_answering_and_the_owner_is_told(model):
    door, notices = Playback(model), []
    door.daemon.listeners.append(lambda _: notices.extend(door.daemon.status().notices))
    door.play(before(150, stage.empty(2)), answering(door, before(150, head_turn())))
    assert door.decisions == IN and "plain wall" in notices[-1]


def test_a_door_that_has_seen_only_darkness_is_not_new_after_a_restart(orl_model, tmp_path):
    Playback(orl_model, memory=tmp_path).play(before(0, stage.empty(1)))
    assert Playback(orl_model, memory=tmp_path).play(stage.empty(2), resident()).decisions == OUT
    (tmp_path / "scenes.npz").write_bytes(b"damaged")
    (tmp_path / "challenges.json").unlink(missing_ok=True)
    assert Playback(orl_model, memory=tmp_path).play(stage.empty(2), resident()).decisions == OUT


def test_one_look_at_the_scene_opens_nothing(orl_model, monkeypatch):
    """A screen can match it by chance for a moment."""
    looks = iter([Surroundings.THERE])
    monkeypatch.setattr(ScreenCheck, "_is_uncontradicted", lambda _: True)
    monkeypatch.setattr(Scenes, "around", lambda *_: next(looks))
    check = ScreenCheck(Scenes(), has_lamp=False)
    check.look(None, None, 0)
    assert not check.is_passed(0)
    looks = iter([Surroundings.THERE] * 2)
    check.look(None, None, 0.1), check.look(None, None, 0.2)
    assert check.is_passed(0.2) and not check.is_passed(5)
    check.begin_track()
    assert not check.is_passed(0.3)


def test_night_vision_gets_the_scene_check_too(network_model):
    grey = [frame[:, :, 1:2].repeat(3, axis=2) for frame in (*[street()] * 10, *resident())]
    assert play(network_model, grey, night_vision=True).decisions == OUT


def test_a_screen_that_is_held_up_for_minutes_does_not_become_the_scene(orl_model):
    held = [*[street()] * 5, *stage.empty(60), *resident()]
    pipeline = pipeline_of(orl_model)
    for second, frame in enumerate(held[:605]):
        pipeline.see(frame, second)
    assert pipeline.scene_changed and watch(pipeline, held[605:], start=606) == OUT


def test_the_scene_is_remembered_across_a_restart(orl_model, tmp_path):
    Playback(orl_model, memory=tmp_path).play([street()] * 10)
    assert Playback(orl_model, memory=tmp_path).play(stage.empty(2), resident()).decisions == OUT


def test_an_answered_challenge_opens_and_confirms_the_new_scene(model):
    door = Playback(model)
    later = (*stage.empty(3), *resident())
    door.play([street()] * 10, stage.empty(8), answering(door, head_turn()), later)
    story = [e.event for e in door.events if e.event.startswith(("scene", "granted", "denied"))]
    assert story == ["scene_changed", "granted", "scene_learned", "granted"]


def test_an_accomplice_cannot_answer_for_a_photo(network_model, monkeypatch):
    """LBP is taken in here, and only the verifier sees that the turned face is another's."""
    embed, other = Verifier.embed, np.random.default_rng(0).normal(size=128).astype(np.float32)
    monkeypatch.setattr(Verifier, "embed", lambda *a: other if abs(a[2].yaw) > 9 else embed(*a))
    door = Playback(network_model, settings={"recognition": {"liveness": "challenge"}})
    assert door.play(answering(door, head_turn(), 25)).decisions == OUT


def test_the_config_can_ask_for_a_challenge_every_time(model):
    assert play(model, resident(), liveness="challenge").decisions == OUT
    door = Playback(model, settings={"recognition": {"liveness": "challenge"}})
    assert door.play(answering(door, head_turn())).decisions == IN


def test_only_a_seed_repeats_a_challenge(orl_model):
    def moments(seed):
        door = Playback(orl_model, 5, {"recognition": {"liveness": "challenge"}}, seed=seed)
        return tuple((e.t, e.reason) for e in door.play([standing(FRONT)] * 90).of_kind("prompt"))

    assert moments(0) == moments(0)
    assert len({moments(None) for _ in range(3)}) > 1


def test_when_the_network_doubts_only_a_challenge_opens(network_model, monkeypatch):
    monkeypatch.setattr(AntiSpoof, "probability_live", lambda *_: 0.49)
    (denial,) = play(network_model, resident()).of_kind("denied")
    assert "network" in denial.detail and denial.scores["liveness"] == 0.49
    door = Playback(network_model)
    assert door.play(answering(door, head_turn())).decisions == IN


def test_the_network_must_pass_frames_in_a_row(network_model, monkeypatch):
    answers = iter([1.0, 1.0, 0.0] * 50)
    monkeypatch.setattr(AntiSpoof, "probability_live", lambda *_: next(answers))
    assert not play(network_model, resident(), resident()[::-1]).of_kind("granted")


@pytest.mark.parametrize("tint", [(1, 1, 1), (1.2, 0.8, 1.5)])
def test_one_hue_skips_the_network_only_if_the_config_says_so(network_model, monkeypatch, tint):
    def night(frames):
        return [np.uint8((frame[:, :, 1:2] * tint).clip(0, 255)) for frame in frames]

    monkeypatch.setattr(AntiSpoof, "probability_live", lambda *_: 0.0)
    assert play(network_model, night(resident())).decisions == OUT
    assert play(network_model, night(resident()), night_vision=True).decisions == IN
    assert play(network_model, night(stage.held_photo(FRONT)), night_vision=True).decisions == OUT
    assert play(network_model, resident(), night_vision=True).decisions == OUT


CAMERAS = {
    "pulsed": lambda frames: [f for frame in frames for f in (frame, frame // 50)],
    "squeezed": lambda frames: [cv2.resize(frame, None, fx=0.75, fy=1) for frame in frames],
    "reshaped": lambda frames: [*frames[:7], *(f[:440] for f in frames[7:])],
}


@pytest.mark.parametrize("camera", CAMERAS)
def test_a_resident_gets_in_through_an_odd_camera(network_model, camera):
    assert ("granted", "s28") in play(network_model, CAMERAS[camera](resident())).decisions


def test_a_resident_gets_in_through_an_upright_picture(network_model, fooled):
    """The liveness network's verdict is fixed, as so narrow a crop of a drawn visit is marginal."""
    assert play(network_model, [frame[:, 150:490] for frame in resident()]).decisions == IN


def test_a_resident_gets_in_at_two_frames_a_second(model):
    assert play(model, resident()[11:20], fps=2).decisions == IN


def test_evidence_does_not_survive_a_broken_track(model, fooled):
    """The head has turned, but is hidden just as the verdict comes; then a photo is back."""
    granted = round(play(model, resident()).of_kind("granted")[0].t * stage.FPS)
    broken = [*resident()[:granted], *stage.empty(0.1), *[resident()[granted]] * 10]
    assert play(model, broken).decisions == OUT


def test_another_faces_movement_is_not_held_against_the_residents(orl_model, monkeypatch):
    """One unbroken track, on which LBP takes the head that turns for someone else's."""
    glance, other = Identifier.glance, np.zeros(200, np.float32)
    other[0] = 1

    def blended(identifier, face):
        seen = glance(identifier, face)
        signature = 0.4 * seen.signature + 0.9 * other
        return seen._replace(signature=signature) if abs(face.yaw) > 5 else seen

    returning = [*[head_turn()[0]] * 4, *head_turn()[:5], *[standing(FRONT)] * 6]
    assert play(orl_model, returning).decisions == IN
    monkeypatch.setattr(Identifier, "glance", blended)
    probe = Identifier.probe
    monkeypatch.setattr(
        Identifier,
        "probe",
        lambda i, p, f, s=1: (
            probe(i, p, f) if abs(f.yaw) <= 5 else probe(i, street(), f.near(street(), f.placement))
        ),
    )
    assert play(orl_model, returning).decisions == OUT


def test_old_signs_of_life_open_nothing(network_model, monkeypatch):
    """The head turns, but the network passes it only when it has been still for seconds."""
    monkeypatch.setattr(evidence, "NETWORK_TRIES", 100)
    monkeypatch.setattr(AntiSpoof, "probability_live", lambda *_: float(door.now() > 7))
    door = Playback(network_model)
    assert door.play(resident(), [resident()[-1]] * 80).decisions == OUT


def test_the_frame_that_opens_must_show_the_face_that_was_recognised(orl_model, monkeypatch):
    """On an unbroken track, LBP sees another face from the very frame that brings the verdict."""
    granted, glance = play(orl_model, resident()).of_kind("granted")[0].t, Identifier.glance

    def swapped(identifier, face):
        seen = glance(identifier, face)
        return seen._replace(signature=0.4 * seen.signature) if door.now() >= granted else seen

    monkeypatch.setattr(Identifier, "glance", swapped)
    door = Playback(orl_model)
    assert door.play(resident()[: round(granted * stage.FPS) + 1]).decisions == OUT


def test_a_pause_outlasts_a_new_model(orl_model):
    pipeline = pipeline_of(orl_model)
    for visit in range(FAILURES_TO_PAUSE):
        watch(pipeline, stranger(), start=3.0 * visit)
    pipeline.switch(pipeline.prepare(artifact.load(orl_model), None))
    assert watch(pipeline, resident(), start=16) == [("denied", "paused")]


def test_a_resident_who_stays_gets_one_more_opening(orl_model):
    door = play(orl_model, head_turn()[4::-1] + (head_turn()[:5] + head_turn()[4::-1]) * 30)
    assert door.decisions == [*IN, *IN, ("denied", "just_opened")]


def test_a_model_with_no_threshold_lets_nobody_in(orl_model, tmp_path):
    artifact.save(replace(artifact.load(orl_model), threshold=None), path := tmp_path / "m.onnx")
    assert watch(pipeline_of(path), resident()) == [("denied", "unknown")]


def test_a_blurred_face_is_not_recognised_and_is_told_so(model):
    door = play(model, (cv2.GaussianBlur(frame, (0, 0), 4) for frame in resident()))
    assert (door.prompt, door.decisions) == ("hold_still", [("denied", "too_blurry")])


@pytest.mark.parametrize(
    ("network", "method", "answer"),
    [(AntiSpoof, "probability_live", np.nan), (Verifier, "embed", np.full(128, np.nan, "f4"))],
)
def test_a_network_that_gives_nan_opens_nothing(
    network_model, monkeypatch, network, method, answer
):
    monkeypatch.setattr(network, method, lambda *_: answer)
    door = Playback(network_model)
    assert door.play(answering(door, head_turn(), 5)).decisions == [("denied", "bad_score")]


def test_an_error_on_the_other_thread_ends_the_run(network_model, monkeypatch):
    monkeypatch.setattr(AntiSpoof, "probability_live", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        play(network_model, resident())


def test_a_lingering_stranger_gets_few_verifications(network_model, monkeypatch):
    calls, embed = [], Verifier.embed
    monkeypatch.setattr(Verifier, "embed", lambda *args: calls.append(1) or embed(*args))
    play(network_model, [stranger()[-1]] * 250)
    assert 3 <= len(calls) <= MAX_VERIFICATIONS + 1  # one warms up


@pytest.mark.parametrize(("light", "verifications"), [(1.0, 1), (0.7, 2)])
def test_a_plain_stranger_is_verified_again_sooner_if_the_light_changes(
    network_model, monkeypatch, light, verifications
):
    calls, embed, face = [], Verifier.embed, stranger()[-1]
    monkeypatch.setattr(Verifier, "embed", lambda *args: calls.append(1) or embed(*args))
    play(network_model, [face] * 5, [cv2.convertScaleAbs(face, alpha=light)] * 17)
    assert len(calls) == verifications + 1  # one warms up


def test_a_plain_stranger_is_followed_on_fewer_frames(network_model, monkeypatch):
    calls, glance = [], Identifier.glance
    monkeypatch.setattr(Identifier, "glance", lambda *args: calls.append(1) or glance(*args))
    play(network_model, [stranger()[-1]] * 20)
    assert 5 < len(calls) < 12


def test_a_resident_who_takes_a_plain_strangers_place_gets_in(network_model):
    assert play(network_model, stranger(), resident()[5:]).decisions[-1:] == IN


def test_no_face_stays_in_memory_after_its_visit(network_model):
    def faces():
        gc.collect()
        return {each for each in gc.get_objects() if type(each) is Face}

    frames, pipeline = resident(), pipeline_of(network_model)
    before = faces()
    assert watch(pipeline, frames) == IN
    pipeline.close()
    assert faces() <= before


def test_a_file_gives_the_same_events_on_a_slow_machine(network_model, monkeypatch):
    fast, embed = play(network_model, stage.empty(1), resident()).events, Verifier.embed
    monkeypatch.setattr(Verifier, "embed", lambda *args: time.sleep(0.2) or embed(*args))
    assert play(network_model, stage.empty(1), resident()).events == fast


def test_live_frames_are_followed_while_the_verifier_works(network_model, monkeypatch):
    pipeline, release, embed = (
        pipeline_of(network_model, live=True),
        threading.Event(),
        Verifier.embed,
    )
    monkeypatch.setattr(Verifier, "embed", lambda *args: release.wait(60) and embed(*args))
    swaying = (head_turn()[4::-1] + head_turn()[:5]) * 10
    for number, frame in enumerate(swaying):
        events = pipeline.see(frame, number / 10)
        assert pipeline.faces
        if number == 15:
            release.set()
        if number >= 15:
            pipeline._worker.submit(int)._future.result()
        if any(event.event == "granted" for event in events):
            break
    assert 15 < number < 30
    pipeline.close()


def test_pipelines_on_two_threads_do_not_disturb_each_other(orl_model):
    with ThreadPoolExecutor(3) as threads:
        stories = list(threads.map(lambda _: play(orl_model, resident()).decisions, range(6)))
    assert stories == [IN] * 6
