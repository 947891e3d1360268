"""The peers on the door protocol's pictures, at their default thresholds."""

import time
from pathlib import Path

import cv2

from benchmarks.door_sets import HOUSEHOLD, PICTURE_SETS
from benchmarks.peers import Dlib, OpenCvRecognizer
from benchmarks.tables import table


def peer_table(data: Path) -> str:
    peers = {
        "dlib, as `face_recognition`": Dlib(),
        "OpenCV LBPH": OpenCvRecognizer("LBPHFace"),
        "OpenCV Fisherface": OpenCvRecognizer("FisherFace"),
    }
    rows, pictures = [], [file for each in PICTURE_SETS for file in (data / each).glob("*/*/*")]
    for name, peer in peers.items():
        began = time.process_time()
        cells = [errors(peer, data / each) for each in PICTURE_SETS]
        rows.append(
            [name, *cells, f"{1000 * (time.process_time() - began) / len(pictures):.0f} ms"]
        )
    return table(["peer", *PICTURE_SETS, "a picture"], rows)


def errors(peer, folder: Path) -> str:
    enrolled, visits = (
        [
            (file.parent.name, peer.see(cv2.imread(str(file))))
            for file in sorted(folder.glob(f"{part}/*/*"))
        ]
        for part in ("enrol", "visit")
    )
    everyone = sorted({name for name, _ in enrolled})
    accepted = residents = wrong = 0
    for first in range(0, len(everyone), HOUSEHOLD):
        names = everyone[first : first + HOUSEHOLD]
        known = [
            (face, names.index(name))
            for name, face in enrolled
            if name in names and face is not None
        ]
        predict = peer.fit(*map(list, zip(*known, strict=True)))
        for name, face in visits:
            label = None if face is None else predict(face)
            residents += name in names
            if label is not None:
                accepted, wrong = accepted + (names[label] == name), wrong + (names[label] != name)
    return f"{accepted / residents:.0%}; {wrong}"
