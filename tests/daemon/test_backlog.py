"""The ages of a stream's frames, against the times at which they were really taken."""

import numpy as np
import pytest

from edgeface.cameras.backlog import Backlog
from edgeface.cameras.frames import STALE_SECONDS

STAMPED_FPS = 25


def taken_at(*spells):
    """The times of the frames that a camera takes in each (seconds, frames a second)."""
    return np.cumsum([1 / fps for seconds, fps in spells for _ in range(round(seconds * fps))])


def ages(sent, decoding=0.002, stamps=None):
    """What the reader makes of each frame, and when it has it."""
    stamps = np.arange(len(sent)) / STAMPED_FPS if stamps is None else stamps
    backlog, now, rows = Backlog(), 0.0, []
    for stamp, ready in zip(stamps, sent, strict=True):
        waited = max(0, ready - now)
        now += waited + decoding
        rows.append((backlog.age(stamp, now, waited), now))
    return np.array(rows).T


def jittered(taken, seconds=0.015):
    return taken + np.random.default_rng(0).exponential(seconds, len(taken))


@pytest.mark.parametrize("fps", [25, 24.9, 24, 23, 21, 12.5, 6, 30, 100])
def test_a_steady_stream_is_fresh_and_well_timed_whatever_its_stamps_claim(fps):
    taken = taken_at((120, fps))
    age, arrival = ages(jittered(taken))
    settled = taken > 3
    assert age[settled].max() < 0.3
    error = (arrival - age - taken)[settled]
    half_a_second = round(fps / 2)
    assert np.percentile(np.abs(error[half_a_second:] - error[:-half_a_second]), 99) < 0.05


@pytest.mark.parametrize("night_fps", [21, 12.5, 8])
def test_a_change_of_rate_at_dusk_and_at_dawn_passes_in_a_moment(night_fps):
    taken = taken_at((10.2, 25), (20, night_fps), (20, 25))
    age, _ = ages(jittered(taken))
    changing = (taken < 1) | (np.abs(taken - 11.5) < 1.3) | (np.abs(taken - 31.5) < 1.3)
    assert age[~changing].max() < 0.3


@pytest.mark.parametrize("fps", [25, 21, 12.5, 30])
@pytest.mark.parametrize("stall", [1.5, 10])
@pytest.mark.parametrize("catching_up", [1.0, 1.3, 2, 50])
def test_frames_that_a_stall_held_up_are_stale_at_any_rate(fps, stall, catching_up):
    taken = taken_at((40, fps))
    sent = np.where(taken < 10, taken, np.maximum(taken, 10 + stall + (taken - 10) / catching_up))
    age, arrival = ages(sent)
    before_reopening = arrival < 10 + stall + 4
    assert age[(arrival - taken > 1.2 * STALE_SECONDS) & before_reopening].min() > STALE_SECONDS
    if catching_up == 50:
        assert age[taken > 11 + stall].max() < 0.1


def test_a_reader_that_cannot_keep_up_knows_how_far_behind_it_is():
    taken = taken_at((60, 25))
    age, arrival = ages(taken, decoding=1 / 21)
    assert np.abs(age - (arrival - taken))[1:].max() < 0.15


def test_a_connection_that_only_trickles_is_not_taken_for_a_slow_camera():
    taken = taken_at((10, 25))
    age, arrival = ages(np.maximum(taken, 5 + (taken - 5) * 8))
    assert age[arrival - taken > 1.1 * STALE_SECONDS].min() > STALE_SECONDS


def test_what_piled_up_behind_a_slow_connection_is_stale_when_it_comes_in_a_rush():
    taken = taken_at((30, 25))
    slow = np.maximum(taken, 5 + (taken - 5) * 2)
    age, arrival = ages(np.maximum(taken, np.minimum(slow, 15 + (taken - 10) / 50)))
    in_the_rush = (arrival > 15.02) & (arrival - taken > STALE_SECONDS)
    assert age[in_the_rush].min() > STALE_SECONDS
    assert age[taken > 16].max() < 0.1


def test_a_slow_camera_clock_or_restarted_stamps_are_no_backlog():
    seconds = np.arange(10_000.0)
    age, _ = ages(seconds, decoding=0.9, stamps=seconds % 5000 * 0.9995)
    assert age[3:].max() < 0.01


def test_frames_that_piled_up_while_a_stream_opened_are_not_fresh():
    taken = taken_at((5, 25))
    age, _ = ages(np.maximum(taken, 3))
    assert age[taken < 3].min() > STALE_SECONDS > age[taken > 3.3].max()
