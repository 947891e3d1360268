"""Times each stage of the door on this machine, on a made-up 640x480 frame and one thread."""

import time
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np

from edgeface.config.recognition import RecognitionSettings
from edgeface.kernels.motion import MotionGate
from edgeface.model.model import Model
from edgeface.recognition.antispoof import context
from edgeface.recognition.identity import Identifier
from edgeface.recognition.networks import load_networks
from edgeface.vision.face import Face
from edgeface.vision.geometry import Placement
from edgeface.vision.parallax import solidity

_SECONDS_A_STAGE = 0.3


def measure(model: Model, model_folder: Path) -> dict[str, float]:
    """Mean milliseconds by stage. Only the cascade's time depends on what the frame shows."""
    cv2.setNumThreads(1)
    networks = load_networks(model, model_folder)
    identifier, gate = Identifier(model, networks), MotionGate()
    blobs = np.random.default_rng(0).integers(0, 256, (24, 32, 3), np.uint8)
    frame = np.asarray(cv2.resize(blobs, (640, 480), interpolation=cv2.INTER_CUBIC), np.uint8)
    placement = Placement(160, 320 + 240j)
    face = Face.near(frame, placement)
    stages: dict[str, Callable[[], object]] = {
        "still frame": lambda: gate.moved(frame),
        "search": lambda: identifier.detector.step(frame, RecognitionSettings().min_face * 480),
        "tracked frame": lambda: identifier.glance(Face.near(frame, placement)),
        "movement check": lambda: solidity(face, face),
    }
    if networks:
        patch = context(frame, face)
        stages["verifier"] = lambda: identifier.probe(frame, face)
        stages["liveness network"] = lambda: networks.antispoof.probability_live(patch)
    return {name: _milliseconds(stage) for name, stage in stages.items()}


def _milliseconds(stage: Callable[[], object]) -> float:
    stage()  # compiles
    runs, began = 0, time.perf_counter()
    while (elapsed := time.perf_counter() - began) < _SECONDS_A_STAGE or runs < 3:
        stage()
        runs += 1
    return 1000 * elapsed / runs
