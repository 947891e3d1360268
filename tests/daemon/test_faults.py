"""Whatever goes wrong in the middle of an unlock, the door ends locked.

Where a fault must lock at once, the hold is a minute, so the timer cannot be what locked it.
benchmarks/faults.py measures how long each takes.
"""

import contextlib
import hashlib
import os
import resource
import signal
import socket
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from edgeface.model import artifact
from edgeface.model.model import SecondStage, Templates
from edgeface.networks.catalogue import MINIFASNET, SFACE, Network
from rig.door import BUTTON, HOLD, LAMP, PATIENCE, wait_until
from rig.scripted import write_model

LONG_HOLD = 60


def unlock(door, hold=HOLD, **settings):
    door.configure(hold=hold, **settings)
    door.start().show("Ana")
    door.expect("unlocked")
    assert door.levels()[1][1] == 1


def relocks_by_itself(door):
    if not any(event["event"] == "locked" for event in door.events):
        assert door.expect("locked")["reason"] == "timeout"
    assert [level for _, level in door.levels()] == [0, 1, 0]


@pytest.fixture
def systemd(door):
    """Gives the messages that the service manager has had since it was last asked."""
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
        door.environment["NOTIFY_SOCKET"] = str(door.folder / "notify")
        channel.bind(door.environment["NOTIFY_SOCKET"])
        channel.setblocking(False)

        def messages():
            heard = []
            with contextlib.suppress(BlockingIOError):
                while True:
                    heard.append(channel.recv(100).decode())
            return heard

        yield messages


def is_silent(systemd):
    time.sleep(0.2)
    systemd()
    time.sleep(1.2)
    return not systemd()


def test_sigterm_locks_at_once(door):
    unlock(door, LONG_HOLD)
    door.stop()
    assert door.expect("locked")["reason"] == "shutdown"
    assert not door.unlocked


def test_ctrl_c_locks_at_once(door):
    unlock(door, LONG_HOLD)
    door.process.send_signal(signal.SIGINT)
    door.process.wait()
    assert not door.unlocked
    assert "Traceback" not in door.errors


def test_after_sigkill_the_lock_command_locks(door):
    unlock(door, LONG_HOLD)
    door.close()
    assert door.unlocked  # as on a Pi without strict_gpiod
    door.command("lock")
    assert not door.unlocked


@pytest.mark.skipif(sys.platform != "linux", reason="needs a POSIX timer")
@pytest.mark.parametrize("fault", ["leaves", "stop", "kill", "freeze", "crash", "hang"])
def test_the_lamp_goes_off_whatever_happens(door, fault):
    door.configure(tables=f"[lamp]\npin = {LAMP}")
    door.start().show("stranger")
    door.expect("lamp_on")
    if fault in ("leaves", "crash", "hang"):
        door.show("empty" if fault == "leaves" else fault)
    elif fault == "stop":
        door.stop()
    else:
        door.process.send_signal(signal.SIGKILL if fault == "kill" else signal.SIGSTOP)
        assert door.process.wait(PATIENCE) == -signal.SIGKILL
        door.command("lock", "--only-ours")
    wait_until(lambda: door.levels(LAMP)[-1][1] == 0)


def test_the_lock_command_never_takes_the_relay_for_the_lamp(door):
    wiring = 'pin = 17\npolarity = "active-low"\nexternal_pull_up = true'
    door.configure(actuator=wiring, tables="[lamp]\npin = 17")
    assert "lamp.pin" in door.command("run", status=2)
    door.command("lock")
    assert [level for _, level in door.levels()] == [1]


def test_after_sigkill_the_next_start_locks(door):
    unlock(door, LONG_HOLD)
    door.close()
    door.show("empty")
    door.start()
    assert not door.unlocked
    assert door.json("status")[0]["locked"]


def test_sigstop_starves_the_watchdog_and_its_kill_ends_locked(door, systemd):
    unlock(door, LONG_HOLD)
    assert "READY=1" in systemd()
    wait_until(lambda: "WATCHDOG=1" in systemd())
    door.process.send_signal(signal.SIGSTOP)
    assert is_silent(systemd)
    assert "stop edgeface" in door.command("lock", status=1)
    door.close()
    door.command("lock")
    assert not door.unlocked


@pytest.mark.skipif(sys.platform != "linux", reason="needs a POSIX timer")
def test_a_frozen_daemon_is_killed_when_its_relock_falls_due(door):
    unlock(door, hold=3)
    door.process.send_signal(signal.SIGSTOP)
    assert door.process.wait(PATIENCE) == -signal.SIGKILL
    door.command("lock", "--only-ours")
    assert not door.unlocked


@pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit")
def test_running_out_of_descriptors_ends_the_daemon(door):
    unlock(door, LONG_HOLD)
    used = len(list(Path(f"/proc/{door.process.pid}/fd").iterdir()))
    resource.prlimit(door.process.pid, resource.RLIMIT_NOFILE, (used + 10, used + 10))
    assert door.process.wait(PATIENCE) == 1
    assert not door.unlocked
    assert "descriptors" in door.json("log")[-1]["reason"]


