"""From an aligned face to a name, and training, beside OpenCV's recognizers."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from benchmarks.crop_sets import Faces, pie_databases
from benchmarks.tables import table
from edgeface.model.model import Model
from edgeface.model.recognizer import Recognizer

ROUNDS = 25  # methods take turns, so a busy moment on the machine does not favour one
BATCH = 20  # different faces
PEERS = {
    "OpenCV Fisherface": "FisherFaceRecognizer_create",
    "OpenCV LBPH": "LBPHFaceRecognizer_create",
}


def crop_table(data: Path) -> str:
    (fisher, fisher_test), (tensor, tensor_test) = (
        yale_split(data),
        pie_databases(data / "pie")["Database 1"],
    )
    results = (
        compare(fisher, fisher_test, fisher.fisher),
        compare(tensor, tensor_test, tensor.tensor),
    )
    rows = [
        [
            name,
            *(
                cell
                for each in results
                for cell in (f"{1e6 * each[name][0]:,.1f} us", f"{each[name][1]:.2f} s")
            ),
        ]
        for name in results[0]
    ]
    header = ["method", "a Yale B face", "training", "a PIE face", "training"]
    return table(header, rows)


def narrow_crop_sentence(data: Path) -> str:
    train, test = yale_split(data)
    results = compare(train, test, train.fisher)
    ours, theirs = results["default"][0], results["OpenCV Fisherface"][0]
    share = f"1/{theirs / ours:.0f} of OpenCV's Fisherface"
    return f"The default then takes {1e6 * ours:.1f} us for a Yale B face, or {share}."


def yale_split(data: Path) -> tuple[Faces, Faces]:
    yale = Faces.read(data / "yale_b")
    chosen = yale.paths() < 20
    return yale[chosen], yale[~chosen]


def compare(
    train: Faces, test: Faces, fit: Callable[[str], Model]
) -> dict[str, tuple[float, float]]:
    """Each method's seconds for a face, and for training."""
    namers, training = {}, {}
    for name, preset in {"default": "door", "`--preset paper`": "paper"}.items():
        namers[name] = Recognizer(fit(preset)).match  # which also compiles the kernels
        training[name] = seconds(partial(fit, preset))
    for name, constructor in PEERS.items():
        peer = getattr(cv2.face, constructor)()
        training[name] = seconds(partial(peer.train, list(train.crops), train.labels.astype("i")))
        namers[name] = peer.predict

    probes = list(test.crops[:: len(test.crops) // BATCH][:BATCH])
    rounds = [[time_a_face(namer, probes) for namer in namers.values()] for _ in range(ROUNDS)]
    each = dict(zip(namers, np.median(rounds, axis=0), strict=True))
    return {name: (each[name], training[name]) for name in namers}


def time_a_face(namer: Callable, probes: list) -> float:
    namer(probes[-1])  # the method before has emptied the processor's caches
    return seconds(lambda: [namer(probe) for probe in probes]) / len(probes)


def seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start
