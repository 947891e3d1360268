"""CPU time of the door's loop beside the main peer's. Video decoding is left out of both."""

import time
from collections import defaultdict
from dataclasses import replace
from itertools import chain, repeat
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

import edgeface
from benchmarks import staging
from benchmarks.door_sets import clips, clutter
from benchmarks.peers import FrugalLoop, NetworkLoop
from benchmarks.tables import table
from edgeface.model.model import Templates
from edgeface.networks.catalogue import MINIFASNET, SFACE
from edgeface.networks.files import locate
from edgeface.networks.runner import OpenCvRunner, open_network
from edgeface.recognition.identity import Identifier
from edgeface.vision.finder import find_faces
from edgeface.vision.tracker import Tracker
from rig import lamp
from rig.playback import Playback

WITH_LAMP = "a resident's visit at night, with a lamp test"
REPEATS = 3  # the quickest counts, so that other programs on the machine do not


class Times(NamedTuple):
    """Milliseconds for each frame."""

    process: np.ndarray
    thread: np.ndarray


def timed(frames, stamps: list):
    for frame in frames:
        stamps.append((time.process_time(), time.thread_time()))
        yield frame
    stamps.append((time.process_time(), time.thread_time()))


def quickest(play, frames) -> Times:
    runs = []
    for _ in range(REPEATS):
        play(timed(frames, stamps := []))
        runs.append(1000 * np.diff(stamps, axis=0).T)
    return Times(min((run[0] for run in runs), key=sum), np.min([run[1] for run in runs], axis=0))


def door(model: Path, frames, fps: float = 10) -> Times:
    return quickest(lambda each: Playback(model, fps).play(each), frames)


def each_frame(work, frames) -> np.ndarray:
    return quickest(lambda each: [work(frame) for frame in each], frames).thread


def row(work: str, time: float, against: float, what: str, goal: str) -> list[str]:
    times = float(f"{against / time:.3g}")
    ratio = f"1/{times:g}" if times > 2 else f"{time / against:.2f}x"
    return [work, f"{time:.3g} ms", f"{against:.3g} ms, {what}", ratio, goal]


def frame_table(data: Path, models: dict[str, Path]) -> str:
    cv2.setNumThreads(1)
    identifier, peer = edgeface.load(models["with networks"]), NetworkLoop(locate(SFACE))
    visit = next(clips(data / "nuaa/visit")).frames
    frame = np.median(each_frame(peer.see, visit[:10]))
    rows = [
        *visit_rows(data, models["with networks"], identifier, peer),
        *network_rows(),
        *idle_rows(data, models, peer, frame),
        *tracking_rows(visit, edgeface.load(models["LBP-only"]), frame),
    ]
    return table(["work", "edgeface", "against", "ratio", "goal"], rows)


def visit_rows(data: Path, model: Path, identifier: Identifier, peer: NetworkLoop):
    """The door and its peers take turns on each visit, so that all meet the same machine."""
    frugal = FrugalLoop(peer, (clip.frames[0] for clip in clips(data / "nuaa/enrol")))
    costs, ours, peer_frames = defaultdict(list), [], []
    for clip in clips(data / "nuaa/visit"):
        scene = staging.painted_out(clip.frames[0], identifier.detector)
        frames = list(staging.staged(scene, clip.frames, clip.fps))
        ours.append(door(model, frames))
        sampled = each_frame(peer.see, frames[2::5])
        peer_frames.append(sampled[-1])
        peers = sampled.mean() * len(frames), quickest(frugal.play, frames).process.sum()
        who = "resident" if clip.person in identifier.model.names else "stranger"
        costs[f"a {who}'s visit"].append((ours[-1].process.sum(), *peers))
        if who == "resident" and (night := at_night(model, scene, clip.frames, identifier)):
            times = quickest(lambda each: door_with_lamp(model).play(each), night)
            costs[WITH_LAMP].append((times.process.sum(), *peers))
    for work, each in sorted(costs.items()):
        own, main, thrifty = np.mean(each, axis=0)
        described = f"{work} (mean of {len(each)}; worst {max(each)[0]:.0f} ms)"
        yield row(described, own, main, "main peer", "1/20" if work == WITH_LAMP else "1/30")
        if work != WITH_LAMP:
            yield row("the same", own, thrifty, "frugal peer", "1/3")
    slowest = np.quantile(np.concatenate([times.thread for times in ours]), 0.99)
    work = "the slowest frame in a hundred, on the frames' thread"
    yield row(work, slowest, np.median(peer_frames), "main peer's frame", "1/10")


