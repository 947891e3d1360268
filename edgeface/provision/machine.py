"""The doctor's checks of the machine itself: its boot settings, its watchdog and its clock."""

import time
from pathlib import Path

from edgeface.config.lock import LockSettings
from edgeface.people.clock import is_synchronised
from edgeface.provision import boot
from edgeface.provision.findings import Grade, NotOkError, skipped

REINSTALL = "Run `sudo deploy/install.sh`, then reboot."


def check_boot(root: Path, lock: LockSettings, chip_label: str | None) -> str:
    if lock.is_smart:
        raise skipped("no pin works a smart lock")
    if not (root / boot.CONFIG_TXT).exists():
        raise skipped(f"there is no /{boot.CONFIG_TXT}, so this is not Raspberry Pi OS")
    relay, text = lock.relay(), boot.read_config_txt(root)
    strict, level = boot.boot_lines(relay)
    if not boot.sets_locked_level(text, relay):
        raise NotOkError(f"config.txt does not set `{level}` for boot.", REINSTALL)
    if strict not in text.splitlines():
        raise NotOkError(f"config.txt lacks `{strict}`.", REINSTALL)
    if not chip_label:
        raise skipped("strict_gpiod cannot be checked without the GPIO chip")
    driven = boot.keeps_outputs_driven(root, chip_label)
    if driven is None:
        raise NotOkError(
            "This kernel has no strict_gpiod, so a crash may leave the pin driven until the "
            "service relocks.",
            "Run `sudo apt full-upgrade`, then reboot.",
        )
    if driven:
        raise NotOkError("strict_gpiod is set, but is not in force yet.", "Reboot.")
    return f"GPIO {relay.pin} boots locked, and strict_gpiod is in force"


def check_watchdog(root: Path) -> str:
    states = [path.read_text().strip() for path in root.glob("sys/class/watchdog/*/state")]
    if not states:
        raise skipped("this machine shows no hardware watchdog")
    if "active" not in states:
        raise NotOkError(
            "The hardware watchdog is off, so a machine that freezes could leave the door open.",
            REINSTALL,
            Grade.WARN,
        )
    return "a frozen machine restarts itself"


def check_clock(is_trusted: bool) -> str:
    now = time.strftime("%Y-%m-%d %H:%M %Z")
    if is_synchronised():
        return f"{now}, set from the network"
    if is_trusted:
        return f"{now}, trusted by the config"
    raise NotOkError(
        f"{now} was not set from the network, so people with hours or dates are refused.",
        "Connect the door, and run `sudo timedatectl set-ntp true`.",
    )
