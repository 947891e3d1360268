"""The door names what is really wrong: a covered face, the lens, the rotation or infrared."""

from functools import cache
from itertools import count

import cv2
import numpy as np
import pytest

from edgeface.demo import stage, story
from edgeface.door import troubles
from edgeface.door.limits import FAILURES_TO_PAUSE
from edgeface.door.visit import Doubt, Trouble
from edgeface.errors import EdgefaceError
from edgeface.events import Prompt
from edgeface.recognition.antispoof import AntiSpoof
from edgeface.vision.finder import find_faces
from edgeface.vision.rotation import checked_upright, find_turn, rotation_advice
from rig.coverings import COVERINGS, covered
from rig.dirt import dirty_lens
from rig.playback import Playback
from tests.door.stories import Door, face
from tests.door.test_pipeline import pipeline_of

RESIDENT = "s28"
CAUSES = {"uncover_face", "face_covered", "lens_veiled", "wrong_rotation", "night_vision"}


@cache
def porch():
    return next(stage.empty(1))


@cache
def standing(person):
    return list(stage.visit(story.poses(person)[:1], 0.1))[-1]


def wearing(kind, person=story.STRANGER):
    return covered(standing(person), find_faces(standing(person))[0].placement, kind)


def visit(picture, seconds=3.5):
    return [porch()] * 10 + [picture] * round(seconds * stage.FPS)


def play(model, *parts, **settings):
    return Playback(model, stage.FPS, settings).play(*parts)


def told(door):
    return [(event.event, event.reason) for event in door.events if event.reason in CAUSES]


@pytest.mark.parametrize("kind", COVERINGS)
def test_a_covered_face_is_asked_to_uncover_and_then_told_why_it_is_refused(orl_model, kind):
    door = play(orl_model, visit(wearing(kind), 4))
    assert told(door)[0] == ("prompt", "uncover_face")
    assert door.decisions == [("denied", "face_covered")]


def test_a_resident_who_takes_the_mask_off_gets_in(orl_model):
    bare = stage.visit(story.poses(RESIDENT))
    door = play(orl_model, visit(wearing("black mask", RESIDENT), 4), bare)
    assert door.decisions == [("denied", "face_covered"), ("granted", RESIDENT)]


def test_a_masked_passer_by_is_told_nothing(orl_model):
    masked = wearing("black mask")
    walk = [np.roll(masked, shift, axis=1) for shift in range(-240, 240, 40)]
    assert not told(play(orl_model, [porch()] * 10, walk, [porch()] * 30))


@pytest.mark.parametrize("kind", ["fog", "flare", "grease", "cobweb"])
def test_a_veiled_lens_is_named_and_the_owner_is_alerted_once(orl_model, kind):
    lens = dirty_lens(kind, porch().shape)
    frames = [lens(porch())] * 30 + [lens(standing(story.STRANGER))] * 25
    door = play(orl_model, frames * 2)
    [alert] = door.of_kind("alert")
    assert alert.reason == "lens_veiled"
    assert "lens" in alert.detail
    assert door.decisions[0] == ("denied", "lens_veiled")


def test_the_notice_goes_once_the_lens_is_wiped(orl_model):
    frames, pipeline, clock = visit(standing(story.STRANGER), 2.5), pipeline_of(orl_model), count()
    for lens, is_dirty in ((dirty_lens("fog", porch().shape), True), (np.copy, False)):
        for frame in frames:
            pipeline.see(lens(frame), next(clock) / stage.FPS)
        assert (troubles.LENS_ADVICE in pipeline.notices) == is_dirty
    pipeline.close()


@pytest.mark.parametrize(("quarters", "setting", "right"), [(1, 0, 90), (2, 180, 0), (3, 180, 90)])
def test_a_turned_picture_gives_the_rotation_to_set(orl_model, quarters, setting, right):
    frames = [np.rot90(frame, quarters).copy() for frame in (porch(), standing(RESIDENT))]
    door = play(orl_model, frames[:1] * 10, frames[1:] * 30, camera={"rotation": setting})
    [alert] = door.of_kind("alert")
    assert f"rotation = {right} " in alert.detail
    assert door.decisions == [("denied", "wrong_rotation")]


