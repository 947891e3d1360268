"""`edgeface lock`, which closes the door after a crash and so must start at once.

It reads its own arguments, because typer would load pydantic, which doubles its time.
"""

import argparse
from pathlib import Path

from edgeface.config.file import salvage_config_file
from edgeface.door.drivers import Drivers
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
    print(lock_now(salvage_config_file(options.config), drivers.chip, options.only_ours))
