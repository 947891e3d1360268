"""Runs the speed benchmarks on one thread, and rewrites docs/reference/performance.md.

    make peers && .venv/bin/python -m benchmarks.speed DATA [--only TABLE]...

EDGEFACE_MODELS must name a folder with the default networks.
"""

import multiprocessing
import os
import platform
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from unittest.mock import patch

import typer

import edgeface
from benchmarks.commands import command_table
from benchmarks.crop_speed import crop_table, narrow_crop_sentence
from benchmarks.frames import frame_table
from benchmarks.instructions import instruction_table
from benchmarks.kernels import kernel_table
from benchmarks.owner import owner_table
from benchmarks.peer_errors import peer_table
from benchmarks.small_machine import small_machine_table
from benchmarks.tables import fill

PAGE = Path(__file__).parents[1] / "docs/reference/performance.md"
ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "OPENCV_FOR_THREADS_NUM": "1"}
# 128-bit vectors, which is all that ARM has anyway.
NARROW = {"NUMBA_CPU_NAME": "x86-64-v2", "NUMBA_CPU_FEATURES": ""}


def main(data: Path, only: list[str] | None = None) -> None:
    narrow = NARROW if platform.machine() == "x86_64" else {}
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        models = {"with networks": scratch / "networks.onnx", "LBP-only": scratch / "lbp.onnx"}
        edgeface.train(data / "nuaa/enrol", models["with networks"])
        edgeface.train(data / "nuaa/enrol", models["LBP-only"], lbp_only=True)
        model = models["with networks"]
        benchmarks = {
            "frames": partial(frame_table, data, models),
            "instructions": partial(instruction_table, data, model, scratch),
            "small-machine": partial(small_machine_table, data, model, scratch),
            "owner": owner_table,
            "commands": partial(command_table, data, models, scratch),
            "crops": partial(crop_table, data),
            "narrow-crops": partial(narrow_crop_sentence, data),
            "kernels": partial(kernel_table, models["LBP-only"]),
            "peers": partial(peer_table, data),
        }
        for name in only or benchmarks:
            settings = narrow if name == "narrow-crops" else {}
            text = apart(benchmarks[name], ONE_THREAD | settings | {"XDG_STATE_HOME": folder})
            print(f"\n{name}\n\n{text}", flush=True)
            fill(PAGE, name, text)


def apart(benchmark: Callable[[], str], environment: dict[str, str]) -> str:
    """In a new process, because the libraries read these settings as they load."""
    spawn = multiprocessing.get_context("spawn")
    with patch.dict(os.environ, environment), ProcessPoolExecutor(1, spawn) as process:
        return process.submit(benchmark).result()


if __name__ == "__main__":
    typer.run(main)
