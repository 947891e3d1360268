import csv
import io
import json
import sqlite3
import stat
import subprocess
import sys
import time
from contextlib import closing

import pytest

from edgeface.audit import export, store
from edgeface.audit.recorder import DAY, HOUR, Recorder
from edgeface.audit.reports import Pictures, Report
from edgeface.audit.search import Search
from edgeface.config.file import Paths
from edgeface.config.schema import AuditSettings
from edgeface.events import Event
from rig.door import wait_until
from rig.scripted import write_clip


@pytest.fixture
def paths(door):
    return Paths(door.state, door.model)


def visit(person="Ana", days_ago=0, pictures=None):
    event = Event("granted", 0, person, scores={"lbp": 0.5})
    return Report(event, "camera", time.time() - days_ago * DAY, "abc", pictures=pictures)


def record(paths, reports, **settings):
    recorder = Recorder(paths, AuditSettings(**settings))
    for report in reports:
        recorder.deliver(report)
    recorder.tend()
    return recorder


def rows(paths):
    return [row for page in Search(paths.audit_log).pages() for row in page]


def test_a_visit_is_one_private_row_and_no_picture(door):
    clip = write_clip(door.folder / "a.avi", ("prompt", 1), ("stranger", 5), ("Ana", 5))
    door.command("run", "--simulate", "--source", clip)
    logged = door.json("log")
    assert [row["event"] for row in logged] == ["ready", "denied", "granted", "unlocked", "locked"]
    assert logged[2]["scores"] == {"lbp": 0.9}
    assert logged[2]["model"] and logged[2]["simulated"]
    assert {file.name for file in door.state.glob("[!.]*")} == {
        "model.onnx",
        "audit.sqlite",
        "household.sqlite",
        "people.json",
    }
    assert stat.S_IMODE((door.state / "audit.sqlite").stat().st_mode) == 0o600


def test_filters(door, paths):
    record(paths, [visit("Ana", 9), visit("Zoë", 2), visit("Ana", 1), visit("x' OR '1'='1")])

    def found(*arguments):
        return [row["id"] for row in door.json("log", *arguments)]

    assert found("--person", "ana") == [1, 3]
    assert found("--person", "x' OR '1'='1") == [4]
    assert found("--since", "1w", "--until", "12h") == [2, 3]
    assert found("--until", time.strftime("%Y-%m-%d"), "-n", 1) == [4]
    assert found("--event", "denied") == []
    assert "not a time" in door.command("log", "--since", "01/02/2027", status=2)


def test_following(door, paths):
    record(paths, [visit("Ana")])
    with door.spawn("log", "--follow", "--json", stdout=subprocess.PIPE) as follower:
        assert json.loads(follower.stdout.readline())["person"] == "Ana"
        record(paths, [visit("Zoë")])
        assert json.loads(follower.stdout.readline())["person"] == "Zoë"
        follower.kill()


def test_names_stay_text(door, paths):
    plain = ["Zoë", 'Spender, C.G.B. "CSM"', "Ana [red] 2"]
    awkward = ["=1+1", "+1", "-1", "@x", "007", "May 4", "TRUE", "\tx", "\x1b[2J"]
    record(paths, map(visit, [*plain, *awkward, "a;=1+b"]))
    assert [row["person"] for row in door.json("log")][:-1] == plain + awkward
    assert "\x1b" not in door.command("log")
    cells = [row["person"] for row in csv.DictReader(io.StringIO(door.command("log", "--csv")))]
    assert cells[:3] == plain
    assert all(cell.startswith("'") for cell in cells[3:-1])
    assert ";=" not in cells[-1]


def test_the_size_cap_drops_the_oldest(paths):
    record(paths, (visit() for _ in range(5000)), max_megabytes=0.1)
    assert 80_000 < paths.audit_log.stat().st_size <= 100_000
    numbers = [row.id for row in rows(paths)]
    assert numbers == list(range(numbers[0], 5001))


