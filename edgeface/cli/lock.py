"""`edgeface lock`, which locks the door after a crash and so must start at once.

It parses its own arguments, because loading typer would double its time.
"""

import argparse
from contextlib import suppress
from pathlib import Path

from edgeface.config.file import ConfigFile, salvage_config_file
from edgeface.door.drivers import Drivers
from edgeface.errors import EdgefaceError
from edgeface.locks.direct import lock_now

HELP = "Lock the door now, even if the daemon has stopped."


def lock(arguments: list[str], drivers: Drivers | None) -> None:
    parser = argparse.ArgumentParser("edgeface lock", description=HELP, allow_abbrev=False)
    parser.add_argument(
        "--config",
        type=Path,
        metavar="FILE",
        help="The config. By default /etc/edgeface/edgeface.toml, if there is one.",
    )
    parser.add_argument(
        "--only-ours",
        action="store_true",
        help="Do not lock a smart lock that a person opened by hand.",
    )
    options = parser.parse_args(arguments)
    drivers = drivers or Drivers()
    file = salvage_config_file(options.config)
    try:
        print(lock_now(file, drivers.chip, options.only_ours))
    finally:
        _put_out_lamp(file, drivers)


def _put_out_lamp(file: ConfigFile, drivers: Drivers) -> None:
    """A crash can leave the lamp on. If a daemon is running, it holds the pin and this does
    nothing."""
    pin, wiring = file.table("lamp").get("pin"), file.table("lock")
    lock_pins = [value for key, value in wiring.items() if key.endswith("pin")]
    # Never a pin of the lock: driving that low could unlock.
    if type(pin) is int and pin >= 0 and pin not in lock_pins:
        with suppress(EdgefaceError):
            from edgeface.locks.gpio import GpioLamp

            GpioLamp(drivers.chip(wiring.get("chip")), pin).close()
