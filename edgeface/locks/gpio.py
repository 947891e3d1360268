"""A relay, switches, an indicator and a lamp on pins, through the kernel's GPIO device."""

import errno
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from edgeface.config.wiring import PanelPins, Relay
from edgeface.errors import EdgefaceError, InputError
from edgeface.locks.hardware import Actuator, Panel, Switches

try:
    import gpiod
    from gpiod.line import Bias, Direction, Value
except ImportError as error:
    raise EdgefaceError(
        "Pins need version 2 of the gpiod package, which comes with edgeface's `pi` extra. To "
        "try the door without a lock, use `edgeface run --simulate`."
    ) from error

# The labels on a Pi 5, a Pi 4 and older models. A chip's number changes between kernels, but its
# label does not.
HEADER_LABELS = ("pinctrl-rp1", "pinctrl-bcm2711", "pinctrl-bcm2835")


class Chip:
    """The GPIO chip with this label or, without one, the Pi's header."""

    def __init__(self, label: str | None, devices: Path = Path("/dev"), driver: Any = gpiod):
        self._driver = driver
        found = dict(map(self._inspect, sorted(devices.glob("gpiochip*"))))
        wanted = (label,) if label else HEADER_LABELS
        self.label = next((candidate for candidate in wanted if candidate in found), "")
        if not self.label:
            raise EdgefaceError(
                f"No GPIO chip is labelled {' or '.join(wanted)} (found: "
                f"{', '.join(found) or 'none'}). Set lock.chip. On a machine without pins, set "
                "lock.kind for a smart lock, or use `edgeface run --simulate`."
            )
        self.path, self._line_count = found[self.label]

    def claim(self, lines: Mapping[int, gpiod.LineSettings]) -> gpiod.LineRequest:
        if max(lines) >= self._line_count:
            raise InputError(
                f"The config names pin {max(lines)}, but {self.path} has pins 0 to "
                f"{self._line_count - 1}."
            )
        try:
            return self._driver.request_lines(self.path, dict(lines), consumer="edgeface")
        except OSError as error:
            pins = " or ".join(map(str, lines))
            message = f"Cannot claim GPIO {pins} on {self.path}: {error.strerror}."
            if error.errno == errno.EBUSY:
                message += (
                    " Another program holds it; if that is the service, stop it with "
                    "`sudo systemctl stop edgeface`, which also locks the door."
                )
            raise EdgefaceError(message) from error

    def _inspect(self, path: Path) -> tuple[str, tuple[str, int]]:
        try:
            with self._driver.Chip(str(path)) as chip:
                info = chip.get_info()
        except PermissionError as error:
            raise EdgefaceError(
                f"This user may not open {path}. Use sudo, or join the `gpio` group."
            ) from error
        return info.label, (str(path), info.num_lines)


class GpioRelay(Actuator):
    """Creating one drives the pin to its locked level."""

    def __init__(self, chip: Chip, relay: Relay) -> None:
        self.chip_label = chip.label
        self._pin, self._driven = relay.pin, False
        # One call claims the pin and sets its level, so the relay sees no pulse. The pull resistor
        # stays set after this process ends, and pulls towards the locked level.
        line = gpiod.LineSettings(
            direction=Direction.OUTPUT,
            active_low=relay.active_low,
            output_value=Value.INACTIVE,
            bias=Bias.PULL_UP if relay.active_low else Bias.PULL_DOWN,
        )
        self._line = chip.claim({relay.pin: line})

    def unlock(self) -> None:
        if not self._driven:
            self._driven = True
            self._line.set_value(self._pin, Value.ACTIVE)

    def lock(self, whoever_opened: bool = False) -> None:
        if self._driven:
            self._line.set_value(self._pin, Value.INACTIVE)
            self._driven = False

    def close(self) -> None:
        if self._line:
            try:
                self.lock()
            finally:
                self._line.release()


class GpioPanel(Panel):
    """Each switch joins its pin to ground."""

    def __init__(self, chip: Chip, pins: PanelPins) -> None:
        self._pins = pins
        switch = gpiod.LineSettings(direction=Direction.INPUT, bias=Bias.PULL_UP, active_low=True)
        lines = {pin: switch for pin in pins if pin is not None}
        if pins.indicator is not None:
            lines[pins.indicator] = gpiod.LineSettings(
                direction=Direction.OUTPUT, output_value=Value.INACTIVE
            )
        self._lines = chip.claim(lines)

    def read(self) -> Switches:
        shut = self._grounded(self._pins.contact)  # so a cut wire reads as an open door
        return Switches(
            None if shut is None else not shut,
            self._grounded(self._pins.exit_button),
            self._grounded(self._pins.request_button),
        )

    def light(self, on: bool) -> None:
        if self._pins.indicator is not None:
            self._lines.set_value(self._pins.indicator, Value.ACTIVE if on else Value.INACTIVE)

    def close(self) -> None:
        if self._lines:
            try:
                self.light(False)
            finally:
                self._lines.release()

    def _grounded(self, pin: int | None) -> bool | None:
        return None if pin is None else self._lines.get_value(pin) == Value.ACTIVE


class GpioLamp:
    """The lamp is on while its pin is high. Creating one turns it off."""

    def __init__(self, chip: Chip, pin: int) -> None:
        self._pin = pin
        line = gpiod.LineSettings(
            direction=Direction.OUTPUT, output_value=Value.INACTIVE, bias=Bias.PULL_DOWN
        )
        self._line = chip.claim({pin: line})

    def switch(self, on: bool) -> None:
        self._line.set_value(self._pin, Value.ACTIVE if on else Value.INACTIVE)

    def close(self) -> None:
        if self._line:
            try:
                self.switch(False)
            finally:
                self._line.release()
