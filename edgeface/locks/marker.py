"""The file that says, even after a crash, that a smart lock may be open because of this door."""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from edgeface.locks.hardware import Bolt

VERSION = 1


class MarkerContent(NamedTuple):
    """How far an opening has got. The defaults are the most cautious."""

    bolt: Bolt = Bolt.UNKNOWN
    """The lock's last real answer since the last unlock."""

    unanswered_unlocks: int = 1


class RelockMarker:
    """Only the file's existence has to survive a power cut: its content saves needless doubt."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.exists = os.path.lexists(path)

    def read(self) -> MarkerContent:
        with suppress(OSError, ValueError, LookupError, TypeError, OverflowError):
            content = json.loads(self._path.read_bytes())
            if content["version"] == VERSION:
                return MarkerContent(
                    Bolt(content["bolt"]), max(0, int(content["unanswered_unlocks"]))
                )
        return MarkerContent()

    def create(self, progress: MarkerContent) -> None:
        """Raises OSError unless the file is safely on the disk."""
        try:
            self._write(progress)
        except OSError:  # a full disk still has room for an empty file
            self._path.write_bytes(b"")
        folder = os.open(self._path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
        self.exists = True

    def update(self, progress: MarkerContent) -> None:
        self.exists = True
        with suppress(OSError):  # the next start is then more careful than it need be
            self._write(progress)

    def remove(self) -> None:
        self.exists = False
        with suppress(OSError):  # that costs one needless locking, at the next start
            self._path.unlink()

    def _write(self, progress: MarkerContent) -> None:
        # Replaced, not rewritten, because `sudo edgeface lock` may have left one of root's.
        draft = self._path.with_suffix(".new")
        draft.unlink(missing_ok=True)
        draft.write_text(json.dumps({"version": VERSION} | progress._asdict()))
        draft.replace(self._path)