def test_a_detector_that_opencv_cannot_run_is_a_rejected_model_and_no_crash(door, verifier):
    (door.state / "networks").mkdir()
    (door.state / "networks/bad.onnx").write_bytes(b"no network")
    detector = Network("bad.onnx", hashlib.sha256(b"no network").hexdigest())
    model = artifact.load(door.model)
    templates = Templates.of(np.eye(2, 128), [0, 1])
    verification = SecondStage(detector, SFACE, MINIFASNET, templates, 0.65, 0.5)
    artifact.save(replace(model, verification=verification), door.model)
    door.environment["EDGEFACE_MODELS"] = str(verifier.parent)
    door.start()
    assert door.events[0]["event"] == "model_rejected"
    write_model(door.model)
    door.expect("model_loaded")
    assert door.visit("Ana")["event"] == "granted"


def test_hung_recognition_neither_delays_the_relock_nor_feeds_the_watchdog(door, systemd):
    unlock(door, lock=f"exit_button_pin = {BUTTON}")
    door.show("hang")
    relocks_by_itself(door)
    assert is_silent(systemd)
    door.ground(BUTTON)
    assert door.expect("unlocked")["reason"] == "exit_button"


@pytest.mark.parametrize(
    ("fault", "cause"), [("stalled", ""), ("unplugged", ""), ("frozen", "frozen")]
)
def test_a_lost_camera_is_reported_and_reopened(door, systemd, fault, cause):
    unlock(door)
    door.show(fault)
    assert cause in door.expect("camera_lost")["reason"]
    relocks_by_itself(door)
    systemd()
    wait_until(lambda: "WATCHDOG=1" in systemd())  # a restart would not bring the camera back
    door.show("empty")
    door.expect("camera_restored")
    assert door.visit("Zoë")["event"] == "granted"


def test_a_driver_that_ignores_its_deadline_ends_the_daemon(door):
    door.environment["RIG_DRIVER_HUNG_SECONDS"] = "1"
    unlock(door)
    door.show("wedged")
    assert "hung" in door.expect("fault")["reason"]
    assert door.process.wait() == 1
    assert not door.unlocked


def test_an_exception_in_recognition_locks_at_once(door):
    unlock(door, LONG_HOLD)
    door.show("crash")
    assert door.expect("locked")["reason"] == "fault"
    assert door.process.wait() == 1
    assert not door.unlocked
    assert door.json("log")[-1]["event"] == "fault"


def test_a_grant_with_a_score_that_is_no_number_is_a_denial(door):
    unlock(door)
    door.show("nan")
    assert door.expect("denied")["reason"] == "bad_score"
    relocks_by_itself(door)


def test_a_stale_grant_is_a_denial_and_the_resident_who_stays_is_tried_again(door):
    door.start().show("slow")
    assert door.expect("denied", "unlocked")["reason"] == "stale_frame"
    assert door.expect("unlocked")["person"] == "Ana"


@pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit")
def test_a_full_disk_stops_nothing_and_the_log_catches_up(door):
    unlock(door)
    resource.prlimit(door.process.pid, resource.RLIMIT_FSIZE, (2000, resource.RLIM_INFINITY))
    relocks_by_itself(door)
    assert door.visit("Zoë")["event"] == "granted"
    wait_until(lambda: door.json("status")[0]["log_problem"])
    resource.prlimit(door.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    door.stop()
    assert [row["person"] for row in door.json("log", "--event", "granted")] == ["Ana", "Zoë"]


@pytest.mark.parametrize("seconds", [-86_400, 3e8])
def test_a_clock_jump_does_not_move_the_relock(door, seconds):
    unlock(door)
    (door.folder / "clock-jump").write_text(str(seconds))
    relocks_by_itself(door)
    assert door.levels()[2][0] - door.levels()[1][0] > 0.9 * HOLD


def test_a_half_written_model_leaves_the_old_one_running(door):
    unlock(door)
    door.model.write_bytes(door.model.read_bytes()[:20])
    door.expect("model_rejected")
    relocks_by_itself(door)
    assert door.visit("Zoë")["event"] == "granted"
    assert "damaged" in door.command("status")
    write_model(door.model, ["Ana"])
    door.expect("model_loaded")
    assert door.visit("Zoë")["reason"] == "unknown"


def test_pins_that_fail_lock_and_end_the_daemon(door):
    unlock(door, LONG_HOLD, lock=f"exit_button_pin = {BUTTON}")
    (door.folder / "broken").touch()
    assert door.process.wait() == 1
    assert not door.unlocked
    assert "No such device" in door.errors


def test_output_that_nobody_reads_holds_nothing_up(door):
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    with contextlib.suppress(BlockingIOError):
        while True:
            os.write(writer, bytes(4096))
    os.set_blocking(writer, True)
    door.show("Ana")
    door.process = door.spawn("run", stdout=writer, stderr=subprocess.DEVNULL)
    wait_until(lambda: [level for _, level in door.levels()] == [0, 1, 0])
    door.process.terminate()
    assert door.process.wait() == 0
    os.close(reader)
    os.close(writer)
