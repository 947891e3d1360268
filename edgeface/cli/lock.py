"""`edgeface lock`, which closes the door after a crash and so must start at once.

It reads its own arguments, because typer would load pydantic, which doubles its time.
"""

import argparse
from contextlib import suppress
from pathlib import Path

from edgeface.config.file import ConfigFile, salvage_config_file
from edgeface.door.drivers import Drivers
from edgeface.errors import EdgefaceError
from edgeface.locks.direct import lock_now

HELP = "Lock the door now, whether or not the daemon is running."


def lock(arguments: list[str], drivers: Drivers | None) -> None:
    parser = argparse.ArgumentParser("edgeface lock", description=HELP, allow_abbrev=False)
    parser.add_argument(
        "--config",
        type=Path,
        metavar="FILE",
        help="The config. By default /etc/edgeface/edgeface.toml, if there is one.",
    )
    parser.add_argument(
        "--only-ours", action="store_true", help="Leave a smart lock that a person opened by hand."
    )
    options = parser.parse_args(arguments)
    drivers = drivers or Drivers()
    file = salvage_config_file(options.config)
    try:
        print(lock_now(file, drivers.chip, options.only_ours))
    finally:
        _put_out_lamp(file, drivers)


def _put_out_lamp(file: ConfigFile, drivers: Drivers) -> None:
    """A crash can leave the lamp on. A daemon that runs holds the pin, and sees to it itself."""
    pin, wiring = file.table("lamp").get("pin"), file.table("lock")
    lock_pins = [value for key, value in wiring.items() if key.endswith("pin")]
    if type(pin) is int and pin >= 0 and pin not in lock_pins:  # a low pin may unlock
        with suppress(EdgefaceError):
            from edgeface.locks.gpio import GpioLamp

            GpioLamp(drivers.chip(wiring.get("chip")), pin).close()
