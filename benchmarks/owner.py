"""The owner's commands, as whole processes, on a usual door and on one ten times its size.

The household is the demo's, filled up with people whose templates are random.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np

import edgeface
from benchmarks.tables import table
from edgeface.audit import store as audit
from edgeface.config.settings import load_config
from edgeface.demo import stage, story
from edgeface.demo.orl import copy_photos, orl_face
from edgeface.model import artifact
from edgeface.model.recognizer import unit_rows
from edgeface.people.owner import Owner
from edgeface.recognition.templates import PersonTemplates, templates_of, with_people
from rig.broker import Broker
from rig.door import Door, wait_until

SIZES = {"10 people": (10, 15_000), "100 people": (100, 150_000)}
PHOTOS_EACH, PHOTO_BYTES = 15, 30_000
# Stands in for ssh: the destination is a door's config.
SSH = '#!/bin/sh\nshift 6\nexec "{}" -m edgeface remote --config "{}/$1/edgeface.toml"\n'


def build(folder: Path, people: int, rows: int) -> Owner:
    folder.mkdir()
    (folder / "edgeface.toml").write_text('state_folder = "state"\n')
    owner, random = Owner(load_config(folder / "edgeface.toml")), np.random.default_rng(0)
    paths = owner.paths
    model = edgeface.train(folder.parent / "photos", folder.parent / "home.onnx").model
    like, everyone = templates_of(model, "s5"), {name: name for name in model.names}
    for number in range(people - len(model.names)):
        lbp, verifier = (
            unit_rows(random.normal(size=(11, stage.shape[1]))).astype(np.float32)
            for stage in (like.lbp, like.verifier)
        )
        everyone[f"p{number}"] = PersonTemplates(lbp, verifier, like.network)
        (album := paths.photos / f"p{number}").mkdir(parents=True)
        for photo in range(PHOTOS_EACH):
            (album / f"enrolled-{photo}.jpg").write_bytes(random.bytes(PHOTO_BYTES))
    artifact.save(model := with_people(model, everyone), paths.model)
    shutil.copy(paths.model, folder.parent / "home.onnx")
    for name in model.names[5::2]:
        owner.revoke(name)
    visit = audit.Row(None, 0, "", "", "face", '{"lbp": 0.7}', "0" * 64, "camera", False, None)
    audit.append(
        paths.audit_log,
        (
            visit._replace(
                time=time.time() - 60 * (rows - n),
                event=("granted", "unlocked", "locked")[n % 3],
                person=model.names[n // 3 % people],
            )
            for n in range(rows)
        ),
    )
    return owner


def run(*arguments: object) -> tuple[float, float]:
    """CPU seconds and peak MB. A small launcher keeps our own memory out of it."""
    script = (
        "import os, sys;"
        "null = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)];"
        "pid = os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=null);"
        "_, status, usage = os.wait4(pid, 0); assert status == 0;"
        "print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)"
    )
    command = [sys.executable, "-c", script, sys.executable, "-m", "edgeface", *map(str, arguments)]
    seconds, megabytes = map(float, subprocess.check_output(command).split())
    return seconds, megabytes


def commands(work: Path) -> dict[str, tuple[float, float]]:
    def on_door(*arguments: object, door: str = "front") -> tuple[float, float]:
        return run(*arguments, "--config", work / door / "edgeface.toml")

    for door in ("back", "new"):
        shutil.rmtree(work / door, ignore_errors=True)
        (work / door).mkdir()
        shutil.copy(work / "front/edgeface.toml", work / door)
    figures = {
        "people": on_door("people"),
        "revoke": on_door("revoke", "s5"),
        "revoke --undo": on_door("revoke", "s5", "--undo"),
        "schedule": on_door("schedule", "s18", "--hours", "mon-fri 9am-5pm"),
        "suspend": on_door("suspend"),
        "log": on_door("log"),
        "log --csv": on_door("log", "--csv"),
        "enrol --photos": on_door("enrol", "Ana", "--photos", work / "guest"),
        "photos": on_door("photos", "Ana"),
    }
    photo = min((work / "front/state/photos/Ana").iterdir())
    figures["photos --remove"] = on_door("photos", "Ana", "--remove", photo.name)
    figures["rename"] = on_door("rename", "Ana", "Anna")
    figures["backup"] = on_door("backup", work / "door.zip")
    figures["restore"] = on_door("restore", work / "door.zip", "--yes", door="new")
    figures["restore, onto itself"] = on_door("restore", work / "door.zip", "--yes")
    figures["sync, to a new door"] = run("sync", "front", "back")
    figures["sync, nothing new"] = run("sync", "front", "back")
    figures["deploy"] = run("deploy", work / "home.onnx", "front")
    figures["erase"] = on_door("erase", "Anna", "--yes")
    return figures


def timed(call) -> float:
    began = time.perf_counter()
    call()
    return time.perf_counter() - began


def cpu_seconds(pid: int) -> float:
    """Of a process and of its children that have ended."""
    ticks = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:15]
    return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")


def beside_a_daemon(work: Path) -> dict[str, tuple[float, float]]:
    """The daemon does the work, so an enrolment's figures are its and the command's together."""
    with tempfile.TemporaryDirectory(prefix="door") as folder:
        door = Door(Path(folder))
        shutil.copytree(work / "front/state", door.state, dirs_exist_ok=True)
        door.environment["RIG_REAL_RECOGNITION"] = "1"
        door.config.write_text(door.config.read_text().replace("128, 96", "640, 480"))
        try:
            door.start().show(str(work / "posing.mp4"))
            wait_until(lambda: door.status().people)
            config, enrolments = ("--config", door.config), {}
            for label, arguments in {
                "enrol": ["Ana"],
                "enrol --photos": ["Ben", "--photos", work / "another"],
            }.items():
                before = cpu_seconds(door.process.pid)
                seconds, client = run("enrol", *arguments, *config)
                enrolments[label] = seconds + cpu_seconds(door.process.pid) - before, client
            revocation = run("revoke", "Ben", *config)
            status = Path(f"/proc/{door.process.pid}/status").read_text()
        finally:
            door.close()
    peak = int(status.partition("VmHWM:")[2].split()[0]) / 1024
    figures = {label: (seconds, peak + client) for label, (seconds, client) in enrolments.items()}
    figures["revoke"] = revocation
    return {f"{label}, with a daemon": each for label, each in figures.items()}


def over_a_broker(work: Path) -> list[float]:
    """Seconds from the start of each revocation until it has the other door's confirmation."""
    with ExitStack() as held:
        broker, doors = held.enter_context(closing(Broker(work))), {}
        for name in ("one", "two"):
            folder = Path(held.enter_context(tempfile.TemporaryDirectory(prefix="door")))
            door = doors[name] = held.enter_context(closing(Door(folder)))
            door.configure(
                tables=f'[mqtt]\nhost = "127.0.0.1"\nport = {broker.port}\nname = "{name}"'
            )
            door.model.unlink()
            (work / name).unlink(missing_ok=True)
            (work / name).symlink_to(folder)
        shutil.copytree(work / "front/state", doors["one"].state, dirs_exist_ok=True)
        for door in doors.values():
            door.config.write_text(door.config.read_text().replace('"state"', f'"{door.state}"'))
            door.start()
        run("sync", "one", "two")
        wait_until(lambda: "Confirmed by two" in doors["one"].command("revoke", "s18"))
        one, two = (Owner(load_config(door.config)) for door in doors.values())

        def revoke(name: str) -> None:
            person = one.revoke(name)
            wait_until(lambda: one.confirmations(person)["two"])
            assert two.person(name).rule.revoked

        return [timed(partial(revoke, name)) for name in story.RESIDENTS]


