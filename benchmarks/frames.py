"""CPU time of the door's frames beside the main peer's. Video decoding is left out of both."""

import time
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from benchmarks.door_sets import clutter
from benchmarks.peers import NetworkLoop
from edgeface.door.doorkeeper import Doorkeeper
from edgeface.door.recognition_settings import RecognitionSettings
from edgeface.identity import Identifier
from edgeface.model.model import Model, Templates
from edgeface.vision.tracker import Tracker

REPEATS = 3  # the quickest counts, so that other programs on the machine do not


def read(clip: Path, limit: int = 150) -> list[np.ndarray]:
    capture, frames = cv2.VideoCapture(str(clip)), []
    while len(frames) < limit and (frame := capture.read()[1]) is not None:
        frames.append(cv2.resize(frame, (640, 480)))
    return frames


def milliseconds(start, frames, fps: float = 10, repeats: int = REPEATS) -> np.ndarray:
    """Each frame's time. `start` gives a fresh function of a frame and its timestamp."""
    times = np.empty((repeats, len(frames)))
    for row in times:
        see = start()
        for number, frame in enumerate(frames):
            began = time.thread_time()
            see(frame, number / fps)
            row[number] = 1000 * (time.thread_time() - began)
    return times.min(axis=0)


def door(model: Model):
    """A door that has been running: OpenCV lays out a network on its first frame of a size."""

    def start():
        keeper = Doorkeeper(model, RecognitionSettings(), Path(), lambda _: None)
        keeper.see(np.zeros((480, 640, 3), np.uint8), -10)
        return keeper.see

    return start


def tracking(model: Model):
    """Align, LBP, project and match, on every frame."""
    identifier = Identifier(model)

    def start():
        tracker = Tracker(0.15, identifier.detector)
        return lambda frame, t: [
            identifier.glance(face) for face in tracker.update(frame, t).values()
        ]

    return start


def crowded(model: Model, people: int) -> Model:
    """A search costs the same whoever the templates show."""
    each = len(model.templates.vectors) // len(model.names)
    vectors = np.random.default_rng(0).normal(
        size=(people * each, model.templates.vectors.shape[1])
    )
    templates = Templates.of(vectors, np.arange(people).repeat(each))
    return replace(
        model, names=tuple(map(str, range(people))), templates=templates, second_opinion=None
    )


def frame_rows(data: Path, model: Model, lbp_model: Model, verifier: Path) -> list[list[str]]:
    peer = NetworkLoop(verifier)
    ours, theirs, tracked = {True: [], False: []}, {True: [], False: []}, []
    clips = sorted(data.glob("nuaa/visit/*/*"))
    for clip in clips:
        frames, resident = read(clip), clip.parent.name in model.names
        ours[resident].append(milliseconds(door(model), frames))
        theirs[resident].append(milliseconds(lambda: lambda frame, _: peer.see(frame), frames[::5]))
        tracked.append(milliseconds(tracking(model), frames))
    frame = np.median(theirs[True] + theirs[False])

    def row(work: str, time: float, against: float, what: str, required: str) -> list[str]:
        ratio = f"1/{against / time:.3g}" if time < against / 2 else f"{time / against:.2f}x"
        return [work, f"{time:.3g} ms", f"{against:.3g} ms, {what}", ratio, required]

    rows = []
    for resident, who in {True: "resident", False: "stranger"}.items():
        visits = np.sum(ours[resident], axis=1)
        work = f"a {who}'s 30-frame visit (mean of {len(visits)}; worst {visits.max():.0f} ms)"
        rows.append(row(work, visits.mean(), 30 * np.mean(theirs[resident]), "main peer", "1/10"))
    rows.append(row("a frame with a tracked face", np.median(tracked), frame, "main peer", "1/30"))

    moving = read(data / "videos/no_faces.mp4", 600)[-150:]
    noise = np.random.default_rng(0).normal(0, 3, (8, 480, 640, 3)).astype(np.int16)
    still = [cv2.add(moving[0], noise[n % 8], dtype=cv2.CV_8U) for n in range(100)]
    panning = [np.roll(clutter(data), 7 * n, axis=1) for n in range(100)]
    detector = np.median(milliseconds(lambda: lambda frame, _: peer.detect(frame), moving[:20]))
    rows.append(
        row(
            "an empty, still frame",
            milliseconds(door(model), still)[30:].mean(),
            frame,
            "main peer",
            "1/100",
        )
    )
    for label, each in {"YuNet": model, "LBP-only": lbp_model}.items():
        worst = max(milliseconds(door(each), frames).mean() for frames in (moving, panning))
        rows.append(row(f"motion and no face, {label}", worst, detector, "peer's detector", "1/4"))
    slowest = np.quantile(ours[True] + ours[False], 0.99)
    rows.append(row("the slowest frame in a hundred", slowest, frame, "main peer's median", "1x"))

    frames = read(clips[0])
    full_hd = [
        cv2.copyMakeBorder(cv2.resize(f, (1440, 1080)), 0, 0, 240, 240, cv2.BORDER_REPLICATE)
        for f in frames
    ]
    usual = np.median(milliseconds(tracking(lbp_model), frames))
    for work, each, scene in [
        ("at 1080p", lbp_model, full_hd),
        ("with 100 people", crowded(lbp_model, 100), frames),
    ]:
        time = np.median(milliseconds(tracking(each), scene))
        rows.append(row(f"a tracked frame {work}", time, usual, "ours at 640x480", "2x"))
    return rows
