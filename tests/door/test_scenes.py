"""The door's own scene: what it must bear, what contradicts it, and how a new one is learned."""

from functools import cache

import cv2
import numpy as np
import pytest

from edgeface.config.schema import Settings
from edgeface.demo import stage, story
from edgeface.door.scenes import (
    MOST_SCENES,
    REPORT_SECONDS,
    Scenes,
    load_scenes,
    picture_advice,
    save_scenes,
    scene_advice,
)
from edgeface.vision.geometry import Placement
from edgeface.vision.scene import View
from rig.forgeries import on_screen

HEAD = Placement(140, 320 + 230j)
RANDOM = np.random.default_rng(0)
GRAIN = RANDOM.normal(0, 2, (480, 640, 3))


@cache
def place(seed):
    blobs = np.random.default_rng(seed).integers(50, 170, (40, 53, 3), np.uint8)
    return cv2.resize(blobs, (640, 480), interpolation=cv2.INTER_CUBIC)


def lit(picture, gain=1.0):
    return np.uint8((picture * gain + GRAIN).clip(0, 255))


def with_head(picture, hood=0.7, size=140):
    picture = cv2.ellipse(picture.copy(), (320, 620), (260, 260), 0, 0, 360, (60, 40, 40), -1)
    axes = round(hood * size), round((hood + 0.35) * size)
    return cv2.ellipse(picture, (320, 230), axes, 0, 0, 360, (120, 140, 190), -1)


def beside(picture, other, columns=230):
    return np.hstack([other[:, :columns], picture[:, columns:]])


def rainy(picture):
    picture = picture.copy()
    for x, y in np.random.default_rng(1).integers(0, 640, (250, 2)).tolist():
        cv2.line(picture, (x, y), (x + 4, y + 30), (190, 190, 190))
    return picture


PORCH, STREET, WALL = place(1), place(2), np.full((480, 640, 3), 150, np.uint8)
LAMP = np.linspace(1.5, 0.4, 640)[:, None]


class Door(Scenes):
    def __init__(self, *known):
        self.kept, self.t, self.events = [], 0.0, []
        super().__init__([View.of(picture) for picture in known], self.kept.append)

    def sees(self, picture, seconds=2.0, looks=3):
        for _ in range(looks):
            self.events += [(e.event, e.reason) for e in self.watch(picture, self.t)]
            self.t += seconds / looks
        return self

    def finds(self, picture, **head):
        return self.around(with_head(picture, **head), HEAD)


@pytest.mark.parametrize(
    "now",
    [
        lit(PORCH),
        lit(PORCH, 0.5),
        lit(PORCH, 2.0),
        lit(PORCH, LAMP),
        rainy(PORCH),
        beside(PORCH, STREET),
        np.roll(PORCH, 2, axis=1),
        PORCH[:, :, 1:2].repeat(3, axis=2),
    ],
    ids=["noise", "darker", "lighter", "lamp", "rain", "van", "shaken", "grey"],
)
def test_the_scene_bears_what_a_porch_meets(now):
    assert Door(PORCH).finds(now) == Door(PORCH).finds(now, hood=1.0) == "there"


@pytest.mark.parametrize(
    ("scene", "shown"),
    [(PORCH, STREET), (PORCH, WALL), (WALL, STREET), (PORCH, WALL + 105), (PORCH, WALL * 0)],
    ids=["another", "plain", "detail", "white", "black"],
)
@pytest.mark.parametrize("share", [1.0, 0.7])
def test_a_screen_contradicts_it(scene, shown, share):
    door = Door().sees(scene)
    assert door.finds(lit(on_screen(shown, scene, share))) == "contradicted"


def test_a_plain_wall_darkness_and_no_scene_say_nothing():
    assert Door(WALL).finds(lit(WALL, 0.7)) == Door().finds(STREET) == "silent"
    night = lit(PORCH, 0.03)
    assert Door(PORCH).sees(night, 60).finds(night) == "silent"
    assert Door().sees(night).kept == [()]
    assert Door(PORCH).sees(night).finds(STREET) == "contradicted"


def test_a_head_that_hides_a_furnished_scene_is_doubted():
    close = Placement(400, 320 + 230j)
    assert Door(PORCH).around(with_head(STREET, size=400), close) == "hidden"
    assert Door(WALL).around(with_head(WALL, size=400), close) == "silent"


