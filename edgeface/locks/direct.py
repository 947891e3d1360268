"""What `edgeface lock` does. It works with or without a daemon, and with a partly broken config."""

from __future__ import annotations

import os
import time
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from typing import TYPE_CHECKING

from edgeface.config.file import ConfigFile
from edgeface.config.wiring import Relay
from edgeface.control.client import DaemonClient
from edgeface.errors import EdgefaceError

if TYPE_CHECKING:
    from edgeface.locks.gpio import Chip

CONNECT_SECONDS = 3.0
CONFIRM_SECONDS = 14.0  # for the motor, with retries; TimeoutStopSec covers both waits
SWITCH_SECONDS = 0.05  # a long wire takes this long to reach its pull-up's level
LATER = "The service keeps trying while it runs."

type FindChip = Callable[[str | None], Chip]


def lock_now(file: ConfigFile, find_chip: FindChip, only_ours: bool) -> str:
    """Returns a sentence that says what was done."""
    table, daemon = file.table("lock"), DaemonClient(file.paths().socket)
    is_smart = table.get("kind") in ("mqtt", "home-assistant")
    is_real = None
    if not only_ours:
        with suppress(EdgefaceError):  # if the daemon does not answer, lock without it
            is_real = daemon.lock()
    if is_real:
        _await_bolt(daemon)
        return "The daemon has locked the door."
    # A simulated daemon does not control the real lock, which a crash may have left open.
    if is_real is False and not (is_smart or "pin" in table):
        return "The daemon has locked the simulated door."
    if is_smart:
        if only_ours and not os.path.lexists(file.paths().relock_marker):
            return "This door has not left the lock open, so there is nothing to do."
        return _lock_smart(file, find_chip, only_ours)
    relay = Relay.from_settings(table)
    from edgeface.locks.gpio import GpioRelay

    GpioRelay(find_chip(relay.chip), relay).close()
    return f"Locked: GPIO {relay.pin} is {'high' if relay.active_low else 'low'}."


def _await_bolt(daemon: DaemonClient) -> None:
    deadline = time.monotonic() + CONFIRM_SECONDS
    while not (status := daemon.status()).locked and not status.gpio_chip:
        if status.door_open or time.monotonic() > deadline:
            raise _not_locked(status.door_open, status.lock_problem)
        time.sleep(SWITCH_SECONDS)


def _not_locked(door_open: bool | None, problem: object) -> EdgefaceError:
    if door_open:
        return EdgefaceError(f"Not locked: the door stands open. {LATER}")
    return EdgefaceError(f"{problem or 'The lock has not said that it has locked.'} {LATER}")


def _lock_smart(file: ConfigFile, find_chip: FindChip, only_ours: bool) -> str:
    from edgeface.config.broker import device_id
    from edgeface.config.settings import salvage_config
    from edgeface.locks.fittings import open_panel
    from edgeface.locks.mqtt import MqttLink
    from edgeface.locks.smart import SmartLock

    config = salvage_config(file)
    door_open = None
    # If a frozen daemon holds the pins, the contact cannot be read. Then lock anyway: a bolt that
    # hits the frame does less harm than an open door.
    with suppress(EdgefaceError), ExitStack() as held:
        if config.settings.lock.contact_pin is not None:
            panel = open_panel(config, find_chip, held)
            time.sleep(SWITCH_SECONDS)
            door_open = panel.read().door_open
    with closing(MqttLink(config, device_id(config))) as link:
        connected = link.await_connection(CONNECT_SECONDS)
        lock = SmartLock(link, config.paths.relock_marker)
        lock.listen(door_open)
        if not only_ours:
            lock.insist()
        lock.lock(whoever_opened=True)
        if not connected:
            raise EdgefaceError(f"Not locked: the broker cannot be reached. {LATER}")
        if lock.settle(CONFIRM_SECONDS):
            if not link.reports_state:
                return "The lock has been told to lock."
            return (
                "Locked."
                if lock.said_locked
                else "The lock says that it is locked already. It was told to lock again."
            )
    raise _not_locked(door_open or lock.door_open, lock.problem)
