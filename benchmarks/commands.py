"""CPU time and peak memory of whole commands, at their usual size and at ten times that."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import cv2

from benchmarks.peers import Dlib
from benchmarks.small_machine import start
from benchmarks.streams import usage
from benchmarks.tables import table

EDGEFACE = Path(sys.executable).with_name("edgeface")
PHONE = (4032, 3024)
PEER_PHOTOS = 5  # dlib takes many seconds for each, so its total is scaled up from these
API = """
import sys, pathlib, edgeface
door = edgeface.load(sys.argv[1])
for photo in pathlib.Path(sys.argv[2]).glob("*/*"):
    edgeface.identify(door, photo)
"""

type Rows = Iterator[list[str]]


def run(command: list) -> tuple[float, float]:
    """CPU seconds and peak megabytes."""
    with tempfile.NamedTemporaryFile("r") as report:
        # Through GNU time, or the peak would include this large process, which forks it.
        timed = ["time", "--format=%U %S %M", f"--output={report.name}", *map(str, command)]
        done = subprocess.run(timed, capture_output=True, text=True, check=False)
        if done.returncode:
            raise SystemExit(f"{command} failed: {done.stderr}")
        user, system, kilobytes = map(float, report.read().split())
        return user + system, kilobytes / 1024


def row(work: str, *arguments, program=EDGEFACE, repeats=1) -> list[str]:
    return cells(work, *min(run([program, *arguments]) for _ in range(repeats)))


def cells(work: str, seconds: float, megabytes: float) -> list[str]:
    return [work, f"{seconds:.2f} s", f"{megabytes:.0f} MB"]


def command_table(data: Path, models: dict[str, Path], scratch: Path) -> str:
    rows = [*daemon_rows(data, models), *photo_rows(data, scratch)]
    return table(["command", "CPU time", "peak memory"], rows)


def daemon_rows(data: Path, models: dict[str, Path]) -> Rows:
    yield row("`--help`", "--help", repeats=5)
    for label, model in models.items():
        starts = []
        for _ in range(3):
            with start(model, data / "videos/no_faces.mp4") as daemon:
                starts.append(usage(daemon.pid))
                rows = [row(f"`{name}`", name) for name in ("status", "lock")]
                daemon.terminate()
        yield cells(f"`run`, {label}, until `ready`", *min(starts))
    yield from rows


def photo_rows(data: Path, scratch: Path) -> Rows:
    people = sorted((data / "caltech/visit").iterdir(), key=lambda p: -len(list(p.iterdir())))[:5]
    photos = [f for person in people for f in sorted(data.glob(f"caltech/*/{person.name}/*"))[:20]]
    model = scratch / "photos.onnx"
    train = "-o", model

    def copy_of(photo: Path, folder: Path, number: int) -> Path:
        (folder / photo.parent.name).mkdir(parents=True, exist_ok=True)
        return folder / photo.parent.name / f"{number}-{photo.name}"

    large = [copy_of(photo, scratch / "phone", 0) for photo in photos]
    for photo, copy in zip(photos, large, strict=True):
        cv2.imwrite(str(copy), cv2.resize(cv2.imread(str(photo)), PHONE))
    dlib, began = Dlib(), time.process_time()
    for photo in large[:PEER_PHOTOS]:
        dlib.see(cv2.imread(str(photo)))
    peer = (time.process_time() - began) * len(large) / PEER_PHOTOS
    yield row(f"`train`, {len(large)} 12-megapixel photos", "train", scratch / "phone", *train)
    yield ["dlib, on the same photos", f"{peer:.0f} s", ""]

    for copies in (1, 10):
        folder, count = scratch / f"x{copies}", f"{len(photos) * copies:,} small photos"
        for photo in photos:
            for number in range(copies):
                copy_of(photo, folder, number).symlink_to(photo.resolve())
        yield row(f"`train`, {count}", "train", folder, *train)
        yield row(f"`identify`, {count}", "identify", model, folder)
        yield row(f"`evaluate`, {count}", "evaluate", model, folder, "-o", scratch / "report.html")
        yield row(f"Python `identify`, {count}", "-c", API, model, folder, program=sys.executable)
