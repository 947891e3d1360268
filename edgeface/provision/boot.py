"""The Raspberry Pi's boot settings, which keep the door locked while no program holds the pin."""

import re
from pathlib import Path

from edgeface.config.wiring import Relay
from edgeface.errors import InputError

CONFIG_TXT = Path("boot/firmware/config.txt")
BEGIN = "# edgeface begin: deploy/install.sh rewrites these lines"
END = "# edgeface end"

LAST_HEADER_PIN = 27
# These pins are pulled up until the firmware has read config.txt, some seconds after power-on.
PULLED_UP_AT_POWER_ON = range(9)
SERIAL_CONSOLE = (14, 15)


def check_pin(relay: Relay) -> None:
    """Refuse a header pin that would work the relay while the Pi boots."""
    if relay.chip and not relay.chip.startswith("pinctrl-"):
        return
    if relay.pin > LAST_HEADER_PIN:
        reason = "is not on the header (give the GPIO number, not the position)"
    elif relay.pin in SERIAL_CONSOLE:
        reason = "belongs to the serial console, which would work the relay"
    elif relay.pin in PULLED_UP_AT_POWER_ON and not relay.active_low:
        reason = "is pulled high at power-on, which would unlock the door"
    else:
        return
    raise InputError(f"lock.pin: GPIO {relay.pin} {reason}. Wire the relay to GPIO 17.")


def boot_lines(relay: Relay) -> list[str]:
    """A released pin stops being driven; the relay's pin starts at its locked level."""
    level = "dh,pu" if relay.active_low else "dl,pd"
    return ["dtparam=strict_gpiod", f"gpio={relay.pin}=op,{level}"]


def with_boot_lines(text: str, relay: Relay) -> str:
    """config.txt with edgeface's block brought up to date, and every other line as it was."""
    newline = "\r\n" if "\r\n" in text else "\n"
    block = newline.join([BEGIN, "[all]", *boot_lines(relay), END])
    # Only lines of our own kind: a setting that the user put between the marks is not lost.
    ours = rf"{re.escape(BEGIN)}\s+(?:(?:\[all\]|dtparam=strict_gpiod|gpio=\S+)\s+){{,3}}{END}"
    updated, found = re.subn(ours, block, text)
    if found:
        return updated
    return f"{text}{newline if text else ''}{block}{newline}"


def sets_locked_level(text: str, relay: Relay) -> bool:
    """Whether our line is config.txt's last setting of the relay's pin, on every model of Pi."""
    locked, everywhere = False, True
    for line in map(str.strip, text.splitlines()):
        if line.startswith("["):
            everywhere = line.startswith("[all]")
        elif (setting := re.match(r"gpio=([0-9,-]+)=", line)) and _lists(setting[1], relay.pin):
            locked = line == boot_lines(relay)[1] and (everywhere or locked)
    return locked


def read_config_txt(root: Path) -> str:
    # Latin-1 gives every byte back unchanged.
    return (root / CONFIG_TXT).read_bytes().decode("latin-1")


def keeps_outputs_driven(root: Path, chip_label: str) -> bool | None:
    """Whether the running kernel lacks `strict_gpiod`; None if it has no such switch."""
    # Every Pi's kernel has both drivers, and the setting may reach only the header's.
    driver = "pinctrl_rp1" if chip_label == "pinctrl-rp1" else "pinctrl_bcm2835"
    switch = root / "sys/module" / driver / "parameters/persist_gpio_outputs"
    return switch.read_text().strip() != "N" if switch.exists() else None


def _lists(pins: str, pin: int) -> bool:
    spans = re.findall(r"([0-9]+)(?:-([0-9]+))?", pins)
    return any(int(first) <= pin <= int(last or first) for first, last in spans)
