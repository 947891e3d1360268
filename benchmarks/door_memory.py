"""The anonymous memory of all of a door's processes, during the jobs that run as commands.

    python -m benchmarks.door_memory

The door has 100 people and 150,000 rows in its log. Its daemon and its site are running, and it has
just enrolled someone at its camera. EDGEFACE_MODELS must name the default networks. Linux only.
"""

import compileall
import os
import shutil
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import edgeface
from benchmarks.owner import build, run
from benchmarks.tables import print_table
from edgeface.demo import stage, story
from edgeface.demo.orl import copy_photos, orl_face
from rig.broker import free_port
from rig.door import Door, wait_until
from rig.site import serving
from rig.ssh import write_ssh


def anonymous_megabytes(config: Path, pid: int, parent_line: str = "") -> float:
    """Of this process and its descendants, counting only those that were given this config."""
    total = 0.0
    with suppress(OSError, IndexError):  # it has just ended
        line = Path(f"/proc/{pid}/cmdline").read_text()
        words = line.split("\0")
        # Until it has started its own program, a child shows its parent's memory.
        if str(config) in words and line != parent_line and "posix_spawn" not in line:
            status = Path(f"/proc/{pid}/status").read_text()
            total += int(status.split("RssAnon:")[1].split()[0]) / 1024
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            for child in children.read_text().split():
                total += anonymous_megabytes(config, int(child), line)
    return total


def peak_during(config: Path, arguments: list[object]) -> int:
    with ThreadPoolExecutor(1) as thread:
        running, peak = thread.submit(run, *arguments), 0.0
        while not running.done():
            peak = max(peak, anonymous_megabytes(config, os.getpid()))
            time.sleep(0.02)
        running.result()
    return round(peak)


def measure(work: Path) -> list[tuple[str, int]]:
    story.write_photos(work / "photos")
    poses = [orl_face(story.STRANGER, number) for number in range(1, 11)]
    stage.film(stage.visit(poses, 0.5), work / "posing.mp4")
    stage.film(stage.empty(3), work / "porch.mp4")
    write_ssh(work)
    os.environ["PATH"] = f"{work}{os.pathsep}{os.environ['PATH']}"
    build(work / "front", 100, 150_000)
    (work / "live").mkdir()
    (work / "back").mkdir()
    back = shutil.copy(work / "front/edgeface.toml", work / "back")
    copy_photos("s6", range(1, 11), work / "guest")
    run("enrol", "Ben", "--photos", work / "guest", "--config", back)
    with closing(Door(work / "live")) as door:
        shutil.copytree(work / "front/state", door.state, dirs_exist_ok=True)
        door.environment["RIG_REAL_RECOGNITION"] = "1"
        door.configure(tables=f'[web]\nhost = "127.0.0.1"\nport = {free_port()}')
        settings = door.config.read_text().replace("128, 96", "640, 480")
        door.config.write_text(settings.replace("fps = 30", f"fps = {stage.FPS}"))
        door.show(str(work / "posing.mp4"))
        config = ["--config", door.config]
        jobs = {
            "backup": ["backup", work / "door.zip", *config],
            "restore": ["restore", work / "door.zip", "--yes", *config],
            "sync, which brings a new face": ["sync", "live", "back"],
            "deploy": ["deploy", work / "home.onnx", "live"],
            "erase": ["erase", "Cy", "--yes", *config],
        }
        with serving(door.start().config):
            wait_until(lambda: door.status().people)
            rows = [("enrol, at the camera", peak_during(door.config, ["enrol", "Cy", *config]))]
            door.show(str(work / "porch.mp4"))
            return rows + [(job, peak_during(door.config, line)) for job, line in jobs.items()]


if __name__ == "__main__":
    compileall.compile_dir(edgeface.__path__[0], quiet=1)  # as the installer does
    with tempfile.TemporaryDirectory() as folder:
        print_table("The whole door", ["during", "peak MB"], measure(Path(folder)))
