"""`edgeface run` on video files."""

import os
import sys
import time

import pytest

from edgeface.cameras.feed import open_feed
from edgeface.cameras.source import Source, parse_source
from edgeface.config.schema import Settings
from edgeface.door.daemon import Daemon
from edgeface.locks.fittings import Fittings
from rig.door import HOLD
from rig.drivers import StandIns
from rig.scripted import paint, write_clip, write_frames, write_model


def story(events):
    return [(event["event"], event["person"], event["reason"]) for event in events[1:]]


def test_a_resident_gets_in_and_the_door_relocks_on_the_files_own_time(door):
    clip = write_clip(
        door.folder / "a.avi", ("empty", 1), ("Ana", 1), ("empty", 2), ("stranger", 1)
    )
    events = door.json("run", "--simulate", "--source", clip)
    assert story(events) == [
        ("granted", "Ana", None),
        ("unlocked", "Ana", "face"),
        ("locked", None, "timeout"),
        ("denied", None, "unknown"),
    ]
    assert [event["t"] for event in events] == pytest.approx([0, 1.2, 1.2, 1.2 + HOLD, 4.2])
    assert {event["source"] for event in events} == {str(clip)}
    assert door.levels() == []


def test_a_file_that_ends_unlocked_still_gets_its_relock(door):
    door.configure(hold=60)
    events = door.json(
        "run", "--simulate", "--source", write_clip(door.folder / "a.avi", ("Ana", 1))
    )
    assert (events[-1]["event"], events[-1]["t"]) == ("locked", 60.2)


def test_each_file_starts_from_a_fresh_state(door):
    short = write_clip(door.folder / "12:30.avi", ("Ana", 0.2))
    long = write_clip(door.folder / "long.avi", ("Ana", 0.3))
    sources = [word for clip in (short, short, long, long) for word in ("--source", clip.name)]
    events = door.json("run", "--simulate", *sources, cwd=door.folder)
    openings = [(event["source"], event["t"]) for event in events if event["event"] == "unlocked"]
    assert openings == [("long.avi", 0.2)] * 2


def test_a_repeated_frame_is_no_evidence(door):
    clip = write_frames(door.folder / "frozen.avi", [paint("Ana")] * 20, codec="FFV1")
    assert story(door.json("run", "--simulate", "--source", clip)) == []


def test_realtime_plays_at_the_files_pace_and_waits_for_the_relock(door):
    clip = write_clip(door.folder / "a.avi", ("empty", 0.5), ("Ana", 0.5))
    began = time.monotonic()
    events = door.json("run", "--simulate", "--realtime", "--source", clip)
    assert time.monotonic() - began > 0.7 + HOLD
    assert story(events)[-1] == ("locked", None, "timeout")


def test_a_file_drives_a_real_lock_only_if_the_config_says_so(door):
    clip = write_clip(door.folder / "a.avi", ("Ana", 0.5))
    assert "allow_file_source" in door.command("run", "--source", clip, status=2)
    assert door.levels() == []
    door.configure(lock="allow_file_source = true")
    door.command("run", "--source", clip)
    (_, start), (opened, high), (closed, low), *_ = door.levels()
    assert (start, high, low) == (0, 1, 0)
    assert closed - opened > 0.9 * HOLD


@pytest.mark.parametrize("is_simulated", [True, False])
@pytest.mark.parametrize("kind", ["file", "picamera"])
def test_only_a_simulated_file_seeds_the_challenge_and_only_a_camera_teaches(
    door, kind, is_simulated
):
    class Watched(StandIns):
        def pipeline(self, *arguments, **given):
            options.update(given)
            daemon.stop()
            return super().pipeline(*arguments, **given)

    options, clip = {}, write_clip(door.folder / "a.avi", ("empty", 0.3))
    fittings, drivers = None if is_simulated else Fittings(), Watched(door.folder)
    daemon = Daemon(Settings(), door.model, fittings, state=door.state, drivers=drivers)
    drivers.feed = lambda *_: open_feed(parse_source(str(clip)), Settings().camera)
    daemon.watch(Source(kind, kind, ""))
    assert (options["seed"] is not None) == (kind == "file" and is_simulated)
    assert (options["memory"] is not None) == (kind != "file")


def test_a_model_that_is_unfit_for_a_door_is_only_simulated(door):
    write_model(door.model, unfit=True)
    assert "no calibrated threshold" in door.command("run", "--model", door.model, status=2)
    assert not any(level for _, level in door.levels())
    clip = write_clip(door.folder / "a.avi", ("Ana", 0.5))
    assert "granted Ana" in door.command("run", "--simulate", "--source", clip)


@pytest.mark.parametrize("content", [None, b"", b"not a video"])
def test_a_bad_file_is_named_before_any_is_played(door, content):
    good, bad = write_clip(door.folder / "a.avi", ("Ana", 0.5)), door.folder / "bad.mp4"
    if content is not None:
        bad.write_bytes(content)
    message = door.command("run", "--simulate", "--source", good, "--source", bad, status=2)
    assert message.count("\n") == 1
    assert "bad.mp4" in message


def test_nothing_can_follow_a_camera(door):
    clip = write_clip(door.folder / "a.avi", ("Ana", 0.5))
    arguments = ("--simulate", "--source", "picamera", "--source", clip)
    assert "must come last" in door.command("run", *arguments, status=2)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems allow only UTF-8 names")
def test_any_file_name_plays_and_is_logged(door):
    clip = write_clip(door.folder / "a.avi", ("Ana", 0.5))
    clip = clip.rename(door.folder / os.fsdecode(b"caf\xe9 %d\n.AVI"))
    assert door.command("run", "--simulate", "--source", clip).count("\n") == 4
    assert len(door.json("log")) == 4


def test_a_file_that_breaks_off_plays_as_far_as_it_goes_and_says_so(door):
    clip = write_clip(door.folder / "a.avi", ("Ana", 4))
    clip.write_bytes(clip.read_bytes()[: clip.stat().st_size // 2])
    door.start("--simulate", "--source", clip).expect("locked")
    assert door.process.wait() == 0
    assert "damaged" in door.errors
