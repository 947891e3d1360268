import re
import shutil
import subprocess

import pytest

from edgeface.config.settings import load_config
from edgeface.config.wiring import Relay
from edgeface.networks.catalogue import DEFAULTS
from edgeface.networks.files import find
from edgeface.provision.setup import compile_kernels
from tests.provision.fake_system import CONFIG_TXT, PROJECT, FakeSystem

WIRING = ("--pin", "17", "--polarity", "active-high")


@pytest.fixture
def pi(tmp_path):
    return FakeSystem(tmp_path)


@pytest.fixture
def installed(pi):
    pi.install(*WIRING)
    pi.model.write_text("templates")
    return pi


def test_a_fresh_pi_gets_a_running_service_and_safe_boot_settings(pi):
    said = pi.install("--pin=24", "--polarity=active-high")
    assert pi.running == "first"
    assert load_config(pi.config).settings.lock.relay() == Relay(24, active_low=False)
    assert pi.config.stat().st_mode & 0o777 == 0o640
    assert pi.model.parent.stat().st_mode & 0o777 == 0o700
    assert pi.config_txt.read_text().startswith(CONFIG_TXT)
    assert "[all]\ndtparam=strict_gpiod\ngpio=24=op,dl,pd\n" in pi.config_txt.read_text()
    assert "Reboot" in said


def test_picamera2_comes_from_apt_and_pip_keeps_the_system_numpy(pi):
    pi.install(*WIRING)
    assert "python3-picamera2" in pi.calls("apt-get")[-1]
    [pip] = pi.calls("pip")
    assert "numpy==2.2.4" in pip and "gpiod" in pip and "paho-mqtt" in pip and "flask" in pip
    assert "picamera2" not in pip.replace(str(pi.checkout), "")


@pytest.mark.parametrize("options", [WIRING, ()])
def test_a_second_run_changes_nothing_and_needs_no_network(installed, options):
    before = installed.files()
    assert "Reboot" not in installed.install(*options)
    assert installed.files() == before
    assert not installed.calls("apt-get") and not installed.calls("pip")
    assert installed.running == "first"


@pytest.mark.parametrize(
    ("facts", "options", "status", "cause"),
    [
        ({"architecture": "armhf"}, WIRING, 1, "32-bit"),
        ({"architecture": "riscv64"}, WIRING, 1, "64-bit Raspberry Pi OS"),
        ({"bookworm": ""}, WIRING, 1, "Write Trixie"),
        ({"uid": "1000"}, WIRING, 1, "sudo"),
        ({}, (), 2, "how the relay is wired"),
        ({}, ("--pin", "17"), 2, "how the relay is wired"),
        ({}, ("--pin", "GPIO17"), 2, "GPIO number"),
        ({}, ("--pin",), 2, "GPIO number"),
        ({}, ("--pin", "17", "--polarity", "high"), 2, "active-high or active-low"),
        ({}, ("--pin", "17", "--polarity", "active-low"), 2, "pull-up"),
        ({}, ("--config", "no such file"), 2, "config file"),
        ({}, (*WIRING, "--networks", "no such folder"), 2, "folder"),
        ({}, ("--purge",), 2, "Unknown option"),
    ],
)
def test_a_refusal_comes_before_any_change(pi, facts, options, status, cause):
    pi.set(**facts)
    before = pi.files()
    assert cause in pi.install(*options, status=status)
    assert pi.files() == before and not pi.calls("apt-get")


def test_a_door_with_no_way_to_prompt_is_told_so(pi):
    assert "indicator_pin, or add [mqtt]" in pi.install(*WIRING)
    pi.config.unlink()
    assert "[mqtt]" not in pi.install(*WIRING, "--indicator-pin", "23")
    assert load_config(pi.config).settings.lock.indicator_pin == 23


def test_the_speaker_gets_its_device_its_package_and_its_group(pi):
    device = "plughw:CARD=Device,DEV=0"
    assert "aplay -L" in pi.install(*WIRING, "--speaker", 'x/"; reboot', status=2)
    assert "no speaker" not in pi.install(*WIRING, f"--speaker={device}")
    assert "alsa-utils" in pi.calls("apt-get")[-1] and "audio" in pi.calls("usermod")[-1]
    pi.install("--speaker", device)
    assert load_config(pi.config).settings.speaker.device == device
    assert "other wiring" in pi.install("--speaker", "default", status=2)
    pi.config.write_text(pi.config.read_text().replace("# clips = ", "clips = 'gone' #"))
    assert "folder of clips" in pi.install(status=2)


def test_the_lamp_gets_its_pin(pi):
    assert "lamp.pin" in pi.install(*WIRING, "--lamp-pin", "17", status=2)
    for _ in range(2):
        pi.install(*WIRING, "--lamp-pin=26")
    assert load_config(pi.config).settings.lamp.pin == 26
    assert "other wiring" in pi.install("--lamp-pin", "17", status=2)
    assert "other wiring" in pi.install("--pin", "26", status=2)