def measure(work: Path, people: int, rows: int) -> dict[str, str]:
    story.write_photos(work / "photos")
    copy_photos(story.STRANGER, range(1, 11), work / "guest")
    copy_photos("s6", range(1, 11), work / "another")
    poses = [orl_face(story.STRANGER, number) for number in range(1, 11)]
    stage.film(stage.visit(poses, 0.5), work / "posing.mp4")
    (work / "ssh").write_text(SSH.format(sys.executable, work))
    (work / "ssh").chmod(0o755)
    os.environ["PATH"] = f"{work}{os.pathsep}{os.environ['PATH']}"
    build(work / "front", people, rows)
    confirmed = f"{median(over_a_broker(work)):.2f} s"
    figures = beside_a_daemon(work) | commands(work)
    column = {label: f"{s:.2f} s, {mb:.0f} MB" for label, (s, mb) in figures.items()}
    return column | {"revoke, until a second door confirms (wall time)": confirmed}


def owner_table() -> str:
    columns = []
    for people, rows in SIZES.values():
        with tempfile.TemporaryDirectory() as work:
            columns.append(measure(Path(work), people, rows))
    headings = [f"{label}, {rows:,} log rows" for label, (_, rows) in SIZES.items()]
    lines = ([label, *(column[label] for column in columns)] for label in columns[0])
    return table(["command", *headings], lines)
