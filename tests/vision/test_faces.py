import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edgeface.common.arrays import quantile
from edgeface.demo import stage, story
from edgeface.kernels.gradients import edge_integral
from edgeface.kernels.motion import MotionGate
from edgeface.learned import FOLDER
from edgeface.vision.cascade import Cascade
from edgeface.vision.eyes import EyeChange
from edgeface.vision.face import Face
from edgeface.vision.finder import find_faces
from edgeface.vision.geometry import Placement, fit_placement
from edgeface.vision.parallax import SOLID, solidity
from edgeface.vision.tracker import MAX_GAP_SECONDS, Tracker
from rig.forgeries import MOVES, held_up


def at_the_door(subject="s28", pose=0):
    return list(stage.visit([story.poses(subject)[pose]], 0.1))[-1]


def noisy(frame, seed):
    noise = np.random.default_rng(seed).normal(0, 4, frame.shape)
    return np.clip(frame + noise, 0, 255).astype(np.uint8)


class CountingCascade(Cascade):
    searches = 0

    def step(self, frame, smallest):
        self.searches += 1
        return super().step(frame, smallest)


def test_the_learned_files_stay_within_five_megabytes():
    assert sum(file.stat().st_size for file in FOLDER.glob("*.npz")) <= 5_000_000


def test_a_similarity_is_recovered():
    shape = np.array([0, 1, 1j, 2 + 3j])
    assert fit_placement(shape, shape * (2 - 1j) + 5j) == pytest.approx((2 - 1j, 5j))


def test_packed_edge_sums_do_not_overflow_into_each_other():
    stripes = np.tile(np.array([0, 0, 255, 255], np.uint8), (64, 16))
    integral = edge_integral(stripes)[:, :, 0]
    packed = int(integral[60, 60] - integral[56, 60] - integral[60, 56] + integral[56, 56])
    rising, falling, down, up = ((packed >> shift) & 0xFFFF for shift in (0, 16, 32, 48))
    assert rising == falling > 0 and down == up == 0


@pytest.mark.parametrize(("degrees", "zoom"), [(0, 0.5), (0, 3), (20, 1), (-25, 1)])
def test_landmarks_move_with_the_picture(degrees, zoom):
    frame = at_the_door()
    matrix = cv2.getRotationMatrix2D((320, 240), degrees, 1) * zoom
    (face,), (moved,) = (
        find_faces(picture)
        for picture in (frame, cv2.warpAffine(frame, matrix, (int(640 * zoom), int(480 * zoom))))
    )
    x, y = matrix @ [face.points.real, face.points.imag, np.ones(len(face.points))]
    assert np.abs(x + 1j * y - moved.points).mean() < 0.025 * moved.placement.width


def test_landmarks_hold_under_a_hard_shadow():
    frame = at_the_door()
    light = np.interp(np.arange(640), [310, 330], [0.12, 1])[:, None]
    (face,), (shadowed,) = find_faces(frame), find_faces((frame * light).astype(np.uint8))
    assert np.abs(face.points - shadowed.points).mean() < 0.03 * face.placement.width


def test_yaw_follows_the_nose():
    (face,), (mirrored,) = (
        find_faces(p) for p in (at_the_door("s5", 1), at_the_door("s5", 1)[:, ::-1])
    )
    assert face.yaw < -10 and mirrored.yaw > 10


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.integers(1, 300), st.integers(1, 300), st.sampled_from([0, 255, None]))
def test_no_face_is_found_in_a_blank_or_noisy_picture_of_any_size(height, width, level):
    picture = np.random.default_rng(0).integers(0, 256, (height, width, 3), np.uint8)
    if level is not None:
        picture[:] = level
    assert find_faces(picture) == []
    assert Tracker(0.15).update(picture, 0) == {}


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.floats(5, 3000), st.complex_numbers(max_magnitude=2000))
def test_a_fit_may_start_anywhere(width, centre):
    porch = next(stage.empty(1))
    assert not Face.near(porch, Placement(width, centre)).is_within(porch, Cascade.found)


def test_sensor_noise_is_not_motion_and_a_visitor_is():
    gate, porch = MotionGate(), next(stage.empty(1))
    gate.moved(noisy(porch, 0))
    assert not any(gate.moved(noisy(porch, seed)).any() for seed in range(1, 10))
    assert gate.moved(at_the_door()).sum() > 20


def test_the_detector_rests_in_a_still_scene_and_wakes_for_a_visitor():
    detector, porch = CountingCascade(), next(stage.empty(1))
    tracker = Tracker(0.15, detector)
    for frame in range(60):
        if frame == 30:
            settled = detector.searches
        tracker.update(porch, frame / 10)
    assert detector.searches == settled
    assert any(tracker.update(at_the_door(), 6 + frame / 10) for frame in range(5))


def test_a_face_keeps_its_number_until_it_is_lost():
    detector = CountingCascade()
    tracker, frames = Tracker(0.15, detector), list(stage.visit(story.poses("s28"), 1.5))
    numbers = [tuple(tracker.update(frame, n / 10)) for n, frame in enumerate(frames)]
    assert len(set(numbers[4:])) == 1 and len(numbers[-1]) == 1
    assert detector.searches < len(frames) / 3
    after_a_gap = tracker.update(frames[-1], len(frames) / 10 + MAX_GAP_SECONDS)
    assert len(after_a_gap) == 1 and tuple(after_a_gap) != numbers[-1]
    assert tracker.update(next(stage.empty(1)), len(frames) / 10 + MAX_GAP_SECONDS + 0.1) == {}


def test_two_faces_are_followed_apart():
    both = np.hstack([at_the_door("s28")[:, 160:480], at_the_door("s5")[:, 160:480]])
    tracker = Tracker(0.15)
    faces = [tracker.update(noisy(both, n), n / 10) for n in range(15)][-1]
    assert sorted(face.placement.centre.real // 320 for face in faces.values()) == [0, 1]


@pytest.mark.parametrize("subject", story.POSES)
def test_a_real_turn_is_solid(subject):
    (front,), (turned,) = (find_faces(at_the_door(subject, pose)) for pose in (0, 1))
    assert solidity(front, turned) > SOLID


@pytest.mark.parametrize("move", MOVES)
def test_a_picture_is_neither_solid_nor_changing(move):
    tracker = Tracker(0.15)
    frames = held_up(at_the_door(), move, frames=12, seed=len(move))
    first, *later = (
        f for n, frame in enumerate(frames) for f in tracker.update(frame, n / 10).values()
    )
    assert len(later) > 5
    assert not any(solidity(first, face) > SOLID for face in later)
    changes = [EyeChange(first, face) for face in later]
    assert not any(change.is_lid(was_clear=True) or change.is_glance() for change in changes)


@pytest.mark.parametrize("size", [1, 2, 7, 144])
@pytest.mark.parametrize("share", [0, 0.5, 0.9, 1])
def test_the_quick_quantile_is_numpys(size, share):
    values = np.random.default_rng(size).normal(size=(size, 1)).astype(np.float32)
    assert quantile(values, share) == pytest.approx(np.quantile(values, share), abs=1e-6)
