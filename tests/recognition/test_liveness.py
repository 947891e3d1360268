"""The signs of life, on made-up poses: which pairs of sightings are compared, and what counts."""

import math
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from edgeface.recognition import liveness
from edgeface.recognition.identity import Sighting
from edgeface.recognition.liveness import LIVE, Liveness, Moment, since_last_jump
from edgeface.vision.parallax import SOLID


class Pose(SimpleNamespace):
    __hash__ = object.__hash__


def trail(*yaws, fps=10):
    return [Moment(n / fps, Sighting(Pose(yaw=yaw, n=n), None, 0)) for n, yaw in enumerate(yaws)]


@pytest.mark.parametrize(
    ("yaws", "kept"),
    [
        ((0,), 1),
        ((0, 1, 0, 6, 6, 5), 6),
        ((0, 0, 8, 16, 24, 24), 6),
        ((0, -5, -13, -14, -21, -21), 6),
        ((0, 0, 0, 15, 15, 15), 3),
        ((0, 0, 0, -8, -8), 2),
        ((0, 0, 15, 15, 15, 30, 30), 2),
        ((0, 20, 0, 20, 0), 1),
        ((0, 0, 3, 20, 20, 20), 3),
    ],
)
def test_a_jump_between_poses_cuts_the_trail(yaws, kept):
    assert len(since_last_jump(trail(*yaws))) == kept


def test_the_network_must_pass_three_frames_in_a_row():
    signs = Liveness()
    for t, probability in enumerate([1, 1, LIVE - 0.01, 1, 1, math.nan, LIVE, 1]):
        assert signs.note_network(probability, t) == (probability >= LIVE)
        assert signs.passed_network_at == -math.inf
    signs.note_network(1, 8)
    assert signs.passed_network_at == 6


def solid_frames(monkeypatch, yaws, log_odds=lambda *_: 50):
    monkeypatch.setattr(liveness, "solidity", log_odds)
    signs, seen = Liveness(), trail(*yaws)
    return [
        n
        for n in range(1, len(seen))
        if signs.shows_solid_turn(seen[n].sighting.face, seen[:n], seen[: n + 1])
    ]


def test_a_turn_counts_on_its_second_solid_frame_if_it_passed_through_the_poses(monkeypatch):
    assert solid_frames(monkeypatch, (0, 5, 10, 15, 20)) == [3, 4]
    assert solid_frames(monkeypatch, (20, 15, 10, 5)) == [3]
    assert solid_frames(monkeypatch, (20, 23, 26, 29, 29)) == []
    assert solid_frames(monkeypatch, (0, 3, 6, 9, 9, 9)) == []
    assert solid_frames(monkeypatch, (0, 2, 18, 20, 20)) == []
    assert solid_frames(monkeypatch, (0, 5, 10, 15, 20, 25), lambda _, f: 50 * (f.n % 2)) == []


@pytest.mark.parametrize(
    ("turn", "log_odds", "counts"),
    [(20, SOLID + 0.1, True), (20, SOLID, False), (11, SOLID + 4, False), (11, SOLID + 5, True)],
)
def test_a_small_turn_must_be_the_more_clearly_solid(monkeypatch, turn, log_odds, counts):
    yaws = 0, turn / 2 - 1, turn, turn
    assert bool(solid_frames(monkeypatch, yaws, lambda *_: log_odds)) == counts


def test_a_turn_is_measured_against_the_pose_about_twenty_degrees_away(monkeypatch):
    pairs = []
    solid_frames(monkeypatch, range(0, 50, 5), lambda a, b: pairs.append((a.yaw, b.yaw)) or 0)
    assert pairs[-3:] == [(15, 35), (20, 40), (25, 45)]


@pytest.mark.parametrize(
    ("fps", "frames", "compared"),
    [(15, 4, [{0}, {0}]), (10, 20, [{4, 15}] * 2), (4, 4, [{0, 2}] * 2)],
)
def test_eyes_are_held_against_an_old_sighting_and_a_recent_one(monkeypatch, fps, frames, compared):
    def no_change(other, face):
        asked[-1].add(other.n)
        return Mock()  # it shows something solid, so nothing more is asked

    signs, seen, asked = Liveness(), trail(*[0] * frames, fps=fps), []
    seen[-1] = seen[-1]._replace(t=seen[-1].t - 1e-6)
    monkeypatch.setattr(liveness, "EyeChange", no_change)
    for _ in compared:
        asked.append(set())
        signs.watch_eyes(seen[:-1], seen)
    assert asked == compared and signs.eyes_moved_at == -math.inf
