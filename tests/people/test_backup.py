import hashlib
import io
import json
import shutil
import sqlite3
import subprocess
import sys
import tomllib
import tracemalloc
import zipfile
from contextlib import closing, suppress
from datetime import date

import pytest

from edgeface.audit import store as audit
from edgeface.audit.search import Search
from edgeface.config.settings import load_config
from edgeface.errors import EdgefaceError, InputError
from edgeface.moving.archive import Archive
from edgeface.moving.backup_config import merge_config, without_secrets
from edgeface.rules.schedule import Schedule
from tests.houses import House, only, template_of
from tests.people.histories import FAULTS, Killed

WIRING = '[lock]\npin = {}  # the relay\npolarity = "active-high"\n'
_PHOTO = {"face": None, "blob": None, "size": 0, "taken": 0, "file": "../../outside"}
WITH_A_PATH = json.dumps(
    {
        "changes": [["0" * 16, "0" * 16, "photo", _PHOTO]],
        "replaced": [],
        "peers": {},
        "old_names": {},
    }
)


def resealed(content, changes):
    """An archive with other members, and the right checksum."""
    with zipfile.ZipFile(io.BytesIO(content)) as old:
        members = {name: old.read(name) for name in old.namelist()} | changes
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as new:
        for name, member in members.items():
            new.writestr(name, member)
        new.comment = b"0" * 64
    covered = file.getvalue()[:-64]
    return covered + hashlib.sha256(covered).hexdigest().encode()


def test_a_new_card_gets_the_household_and_keeps_its_wiring(household, tmp_path, cli):
    camera = '[camera]\nsource = "rtsp://admin:{}@cam/stream1"\n'
    settings = "rotation = 90\n[audit]\nkeep_days = 30\n"
    old = House(
        tmp_path / "old", household, WIRING.format(17) + camera.format("hunter2") + settings
    )
    old.enrol("Zoë", "s26", schedule=Schedule(last=date(2999, 1, 1)))
    old.owner.revoke("s5")
    old.owner.suspend()
    file = tmp_path / "door.zip"
    assert cli("backup", file, "--config", old.config).status == 0
    assert not file.stat().st_mode & 0o077
    with zipfile.ZipFile(file) as packed:
        assert not any(b"hunter2" in packed.read(name) for name in packed.namelist())

    new = House(tmp_path / "new", config=WIRING.format(4) + camera.format("other"))
    restored = cli("restore", file, "--yes", "--config", new.config)
    assert restored.status == 0 and "password in the camera's URL was taken out" in restored.out
    assert "Face entry is suspended" in restored.out
    for listing in (["people", "--json"], ["photos", "Zoë", "--json"], ["log", "--person", "s5"]):
        was, now = (cli(*listing, "--config", house.config).out for house in (old, new))
        assert len(was) == len(now) > 0
    assert new.paths.model.read_bytes() == old.paths.model.read_bytes()
    assert new.owner.is_suspended() and new.owner.person("s5").rule.revoked
    config = tomllib.loads(text := new.config.read_text())
    assert "pin = 4  # the relay" in text and config["audit"] == {"keep_days": 30}
    assert config["camera"] == {"source": "rtsp://admin:other@cam/stream1", "rotation": 90}
    assert not any(path.stat().st_mode & 0o077 for path in new.paths.state.rglob("*"))


def test_another_cameras_night_vision_is_not_restored(house, tmp_path, cli):
    settings = '[camera]\nsource = "usb:1"\n[recognition]\nnight_vision = true\nlearn = false\n'
    other, file = House(tmp_path / "other", config=settings), tmp_path / "door.zip"
    cli("backup", file, "--config", other.config)
    assert cli("restore", file, "--yes", "--config", house.config).status == 0
    assert tomllib.loads(house.config.read_text())["recognition"] == {"learn": False}


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda good: good[:-100], "damaged"),
        (lambda good: good[:10] + bytes([good[10] ^ 1]) + good[11:], "damaged"),
        (lambda good: b"", "not a backup"),
        ({"../outside": b""}, "no place"),
        ({"/tmp/outside": b""}, "no place"),
        ({"photos/../../outside": b""}, "no place"),
        ({"household.json": bytes(33 << 20)}, "too large"),
        ({"household.json": b"{"}, "damaged"),
        ({"household.json": WITH_A_PATH}, "makes no sense"),
        ({"model.onnx": b"junk"}, "cannot be used"),
        ({"audit.sqlite": b"junk" * 100}, "cannot be used"),
        ({"manifest.json": json.dumps({"version": 3})}, "later edgeface"),
    ],
)
def test_a_bad_archive_changes_nothing(house, cli, spoil, cause):
    def files():
        return {path: path.read_bytes() for path in house.folder.rglob("*") if path.is_file()}

    good, file = house.backup().getvalue(), house.folder / "bad.zip"
    cli("people", "--config", house.config)
    file.write_bytes(spoil(good) if callable(spoil) else resealed(good, spoil))
    before = files()
    refusal = cli("restore", file, "--yes", "--config", house.config)
    assert refusal.status == 2 and cause in refusal.err
    assert files() == before


