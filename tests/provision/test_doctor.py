from contextlib import closing

import cv2
import numpy as np
import pytest

from edgeface.config.settings import load_config
from edgeface.model import artifact
from edgeface.provision import boot, machine
from edgeface.provision.aiming import aiming_picture
from edgeface.provision.checks import Checkup, rate_speed
from edgeface.provision.findings import Grade, NotOkError, run_check
from rig.broker import Broker
from rig.door import BUTTON, LAMP, wait_until
from tests.models import LBP_VARIANTS, random_model
from tests.orl import orl


@pytest.fixture
def door(door):
    door.environment["RIG_REAL_RECOGNITION"] = "1"
    door.configure(top="trust_clock = true", lock=f"exit_button_pin = {BUTTON}")
    artifact.save(random_model(LBP_VARIANTS[-1]), door.model)
    return door


def doctor(door):
    """The exit status, and each check's line by its name."""
    process = door.spawn("doctor", stdout=-1, cwd=door.folder)
    lines = process.communicate()[0].splitlines()
    assert lines[-1].startswith("Saved edgeface-aim.jpg")
    assert not any(level for _, level in door.levels()), "the doctor never unlocks"
    return process.returncode, {line.split()[1]: line for line in lines[:-1]}


def failures(lines):
    return {name for name, line in lines.items() if line.startswith("FAIL")}


def test_a_healthy_running_door_passes(door):
    door.start()
    _, lines = doctor(door)
    assert " ".join(lines) == "service camera scene pin prompts boot watchdog clock model speed"
    assert lines["prompts"].startswith("warn") and "indicator_pin" in lines["prompts"]
    assert failures(lines) <= {
        "boot",
        "speed",
    }  # these two depend on this machine
    assert "3 people" in lines["model"] and " ms" in lines["speed"]
    picture = door.folder / "edgeface-aim.jpg"
    assert cv2.imread(str(picture)).shape == (96, 128, 3)
    assert picture.stat().st_mode & 0o077 == 0


def test_beside_the_daemon_it_loads_no_second_numba(door):
    door.start()
    door.environment["PYTHONPROFILEIMPORTTIME"] = "1"
    imports = door.spawn("doctor", stdout=-1, stderr=-1, cwd=door.folder).communicate()[1]
    assert "edgeface.provision.checks" in imports and "numba" not in imports


def test_with_the_service_stopped_it_opens_the_camera_and_the_pin_itself(door):
    door.model.unlink()
    status, lines = doctor(door)
    assert status == 1 and failures(lines) - {"boot"} == {"service", "model"}
    assert "systemctl start" in lines["service"] and "edgeface enrol" in lines["model"]
    assert "set to locked" in lines["pin"] and lines["speed"].startswith("skip")


@pytest.mark.parametrize("is_running", [True, False])
def test_it_flashes_the_lamp_and_says_whether_the_camera_saw_that(door, is_running):
    door.configure(top="trust_clock = true", tables=f"[lamp]\npin = {LAMP}")
    door.show("wall")
    if is_running:
        door.start()
    lines = doctor(door)[1]
    assert lines["lamp"].startswith("warn") and "did not show" in lines["lamp"]
    assert lines["scene"].startswith("warn") and "plain wall" in lines["scene"]
    assert [level for _, level in door.levels(LAMP)][-1] == 0
    assert any(level for _, level in door.levels(LAMP))


def test_each_fault_has_its_remedy(door):
    door.show("unplugged")
    door.ground(BUTTON)
    door.model.write_bytes(door.model.read_bytes()[:-9])
    status, lines = doctor(door)
    assert status == 1 and failures(lines) >= {"camera", "pin", "model"}
    assert "cable" in lines["camera"]
    assert "normally open" in lines["pin"]
    assert "copy it again" in lines["model"]


def test_the_picture_is_never_written_over_another_kind_of_file(door):
    assert "JPEG" in door.command("doctor", "--picture", door.model, status=2)
    assert artifact.load(door.model).names


