"""A stand-in for ssh, which runs the door's end of a deploy or a sync on this machine."""

import shlex
import sys
from pathlib import Path

from rig.door import PROJECT


def write_ssh(folder: Path) -> None:
    """With `folder` first in PATH, the destination NAME is the door in `folder/NAME`."""
    python, doors = shlex.quote(sys.executable), shlex.quote(str(folder))
    (folder / "ssh").write_text(
        '#!/bin/sh\nwhile [ "$1" != -- ]; do shift; done\n'
        f"cd {shlex.quote(str(PROJECT))}\n"
        f'exec {python} -m edgeface remote --config {doors}/"$2"/edgeface.toml\n'
    )
    (folder / "ssh").chmod(0o755)
