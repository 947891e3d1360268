"""The marker file. While it exists, this door may have left a smart lock open, even after a
crash."""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from edgeface.locks.hardware import Bolt

VERSION = 1


class MarkerContent(NamedTuple):
    """How far an opening has got. The defaults assume the worst."""

    bolt: Bolt = Bolt.UNKNOWN
    """The lock's last real answer since the last unlock."""

    unanswered_unlocks: int = 1


class RelockMarker:
    """Only the file's existence must survive a power cut. Its content just saves some retries."""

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
        with suppress(OSError):  # the next start then assumes the worst, which is safe
            self._write(progress)

    def remove(self) -> None:
        self.exists = False
        with suppress(OSError):  # the next start then locks once more, which is safe
            self._path.unlink()

    def _write(self, progress: MarkerContent) -> None:
        # Replace the file instead of writing into it, because after `sudo edgeface lock` it may
        # belong to root.
        draft = self._path.with_suffix(".new")
        draft.unlink(missing_ok=True)
        draft.write_text(json.dumps({"version": VERSION} | progress._asdict()))
        draft.replace(self._path)
