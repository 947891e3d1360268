"""Choosing pictures of one person, at an enrolment and on a visit."""

from types import SimpleNamespace

import numpy as np

from edgeface.config.settings import load_config
from edgeface.door.visit_camera import VisitCamera
from edgeface.enrolment.camera import learn_mirror
from edgeface.enrolment.poses import GONE_SECONDS, PICTURES_A_POSE, POSES, PoseGuide
from edgeface.events import Event, Kind
from tests.houses import House

SHARP = np.random.default_rng(0).integers(0, 256, (120, 160, 3), np.uint8)


def face(yaw=0.0, pitch=0.0, left=40, sharpness=1.0):
    return SimpleNamespace(box=(left, 20, 60, 80), yaw=yaw, pitch=pitch, sharpness=sharpness)


def test_the_guide_asks_for_each_pose_from_where_the_camera_hangs():
    guide, heard, t = PoseGuide(lambda face: face.sharpness), [], 0.0
    for yaw, pitch in [(0, 0), (15, 0), (-19, 0), (0, 10), (0, -14)]:
        for step in range(PICTURES_A_POSE):
            assert not guide.finished
            t += 0.5
            guide.see(SHARP, t, [face(yaw + 2 * step, pitch - 15)])
            heard.append(guide.advice)
    assert list(dict.fromkeys(heard)) == list(POSES.values())
    assert len(guide.shots) == PICTURES_A_POSE * len(POSES)


def test_the_guide_keeps_nothing_blurred_or_from_before_an_absence():
    guide = PoseGuide(lambda face: face.sharpness)
    for step in range(10):
        guide.see(SHARP, step / 2, [face(yaw=step, sharpness=0)])
    assert guide.shots == []
    for step in range(10, 20):
        guide.see(SHARP, step / 2, [face()])
    assert len(guide.shots) == 5  # of a head that keeps still
    guide.see(SHARP, 10 + GONE_SECONDS, [face(sharpness=0)])
    assert guide.shots == []


def test_the_guide_starts_again_when_the_face_is_suddenly_elsewhere():
    guide = PoseGuide(lambda face: face.sharpness)
    for step, left in enumerate([0, 0, 0, 90]):
        guide.see(SHARP, step / 2, [face(yaw=2 * step, left=left)])
    assert len(guide.shots) == 1


def test_a_visits_pictures_never_mix_two_people():
    camera = VisitCamera()
    for step, left in enumerate([0, 2, 4, 90, 92]):
        camera.watch(SHARP, step / 2, [face(left=left)])
    refusal = Event(Kind.DENIED, 0)
    pictures = camera.develop(refusal)  # which may be for the one who has just left
    assert (len(pictures.jpegs), pictures.one_face) == (2, False)
    camera.watch(SHARP, 10, [face()])
    assert camera.develop(refusal).one_face
    camera.watch(SHARP, 20, [face(left=0), face(left=90)])
    assert not camera.develop(refusal).one_face


def mirror_learned(yaw_when_asked):
    guide, t = PoseGuide(lambda face: face.sharpness), 0.0
    while not guide.finished:
        t += 0.5
        pitch = {"chin_up": 12, "chin_down": -12}.get(guide.prompt, 0)
        guide.see(SHARP, t, [face(yaw_when_asked.get(guide.prompt, 0) + t % 2, pitch)])
    return guide.is_mirrored, t


def test_a_mirrored_picture_is_learned_and_slows_nothing():
    plain = mirror_learned({"turn_left": 18, "turn_right": -18})
    mirrored = mirror_learned({"turn_left": -18, "turn_right": 18})
    assert (plain[0], mirrored[0]) == (False, True) and plain[1] == mirrored[1]


def test_turns_that_were_not_as_asked_say_nothing_of_a_mirror():
    assert mirror_learned({})[0] is None
    assert mirror_learned({"turn_left": -18, "turn_right": -18})[0] is None
    assert mirror_learned({"look_straight": -18, "turn_right": 18})[0] is None


def test_the_mirror_is_stored_unless_the_config_says(tmp_path):
    house = House(tmp_path / "unset")
    assert "is mirrored" in learn_mirror(load_config(house.config), True)[0]
    assert learn_mirror(load_config(house.config), None) == []
    assert load_config(house.config).settings.camera.mirrored is True
    assert "not mirrored" in learn_mirror(load_config(house.config), False)[0]
    house = House(tmp_path / "set", config="[camera]\nmirrored = false")
    assert learn_mirror(load_config(house.config), True) == []
    assert load_config(house.config).settings.camera.mirrored is False
