"""`make test-vm`: one door's life on emulated arm64 Debian. Each test builds on those before it."""

import json
import subprocess

import pytest

from edgeface.model import artifact
from tests.emulated.debian import NUMPY, PROJECT, SUITE, run
from tests.emulated.machine import CHIP, Machine

PIN = 5
INSTALL = "/srv/edgeface/deploy/install.sh"
CONFIG = "/etc/edgeface/edgeface.toml"
WATCHDOG_SECONDS = 10
RELOCK_SECONDS = 3  # from the daemon's death, by the guest's clock


@pytest.fixture(scope="module")
def vm(tmp_path_factory):
    machine = Machine(tmp_path_factory.mktemp("vm"))
    try:
        machine.start()
        copy_checkout(machine)
        yield machine
        print(machine.sh("journalctl --unit edgeface --output short-monotonic --lines 60"))
    finally:
        machine.close()


def copy_checkout(vm):
    files = ("edgeface", "deploy", "systemd", "pyproject.toml", "README.md", "LICENSE")
    tar = run("tar", "-c", "--exclude=__pycache__", *files, cwd=PROJECT, stdout=subprocess.PIPE)
    vm.sh("mkdir -p /srv/edgeface && tar -xm -C /srv/edgeface", stdin=tar.stdout)


def configure(vm, source="usb:0", lock=""):
    camera = f'source = "{source}"\nsize = [320, 180]\nfps = 5'  # the least work to emulate
    relay = f'pin = {PIN}\npolarity = "active-high"\nchip = "{CHIP}"'
    vm.sh(f"cat >{CONFIG}", stdin=f"[camera]\n{camera}\n[lock]\n{relay}\n{lock}\n".encode())


def status(vm):
    return json.loads(vm.sh("edgeface status --json"))


def unit(vm, name):
    return vm.sh(f"systemctl show edgeface --value --property={name}").strip()


def unlocked(vm):
    return vm.levels(PIN)[-1:] == [1]


def test_without_its_gpio_chip_the_service_does_not_pretend(vm):
    said = vm.sh(f"{INSTALL} --pin 17 --polarity active-high", status=1)
    assert "No GPIO chip is labelled" in said


def test_the_installer_gives_a_sandboxed_service_with_a_pin_and_a_camera(vm):
    configure(vm)
    vm.sh("install -D -m 600 /dev/stdin /etc/credstore/mqtt-password", stdin=b"secret")
    assert "Building" not in vm.sh(INSTALL)
    assert f"gpio={PIN}=op,dl,pd" in vm.sh("cat /boot/firmware/config.txt")
    numpy = vm.sh("/opt/edgeface/current/bin/python -c 'import numpy; print(numpy)'")
    assert "/usr/lib/python3/dist-packages" in numpy, f"not apt's {NUMPY}"

    process = f"/proc/{unit(vm, 'MainPID')}"
    assert vm.sh(f"stat -c %U {process}") == "edgeface\n"
    assert vm.sh(f"grep core {process}/limits").split()[-3:] == ["0", "0", "bytes"]
    assert vm.sh(f"cat {process}/root/run/credentials/edgeface.service/*") == "secret"
    vm.sh("rm /etc/credstore/mqtt-password; systemd-analyze security --threshold=25 edgeface")
    vm.wait_until(lambda: status(vm)["frame_rate"] > 0)
    assert "edgeface" in vm.sh("cat /sys/kernel/debug/gpio")
    assert not any(vm.levels(PIN))


def test_an_administrator_deploys_without_a_sudo_password_and_gains_nothing_else(vm, demo):
    started = unit(vm, "InvocationID")
    assert "The door is running" in vm.workstation("deploy", demo / "home.onnx", "pi@door")
    assert status(vm)["model_checksum"] == artifact.load(demo / "home.onnx").checksum
    assert unit(vm, "InvocationID") == started  # compiling did not starve the watchdog
    vm.sh(f"sudo -n -u edgeface edgeface remote --config {CONFIG}", status=1, user="pi")
    vm.sh("ls /var/lib/edgeface", status=2, user="pi")


def test_photos_come_back_to_the_workstation(vm, tmp_path):
    vm.sh("cd /var/lib/edgeface && sudo -u edgeface install -D /dev/null photos/Zoë/1.jpg")
    vm.workstation("pull", "pi@door", tmp_path)
    assert (tmp_path / "Zoë/1.jpg").exists()


def test_the_doctor_misses_only_what_this_machine_lacks(vm):
    said = vm.sh("edgeface doctor", status=1)
    print(said)
    verdicts = {line.split()[1]: line.split()[0] for line in said.splitlines()[:-1]}
    passed = dict.fromkeys(["service", "camera", "pin", "model", "speed"], "ok")
    boot = "FAIL" if SUITE == "bookworm" else "ok"  # its kernel is older than strict_gpiod
    assert verdicts == passed | {"boot": boot, "clock": "FAIL"}  # no network
    assert not vm.sh("find /var/lib/edgeface /var/cache/edgeface ! -user edgeface")


@pytest.mark.parametrize(
    ("signal", "result", "seconds"),
    [("KILL", "signal", 0), ("STOP", "watchdog", WATCHDOG_SECONDS)],
)
def test_a_clip_opens_the_line_and_a_dead_daemon_leaves_it_locked(
    vm, demo, signal, result, seconds
):
    vm.sh("systemctl stop edgeface; cat >/srv/door.mp4", stdin=(demo / "door.mp4").read_bytes())
    configure(vm, "/srv/door.mp4", "allow_file_source = true\nhold_seconds = 60")
    assert not unlocked(vm)
    vm.sh("systemctl start edgeface")
    started = unit(vm, "InvocationID")
    vm.wait_until(lambda: unlocked(vm))
    changes = len(vm.levels(PIN))
    configure(vm)  # so that the next daemon has no reason to unlock
    kill = f"kill -{signal} $(systemctl show edgeface --value --property=MainPID)"
    killed = float(vm.sh(f"{kill} && cat /proc/uptime").split()[0])

    vm.wait_until(lambda: unit(vm, "InvocationID") != started)
    assert vm.levels(PIN)[changes:] == [0]
    # This chip, like a Pi's without strict_gpiod, stays driven until ExecStopPost relocks it.
    lines = vm.sh(f"journalctl -o json _SYSTEMD_INVOCATION_ID={started} + INVOCATION_ID={started}")
    journal = [json.loads(line) for line in lines.splitlines()]
    assert any(entry.get("UNIT_RESULT") == result for entry in journal)
    [relock] = [entry for entry in journal if f"Locked: GPIO {PIN}" in entry["MESSAGE"]]
    delay = int(relock["__MONOTONIC_TIMESTAMP"]) / 1e6 - killed
    print(f"Locked {delay:.1f} s after SIG{signal}, by the guest's clock.")
    assert delay < seconds + RELOCK_SECONDS
    vm.wait_until(lambda: unit(vm, "ActiveState") == "active")


def test_it_comes_back_locked_after_a_reboot(vm):
    vm.reboot()
    vm.wait_until(lambda: unit(vm, "ActiveState") == "active" and status(vm)["frame_rate"] > 0)
    assert status(vm)["model_checksum"]
    assert not any(vm.levels(PIN))


def test_uninstall_keeps_the_data(vm):
    vm.sh(f"{INSTALL} --uninstall")
    assert unit(vm, "LoadState") == "not-found"
    assert not vm.succeeds("ls /opt/edgeface")
    vm.sh(f"ls {CONFIG} /var/lib/edgeface/model.onnx /var/lib/edgeface/photos/*/1.jpg")
    assert not any(vm.levels(PIN))
