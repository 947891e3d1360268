"""What a doorbell's stream costs the whole daemon, decoding included. It needs ffmpeg.

    python -m benchmarks.streams edgeface-demo/home.onnx [--clips FOLDER] [--only H.264]

A porch with sensor noise is served over RTSP on loopback, beside a small stream of it. Two doors
watch at the same time: one with the default settings, and one that decodes every frame.
"""

import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from itertools import product
from pathlib import Path

import cv2
import numpy as np
import typer

from benchmarks.tables import print_table
from edgeface.cameras.feed import open_feed
from edgeface.cameras.source import parse_source
from edgeface.config.camera import CameraSettings
from rig.rtsp_server import RtspCamera

FPS, LARGE, SMALL = 15, (2560, 1920), (640, 480)
ENCODERS = {"H.264": ("libx264", 4096), "H.265": ("libx265", 3072)}  # with kilobits a second
KEY_FRAME_SECONDS = (2, 4)
EMPTY_FRAMES, FRAMES = 12 * FPS, 16 * FPS
ARRIVAL = FRAMES - 8  # the worst moment is just before a key frame, when most frames are held
SETTLING_SECONDS, WATCHED_SECONDS = 30, 24


def film(folder: Path, encoder: str, kilobits: int, size: tuple[int, int], key: int) -> Path:
    """An empty porch, with a white figure in its last frames."""
    clip, still = folder / f"{encoder}-{size[0]}-{key}.mp4", folder / "porch.png"
    if not clip.exists():
        random = np.random.default_rng(0)
        blocks = (random.integers(0, 256, (3 * n, 4 * n, 3), np.uint8) for n in (2, 8, 32, 128))
        cv2.imwrite(str(still), sum(cv2.resize(each, size) // 4 for each in blocks))
        figure = f"drawbox=0:ih/2:iw/8:ih/2:white:fill:enable='gte(n,{ARRIVAL})'"
        options = f"-vf format=yuv420p,loop=-1:1,{figure},noise=alls=6:allf=t -frames:v {FRAMES} "
        options += f"-c:v {encoder} -preset superfast -b:v {kilobits}k -g {FPS * key} -bf 0 "
        options += "-x265-params log-level=0:open-gop=0"
        source = ["-framerate", str(FPS), "-i", still]
        subprocess.run(["ffmpeg", "-v", "error", *source, *options.split(), clip], check=True)
    return clip


def camera_of(clips: tuple[Path, Path], has_visitor: bool) -> RtspCamera:
    """It is joined just after a key frame."""
    camera = RtspCamera(clips[0], "a:b", first_frame=1, small_clip=clips[1])
    for each in (camera.large, camera.small):
        each.frames = each.frames[:EMPTY_FRAMES] + (each.frames if has_visitor else [])
    return camera


def usage(process: int) -> tuple[float, float]:
    """CPU seconds so far, and the most megabytes."""
    tasks = Path(f"/proc/{process}/task").glob("*/schedstat")
    peak = Path(f"/proc/{process}/status").read_text().partition("VmHWM:")[2].split()[0]
    return sum(int(task.read_text().split()[0]) for task in tasks) / 1e9, int(peak) / 1024


def empty_porch(clips: tuple[Path, Path], model: Path, use_small: bool) -> tuple[float, float]:
    """The daemon's share of a core, and its peak in megabytes."""
    with camera_of(clips, has_visitor=False) as camera, tempfile.TemporaryDirectory() as state:
        config = Path(state, "edgeface.toml")
        text = f'[camera]\nsource = "rtsp://a:b@{camera.address}/door_main"\n'
        config.touch(0o600)
        config.write_text(text if use_small else text + "use_small_stream = false\n")
        options = ["--simulate", "--json", "--model", model, "--config", config]
        with subprocess.Popen(
            [sys.executable, "-m", "edgeface", "run", *options],
            env=os.environ | {"XDG_STATE_HOME": state},
            stdout=subprocess.PIPE,
        ) as daemon:
            try:
                next(line for line in daemon.stdout if b'"ready"' in line)
                time.sleep(SETTLING_SECONDS)
                before, _ = usage(daemon.pid)
                time.sleep(WATCHED_SECONDS)
                after, megabytes = usage(daemon.pid)
            finally:
                daemon.terminate()
            assert b"camera_lost" not in daemon.stdout.read()
    return (after - before) / WATCHED_SECONDS, megabytes


def delay(clips: tuple[Path, Path], use_small: bool) -> float:
    """The seconds from the camera's sending the figure until the door has a picture of it."""
    with camera_of(clips, has_visitor=True) as camera:
        source = parse_source(f"rtsp://a:b@{camera.address}/door_main")
        with closing(open_feed(source, CameraSettings(use_small_stream=use_small))) as feed:
            next(f for _, f in feed if f is not None and f[-400:-1:20, :200:20].mean() > 240)
            sent = camera.began + (EMPTY_FRAMES + ARRIVAL - camera.first_frame) / FPS
            return time.monotonic() - sent


def main(model: Path, clips: Path | None = None, only: str = "") -> None:
    rows = []
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(2) as both:
        folder = clips or Path(scratch)
        for name, key in product([only] if only else ENCODERS, KEY_FRAME_SECONDS):
            pair = (
                film(folder, *ENCODERS[name], LARGE, key),
                film(folder, "libx264", 256, SMALL, key),
            )
            (ours, peak), (every, _) = both.map(partial(empty_porch, pair, model), (True, False))
            delays = [f"{delay(pair, use_small):.2f} s" for use_small in (True, False)]
            shares = f"{ours:.1%}", f"{every:.1%}", f"1/{every / ours:.1f}"
            rows.append([f"{name}, {key} s", *shares, *delays, f"{peak:.0f} MB"])
    header = ["stream, key frames", "empty porch", "decoding every frame", "ratio"]
    print_table("Large streams", [*header, "delay", "decoding every frame", "peak memory"], rows)


if __name__ == "__main__":
    typer.run(main)
