"""`make test-vm`: one door's life on emulated arm64 Debian. Each test builds on those before it."""

import json
import re
import subprocess
from contextlib import closing

import pytest

from edgeface.model import artifact
from edgeface.networks.downloads import fetch_defaults
from rig.broker import Broker
from rig.debian import NUMPY, PROJECT, building, cached, run
from rig.inbox import SECRET, Inbox
from rig.smart_lock import COMMANDS, STATE, MotorLock
from tests.emulated.image import fresh_system
from tests.emulated.machine import CHIP, Machine
from tests.emulated.phone import EmulatedPhone

PIN, LAMP_PIN = 5, 6
RELAY = f'pin = {PIN}\npolarity = "active-high"\nchip = "{CHIP}"'
LAST_RELEASE = "57a4a54"
FILES = ("edgeface", "deploy", "systemd", "pyproject.toml", "README.md", "LICENSE")
INSTALL = "/srv/edgeface/deploy/install.sh"
CONFIG = "/etc/edgeface/edgeface.toml"
HOLD_SECONDS = 8
RELOCK_SECONDS = 3  # from the daemon's death, by the guest's clock


@pytest.fixture(scope="module")
def vm(tmp_path_factory, demo, night_clip):
    machine = Machine(tmp_path_factory.mktemp("vm"), last_release())
    try:
        machine.start()
        tar = run("tar", "-c", "--exclude=__pycache__", *FILES, cwd=PROJECT, stdout=-1)
        machine.sh("mkdir -p /srv/edgeface && tar -xm -C /srv/edgeface", stdin=tar.stdout)
        fetch_defaults(networks := machine.folder / "networks")
        for path in (networks, night_clip, demo / "orl-photos/s28"):
            machine.put(path, "/srv")
        yield machine
        print(machine.sh("journalctl --unit 'edgeface*' --output short-monotonic --lines 80"))
    finally:
        machine.close()


@pytest.fixture(scope="module")
def phone(vm):
    return EmulatedPhone(vm)


def last_release():
    """The disk of a door that release 0.2.0 installed, with a household of that time."""
    folder = cached("last-release", LAST_RELEASE, "with networks", fresh_system().name)
    if not folder.exists():
        with building(folder) as draft, closing(Machine(draft, revision=LAST_RELEASE)) as vm:
            vm.start()
            tar = run("git", "archive", LAST_RELEASE, *FILES, cwd=PROJECT, stdout=subprocess.PIPE)
            vm.sh("mkdir -p /srv/old /etc/edgeface && tar -xm -C /srv/old", stdin=tar.stdout)
            configure(vm)
            vm.put(PROJECT / "tests/people/door-0.2.0.tar.xz", "/srv")
            fetch_defaults(draft / "networks")  # that household's model needs them
            vm.put(draft / "networks", "/srv/old")
            vm.sh("/srv/old/deploy/install.sh --web --networks /srv/old/networks")
            vm.sh("systemctl stop edgeface edgeface-web")
            vm.sh("cd /srv && python3 -m tarfile -e door-*.xz && cp -rT state /var/lib/edgeface")
            vm.sh("chown -R edgeface: /var/lib/edgeface && systemctl start edgeface edgeface-web")
            vm.shut_down()
            (draft / "disk").rename(draft / "installed")
    return folder / "installed"


def configure(vm, source="usb:0", lock=RELAY, tables=""):
    camera = f'source = "{source}"\nsize = [320, 180]\nfps = 5'  # the least work to emulate
    vm.sh(f"cat >{CONFIG}", stdin=f"[camera]\n{camera}\n[lock]\n{lock}\n{tables}\n".encode())


def play_the_clip(vm, lock=RELAY, hold=HOLD_SECONDS, tables=""):
    lock = f"{lock}\nallow_file_source = true\nhold_seconds = {hold}"
    vm.sh("systemctl stop edgeface; rm -f /var/lib/edgeface/scenes.npz")  # the clip has its own
    configure(vm, "/srv/door.mp4", lock, f"[recognition]\nnight_vision = true\n{tables}")
    vm.sh("systemctl start edgeface")