def test_a_door_that_is_moved_to_a_new_card_as_the_installer_says_loses_nothing(tmp_path, cli):
    """The old door's files were written by release 0.2.0."""
    old, new = FakeSystem(tmp_path / "old"), FakeSystem(tmp_path / "new")
    old.install(*WIRING, "--web")
    archive = PROJECT / "tests/people/door-0.2.0.tar.xz"
    shutil.unpack_archive(archive, tmp_path / "stored", filter="data")
    shutil.copytree(tmp_path / "stored/state", old.model.parent, dirs_exist_ok=True)
    (old.root / "etc/credstore").mkdir()
    (old.root / "etc/credstore/mqtt-password").write_text("secret")
    (old.root / "etc/machine-id").write_text("the id by which Home Assistant knows this door")
    old.set(bookworm="")
    said = old.install(status=1)
    pack, unpack = re.findall(r"sudo (tar -C / [^)\n]*)", said)
    for system, command in ((old, pack), (new, unpack)):
        command = command.replace("-C /", f"-C '{system.root}'")
        subprocess.run(command, shell=True, check=True, cwd=tmp_path)
    new.install(*re.search(r"sudo deploy/install.sh(.*)", said)[1].split())
    assert new.running == "first" and "--no-dereference edgeface:" in new.calls("chown")[0]
    kept = ("etc/edgeface/", "etc/credstore/", "etc/machine-id", "etc/systemd/", "var/lib/")
    was, now = ({k: v for k, v in s.files().items() if k.startswith(kept)} for s in (old, new))
    assert now == was and any("learned" in name for name in now)
    (config := tmp_path / "moved.toml").write_text(f"state_folder = '{new.model.parent}'")
    for command in (["people"], ["pair", "--list"], ["log"]):
        moved = cli(*command, "--config", config)
        stored = cli(*command, "--config", tmp_path / "stored/edgeface.toml").out
        folders = str(tmp_path / "stored/state"), str(new.model.parent)
        assert moved.out and moved.out == stored.replace(*folders)


def test_the_hardware_watchdog_is_turned_on(installed):
    [settings] = installed.root.glob("etc/systemd/system.conf.d/*")
    assert "RuntimeWatchdogSec=10" in settings.read_text()


def test_a_pc_with_a_smart_lock_needs_no_pin_and_no_picamera2(pi, tmp_path):
    pi.set(architecture="amd64")
    shutil.rmtree(pi.root / "proc")
    given = tmp_path / "my door.toml"
    given.write_text('[lock]\nkind = "home-assistant"\n[mqtt]\nhost = "127.0.0.1"\n')
    assert "goes in that file" in pi.install("--config", given, *WIRING, status=2)
    pi.install("--config", given)
    assert "picamera2" not in pi.calls("apt-get")[-1]
    assert pi.running == "first" and pi.config_txt.read_text() == CONFIG_TXT
    pi.install("--config", given)
    given.write_text("")
    assert "never overwritten" in pi.install("--config", given, status=2)


def test_the_networks_can_come_from_a_folder(pi, verifier):
    pi.install(*WIRING, "--networks", verifier.parent)
    kept = pi.model.parent / "networks"
    assert all(find(network, [kept]) for network in DEFAULTS)
    assert all(file.stat().st_mode & 0o077 == 0 for file in kept.iterdir())
    pi.set(**{"no-hub": ""})
    assert "networks" not in pi.install()


def test_without_the_networks_the_door_is_installed_and_says_how_to_get_them(pi, tmp_path):
    assert "lacks a network" in pi.install(*WIRING, "--networks", tmp_path, status=2)
    pi.set(**{"no-hub": ""})
    assert "--networks FOLDER" in pi.install()
    assert pi.running == "first"


def test_a_new_door_compiles_its_kernels_and_one_with_a_model_does_not(pi, capsys):
    pi.install(*WIRING)
    compile_kernels(load_config(pi.config), pi.root)
    assert "Compiling" in capsys.readouterr().out and not pi.model.exists()
    pi.model.write_text("templates")
    compile_kernels(load_config(pi.config), pi.root)
    assert not capsys.readouterr().out


def test_the_installer_ends_with_the_pairing_code_until_a_phone_is_paired(pi):
    assert pi.install(*WIRING).endswith("the pairing code\n")
    pi.set(phone="Hall phone (owner)")
    assert "the pairing code" not in pi.install()


def test_an_upgrade_leaves_the_site_on_or_off_as_it_was(pi):
    unit, installed = pi.root / "etc/systemd/system/edgeface-web.service", pi
    assert "pair" not in pi.install(*WIRING, "--no-web") + pi.install()
    assert not unit.exists()
    assert "edgeface pair" in installed.install("--web")
    assert not installed.calls("pip")
    for source, status in (("second", 0), ("cannot start", 1)):
        installed.check_out(source)
        installed.install(status=status)
        assert unit.exists() and installed.running == "second"
        assert "enable --now edgeface-web" in installed.calls("systemctl")[-2]
    installed.check_out("second")
    installed.install("--no-web")
    assert not unit.exists()