def test_another_doors_backup_lifts_no_revocation_here(house, household, tmp_path):
    house.owner.revoke("s5")
    other = House(tmp_path / "other")
    other.owner.restore(house.backup(), same_camera=True)
    other.owner.reinstate("s5")
    other.deploy(household.renamed("s18", "Ben"))
    house.owner.revoke("s18")
    house.owner.restore(other.backup(), same_camera=True)
    assert {name for name, why in house.refusals().items() if why} == {"s5", "Ben"}


def test_a_running_door_is_backed_up_and_restored_through_pipes(door):
    door.start()
    with (door.folder / "door.zip").open("w+b") as file:
        assert door.spawn("backup", "-", stdout=file).wait() == 0
        door.stop()
        shutil.rmtree(door.state)
        door.start()
        file.seek(0)
        assert "Lets in: Ana, Zoë" in door.command("restore", "-", "--yes", stdin=file)
    assert door.visit("Ana")["event"] == "granted"


def test_a_backup_writes_over_nothing_but_a_backup(house, cli):
    assert cli("backup", house.paths.model, "--config", house.config).status == 2
    for _ in range(2):
        assert cli("backup", house.folder / "door.zip", "--config", house.config).status == 0
    assert house.model


@pytest.mark.parametrize(
    ("url", "kept"),
    [
        ("rtsp://admin:s3cret@cam:554/h264Preview_01_sub", "rtsp://cam:554/h264Preview_01_sub"),
        ("rtsp://admin:s3/c@r#et@cam/stream2", "rtsp://cam/stream2"),
        ("rtsp://cam/cam/realmonitor?channel=1&subtype=1", None),
        ("http://cam/video?user=admin&password=s3cret", "http://cam/video"),
        ("http://cam/video?password=s3@cret", "http://camera"),
        ("rtsp://cam/user=admin_password=s3cret_channel=1", "rtsp://cam"),
        ("rtsps://cam:7441/aB3xK9s3cret", "rtsps://cam:7441"),
        ("usb:0", None),
    ],
)
def test_no_secret_in_a_url_is_backed_up(url, kept):
    text, notes = without_secrets({"camera": {"source": url}})
    assert tomllib.loads(text)["camera"]["source"] == (kept or url)
    assert bool(notes) == bool(kept)


def test_a_restore_does_not_switch_remote_unlock_on(house):
    backed_up = '[mqtt]\nhost = "127.0.0.1"\nallow_unlock = true'
    restored = merge_config(load_config(house.config).file, backed_up)
    assert tomllib.loads(restored.text)["mqtt"] == {"host": "127.0.0.1"}
    assert any("allow_unlock is not restored" in note for note in restored.notes)


def test_a_smart_locks_code_is_not_backed_up():
    lock = {"unlock_payload": '{"state": "UNLOCK", "code": "4711"}', "lock_payload": "LOCK"}
    text, notes = without_secrets({"lock": lock})
    assert tomllib.loads(text) == {"lock": {"lock_payload": "LOCK"}}
    assert "lock.unlock_payload" in notes[0]


def restore(house, archive):
    return "\n".join(house.owner.restore(archive, same_camera=True))


