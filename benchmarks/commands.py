"""Wall time and peak memory of whole commands, at their usual size and at ten times that."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import cv2

from benchmarks.peers import Dlib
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


def run(command: list, until: str | None) -> tuple[float, float]:
    """Seconds, to the end or to a line that holds `until`; and peak megabytes."""
    with tempfile.NamedTemporaryFile("r") as peak, tempfile.TemporaryFile("w+") as errors:
        # Through GNU time, or the peak would include this large process, which forks it.
        timed = ["time", "--format=%M", f"--output={peak.name}", *map(str, command)]
        began, reached = time.perf_counter(), None
        with subprocess.Popen(timed, stdout=subprocess.PIPE, stderr=errors, text=True) as child:
            for line in child.stdout:
                if until and not reached and until in line:
                    reached = time.perf_counter()
        if child.returncode:
            errors.seek(0)
            raise SystemExit(f"{command} failed: {errors.read()}")
        return (reached or time.perf_counter()) - began, int(peak.read()) / 1024


def row(work: str, *arguments, program=EDGEFACE, repeats=1, goal="", until=None) -> list[str]:
    seconds, megabytes = min(run([program, *arguments], until) for _ in range(repeats))
    return [work, f"{seconds:.2f} s", f"{megabytes:.0f} MB", goal]


def command_table(data: Path, models: dict[str, Path], scratch: Path) -> str:
    rows = [*daemon_rows(data, models), *photo_rows(data, scratch)]
    return table(["command", "time", "peak memory", "goal"], rows)


def daemon_rows(data: Path, models: dict[str, Path]) -> Rows:
    play = ["--simulate", "--source", min(data.glob("nuaa/visit/*/*"))]
    for (label, model), limit in zip(models.items(), (250, 220), strict=True):
        work, goal = f"`run`, {label}: to `ready`; peak over a visit", f"1.5 s, {limit} MB"
        yield row(work, "run", "--model", model, *play, repeats=3, until="ready", goal=goal)
    yield row("`--help`", "--help", repeats=5, goal="0.2 s")
    watch = [EDGEFACE, "run", "--model", model, "--simulate", "--realtime", "--source"]
    with subprocess.Popen([*watch, data / "videos/no_faces.mp4"], stdout=subprocess.PIPE) as daemon:
        daemon.stdout.readline()
        rows = [row(f"`{name}`", name, repeats=5, goal="0.2 s") for name in ("status", "lock")]
        daemon.terminate()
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
    work, goal = f"`train`, {len(large)} 12-megapixel photos", f"1/3 of dlib's {peer:.0f} s"
    yield row(work, "train", scratch / "phone", *train, goal=goal)

    for copies in (1, 10):
        folder, count = scratch / f"x{copies}", f"{len(photos) * copies:,} small photos"
        for photo in photos:
            for number in range(copies):
                copy_of(photo, folder, number).symlink_to(photo.resolve())
        yield row(f"`train`, {count}", "train", folder, *train)
        yield row(f"`identify`, {count}", "identify", model, folder)
        yield row(f"`evaluate`, {count}", "evaluate", model, folder, "-o", scratch / "report.html")
        yield row(f"Python `identify`, {count}", "-c", API, model, folder, program=sys.executable)