def test_a_tilted_camera_must_be_levelled():
    tilt = cv2.getRotationMatrix2D((stage.WIDTH / 2, stage.HEIGHT / 2), 45, 1)
    turn = find_turn(cv2.warpAffine(standing(RESIDENT), tilt, (stage.WIDTH, stage.HEIGHT)), 72)
    assert turn == pytest.approx(45, abs=10)
    assert "Level the camera" in rotation_advice(turn, 0)
    assert find_turn(standing(RESIDENT), 72) is None


def test_enrolment_frames_stop_at_a_turned_face_and_pass_an_upright_one():
    def frames(*pictures):
        return list(checked_upright(enumerate(pictures), 90))

    upright, turned = standing(RESIDENT), cv2.flip(standing(RESIDENT), 0)
    assert len(frames(None, turned, upright, turned, turned)) == 5
    with pytest.raises(EdgefaceError, match="rotation = 270"):
        frames(porch(), turned, turned)


def test_a_sideways_photo_just_after_an_opening_raises_no_alert(orl_model):
    joke = cv2.flip(standing(story.STRANGER), 0)
    door = play(orl_model, stage.empty(1), stage.visit(story.poses(RESIDENT)), visit(joke))
    assert door.of_kind("granted")
    assert not door.of_kind("alert")


@pytest.mark.parametrize(
    ("is_grey", "night_vision", "alerts"), [(True, False, 1), (True, True, 0), (False, False, 0)]
)
def test_the_owner_is_told_of_night_vision_only_when_it_would_help(
    network_model, monkeypatch, is_grey, night_vision, alerts
):
    monkeypatch.setattr(AntiSpoof, "probability_live", lambda *_: 0.0)
    frames = visit(standing(RESIDENT), 2)  # a grey face on a porch in colour, as a print may be
    frames = [frame[..., [1, 1, 1]].copy() for frame in frames] if is_grey else frames
    door = play(network_model, frames, recognition={"night_vision": night_vision})
    assert sum("night_vision" in alert.detail for alert in door.of_kind("alert")) == alerts


def test_a_clear_stranger_is_told_of_no_trouble(orl_model):
    door = play(orl_model, visit(standing(story.STRANGER)))
    assert not told(door)
    assert door.decisions == [("denied", "unknown")]


def test_a_clear_face_is_seldom_examined_but_a_later_covering_is_found(orl_model, monkeypatch):
    looks, look_at = [], troubles.look_at
    monkeypatch.setattr(troubles, "look_at", lambda sight: looks.append(1) or look_at(sight))
    play(orl_model, clear := visit(standing(story.STRANGER)))
    assert 2 <= len(looks) <= 3
    assert ("prompt", "uncover_face") in told(play(orl_model, clear, [wearing("black mask")] * 40))


def test_a_black_picture_is_not_searched_for_heads(orl_model, monkeypatch):
    searches = []
    monkeypatch.setattr(troubles, "find_head", lambda *_: searches.append(1))
    play(orl_model, [porch()] * 10, [porch() // 40] * 20)
    assert not searches
    play(orl_model, [porch()] * 10, [porch() // 4] * 20)
    assert searches


def test_an_empty_porch_is_never_examined(orl_model, monkeypatch):
    looks = []
    monkeypatch.setattr(troubles, "look_at", looks.append)
    play(orl_model, stage.empty(8))
    assert not looks


@pytest.mark.parametrize("trouble", [Trouble.COVERED, Trouble.VEILED])
def test_a_trouble_gives_a_stranger_no_more_tries(trouble):
    door = Door()
    for visitor in range(FAILURES_TO_PAUSE):
        door.seconds(1.5, face(visitor=visitor, trouble=trouble)).leave()
    assert door.of_kind("paused")


def test_a_covering_never_hides_a_suspected_forgery():
    seen = face("Ana", doubt=Doubt.NETWORK, trouble=Trouble.COVERED, hindrance=Prompt.UNCOVER_FACE)
    door = Door().seconds(12, seen).leave()
    assert door.prompts[0] == "uncover_face"
    assert door.decisions == ["not_live"]
    assert Trouble.COVERED in door.of_kind("denied")[0].detail