def status(vm):
    return json.loads(vm.sh("edgeface status --json"))


def uptime(vm, after="true"):
    return float(vm.sh(f"{after} && cat /proc/uptime").split()[0])


def unit(vm, name):
    return vm.sh(f"systemctl show edgeface --value --property={name}").strip()


def unlocked(vm):
    return vm.levels(PIN)[-1:] == [1]


def test_an_upgrade_keeps_the_model_the_rules_and_the_log(vm):
    def revoked():
        people = map(json.loads, vm.sh("edgeface people --json").splitlines())
        return {person["name"] for person in people if person["revoked"]}

    vm.wait_until(lambda: unit(vm, "ActiveState") == "active")
    assert "Zoë" in status(vm)["people"]
    vm.sh("edgeface revoke Ben")
    checksum, rows = status(vm)["model_checksum"], vm.sh("edgeface log --json").splitlines()
    vm.sh("install -D -m 600 /dev/stdin /etc/credstore/mqtt-password", stdin=b"secret")
    said = vm.sh(INSTALL)
    assert "indicator" in said and "Fetching" not in said  # it keeps the networks that it has
    assert status(vm)["model_checksum"] == checksum and revoked() == {"Ana", "Ben"}
    assert len(vm.sh("edgeface log --json").splitlines()) > len(rows)
    assert "/pair/" not in said


def test_an_upgrade_keeps_the_phones_and_gives_them_roles(vm):
    tokens = json.loads(vm.sh("cat /srv/tokens.json"))
    owner, resident = (EmulatedPhone(vm, tokens[name]) for name in ("Hall", "Gus phone"))
    code, home = owner.get("/")
    assert code == 200 and "First steps" not in home and ">Open<" not in home
    assert [resident.get(path)[0] for path in ("/", "/people")] == [200, 403]


def test_the_service_is_sandboxed_and_has_a_pin_and_a_camera(vm):
    assert f"gpio={PIN}=op,dl,pd" in vm.sh("cat /boot/firmware/config.txt")
    assert vm.sh("cat /sys/class/watchdog/watchdog0/state") == "active\n"
    numpy = vm.sh("/opt/edgeface/current/bin/python -c 'import numpy, pyvips; print(numpy)'")
    assert "/usr/lib/python3/dist-packages" in numpy, f"not apt's {NUMPY}"

    process = f"/proc/{unit(vm, 'MainPID')}"
    assert vm.sh(f"stat -c %U {process}") == "edgeface\n"
    assert vm.sh(f"grep core {process}/limits").split()[-3:] == ["0", "0", "bytes"]
    assert vm.sh(f"cat {process}/root/run/credentials/edgeface.service/*") == "secret"
    vm.sh("rm /etc/credstore/mqtt-password; systemd-analyze security --threshold=25 edgeface")
    vm.wait_until(lambda: status(vm)["frame_rate"] > 0)
    assert "edgeface" in vm.sh("cat /sys/kernel/debug/gpio")
    assert not any(vm.levels(PIN))


def test_without_its_gpio_chip_a_new_door_does_not_pretend(vm):
    vm.sh(f"systemctl stop edgeface && rm -r {CONFIG} /var/lib/edgeface")
    said = vm.sh(f"{INSTALL} --pin 17 --polarity active-high --networks /srv/networks", status=1)
    assert "No GPIO chip is labelled" in said


def test_the_installer_ends_with_a_code_that_pairs_a_phone(vm, phone):
    configure(vm)
    print(said := vm.sh(f"{INSTALL} --networks /srv/networks"))
    assert "Building" not in said
    assert phone.post(re.search(r"/pair/[\w-]+", said)[0])[0] == 303
    assert "0 of " in phone.get("/")[1]


