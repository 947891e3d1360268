"""Each hot kernel's time, beside the least that this machine needs for its memory traffic."""

import timeit
from collections.abc import Callable
from pathlib import Path

import numpy as np
from numba import njit

from benchmarks.tables import table
from edgeface.kernels import lbp
from edgeface.kernels.gradients import CELLS, describe, edge_integral
from edgeface.kernels.motion import COLUMNS, ROWS, MotionGate
from edgeface.kernels.projection import project
from edgeface.learned import learned
from edgeface.model import artifact
from edgeface.model.model import Model
from edgeface.model.recognizer import Gallery
from edgeface.vision.landmarks import COUNT, FEATURES

LOOK_UPS = 1 << 14


def microseconds(work: Callable[[], object]) -> float:
    work()
    return 1e6 * min(timeit.repeat(work, number=20, repeat=100)) / 20


@njit
def _look_up(table: np.ndarray, places: np.ndarray, found: np.ndarray) -> None:
    for n in range(places.size):
        found[n] = table[places[n]]


def hot_kernels(model: Model) -> dict[str, tuple[Callable[[], object], int, int]]:
    """For each: a call, the bytes that it streams, and its accesses that no vector can make."""
    frame = np.random.default_rng(0).integers(0, 256, (480, 640, 3), np.uint8)
    crop, patch = (frame[:side, :side, 0].copy() for side in (72, 64))
    operator, gate = lbp.Lbp(model.lbp), MotionGate()
    features, described = operator.features(crop), np.empty(FEATURES, np.uint8)
    embedding, integral = model.projection.apply(features), edge_integral(patch)
    gallery = Gallery(model.names, model.templates, model.metric)
    stage = [learned("landmarks")[part][0] for part in ("weights", "scales", "offsets")]
    points = (32 + 32j + 44 * learned("landmarks")["shape"]).astype(np.complex64)
    padded = 2 * (len(crop) + 2 * model.lbp.margin) ** 2
    passes = 2 * len(model.lbp.smooth + model.lbp.background) + 3  # blurs, band-pass, comparisons
    return {
        "projection": (lambda: model.projection.apply(features), model.projection.weights.size, 0),
        "a landmark stage": (lambda: project(*stage, described), stage[0].size, 0),
        "template search": (lambda: gallery.match(embedding), model.templates.vectors.nbytes, 0),
        "LBP histograms": (
            lambda: operator.features(crop),
            2 * passes * padded,
            3 * crop.size + features.size,
        ),
        "edge integral": (lambda: edge_integral(patch), 2 * integral.nbytes, patch.size),
        "landmark features": (
            lambda: describe(integral, points, 3, described),
            0,
            COUNT * CELLS**2 * 8,
        ),
        "motion gate": (lambda: gate.moved(frame), 0, ROWS * COLUMNS * 16),
    }


def kernel_table(model_file: Path) -> str:
    model = artifact.load(model_file)
    buffer = np.ones(model.projection.weights.size, np.uint8)
    places = np.random.default_rng(0).integers(0, 256, LOOK_UPS, np.uint8)
    a_byte = microseconds(buffer.max) / buffer.size
    a_look_up = microseconds(lambda: _look_up(places, places, buffer)) / LOOK_UPS
    rows = []
    for name, (work, streamed, scattered) in hot_kernels(model).items():
        time, limit = microseconds(work), streamed * a_byte + scattered * a_look_up
        cells = (
            f"{streamed:,}",
            f"{scattered:,}",
            f"{time:.1f}",
            f"{limit:.1f}",
            f"{time / limit:.1f}",
        )
        rows.append([name, *cells])
    machine = f"{1e-3 / a_byte:.0f} GB/s from its cache, and {1e-3 / a_look_up:.1f} look-ups a ns"
    header = ["kernel", "bytes streamed", "look-ups", "time (us)", "limit (us)", "times the limit"]
    return f"This machine does {machine}.\n\n{table(header, rows)}"
