"""Wall time and peak memory of whole commands, at their usual size and at ten times that."""

import os
import subprocess
import sys
import time
from pathlib import Path

import cv2

from benchmarks.peers import Dlib

EDGEFACE = Path(sys.executable).with_name("edgeface")
PHONE = (4032, 3024)
PEER_PHOTOS = 3  # dlib takes many seconds for each, so its total is scaled up from these


def run(*arguments, until: str | None = None) -> tuple[float, float]:
    """Seconds, to the end or to a line that holds `until`; and peak megabytes."""
    # Through a shell, or the peak would include this large process, which forks it.
    script = '/usr/bin/time --format %M --output "$0" "$@"'
    report = Path(os.environ["XDG_STATE_HOME"], "peak")
    began, reached = time.perf_counter(), None
    command = ["sh", "-c", script, report, EDGEFACE, *map(str, arguments)]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as child:
        for line in child.stdout:
            if until and not reached and until in line:
                reached = time.perf_counter()
        if child.wait():
            raise SystemExit(f"edgeface {arguments[0]} failed: {child.stderr.read()}")
    return (reached or time.perf_counter()) - began, int(report.read_text()) / 1024


def row(work: str, *arguments, repeats: int = 1, required: str = "", **options) -> list[str]:
    seconds, megabytes = min(run(*arguments, **options) for _ in range(repeats))
    return [work, f"{seconds:.2f} s", f"{megabytes:.0f} MB", required]


def command_rows(
    data: Path, models: dict[str, Path], verifier: Path, scratch: Path
) -> list[list[str]]:
    clip = min(data.glob("nuaa/visit/*/*"))
    rows = [row("`--help`", "--help", repeats=5, required="0.2 s")]
    for (label, model), limit in zip(models.items(), (300, 220), strict=True):
        options = "--model", model, "--source", clip, "--simulate"
        work = f"`run`, {label}: start to ready; peak over a visit"
        rows.append(
            row(work, "run", *options, repeats=3, until="ready", required=f"1.5 s, {limit} MB")
        )

    people = sorted((data / "caltech/visit").iterdir(), key=lambda p: -len(list(p.iterdir())))[:5]
    for person in people:
        (folder := scratch / "phone" / person.name).mkdir(parents=True)
        for number, file in enumerate(sorted(data.glob(f"caltech/*/{person.name}/*"))[:20]):
            cv2.imwrite(str(folder / f"{number}.jpg"), cv2.resize(cv2.imread(str(file)), PHONE))
    photos, dlib, began = sorted(scratch.glob("phone/*/*")), Dlib(), time.process_time()
    for photo in photos[:PEER_PHOTOS]:
        dlib.see(cv2.imread(str(photo)))
    peer = (time.process_time() - began) * len(photos) / PEER_PHOTOS
    model = scratch / "phone.onnx"
    train = "-o", model, "--verifier", verifier
    required = f"1/3 of `face_recognition`'s {peer:.0f} s"
    rows.append(
        row(
            f"`train`, {len(photos)} 12-megapixel photos",
            "train",
            scratch / "phone",
            *train,
            required=required,
        )
    )

    for copies in (1, 10):
        for photo in sorted(
            photo
            for person in people
            for photo in sorted(data.glob(f"caltech/*/{person.name}/*"))[:20]
        ):
            (folder := scratch / f"x{copies}" / photo.parent.name).mkdir(
                parents=True, exist_ok=True
            )
            for copy in range(copies):
                (folder / f"{copy}-{photo.name}").symlink_to(photo.resolve())
        folder, count = scratch / f"x{copies}", f"{100 * copies:,} small photos"
        rows.append(row(f"`train`, {count}", "train", folder, *train))
        rows.append(row(f"`identify`, {count}", "identify", model, folder))
        rows.append(
            row(f"`evaluate`, {count}", "evaluate", model, folder, "-o", scratch / "report.html")
        )
    return rows