def test_enrol_and_walk_in(vm):
    started, began = unit(vm, "InvocationID"), uptime(vm)
    print(vm.sh("edgeface enrol Ana --photos /srv/s28"))
    print(f"Enrolled in {uptime(vm) - began:.0f} s, by the guest's clock.")
    assert status(vm)["people"] == ["Ana"] and unit(vm, "InvocationID") == started
    play_the_clip(vm)
    vm.wait_until(lambda: vm.levels(PIN)[-2:] == [1, 0])
    configure(vm)
    vm.sh("systemctl restart edgeface")
    grant = json.loads(vm.sh("edgeface log --json --event granted").splitlines()[0])
    assert grant["person"] == "Ana" and "verifier" in grant["scores"]


def test_the_site_runs_without_devices_and_tells_a_stranger_nothing(vm):
    process = f"/proc/{vm.sh('systemctl show edgeface-web --value --property=MainPID').strip()}"
    assert vm.sh(f"stat -c %U {process}") == "edgeface\n"
    assert not {"gpiochip0", "video0"} & set(vm.sh(f"ls {process}/root/dev").split())
    assert EmulatedPhone(vm).get("/people")[0] == 401


def test_a_phone_tries_the_lamp_and_the_speaker_and_opens_the_door(vm, phone):
    assert phone.get("/open")[0] == 403
    parts = f'[lamp]\npin = {LAMP_PIN}\n[speaker]\ndevice = "plughw:CARD=Loopback"'
    configure(vm, tables=f"{parts}\n[web]\nallow_unlock = true")
    vm.sh("systemctl restart edgeface edgeface-web")
    vm.wait_until(lambda: status(vm)["frame_rate"] > 0)
    assert phone.post("/door/try", part="speaker")[0] == 303
    switchings = len(vm.levels(LAMP_PIN))
    assert "did not see the lamp" in phone.post("/door/try", part="lamp")[1]  # a test pattern
    assert 1 in vm.levels(LAMP_PIN)[switchings:]

    changes = len(vm.levels(PIN))
    ticket = re.search('name="ticket" value="(.*?)"', phone.get("/open")[1])[1]
    assert phone.post("/open", ticket=ticket)[0] == 303
    vm.wait_until(lambda: vm.levels(PIN)[changes:] == [1, 0])
    configure(vm)
    vm.sh("systemctl restart edgeface")
    assert vm.levels(LAMP_PIN)[-1] == 0


def test_both_services_can_send_a_notification_from_their_sandboxes(vm, phone):
    with closing(Inbox()) as inbox, vm.reaching(inbox.port):
        assert phone.post("/notifications/services", url=inbox.url)[0] == 303
        assert len(inbox.messages) == 1  # the site's test
        vm.wait_until(lambda: vm.succeeds("test -e /var/lib/edgeface/notify/queue.json"))
        link = json.loads(vm.sh("edgeface pair --json"))["url"]
        EmulatedPhone(vm).post(link[link.index("/pair/") :], name="Kitchen tablet")
        vm.wait_until(lambda: any("Kitchen tablet" in text for text in inbox.texts))
    assert SECRET not in vm.sh("journalctl --unit 'edgeface*'")
    vm.sh("rm -r /var/lib/edgeface/notify")


def test_the_doctor_misses_only_what_this_machine_lacks(vm):
    said = vm.sh("edgeface doctor", status=1)
    print(said)
    verdicts = {line.split()[1]: line.split()[0] for line in said.splitlines()[:-1]}
    passed = dict.fromkeys(["service", "camera", "pin", "watchdog", "model", "speed"], "ok")
    others = {"boot": "ok", "prompts": "warn", "notify": "skip", "clock": "FAIL"}  # no network
    assert verdicts.pop("scene") in ("ok", "warn")  # the camera shows a test pattern
    assert verdicts == passed | others
    assert not vm.sh("find /var/lib/edgeface /var/cache/edgeface ! -user edgeface")


def test_photos_and_a_backup_come_back_to_the_workstation(vm, tmp_path):
    vm.workstation("pull", "pi@door", tmp_path)
    assert list(tmp_path.glob("Ana/*.jpg"))
    vm.sh("edgeface backup /root/door.backup && test -s /root/door.backup")


