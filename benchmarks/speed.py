"""The tables of docs/performance.md, on one thread, beside the peers in the same run.

make peers && .venv-peers/bin/python -m benchmarks.speed DATA VERIFIER
"""

import os
import tempfile
from pathlib import Path

import cv2
import typer
from threadpoolctl import threadpool_limits

import edgeface
from benchmarks.commands import command_rows
from benchmarks.crop_sets import print_table
from benchmarks.frames import frame_rows


def main(data: Path, verifier: Path, frames_only: bool = False) -> None:
    cv2.setNumThreads(1)
    threadpool_limits(1)
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        os.environ.update(OMP_NUM_THREADS="1", OPENCV_FOR_THREADS_NUM="1", XDG_STATE_HOME=folder)
        paths = {"with networks": scratch / "networks.onnx", "LBP-only": scratch / "lbp.onnx"}
        model = edgeface.train(data / "nuaa/enrol", paths["with networks"], verifier=verifier).model
        lbp_model = edgeface.train(data / "nuaa/enrol", paths["LBP-only"], lbp_only=True).model
        header = ["work", "edgeface", "against", "ratio", "goal"]
        print_table("Frames", header, frame_rows(data, model, lbp_model, verifier))
        if not frames_only:
            header = ["command", "time", "peak memory", "goal"]
            print_table("Commands", header, command_rows(data, paths, verifier, scratch))


if __name__ == "__main__":
    typer.run(main)