def test_only_the_very_first_steady_view_is_trusted_unasked():
    door = Door().sees(STREET, looks=1).sees(PORCH)
    assert (door.finds(PORCH), door.finds(STREET)) == ("there", "contradicted")
    door.sees(STREET[:360])
    assert door.around(with_head(STREET)[:360], HEAD) == "silent" and door.events == []
    door = Door().sees(lit(PORCH, 0.03)).sees(STREET, 100_000, looks=20)
    assert door.finds(STREET) == "silent" and door.kept == [()]


def test_one_dark_frame_as_the_camera_starts_is_no_view():
    assert Door().sees(lit(PORCH, 0.03), looks=1).sees(PORCH).finds(PORCH) == "there"


def test_a_moved_camera_is_reported_and_waiting_confirms_nothing():
    door = Door(PORCH).sees(STREET, REPORT_SECONDS - 1)
    assert door.events == []
    door.sees(STREET, 30 * 24 * 3600, looks=20)
    assert door.events == [("scene_changed", None)] and door.finds(STREET) == "contradicted"


@pytest.mark.parametrize("share", [1.0, 0.7])
def test_a_screen_that_comes_back_again_and_again_never_adds_up(share):
    door, screen = Door(PORCH), on_screen(STREET, PORCH, share)
    for _ in range(6):
        door.sees(screen, 3600, looks=5).sees(PORCH)
    assert not door.kept and not door.has_changed and door.finds(screen) == "contradicted"


def test_while_the_scene_is_unconfirmed_silence_counts_against():
    patchy = np.vstack([WALL[:300], PORCH[300:]])
    door = Door(patchy)
    assert door.finds(WALL) == "silent"
    assert door.sees(STREET, 20).sees(STREET).finds(WALL) == "contradicted"


def test_the_owner_confirms_the_next_view_only():
    door = Door(PORCH).sees(STREET, 20)
    door.confirm_next = "owner"
    assert door.sees(STREET).events[-1] == ("scene_learned", "owner")
    assert door.sees(place(3), 20).finds(place(3)) == "contradicted"
    door = Door(PORCH)
    door.confirm_next = "owner"
    assert door.sees(PORCH).sees(STREET, 20).finds(STREET) == "contradicted"


def test_an_answered_challenge_confirms_only_the_scene_that_was_behind_it():
    door = Door(PORCH).sees(STREET, 20)
    assert door.vouch(with_head(PORCH), HEAD, 0, "challenge") == []
    assert door.vouch(with_head(STREET), HEAD, 0, "challenge") and door.finds(STREET) == "there"


def test_darkness_ends_all_trust_in_the_next_view_and_in_the_last():
    night = lit(PORCH, 0.03)
    door = Door(PORCH)
    door.confirm_next = "owner"
    assert door.sees(night).sees(STREET, 20).finds(STREET) == "contradicted"
    assert door.sees(night).vouch(with_head(night), HEAD, 0, "lamp_test") == []


@pytest.mark.parametrize(
    ("picture", "has_lamp", "words"),
    [
        (lit(WALL), False, "plain wall"),
        (lit(WALL), True, "daylight"),
        (lit(PORCH, 0.03), False, "A lamp"),
        (lit(PORCH, 0.03), True, None),
        (lit(PORCH), False, None),
    ],
)
def test_the_owner_is_told_what_would_spare_residents_a_challenge(picture, has_lamp, words):
    advice = scene_advice(View.of(picture), has_lamp)
    assert words in advice if words else advice is None


def test_the_doctor_names_the_rotation_for_a_face_on_its_side():
    upright = list(stage.visit(story.poses("s5")[:1], 0.1))[-1]
    assert picture_advice(upright, Settings()) is None
    assert "rotation = 90" in picture_advice(np.rot90(upright).copy(), Settings())


def test_scenes_are_capped_and_kept_as_features(tmp_path):
    door = Door()
    for seed in range(MOST_SCENES + 2):
        door.confirm_next = "owner"
        door.sees(place(10 + seed))
    save_scenes(path := tmp_path / "scenes.npz", door.kept[-1])
    scenes = load_scenes(path)
    assert len(scenes) == MOST_SCENES and path.stat().st_mode & 0o77 == 0
    assert set(np.unique(scenes[0].pattern)) == {-1, 0, 1}
    assert Scenes(scenes).around(with_head(place(15)), HEAD) == "there"
    path.write_bytes(path.read_bytes()[:500])
    assert load_scenes(path) == []