def test_the_age_cap_waits_out_a_leap_of_the_clock(paths, monkeypatch):
    recorder = record(paths, [visit("old", 31), visit("new", 29)], keep_days=30)
    assert [row.person for row in rows(paths)] == ["new"]
    wall, steady = time.time(), time.monotonic()
    for hour in range(1, 26):
        monkeypatch.setattr(time, "monotonic", lambda hour=hour: steady + hour * (HOUR + 1))
        monkeypatch.setattr(time, "time", lambda hour=hour: wall + hour * HOUR + 3000 * DAY)
        recorder.tend()
        assert len(rows(paths)) == (hour < 24)


@pytest.mark.parametrize("offset", [0, 9 * 4096])
def test_a_damaged_log_is_kept_and_a_new_one_begins(door, paths, offset):
    record(paths, (visit() for _ in range(1000)))
    with paths.audit_log.open("r+b") as file:
        file.seek(offset)
        file.write(b"\xff" * 4096)
    damaged = paths.audit_log.read_bytes()
    assert "damaged" in door.command("log", "--json", status=1)
    record(paths, [visit("Zoë")])
    assert [row.person for row in rows(paths)] == ["Zoë"]
    assert [file.read_bytes() for file in door.state.glob("*damaged*")] == [damaged]


def test_a_later_releases_log_is_left_alone(paths):
    record(paths, [visit()])
    with closing(sqlite3.connect(paths.audit_log)) as database:
        database.execute(f"PRAGMA user_version = {store.VERSION + 1}")
    before = paths.audit_log.read_bytes()
    assert "later edgeface" in record(paths, [visit()]).problem
    assert paths.audit_log.read_bytes() == before


def test_a_write_that_is_cut_off_loses_only_itself(paths):
    record(paths, [visit()])
    script = f"""
import os, pathlib
from edgeface.audit.store import connect
with connect(pathlib.Path({str(paths.audit_log)!r})) as database:
    database.execute("PRAGMA cache_size = 1")
    for _ in range(12):
        database.execute("INSERT INTO events SELECT NULL, time, event, person, reason, scores,"
                         " model, source, simulated, snapshot, resembled, detail, person_id,"
                         " resembled_id FROM events")
    os._exit(0)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
    assert paths.audit_log.stat().st_size > 100_000
    assert "granted Ana" in export.as_text(rows(paths), paths.snapshots)
    assert len(rows(paths)) == 1


def test_snapshots_are_capped_by_size_and_age(paths):
    pictures = Pictures((bytes(15_000),) * 2, one_face=True)
    visits = [visit(days_ago=age, pictures=pictures) for age in (19, 18, 17, 16, 2, 1)]
    record(paths, visits, snapshot_megabytes=0.1, snapshot_days=30)
    assert len(list(paths.snapshots.iterdir())) == 3
    record(paths, [], snapshot_days=14)  # also once snapshots have been turned off
    kept = sorted(folder.name for folder in paths.snapshots.iterdir())
    assert kept == [row.snapshot for row in rows(paths)[-2:]]


def test_snapshots_are_private_and_one_persons_cannot_enrol_another(door):
    door.configure(tables="[audit]\nsnapshots = true")
    door.start()
    door.visit("stranger")
    door.visit("Zoë")
    refused, granted = wait_until(
        lambda: (found := door.json("log", "--event", "denied", "--event", "granted"))[1:] and found
    )
    for path in (door.state / "snapshots").rglob("*"):
        assert not path.stat().st_mode & 0o077
    assert "recognised visit" in door.command("enrol", "Ana", "--visit", granted["id"], status=2)
    assert "no face" in door.command("enrol", "Ana", "--visit", refused["id"], status=2)
    assert "no visit" in door.command("enrol", "Ana", "--visit", 999, status=2)


def test_the_lamps_switching_gets_no_row(paths):
    kinds = ("lamp_on", "someone_in_the_dark", "lamp_off")
    record(paths, [Report(Event(kind, 0), "camera", time.time()) for kind in kinds])
    assert [row.event for row in rows(paths)] == ["someone_in_the_dark"]