@pytest.mark.parametrize(
    ("chip", "driver", "other"),
    [
        ("pinctrl-rp1", "rp1", "bcm2835"),
        ("pinctrl-bcm2711", "bcm2835", "rp1"),
        ("pinctrl-bcm2835", "bcm2835", "rp1"),
    ],
)
def test_boot_settings_must_be_in_force_in_the_headers_own_driver(
    door, tmp_path, chip, driver, other
):
    def finding():
        return run_check("boot", lambda: machine.check_boot(tmp_path, lock, chip))

    def switch(driver, value):
        folder = tmp_path / f"sys/module/pinctrl_{driver}/parameters"
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "persist_gpio_outputs").write_text(f"{value}\n")

    lock, config_txt = load_config(door.config).settings.lock, tmp_path / boot.CONFIG_TXT
    config_txt.parent.mkdir(parents=True)
    config_txt.write_text("")
    assert "install.sh" in finding().remedy
    config_txt.write_text(boot.with_boot_lines("", lock.relay()))
    assert "full-upgrade" in finding().remedy
    switch(driver, "Y"), switch(other, "N")
    assert finding().remedy == "Reboot."
    switch(driver, "N"), switch(other, "Y")
    assert finding().grade == Grade.OK


@pytest.mark.parametrize(("state", "grade"), [("inactive", "warn"), ("active", "ok")])
def test_the_hardware_watchdog_should_be_on(tmp_path, state, grade):
    (folder := tmp_path / "sys/class/watchdog/watchdog0").mkdir(parents=True)
    (folder / "state").write_text(f"{state}\n")
    assert run_check("watchdog", lambda: machine.check_watchdog(tmp_path)).grade == grade


def test_an_unset_clock_fails(monkeypatch):
    monkeypatch.setattr(machine, "is_synchronised", lambda: False)
    assert "set-ntp" in run_check("clock", lambda: machine.check_clock(is_trusted=False)).remedy


def test_slow_networks_fail_only_when_nobody_would_wait_for_them():
    assert "verifier 1200 ms" in rate_speed({"search": 300, "tracked frame": 40, "verifier": 1200})
    for stages in ({"search": 600, "verifier": 100}, {"search": 10, "verifier": 4000}):
        with pytest.raises(NotOkError, match="Too slow"):
            rate_speed(stages)


def test_without_devices_it_asks_the_daemon_or_skips(door):
    def verdicts():
        findings = Checkup(load_config(door.config), has_devices=False).findings()
        return [next(findings).grade for _ in ("service", "camera", "pin")]

    assert verdicts() == ["FAIL", "skip", "skip"]
    door.start()
    wait_until(lambda: verdicts() == ["ok"] * 3)


def test_a_machine_with_a_smart_lock_and_no_pins_is_checked_as_such(door):
    door.model.unlink()
    with closing(Broker(door.folder)) as broker:
        door.configure_smart(broker.port)
        _, lines = doctor(door)
        assert "pin" not in lines and lines["boot"].startswith("skip")
        assert lines["lock"].startswith("ok") and lines["prompts"].startswith("ok")
    assert "broker does not answer" in doctor(door)[1]["lock"]
    door.configure_smart(broker.port, 'username = "door"')
    assert doctor(door)[1]["lock"].startswith("skip")
    assert not list(door.folder.glob("gpiochip*"))


@pytest.mark.parametrize(
    ("min_face", "channel", "advice"), [(0.15, 1, "enough"), (0.6, 2, "closer")]
)
def test_the_aiming_picture_boxes_the_face(min_face, channel, advice):
    picture = np.full((300, 400, 3), 50, np.uint8)
    picture[90:202, 250:342] = orl(1, slice(1))[0][0][..., None]
    jpeg, said = aiming_picture(picture, min_face)
    marked = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR).astype(int)
    rows, columns = np.nonzero(marked[..., channel] - marked[..., 0] > 100)
    assert (rows.mean(), columns.mean()) == pytest.approx((146, 296), abs=15)
    assert advice in said
