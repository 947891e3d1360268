"""`edgeface run` with a small Pi's memory and time, as far as a workstation can show them."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from statistics import median

import cv2

import edgeface
from benchmarks import staging
from benchmarks.door_sets import clips
from benchmarks.frames import at_night
from benchmarks.streams import usage
from benchmarks.tables import table

SHARE, PERIOD_SECONDS = 1 / 25, 0.1  # the daemon gets this share of each period as CPU time


def small_machine_table(data: Path, model: Path, scratch: Path) -> str:
    identifier, videos = edgeface.load(model), {}
    for clip in clips(data / "nuaa/visit", list(identifier.model.names)):
        if clip.person not in videos:
            scene = staging.painted_out(clip.frames[0], identifier.detector)
            frames = staging.staged(scene, (clip.frames + clip.frames[::-1]) * 2, clip.fps)
            videos[clip.person] = film(frames, clip.fps, scratch / f"{clip.person}.avi")
    waits = [wait for video in videos.values() if (wait := throttled(model, video)) is not None]
    video = next(iter(videos.values()))
    night, options = night_visit(data, model, scratch)
    first_start = {
        "NUMBA_CACHE_DIR": str(scratch / "empty"),
        "XDG_CACHE_HOME": str(scratch / "empty"),
    }
    rows = [
        [
            "residents who get in with 1/25 of one core, in real time",
            f"{len(waits)} of {len(videos)}, after a median {median(waits):.1f} s",
            "all",
        ],
        ["peak memory: a visit", peak(model, video), "245 MB"],
        ["the same, with a lamp test and a voice", peak(model, night, options=options), "245 MB"],
        [
            "peak memory: a first start, compiling included",
            peak(model, video, first_start),
            "320 MB",
        ],
        ["peak memory: three reloads of the model", peak(model, video, reloads=3), "260 MB"],
    ]
    return table(["`edgeface run`, with networks", "measured", "goal"], rows)


def night_visit(data: Path, model: Path, scratch: Path) -> tuple[Path, list]:
    """A film of a visit by lamplight, and the options for a door with a lamp and a voice."""
    identifier, config = edgeface.load(model), scratch / "night.toml"
    config.write_text('[lamp]\npin = 25\n[speaker]\ndevice = "null"\n')
    for clip in clips(data / "nuaa/visit", list(identifier.model.names)):
        scene = staging.painted_out(clip.frames[0], identifier.detector)
        if frames := at_night(model, scene, (clip.frames + clip.frames[::-1]) * 2, identifier):
            return film(frames, 10, scratch / "night.avi"), ["--config", config]
    raise SystemExit("No visit had a lamp test.")


def film(frames, fps: float, path: Path) -> Path:
    """Uncompressed, as a camera's frames are."""
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"I420"), fps, (640, 480))
    for frame in frames:
        writer.write(frame)
    writer.release()
    return path


def start(
    model: Path, video: Path, environment: dict | None = None, options=()
) -> subprocess.Popen:
    """A daemon that has said that it is ready."""
    options = [*options, "--simulate", "--realtime", "--json", "--model", model, "--source", video]
    command = [sys.executable, "-m", "edgeface", "run", *options]
    daemon = subprocess.Popen(command, stdout=subprocess.PIPE, env=os.environ | (environment or {}))
    daemon.stdout.readline()
    return daemon


def throttled(model: Path, video: Path) -> float | None:
    with start(model, video) as daemon:
        allowed, _ = usage(daemon.pid)
        while daemon.poll() is None:
            allowed = run_one_period(daemon, allowed)
        events = map(json.loads, daemon.stdout)
        return next(
            (e["t"] - staging.EMPTY_SECONDS for e in events if e["event"] == "granted"), None
        )


def run_one_period(daemon: subprocess.Popen, allowed: float) -> float:
    """Stops it once its CPU time is spent, so that other work on the machine takes none away.

    `allowed` is the total CPU time that it was allowed so far. The new total is returned.
    """
    end = time.monotonic() + PERIOD_SECONDS
    with suppress(OSError, IndexError):  # it has just ended
        # Time that it left unused is lost, and time that it overran is paid back.
        allowed = min(allowed, usage(daemon.pid)[0]) + SHARE * PERIOD_SECONDS
        while usage(daemon.pid)[0] < allowed and time.monotonic() < end:
            daemon.send_signal(signal.SIGCONT)
            time.sleep(0.002)
    daemon.send_signal(signal.SIGSTOP)
    time.sleep(max(end - time.monotonic(), 0))
    return allowed


def peak(
    model: Path, video: Path, environment: dict | None = None, reloads: int = 0, options=()
) -> str:
    with start(model, video, environment, options) as daemon:
        awaited = [b"granted", *[b"model_loaded"] * reloads]
        for word in awaited:
            if word == b"model_loaded":
                Path(shutil.copy(model, model.with_suffix(".new"))).replace(model)
            next(line for line in daemon.stdout if word in line)
        status = Path(f"/proc/{daemon.pid}/status").read_text()
        daemon.terminate()
        daemon.communicate()
    return f"{int(status.partition('VmHWM:')[2].split()[0]) / 1024:.0f} MB"