def door_with_lamp(model: Path) -> Playback:
    """The seed fixes the lamp's timing, so frames that were filmed once can be played again."""
    return Playback(model, 10, {"lamp": {"pin": 25}}, seed=0)


def at_night(model: Path, scene, visit, identifier: Identifier) -> list[np.ndarray]:
    """The visit's frames on an unlit porch, or none if it did not get a whole lamp test."""
    face = next(face for frame in visit for face in find_faces(frame, identifier.detector))
    mask, night = lamp.outline(scene.shape, face), {"other": 0.0002, "lamp": 1.0}
    lights = chain(
        repeat(lamp.real(scene, **night), round(10 * staging.EMPTY_SECONDS)),
        (lamp.real(frame, mask, **night) for frame in visit),
    )
    first, frames = door_with_lamp(model), []
    filmed = lamp.Camera().film(lights, 10, lamp.lamp_of(first))
    first.play(frames.append(frame) or frame for frame in filmed)
    flashes = sum(event.t > staging.EMPTY_SECONDS for event in first.of_kind("lamp_on"))
    return frames if flashes >= 3 else []


def network_rows():
    for work, network, side, goal in (
        ("the verifier", SFACE, 112, "1/3"),
        ("the liveness network", MINIFASNET, 80, ""),
    ):
        patches = list(np.random.default_rng(0).integers(0, 256, (20, side, side, 3), np.uint8))
        runners = open_network(locate(network), side, work)[0], OpenCvRunner(locate(network))
        yield row(work, *(np.median(each_frame(run, patches)) for run in runners), "OpenCV", goal)


def idle_rows(data: Path, models: dict[str, Path], peer: NetworkLoop, peer_frame: float):
    empty = staging.read(data / "videos/no_faces.mp4", 600)[0][-150:]
    moving, room = [cv2.resize(frame, (640, 480)) for frame in empty], clutter(data)
    still = [staging.noisy(moving[0], 3, number) for number in range(100)]
    idle = door(models["with networks"], still).process[20:].mean()
    yield row("an empty, still frame", idle, peer_frame, "main peer's frame", "1/300")
    panning = [np.roll(room, 7 * n, axis=1) for n in range(100)]
    detector = np.median(each_frame(peer.detect, moving[:20]))
    for label, model in models.items():
        worst = max(door(model, frames).process.mean() for frames in (moving, panning))
        yield row(f"motion and no face, {label}", worst, detector, "its detector", "1/4")


def tracking_rows(frames: list[np.ndarray], identifier: Identifier, peer_frame: float):
    """Following, aligning, LBP, projecting and matching."""

    def tracked(identifier: Identifier, frames) -> float:
        def play(each) -> None:
            tracker = Tracker(0.15, identifier.detector)
            for number, frame in enumerate(each):
                for face in tracker.update(frame, number / 10).values():
                    identifier.glance(face)

        return np.median(quickest(play, frames).thread)

    full_hd = [
        cv2.copyMakeBorder(cv2.resize(f, (1440, 1080)), 0, 0, 240, 240, cv2.BORDER_REPLICATE)
        for f in frames
    ]
    usual = tracked(identifier, frames)
    yield row("a tracked frame", usual, peer_frame, "main peer's frame", "1/30")
    cases = {
        "at 1080p": (identifier, full_hd),
        "with 100 people": (crowded(identifier, 100), frames),
    }
    for work, case in cases.items():
        yield row(f"a tracked frame {work}", tracked(*case), usual, "ours at 640x480", "2x")


def crowded(identifier: Identifier, people: int) -> Identifier:
    """A search costs the same whoever the templates show."""
    model = identifier.model
    each, width = len(model.templates.vectors) // len(model.names), model.templates.vectors.shape[1]
    vectors = np.random.default_rng(0).normal(size=(people * each, width))
    templates = Templates.of(vectors, np.arange(people).repeat(each))
    return Identifier(
        replace(model, names=tuple(map(str, range(people))), templates=templates), None
    )
