"""`backup` and `restore`.

Under sudo, the user's file and the config are out of the service user's reach, and the state
folder must be written by nobody else. So a child process does the part in the state folder.
"""

import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import IO, Annotated, Any

import typer

from edgeface.cli.door_options import ConfigOption, YesOption, confirm, door_owner, say
from edgeface.common.files import private_file
from edgeface.common.text import printable
from edgeface.errors import InputError

FileArgument = Annotated[
    Path, typer.Argument(metavar="FILE", help="The archive, or - for a pipe.", readable=False)
]
PIPE = Path("-")
SPOOL = "/var/tmp"  # on the disk: /tmp may be in memory


def backup(
    file: FileArgument,
    door: Annotated[
        str | None, typer.Option("--from", metavar="USER@HOST", help="Back up that door, by ssh.")
    ] = None,
    config: ConfigOption = None,
) -> None:
    """Save the config, model, rules, photos and log in one private archive."""
    with _new_archive(file) as archive:
        if door:
            from edgeface.transfer.sync import fetch_backup

            said = fetch_backup(door, archive)
        else:
            said = _in_child(partial(_write, config), archive)
    for line in said if file == PIPE else [f"Wrote {file}. Keep it private: it has faces.", *said]:
        print(printable(line), file=sys.stderr if file == PIPE else sys.stdout)


def restore(file: FileArgument, yes: YesOption = False, config: ConfigOption = None) -> None:
    """Put a backup's household on this door. Later revocations and the door's wiring stay."""
    from edgeface.config.settings import load_config
    from edgeface.people.archive import Archive
    from edgeface.people.backup_config import merge_config
    from edgeface.people.restoring import has_household

    own = load_config(config)
    with _stored_archive(file) as stored, ExitStack() as on_success:
        archive = Archive(stored)
        merged = merge_config(own.file, archive.config())
        question = f"Replace this door's people, faces and rules with those of {archive.made}?"
        if has_household(own.paths) and not (yes or confirm(question)):
            raise InputError("Nothing has changed. To replace them, answer y or add --yes.")
        if merged.text and own.file.path:
            path = own.file.path.resolve()
            draft, was = on_success.enter_context(private_file(path)), path.stat()
            draft.write(merged.text.encode())
            draft.flush()
            os.fchown(draft.fileno(), was.st_uid, was.st_gid)
            os.fchmod(draft.fileno(), was.st_mode)
        said = _in_child(partial(_put_back, config, merged.same_camera), stored)
    for line in [f"Restored the backup of {archive.made}.", *said, *archive.notes, *merged.notes]:
        say(line)


def _write(config: Path | None, descriptor: int) -> list[str]:
    with open(descriptor, "r+b", closefd=False) as file:
        return door_owner(config).backup(file)


def _put_back(config: Path | None, same_camera: bool, descriptor: int) -> list[str]:
    with open(descriptor, "rb", closefd=False) as file:
        return door_owner(config).restore(file, same_camera)


def _in_child(job: Callable[[int], list[str]], archive: IO[bytes]) -> list[str]:
    """Run `job` on the archive's file descriptor; for root, in a new process that may drop root."""
    if os.geteuid() != 0:
        return job(archive.fileno())
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import get_context, reduction

    # Not forked: this process has threads, and a copy of their locks could hang the child.
    with ProcessPoolExecutor(1, get_context("spawn")) as child:
        return child.submit(_on_descriptor, job, reduction.DupFd(archive.fileno())).result()


def _on_descriptor(job: Callable[[int], list[str]], handed_over: Any) -> list[str]:
    return job(handed_over.detach())


@contextmanager
def _new_archive(path: Path) -> Iterator[IO[bytes]]:
    if path == PIPE:
        if sys.stdout.isatty():
            raise InputError("A backup is not for a terminal. Name a file, or redirect it.")
        with tempfile.TemporaryFile(dir=SPOOL) as file:
            yield file
            file.seek(0)
            shutil.copyfileobj(file, sys.stdout.buffer)
        return
    if not path.parent.is_dir() or (path.exists() and not _is_backup(path)):
        raise InputError(f"Cannot write {path}: name a new file in a folder, or an earlier backup.")
    with private_file(path.resolve()) as draft:
        yield draft
        with suppress(KeyError, OSError):  # under sudo it is the user's, so that scp can fetch it
            os.fchown(draft.fileno(), int(os.environ["SUDO_UID"]), int(os.environ["SUDO_GID"]))


def _is_backup(path: Path) -> bool:
    """Or empty. A slip of the finger must not write over the model or the config."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        head = file.read(64)
    return not head or (head.startswith(b"PK") and b"edgeface.toml" in head)


@contextmanager
def _stored_archive(path: Path) -> Iterator[IO[bytes]]:
    from edgeface.people.archive import MB, MOST_BYTES

    if path == PIPE:
        with tempfile.TemporaryFile(dir=SPOOL) as file:
            while file.tell() <= MOST_BYTES and file.write(sys.stdin.buffer.read(MB)):
                pass
            yield file
    elif path.is_file():
        with path.open("rb") as stored:
            yield stored
    else:
        raise InputError(f"There is no backup file {path}.")
