"""The peers on the door protocol's pictures, at their default thresholds.

make peers && .venv-peers/bin/python -m benchmarks.peer_errors DATA
"""

import time
from pathlib import Path

import cv2
import typer

from benchmarks.crop_sets import print_table
from benchmarks.door_sets import HOUSEHOLD, PICTURE_SETS
from benchmarks.peers import Dlib, OpenCvRecognizer


def main(data: Path) -> None:
    cv2.setNumThreads(1)
    peers = {
        "dlib, as `face_recognition`": Dlib(),
        "OpenCV LBPH": OpenCvRecognizer("LBPHFace"),
        "OpenCV Fisherface": OpenCvRecognizer("FisherFace"),
    }
    rows = []
    for name, peer in peers.items():
        began, pictures = (
            time.process_time(),
            sum(1 for s in PICTURE_SETS for _ in (data / s).glob("*/*/*")),
        )
        cells = [errors(peer, data / each) for each in PICTURE_SETS]
        rows.append([name, *cells, f"{1000 * (time.process_time() - began) / pictures:.0f} ms"])
    print_table("Residents accepted; false accepts", ["peer", *PICTURE_SETS, "a picture"], rows)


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


if __name__ == "__main__":
    typer.run(main)
