"""The running daemon: its pins, its model and its socket."""

import errno
import signal
import socket
import stat
import subprocess
import sys
import time
from contextlib import closing

import pytest

from edgeface.config.settings import load_config
from edgeface.control import server
from edgeface.errors import InputError
from rig.door import BUTTON, CONTACT, INDICATOR, RELAY, REQUEST, wait_until
from rig.scripted import write_clip, write_model


def test_an_active_low_relay_needs_a_pull_up_and_never_sees_a_pulse(door):
    door.config.write_text(door.config.read_text().replace("active-high", "active-low"))
    assert "external_pull_up" in door.command("run", status=2)
    assert door.levels() == []
    door.command("lock")
    door.config.write_text(door.config.read_text() + "external_pull_up = true\n")
    door.start().stop()
    door.command("lock")
    assert {level for _, level in door.levels()} == {1}
    door.start().visit("Ana")
    assert 0 in {level for _, level in door.levels()}


@pytest.mark.parametrize("key", ["pin", "polarity"])
def test_nothing_about_the_relay_is_guessed(door, key):
    door.config.write_text(door.config.read_text().replace(f"\n{key} =", "\n#"))
    assert f"lock.{key}" in door.command("run", status=2)


def test_a_missing_gpio_chip_is_an_error(door):
    door.configure(lock='chip = "elsewhere"')
    assert "pinctrl-rp1" in door.command("run", status=1)


def test_a_pin_that_does_not_exist_is_an_error(door):
    door.configure(lock="contact_pin = 99")
    assert "pin 99" in door.command("run", status=2)


def test_a_second_daemon_is_refused_and_a_clip_plays_beside_the_first(door):
    door.start()
    for options in ([], ["--simulate"]):
        assert "Another edgeface daemon" in door.command("run", *options, status=1)
    clip = write_clip(door.folder / "a.avi", ("Ana", 1))
    for options in ([], ["--realtime"]):
        assert "granted Ana" in door.command("run", "--simulate", "--source", clip, *options)
    assert not door.json("status")[0]["simulated"]
    door.config.write_text(door.config.read_text().replace('"state"', '"other"'))
    assert "Another program" in door.command("run", status=1)


def test_the_button_the_contact_and_the_indicator(door):
    pins = f"contact_pin = {CONTACT}\nexit_button_pin = {BUTTON}\nindicator_pin = {INDICATOR}"
    door.configure(lock=pins, hold=60)
    door.ground(CONTACT)
    door.start().show("prompt")
    wait_until(lambda: len(door.levels(INDICATOR)) > 4)
    assert not door.unlocked
    door.ground(BUTTON)
    door.expect("unlocked")
    door.ground(CONTACT, False)
    door.expect("door_opened")
    door.ground(CONTACT)
    assert door.expect("locked")["reason"] == "door_closed"
    assert not door.unlocked


def test_a_prompt_that_nobody_could_see_is_noted_on_the_visits_row(door):
    door.start().show("prompt")
    assert "no indicator and no MQTT" in door.expect("prompt")["detail"]
    door.visit("stranger")
    door.command("suspend")
    door.show("prompt")
    door.expect("prompt")
    door.visit("Ana")
    door.stop()
    stranger, suspended = door.json("log", "--event", "denied")
    assert "Nobody could see the prompt" in stranger["detail"] and not suspended.get("detail")
    assert "indicator_pin" in door.errors


def test_the_request_button_on_a_pin(door):
    door.configure(lock=f"request_button_pin = {REQUEST}")
    door.start().show("Ana")
    time.sleep(0.5)
    door.ground(REQUEST)
    assert door.expect("requested", "granted")["reason"] == "button"
    door.expect("unlocked")


def test_the_live_picture_has_its_faces_and_follows_a_new_region(door):
    door.start().show("stranger")
    client = door.client
    assert wait_until(lambda: client.picture().faces)[0].left == 40 / 128
    load_config(door.config).override(region=[0.5, 0, 1, 1], min_face=0.3)
    wait_until(lambda: client.picture().width == 64 and client.picture().faces)
    whole = client.picture(whole=True)
    assert (whole.width, whole.region, whole.min_face) == (128, (0.5, 0, 1, 1), 0.3)
    assert whole.faces[0].left == (64 + 40) / 128


def test_the_lock_command_reaches_a_running_daemon(door):
    door.configure(hold=60)
    door.start().visit("Ana")
    door.command("lock")
    assert door.expect("locked")["reason"] == "command"
    assert not door.unlocked


def test_the_lock_command_works_whatever_else_is_wrong_in_the_config(door):
    door.configure(top="model = 3", lock="hold = -1", tables="[mqqt]\nhost = no quotes")
    assert f"GPIO {RELAY} is low" in door.command("lock")


@pytest.mark.parametrize("command", ["lock", "status"])
def test_quick_commands_import_nothing_heavy(door, command):
    line = [sys.executable, "-X", "importtime", "-m", "edgeface", command, "--config", door.config]
    door.start()
    imports = subprocess.run(line, capture_output=True, text=True).stderr
    loaded = {row.rpartition("|")[2].strip() for row in imports.splitlines()}
    assert "edgeface.control.client" in loaded
    assert not loaded & {"numba", "cv2", "numpy", "rich"}
    assert command != "lock" or not loaded & {"typer", "pydantic"}


def test_sighup_reloads(door):
    door.start().process.send_signal(signal.SIGHUP)
    door.expect("model_loaded")
    assert door.visit("Ana")["event"] == "granted"


def test_a_reload_refuses_a_model_that_is_unfit_for_a_door(door):
    door.start()
    write_model(door.model, ["stranger"], unfit=True)
    assert "no calibrated threshold" in door.expect("model_rejected")["reason"]
    assert door.visit("stranger")["event"] == "denied"


def test_a_new_door_lets_people_out_while_it_waits_for_its_first_model(door):
    door.model.unlink()
    door.configure(lock=f"exit_button_pin = {BUTTON}")
    door.start()
    assert door.json("status")[0]["model_checksum"] is None
    door.ground(BUTTON)
    door.expect("unlocked")
    write_model(door.model)
    door.expect("model_loaded")
    assert door.visit("Ana")["event"] == "granted"


def test_status(door):
    assert "not running" in door.command("status", status=1)
    door.start().visit("stranger")
    wait_until(lambda: door.json("status")[0]["frame_rate"] > 0)
    printed = door.command("status")
    for part in ("picamera", "frames a second", "locked", "2 people", "denied (unknown)"):
        assert part in printed


def test_the_socket_outlives_an_error_in_accept(door, monkeypatch):
    def accept(listener, real=socket.socket.accept):
        if errors:
            raise errors.pop()
        return real(listener)

    errors = [OSError(errno.EMFILE, "Too many open files"), ConnectionAbortedError()]
    monkeypatch.setattr(socket.socket, "accept", accept)
    monkeypatch.setattr(server, "POLL_SECONDS", 0)
    answer = lambda request: (reply for reply in [{"locked": False}])  # noqa: E731
    with closing(server.ControlServer(door.state / "control.sock", answer)):
        assert not door.status().locked and not errors


def test_the_socket_is_the_owners_and_has_no_way_to_unlock(door):
    door.start().visit("stranger")
    assert stat.S_IMODE((door.state / "control.sock").stat().st_mode) == 0o600
    client = door.client
    for request in [{"command": "unlock"}, {"command": "enrol", "name": 3}, {}] * 5:
        with pytest.raises(InputError):
            list(client.converse(request))
    assert client.status().locked
    assert client.picture().jpeg.startswith(b"\xff\xd8")
