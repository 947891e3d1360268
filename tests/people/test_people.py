"""Revoking, hours and erasing, from the command line and with a running daemon."""

import os
import pwd
import signal
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import pytest

from rig.scripted import write_model


def test_revoking_holds_at_once_and_through_a_restart_and_another_model(door):
    door.start()
    assert "The running door has it" in door.command("revoke", "ana")
    assert door.visit("Ana")["reason"] == "revoked"
    write_model(door.model, ["Zoë", "Ana"])
    door.start()
    assert door.visit("Ana")["reason"] == "revoked"
    assert not any(level for _, level in door.levels())
    assert door.command("people") == "Ana  revoked\nZoë  any time\n"
    door.command("revoke", "Ana", "--undo")
    assert door.visit("Ana")["event"] == "granted"


def test_a_misspelt_name_revokes_nobody_and_says_so(door):
    assert "Did you mean 'Ana'?" in door.command("revoke", "Anna", status=2)
    assert "none is running" in door.command("revoke", "Ana")


def test_hours_are_in_the_doors_own_time_zone(door):
    door.configure(top="trust_clock = true")
    door.environment["TZ"] = "UTC-6"  # which is six hours ahead
    hour = datetime.now(UTC).hour
    for name, start in (("Ana", hour + 5), ("Zoë", hour - 1)):
        door.command("schedule", name, "--hours", f"{start % 24:02}:00-{(start + 3) % 24:02}:00")
    door.start()
    assert [door.visit(name)["reason"] for name in ("Ana", "Zoë")] == [None, "outside_hours"]


def test_a_schedule_changes_only_what_is_given(door):
    assert "--new" in door.command("schedule", "Guest", "--last", "2027-03-09", status=2)
    door.command("schedule", "Guest", "--new", "--last", "2027-03-09")
    assert "before the first" in door.command(
        "schedule", "Guest", "--first", "2027-04-01", status=2
    )
    door.command("revoke", "Guest")
    assert "revoke Guest --undo" in door.command("schedule", "Guest", "--hours", "sat")
    guest = door.json("people")[-1]
    assert (guest["revoked"], guest["last"], guest["in_model"]) == (True, "2027-03-09", False)


def test_suspending_face_entry_survives_a_restart(door):
    door.command("suspend")
    assert door.start().visit("Ana")["reason"] == "suspended"
    door.command("suspend", "--undo")
    assert door.visit("Ana")["event"] == "granted"


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root, as sudo gives")
def test_under_sudo_files_are_written_as_the_services_user(door):
    nobody = pwd.getpwnam("nobody").pw_uid
    door.folder.chmod(0o755)
    os.chown(door.state, nobody, -1)
    script = f"""
from pathlib import Path
from edgeface.cli.door_options import door_owner
import pwd, edgeface.model.artifact  # Python itself may be where only root can read
door_owner(Path({str(door.config)!r})).suspend()
"""
    subprocess.run([sys.executable, "-c", script], check=True)
    assert {(door.state / file).stat().st_uid for file in ("suspended", "audit.sqlite")} == {nobody}


def test_erasing_asks_first_and_the_last_person_takes_the_model_along(door):
    door.model.unlink()
    model = write_model(door.folder / "not-the-configs.onnx", ["Ana"])
    door.start("--model", model)
    assert door.command("people") == "Ana  any time\n"
    door.command("erase", "Ana", input="n\n", status=1)
    assert model.exists()
    door.command("erase", "Ana", input="y\n")
    assert not model.exists()
    assert door.json("status")[0]["people"] == []


@pytest.mark.parametrize(
    "command", ["suspend", "people", "revoke Ana", "photos Ana", "unlearn", "log", "backup -"]
)
def test_a_config_that_the_daemon_would_refuse_is_refused(cli, tmp_path, command):
    (config := tmp_path / "edgeface.toml").write_text('State_Folder = "state"')
    refusal = cli(*command.split(), "--config", config)
    assert refusal.status == 2 and "state_folder" in refusal.err


def test_a_revocation_holds_when_its_command_returns_though_the_daemon_was_stuck(door):
    door.start().process.send_signal(signal.SIGSTOP)
    door.show("Ana")
    assert "does not answer" in door.command("revoke", "Ana")
    door.process.send_signal(signal.SIGCONT)
    assert door.expect("granted", "denied")["reason"] == "revoked"


def test_a_model_that_is_only_tried_obeys_the_rules_and_changes_nobody(door):
    door.command("revoke", "Ana")
    before = door.model.read_bytes()
    door.start("--model", write_model(door.folder / "trial.onnx", ["Ana", "stranger"]))
    assert door.visit("Ana")["reason"] == "revoked"
    door.command("revoke", "stranger")
    assert door.visit("stranger")["reason"] == "revoked"
    assert "not this door's model" in door.command("rename", "Ana", "Bo", status=2)
    door.stop()
    assert [each["name"] for each in door.json("people") if each["in_model"]] == ["Ana", "Zoë"]
    assert door.model.read_bytes() == before


def test_a_door_that_only_ever_ran_with_the_model_option_can_change_that_model(door):
    model = door.model.rename(door.folder / "elsewhere.onnx")
    door.start("--model", model)
    door.command("rename", "Zoë", "Bo")
    assert door.status().people == ("Ana", "Bo") and door.visit("Ana")["event"] == "granted"


@pytest.mark.parametrize("damage", [Path.unlink, lambda path: path.write_bytes(b"edgeface, cut")])
def test_a_lost_or_damaged_model_file_is_written_again_from_the_database(door, damage):
    door.command("revoke", "Zoë")
    damage(door.model)
    assert door.start().visit("Ana")["event"] == "granted"