def test_an_active_low_relay_boots_high(pi):
    pi.install("--pin", "17", "--polarity", "active-low", "--external-pull-up")
    assert load_config(pi.config).settings.lock.relay().active_low
    assert "gpio=17=op,dh,pu" in pi.config_txt.read_text()


def test_a_pin_that_unlocks_at_power_on_is_refused_and_can_be_corrected(pi):
    assert "pulled high" in pi.install("--pin", "4", "--polarity", "active-high", status=2)
    assert pi.running is None and pi.config_txt.read_text() == CONFIG_TXT
    pi.install(*WIRING)
    assert pi.running == "first"


def test_options_never_overwrite_a_config_but_an_edited_pin_reaches_the_boot_settings(installed):
    assert "Edit it" in installed.install("--pin", "1", status=2)
    installed.config.write_text(installed.config.read_text().replace("pin = 17", "pin = 24"))
    installed.install()
    assert "gpio=24=" in installed.config_txt.read_text()
    assert "gpio=17=" not in installed.config_txt.read_text()


def test_an_upgrade_keeps_the_data_and_drops_the_old_release(installed):
    with installed.config.open("a") as config:
        config.write("# mine\n")
    installed.check_out("second")
    installed.install()
    assert installed.running == "second"
    assert installed.model.read_text() == "templates"
    assert installed.config.read_text().endswith("# mine\n")
    assert len(list(installed.root.glob("opt/edgeface/*"))) == 2  # it, and the link to it


@pytest.mark.parametrize("source", ["cannot start", "refuses the model"])
def test_a_release_that_does_not_work_is_taken_back(installed, source):
    (log := installed.model.with_name("audit.sqlite")).write_text("rows")
    installed.check_out(source)
    assert "old one is running again" in installed.install(status=1)
    assert installed.running == "first" and log.read_text() == "rows"
    assert {path.name for path in log.parent.iterdir()} == {"audit.sqlite", "model.onnx"}
    assert not (installed.root / "opt/edgeface/old-state").exists()


def test_a_disk_too_full_to_copy_the_data_leaves_the_old_release_and_its_site(installed):
    installed.install("--web")
    installed.check_out("second")
    installed.set(full="")
    assert "old release is running again" in installed.install(status=1)
    assert installed.running == "first" and installed.model.read_text() == "templates"
    assert installed.calls("systemctl")[-1] == "systemctl start edgeface-web"
    (installed.fake / "full").unlink()
    assert "edgeface pair" in installed.install()
    assert installed.running == "second"


def test_a_door_on_bookworm_is_left_running_and_told_how_to_move(installed):
    installed.install("--web")
    installed.check_out("second")
    installed.set(bookworm="")
    before, said = installed.files(), installed.install(status=1)
    assert "Trixie" in said and "door.tar" in said and "install.sh --web" in said
    assert installed.files() == before and installed.running == "first"
    assert not installed.calls("systemctl") and not installed.calls("apt-get")
    installed.install("--uninstall")


@pytest.mark.parametrize(("facts", "cause"), [({"offline": ""}, "pip"), ({"free": "90"}, "MB")])
def test_a_failed_build_never_stops_the_door_and_can_be_repeated(installed, facts, cause):
    installed.check_out("second")
    installed.set(**facts)
    assert cause in installed.install(status=1)
    assert installed.running == "first" and not installed.calls("systemctl")
    (installed.fake / "offline").unlink(missing_ok=True)
    installed.set(free="9000")
    installed.install()
    assert installed.running == "second"


def test_a_bad_config_never_stops_the_door(installed):
    with installed.config.open("a") as config:
        config.write("snapshot = true\n")
    assert ".snapshot: unknown key" in installed.install(status=2)
    assert installed.running == "first" and not installed.calls("systemctl")


def test_uninstall_keeps_the_data_and_the_locked_boot_level(installed):
    for _ in range(2):
        installed.install("--uninstall")
    assert installed.running is None
    assert set(installed.files()) == {
        "boot/firmware/config.before-edgeface.txt",
        "boot/firmware/config.txt",
        "etc/edgeface/edgeface.toml",
        "proc/device-tree/model",
        "usr/bin/python3",
        "var/lib/edgeface/model.onnx",
    }
    assert "gpio=17=op,dl" in installed.config_txt.read_text()
    installed.install()
    assert installed.running == "first" and installed.model.read_text() == "templates"


@pytest.mark.skipif(not shutil.which("shellcheck"), reason="needs shellcheck")
def test_shellcheck_finds_nothing():
    subprocess.run(["shellcheck", PROJECT / "deploy/install.sh"], check=True)
