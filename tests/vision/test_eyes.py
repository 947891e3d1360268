"""A blink is an eyelid: in both eyes, in the right place, and there for more than one frame."""

import math
from functools import cache

import cv2
import numpy as np
import pytest

from edgeface.demo import stage
from edgeface.demo.orl import orl_face
from edgeface.recognition.identity import Sighting
from edgeface.recognition.liveness import Liveness, Moment
from edgeface.vision.eyes import EyeChange
from edgeface.vision.face import Face
from edgeface.vision.finder import find_faces
from edgeface.vision.tracker import Tracker
from rig.crossings import CROSSINGS, crossed


@cache
def photo(subject="s5"):
    frame = list(stage.visit([orl_face(subject, 2)], 0.1))[-1]
    return frame, find_faces(frame)[0]


def with_eyes_moved(across, down, eyes=2):
    """What is in the eye is drawn that way, in face widths: down for a lid, across for a glance."""
    frame, face = photo()
    x, y = np.meshgrid(*(np.arange(n, dtype=np.float32) for n in frame.shape[1::-1]))
    width, weight = face.placement.width, np.zeros_like(x)
    for eye in (face.points[0:2].mean(), face.points[2:4].mean())[:eyes]:
        distance = ((x - eye.real) / (0.1 * width)) ** 2 + ((y - eye.imag) / (0.05 * width)) ** 2
        weight += np.exp(-(distance**2))
    x, y = x - across * width * weight, y - down * width * weight
    return cv2.remap(frame, np.float32(x), np.float32(y), cv2.INTER_LINEAR)


def eyes_moved(frames):
    tracker, signs, trail, grain = Tracker(0.15), Liveness(), [], stage.Grain()
    for number, frame in enumerate(frames):
        for face in tracker.update(grain.added_to(frame), number / 10).values():
            trail.append(Moment(number / 10, Sighting(face, None, 0)))
            if len(trail) > 1:
                signs.watch_eyes(trail[:-1], trail)
    assert len(trail) > 2
    return math.isfinite(signs.eyes_moved_at)


@pytest.mark.parametrize("way", [(0, 0.035), (0.035, 0)], ids=["lid", "glance"])
@pytest.mark.parametrize(("eyes", "frames", "counts"), [(2, 2, True), (1, 2, False), (2, 1, False)])
def test_it_takes_both_eyes_and_two_frames(way, eyes, frames, counts):
    still = [photo()[0]] * 3
    assert eyes_moved([*still, *[with_eyes_moved(*way, eyes)] * frames]) == counts


@pytest.mark.parametrize("kind", CROSSINGS)
def test_nothing_that_passes_in_front_of_a_photo_is_a_blink(kind):
    for seed, subject in enumerate(("s5", "s18", "s30")):
        frame, face = photo(subject)
        assert not eyes_moved(crossed([frame] * 16, kind, face, seed))


@pytest.mark.parametrize("has_marks", [False, True])
def test_eyes_do_not_count_just_after_a_pair_of_things_crossed_the_cheeks(has_marks):
    frame, face = photo()
    marked, width = frame.copy(), face.placement.width
    for eye in (face.points[:2].mean(), face.points[2:4].mean()):
        centre = round(eye.real), round(eye.imag + 0.25 * width)
        shade = [0.7 * level for level in frame[centre[::-1]].tolist()]
        cv2.circle(marked, centre, round(0.05 * width), shade, cv2.FILLED)
    first = [frame, frame, marked if has_marks else frame]
    assert eyes_moved([*first, *[frame] * 20, *[with_eyes_moved(0, 0.035)] * 2]) != has_marks


@pytest.mark.parametrize(("way", "is_seen"), [(1j, False), (1, True)], ids=["rain", "a thread"])
def test_a_streak_of_rain_does_not_spoil_a_comparison(way, is_seen):
    frame, face = photo()
    crossed_frame, cheek = frame // 2, face.points[:2].mean() + 0.25j * face.placement.width
    ends = [(round(end.real), round(end.imag)) for end in (cheek - 12 * way, cheek + 12 * way)]
    cv2.line(crossed_frame, *ends, (255, 255, 255))
    first, second = (Face.near(each, face.placement) for each in (frame // 2, crossed_frame))
    assert EyeChange(first, second).shows_something_in_front == is_seen


def test_eyes_do_not_count_just_after_a_thread_crossed_the_face():
    frame, face = photo()
    threaded, row = frame.copy(), round(face.points[:4].mean().imag - 0.1 * face.placement.width)
    threaded[row : row + 2] //= 2
    assert not eyes_moved([frame, frame, threaded, *[frame] * 20, *[with_eyes_moved(0, 0.035)] * 2])


def test_a_glare_on_both_eyes_of_a_print_is_no_blink():
    frame, face = photo()
    shining = frame // 2
    for eye in (face.points[:2].mean(), face.points[2:4].mean()):
        cv2.circle(shining, (round(eye.real), round(eye.imag)), 18, (255, 255, 255), cv2.FILLED)
    assert not eyes_moved([frame // 2] * 3 + [shining] * 3)
