"""Writing files that hold faces, templates or secrets.

A file or folder is first written as a draft, which its writer keeps locked. A draft that is not
locked was left by a killed process, so `sweep_drafts` can delete it.
"""

import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

DRAFT = ".edgeface-"


@contextmanager
def private_file(path: Path) -> Iterator[BinaryIO]:
    """Replaces `path` with a file that only its owner can read. If the writing fails, `path` is
    unchanged."""
    descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=DRAFT)
    try:
        with os.fdopen(descriptor, "w+b") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            yield file
            file.flush()
            os.fsync(file.fileno())
            Path(draft).replace(path)
    finally:
        Path(draft).unlink(missing_ok=True)


def write_private(path: Path, content: bytes) -> None:
    with private_file(path) as file:
        file.write(content)


def private_folder(path: Path) -> Path:
    """Make `path` and any missing parents, readable only by their owner. Returns `path`."""
    if not path.is_dir():
        private_folder(path.parent)
        path.mkdir(mode=0o700, exist_ok=True)
    return path


@contextmanager
def draft_folder(parent: Path) -> Iterator[Path]:
    folder = Path(tempfile.mkdtemp(dir=private_folder(parent), prefix=DRAFT))
    with locked(folder):
        try:
            yield folder
        finally:
            remove(folder)


@contextmanager
def locked(path: Path, wait: bool = True) -> Iterator[int]:
    """Lock `path` until the block or the process ends.

    With `wait=False`, it raises BlockingIOError if someone else holds the lock.
    """
    descriptor = os.open(path, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX if wait else fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield descriptor
    finally:
        os.close(descriptor)


def sync_folder(path: Path) -> None:
    """Flush a folder to the disk, so that a power cut cannot undo a rename or a deletion in it."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def sweep_drafts(folder: Path) -> None:
    for draft in folder.glob(f"{DRAFT}*"):
        with suppress(BlockingIOError, FileNotFoundError):
            # An empty draft may be new, and about to be locked.
            if any(draft.iterdir()) if draft.is_dir() else draft.stat().st_size:
                with locked(draft, wait=False):
                    remove(draft)


def remove(path: Path) -> None:
    """Delete a file, a link or a whole folder, if it exists."""
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def fingerprint(path: Path) -> tuple[int, ...] | None:
    """A value that changes whenever the file does. None if there is no such file."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