def test_a_restore_undoes_nothing_that_was_decided_since(house, household, cli):
    archive = house.backup()
    house.owner.rename("s5", "Ana")
    house.owner.revoke("Ana")
    house.owner.erase("s18")
    house.owner.reinstate("s18")
    house.owner.schedule("s28", Schedule(last=date(2020, 1, 1)))
    house.enrol("Guest", "s26")
    house.deploy(only(house.model, "Ana", "s28", "s30"))
    said = restore(house, archive)
    assert house.refusals() == {
        "Ana": "revoked",
        "s28": "outside_dates",
        "s30": None,
        "Guest": None,
    }
    assert "Lets in: s30, Guest" in said and "erased: s18" in said and "left them out: s35" in said
    assert not house.files_holding(template_of(household, "s18"))
    history = [row["reason"] for row in cli("log", "--json", "--config", house.config).lines]
    assert history.count("erased") == 1 and history[-1] == "restored"


def test_an_erased_face_stays_erased_though_its_name_has_passed_on(house, household):
    archive = house.backup()
    house.owner.rename("s5", "Maria")
    house.enrol("s5", "s26")
    house.owner.erase("Maria")
    restore(house, archive)
    assert not house.files_holding(template_of(household, "s5")) and house.refusals()["s5"] is None


def test_the_door_s_undo_does_not_lift_the_backup_s_revocation(house):
    house.owner.revoke("s5")
    archive = house.backup()
    house.owner.reinstate("s5")
    assert "Revoked, or past their last date: s5" in restore(house, archive)
    assert house.refusals()["s5"] == "revoked"


def test_a_new_card_says_whom_an_old_backup_lets_in_before_it_asks(
    house, tmp_path, cli, monkeypatch
):
    house.owner.revoke("s18")
    cli("backup", file := tmp_path / "door.zip", "--config", house.config)
    new = House(tmp_path / "new")
    monkeypatch.setattr("sys.stdin", io.StringIO("n\n"))
    asked = cli("restore", file, "--config", new.config)
    told = asked.out.partition("Restore it?")[0]
    assert str(date.today().year) in told and "Lets in: s28, s30, s35, s5\n" in told
    assert asked.status == 2 and not new.owner.people()
    monkeypatch.setattr("sys.stdin", io.StringIO("y\n"))
    assert cli("restore", file, "--config", new.config).status == 0 and len(new.names) == 5


def test_a_damaged_household_is_not_backed_up_over_a_good_archive_which_mends_it(house, cli):
    house.enrol("Ana", "s26")
    cli("backup", file := house.folder / "door.zip", "--config", house.config)
    good = file.read_bytes()
    with closing(sqlite3.connect(house.paths.database)) as database, database:
        database.execute(
            "UPDATE blobs SET content = substr(content, 9) WHERE length(content) < 9999"
        )
    refusal = cli("backup", file, "--config", house.config)
    assert refusal.status == 1 and "damaged" in refusal.err and file.read_bytes() == good
    restore(house, io.BytesIO(good))
    assert house.backup()


@pytest.mark.parametrize("fault", ["kill", "full"])
def test_a_restore_is_all_or_nothing_at_every_write(house, tmp_path, fault):
    house.enrol("Ana", "s26", [1, 2, 3])
    house.owner.suspend()
    archive = house.backup()
    for writes in range(99):
        new = House(tmp_path / str(writes))
        new.owner.schedule("Guest", Schedule(last=date(2999, 1, 1)), new=True)
        with suppress(Killed, EdgefaceError, OSError), FAULTS.after(writes, fault):
            restore(new, archive)
            if FAULTS.left >= 0:
                break
        new.owner.revoke("Guest")
        rows = [row.reason for row in Search(new.paths.audit_log).newest(9)]
        photos = list(new.paths.photos.glob("*/*"))
        outcome = len(new.names), len(photos), new.owner.is_suspended(), "enrolled" in rows
        assert (
            outcome in ((0, 0, False, False), (6, 3, True, True)) and rows.count("scheduled") == 1
        )
    assert 5 < writes < 98  # it was interrupted several times, and at last it finished


