"""Whether face entry is suspended on this door. It is a file of its own, outside the database,
because an empty file can be made on a full disk."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from edgeface.common.files import locked, private_folder, sync_folder, write_private
from edgeface.config.file import Paths
from edgeface.rules.decisions import COMMAND_LINE
from edgeface.rules.errors import NotYoursError

VERSION = 1


def suspended_by(paths: Paths) -> set[str]:
    """Nobody, if it is not suspended. An empty or damaged file counts as the owner's."""
    if not os.path.lexists(paths.suspension):
        return set()
    with suppress(OSError, ValueError, LookupError, TypeError):
        return set(map(str, json.loads(paths.suspension.read_bytes())["by"])) or {COMMAND_LINE}
    return {COMMAND_LINE}


def suspend(paths: Paths, by: str) -> None:
    with _turn(paths):
        stored = {"version": VERSION, "by": sorted(suspended_by(paths) | {by})}
        try:
            write_private(paths.suspension, json.dumps(stored).encode())
        except OSError:
            os.close(os.open(paths.suspension, os.O_CREAT | os.O_TRUNC, 0o600))


def resume(paths: Paths, only_by: str | None = None) -> None:
    with _turn(paths):
        if only_by and suspended_by(paths) - {only_by}:
            raise NotYoursError("Face entry was suspended elsewhere, so it stays suspended.")
        paths.suspension.unlink(missing_ok=True)


@contextmanager
def _turn(paths: Paths) -> Iterator[None]:
    (lock := private_folder(paths.state) / ".suspension.lock").touch(mode=0o600)
    with locked(lock):
        yield
    sync_folder(paths.state)
