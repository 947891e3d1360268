"""Instructions that the networks, the kernels and whole visits take on an emulated Cortex-A53.

That is a Zero 2 W's core. Counts are not times: they leave out caches, memory and pipelines.
It needs gcc, Debian's qemu-user (the static build takes no plugins) and what `make test-arm` needs.
"""

import os
import re
import subprocess
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable
from itertools import batched, islice
from pathlib import Path

import cv2
import numpy as np

import edgeface
from benchmarks import staging
from benchmarks.door_sets import clips
from benchmarks.kernels import hot_kernels
from benchmarks.peers import NetworkLoop
from benchmarks.tables import table
from edgeface.networks.catalogue import MINIFASNET, SFACE
from edgeface.networks.files import locate
from edgeface.networks.runner import OpenCvRunner, open_network
from rig.playback import Playback

CPU = "cortex-a53"
CLIP_STEP, FRAME_STEP = 3, 10  # emulation is slow, so visits and the peer's frames are sampled
THEIRS = "|theirs"  # ends the name of a peer's count


def instruction_table(data: Path, model: Path, scratch: Path) -> str:
    lines = emulate(scratch, "-m", "benchmarks.instructions", data, model)
    counts = defaultdict(list)
    for title, *readings in batched(lines, 3, strict=True):
        times, name = title.split(maxsplit=1)
        before, after = np.array([reading.split() for reading in readings], float)
        counts[name].append(int(times) * (after - before))
    means, rows = {name: np.mean(each, axis=0) for name, each in counts.items()}, []
    for name, (ours, neon) in means.items():
        if not name.endswith(THEIRS):
            theirs = means.get(name + THEIRS, [None])[0]
            against = [thousands(theirs), f"{ours / theirs:.2g}"] if theirs else ["", ""]
            rows.append([name, thousands(ours), f"{neon / ours:.0%}", *against])
    return table(["work", "thousands", "NEON arithmetic", "OpenCV's thousands", "ratio"], rows)


def thousands(count: float) -> str:
    return f"{float(f'{count:.3g}') / 1000:,.0f}"


def emulate(scratch: Path, *arguments: object) -> list[str]:
    """What Trixie's Python prints, with the plugin's counts among the lines."""
    # The emulated Python, which runs this file too, lacks the pytest that this imports.
    from rig.debian import CACHE, PYTHON, run, site_packages, unpacked

    version = re.search(
        r"version (\d+)", subprocess.check_output(["qemu-aarch64", "--version"], text=True)
    )
    api, plugin = 1 if int(version[1]) < 9 else 2, scratch / "count.so"
    source = Path(__file__).with_name("count_instructions.c")
    run("gcc", "-O2", "-shared", "-fPIC", f"-DAPI_VERSION={api}", source, "-o", plugin)
    root = unpacked("base-files", "python3", "libstdc++6", "libgomp1") / "root"
    environment = {"NUMBA_CPU_NAME": CPU, "NUMBA_CPU_FEATURES": ""}
    environment |= {"PYTHONPATH": str(site_packages()), "NUMBA_CACHE_DIR": str(CACHE / CPU)}
    qemu = "qemu-aarch64", "-cpu", CPU, "-L", root, "-plugin", plugin
    python = root / f"usr/bin/python{PYTHON}"
    options = {"env": os.environ | environment, "stdout": subprocess.PIPE, "text": True}
    return run(*qemu, python, *arguments, **options).stdout.splitlines()


def counted(name: str, items: Iterable, times: int = 1) -> Iterable:
    """Counts all threads' instructions while `items` are iterated, and multiplies by `times`."""
    print(times, name, flush=True)
    os.getppid()
    yield from items
    os.getppid()


def count(name: str, work: Callable[..., object], *arguments: object) -> None:
    work(*arguments)  # the first call compiles and allocates
    for _ in counted(name, [None]):
        work(*arguments)


def count_everything(data: Path, model: Path) -> None:
    cv2.setNumThreads(1)
    for name, network, side in (
        ("the verifier", SFACE, 112),
        ("the liveness network", MINIFASNET, 80),
    ):
        patch = np.random.default_rng(0).integers(0, 256, (side, side, 3), np.uint8)
        count(name, open_network(locate(network), side, name)[0], patch)
        count(name + THEIRS, OpenCvRunner(locate(network)), patch)
    identifier, peer = edgeface.load(model), NetworkLoop(locate(SFACE))
    for clip in islice(clips(data / "nuaa/visit"), 0, None, CLIP_STEP):
        scene = staging.painted_out(clip.frames[0], identifier.detector)
        frames = list(staging.staged(scene, clip.frames, clip.fps))
        name = f"a {'resident' if clip.person in identifier.model.names else 'stranger'}'s visit"
        Playback(model).play(counted(name, frames))
        peer.see(frames[-1])
        for frame in counted(name + THEIRS, frames[FRAME_STEP // 2 :: FRAME_STEP], FRAME_STEP):
            peer.see(frame)
    for name, (work, _, _) in hot_kernels(identifier.model).items():
        count(name, work)


if __name__ == "__main__":
    count_everything(*map(Path, sys.argv[1:]))