@pytest.mark.parametrize("trouble", ["no room", "a later log here", "a later log there"])
def test_a_log_that_cannot_be_restored_changes_nothing(house, tmp_path, monkeypatch, trouble):
    def make_later(path):
        with closing(sqlite3.connect(path)) as log:
            log.execute("PRAGMA user_version = 99")

    house.owner.suspend()
    content, new = house.backup().getvalue(), House(tmp_path / "new", only(house.model, "s5"))
    new.owner.reinstate("s5")
    if trouble == "no room":
        monkeypatch.setattr(shutil, "disk_usage", lambda _: type("Usage", (), {"free": 1 << 20}))
    else:
        make_later((new if "here" in trouble.split() else house).paths.audit_log)
        content = resealed(content, {"audit.sqlite": house.paths.audit_log.read_bytes()})
    with pytest.raises(EdgefaceError, match=r"(?i)nothing has changed"):
        restore(new, io.BytesIO(content))
    assert new.refusals() == {"s5": None} and new.owner.revoke("s5").rule.revoked


def test_an_archive_of_too_many_files_is_refused_before_they_are_listed(house):
    names = {f"photos/a/{number}": b"" for number in range(60_000)}
    crowded = io.BytesIO(resealed(house.backup().getvalue(), names))
    tracemalloc.start()
    with pytest.raises(InputError, match="at most 50,000 files"):
        Archive(crowded)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 << 20


def test_restoring_onto_a_long_log_keeps_each_row_once_in_little_memory(house, tmp_path):
    def rows(times):
        return (
            audit.Row(None, t, "ready", None, None, "{}", None, "x" * 300, False, None)
            for t in times
        )

    audit.append(house.paths.audit_log, rows(range(100)))
    (file := tmp_path / "door.zip").write_bytes(house.backup().getvalue())
    audit.append(house.paths.audit_log, rows(range(100, 150_000)))
    script = f"""
import pathlib, re
from edgeface.audit import merging
from edgeface.moving.archive import Archive
def peak(): return int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
own = pathlib.Path({str(house.paths.audit_log)!r})
restored = own.with_name("restored")
Archive(open({str(file)!r}, "rb")).extract("audit.sqlite", restored)
before = peak()
merging.prepare(restored, own, {{}})
merging.put_in_place(restored, own)
assert peak() - before < 20_000, "kB, for a log of 50 MB"
"""
    subprocess.run([sys.executable, "-c", script], check=True)
    with audit.connect(house.paths.audit_log) as log:
        times = [
            t for [t] in log.execute("SELECT time FROM events WHERE event = 'ready' ORDER BY id")
        ]
    assert times == list(range(150_000))


def test_snapshots_that_a_phone_turned_off_stay_off_with_another_camera(tmp_path, cli):
    old = House(tmp_path / "old", config='[camera]\nsource = "usb:1"\n[audit]\nsnapshots = true')
    old.owner.override(snapshots=False, min_face=0.3)
    cli("backup", file := tmp_path / "door.zip", "--config", old.config)
    cli("restore", file, "--yes", "--config", (new := House(tmp_path / "new")).config)
    settings = load_config(new.config).settings
    assert "snapshots = true" in new.config.read_text() and not settings.audit.snapshots
    assert settings.recognition.min_face != 0.3


def test_a_restore_neither_weakens_the_checks_nor_shortens_the_log(tmp_path, cli):
    house = House(tmp_path / "door", config="[audit]\nkeep_days = 30\nsnapshot_days = 3")
    cli("backup", file := tmp_path / "door.zip", "--config", house.config)
    house.config.write_text(
        house.config.read_text().partition("[audit]")[0]
        + '[recognition]\nliveness = "challenge"\n[audit]\nkeep_days = 900'
    )
    asked = cli("restore", file, "--config", house.config)
    assert "The config gets: audit.snapshot_days = 3\n" in asked.out
    assert cli("restore", file, "--yes", "--config", house.config).status == 0
    settings = load_config(house.config).settings
    assert settings.recognition.liveness == "challenge"
    assert (settings.audit.keep_days, settings.audit.snapshot_days) == (900, 3)


def test_pictures_that_were_turned_off_since_stay_off_but_reach_a_new_card(house, tmp_path):
    def pictures_after_restore(door):
        restore(door, archive)
        settings = load_config(door.config).settings
        return settings.audit.snapshots, settings.notify.pictures

    house.owner.override(snapshots=True, pictures=True)
    archive = house.backup()
    house.owner.override(snapshots=False, pictures=False)
    assert pictures_after_restore(house) == (False, False)
    assert pictures_after_restore(House(tmp_path / "new")) == (True, True)
