"""The `edgeface` command, a thin module for each group of subcommands.

A subcommand imports NumPy, Numba, OpenCV and rich inside its function, so that `--help` and
`status` start quickly.
"""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING

from edgeface.errors import EdgefaceError

if TYPE_CHECKING:
    from edgeface.door.drivers import Drivers


def main(drivers: Drivers | None = None) -> None:
    """Tests pass `drivers` to replace the door's hardware: see `edgeface.door.drivers`."""
    typed = "".join(sys.argv[1:2])
    try:
        if typed == "lock":
            from edgeface.cli.lock import lock

            lock(sys.argv[2:], drivers)
            sys.exit(0)
        match sys.argv[1:]:
            case ["web"] | ["web", "--config", _]:  # typer handles --help and mistakes
                from edgeface.cli.site import serve_site

                serve_site(Path(sys.argv[3]) if sys.argv[3:] else None)
                sys.exit(0)
        from edgeface.cli.app import build_app

        build_app(typed)(prog_name="edgeface", obj=drivers)
    except (EdgefaceError, OSError) as error:
        print(f"edgeface: {error}", file=sys.stderr)
        sys.exit(error.exit_status if isinstance(error, EdgefaceError) else 1)