@pytest.mark.parametrize(("signal", "hold"), [("KILL", 60), ("STOP", HOLD_SECONDS)])
def test_a_dead_or_frozen_daemon_leaves_the_line_locked(vm, signal, hold):
    play_the_clip(vm, hold=hold)
    started = unit(vm, "InvocationID")
    vm.wait_until(lambda: unlocked(vm))
    changes = len(vm.levels(PIN))
    struck = uptime(vm, after=f"systemctl kill --kill-whom=main --signal={signal} edgeface")
    configure(vm)  # so that the next daemon has no reason to unlock

    vm.wait_until(lambda: unit(vm, "InvocationID") != started)
    assert vm.levels(PIN)[changes:] == [0]
    # This chip, like a Pi's without strict_gpiod, stays driven until ExecStopPost relocks it.
    lines = vm.sh(f"journalctl -o json _SYSTEMD_INVOCATION_ID={started} + INVOCATION_ID={started}")
    journal = [json.loads(line) for line in lines.splitlines()]

    def when(words):
        entry = next(entry for entry in journal if words in entry["MESSAGE"])
        return int(entry["__MONOTONIC_TIMESTAMP"]) / 1e6

    due = struck if signal == "KILL" else when("unlocked Ana") + hold
    dead, locked = when("code=killed") - due, when(f"Locked: GPIO {PIN}") - due
    print(f"SIG{signal}: dead {dead:.1f} s and locked {locked:.1f} s after it was due.")
    assert dead < 1 and locked < dead + RELOCK_SECONDS
    vm.wait_until(lambda: unit(vm, "ActiveState") == "active")


def test_the_service_locks_a_smart_lock_that_its_killed_daemon_left_open(vm, tmp_path):
    smart = f'kind = "mqtt"\ntopic = "{COMMANDS}"\nstate_topic = "{STATE}"'
    with closing(Broker(tmp_path)) as broker, vm.reaching(broker.port):
        mqtt = f'[mqtt]\nhost = "127.0.0.1"\nport = {broker.port}'
        with closing(MotorLock(broker.port)) as motor:
            play_the_clip(vm, smart, hold=60, tables=mqtt)
            vm.wait_until(lambda: motor.state == "UNLOCKED")
            configure(vm, lock=smart, tables=mqtt)
            vm.sh("systemctl kill --kill-whom=main --signal=KILL edgeface")
            vm.wait_until(lambda: motor.state == "LOCKED")
            vm.wait_until(lambda: "Locked." in vm.sh("journalctl --unit edgeface --lines 20"))
    configure(vm)
    vm.sh("systemctl restart edgeface")


def test_an_administrator_deploys_without_a_sudo_password_and_gains_nothing_else(vm, demo):
    started = unit(vm, "InvocationID")
    vm.sh("edgeface erase Ana --yes")
    vm.workstation("deploy", demo / "home.onnx", "pi@door")
    assert set(status(vm)["people"]) == set(artifact.load(demo / "home.onnx").names)
    assert unit(vm, "InvocationID") == started  # compiling did not starve the watchdog
    vm.sh(f"sudo -n -u edgeface edgeface remote --config {CONFIG}", status=1, user="pi")
    vm.sh("ls /var/lib/edgeface", status=2, user="pi")


def test_it_comes_back_locked_after_a_reboot(vm):
    vm.shut_down()
    vm.start()
    vm.wait_until(lambda: unit(vm, "ActiveState") == "active" and status(vm)["frame_rate"] > 0)
    assert status(vm)["model_checksum"]
    assert not any(vm.levels(PIN))


def test_uninstall_keeps_the_data(vm):
    vm.sh(f"{INSTALL} --uninstall")
    assert unit(vm, "LoadState") == "not-found"
    assert not vm.succeeds("systemctl is-active edgeface-web")
    assert not vm.succeeds("ls /opt/edgeface")
    vm.sh(f"ls {CONFIG} /var/lib/edgeface/model.onnx /var/lib/edgeface/people.json")
    assert not any(vm.levels(PIN))
