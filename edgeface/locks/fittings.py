"""Opens the lock, the panel and the lamp that the config describes."""

from __future__ import annotations

import sys
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from edgeface.config.settings import Config
from edgeface.locks.deadman import Deadman
from edgeface.locks.hardware import Actuator, Panel

if TYPE_CHECKING:
    from edgeface.locks.gpio import Chip


@dataclass(frozen=True)
class Fittings:
    """The hardware of one door. The defaults do nothing, which suits a simulation."""

    actuator: Actuator = field(default_factory=Actuator)
    panel: Panel = field(default_factory=Panel)
    deadman: Deadman | None = None
    switch_lamp: Callable[[bool], None] = lambda on: None


def open_fittings(
    config: Config, find_chip: Callable[[str | None], Chip], device_id: str, held: ExitStack
) -> Fittings:
    """Closing `held` locks the door and releases the hardware.

    gpiod and paho are imported only if this door needs them.
    """
    lock = config.settings.lock
    actuator: Actuator
    if lock.is_smart:
        from edgeface.locks.mqtt import MqttLink
        from edgeface.locks.smart import SmartLock

        actuator = SmartLock(MqttLink(config, device_id), config.paths.relock_marker)
    else:
        relay = lock.relay()
        from edgeface.locks.gpio import GpioRelay

        actuator = GpioRelay(find_chip(lock.chip), relay)
    held.enter_context(closing(actuator))
    panel = open_panel(config, find_chip, held)
    deadman = Deadman() if sys.platform == "linux" else None
    return Fittings(actuator, panel, deadman, open_lamp(config, find_chip, held))


def open_lamp(
    config: Config, find_chip: Callable[[str | None], Chip], held: ExitStack
) -> Callable[[bool], None]:
    """Returns a function that switches the lamp. Closing `held` turns the lamp off."""
    if not (lamp := config.settings.lamp):
        return lambda on: None
    from edgeface.locks.gpio import GpioLamp

    chip = find_chip(config.settings.lock.chip)
    return held.enter_context(closing(GpioLamp(chip, lamp.pin))).switch


def open_panel(config: Config, find_chip: Callable[[str | None], Chip], held: ExitStack) -> Panel:
    lock = config.settings.lock
    if not lock.panel().any_fitted:
        return Panel()
    from edgeface.locks.gpio import GpioPanel

    return held.enter_context(closing(GpioPanel(find_chip(lock.chip), lock.panel())))
