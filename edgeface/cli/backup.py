"""`backup` and `restore`.

Under sudo, only root can reach the user's file and write the config, but files in the state folder
must belong to the service's user. So a child process, which gives up root, does the work in the
state folder.
"""

import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import IO, TYPE_CHECKING, Annotated, Any

import typer

from edgeface.cli.door_options import ConfigOption, YesOption, confirm, door_owner, following, say
from edgeface.common.files import private_file
from edgeface.common.progress import Progress
from edgeface.common.text import printable
from edgeface.config.file import read_config_file
from edgeface.control.channel import pack_error, unpack_error
from edgeface.errors import EdgefaceError, InputError

if TYPE_CHECKING:
    from edgeface.people.owner import Owner

type ArchiveTask = Callable[[Owner, IO[bytes], Progress], list[str]]

FileArgument = Annotated[
    Path, typer.Argument(metavar="FILE", help="The backup file, or - for a pipe.", readable=False)
]
PIPE = Path("-")
SPOOL = "/var/tmp"  # on the disk: /tmp may be in memory


def backup(
    file: FileArgument,
    door: Annotated[
        str | None,
        typer.Option("--from", metavar="USER@HOST", help="Back up another door, over ssh."),
    ] = None,
    config: ConfigOption = None,
) -> None:
    """Save the door's people, settings and log in one file.

    The file holds faces, so only you can read it. Passwords and notification URLs are left out.
    """
    with _new_archive(file) as archive:
        if door:
            from edgeface.transfer.sync import fetch_backup

            said = fetch_backup(door, archive)
        else:
            said = _as_owner(config, _write, archive)
    for line in said if file == PIPE else [f"Wrote {file}. Keep it private: it has faces.", *said]:
        print(printable(line), file=sys.stderr if file == PIPE else sys.stdout)


def restore(file: FileArgument, yes: YesOption = False, config: ConfigOption = None) -> None:
    """Bring back the people and settings of a backup.

    The backup is merged into what the door has. Changes made since the backup are kept, and so is
    this door's wiring.
    """
    from edgeface.config.settings import load_config
    from edgeface.moving.archive import Archive
    from edgeface.moving.backup_config import merge_config
    from edgeface.people.admission import SUSPENDED
    from edgeface.store.suspension import suspended_by

    own = load_config(config)
    with _stored_archive(file) as stored, ExitStack() as on_success:
        archive = Archive(stored)
        merged = merge_config(own.file, archive.config())
        if not yes:
            say(f"This backup was made on {archive.made}. With it, the door would be as follows.")
            for line in _as_owner(config, partial(_put_back, merged.same_camera, True), stored):
                say(line)
            if merged.changes:
                say(f"The config gets: {', '.join(merged.changes)}")
            if not confirm("Restore it?"):
                raise InputError("Nothing has changed. To restore it, answer y or add --yes.")
        if merged.text and own.file.path:
            path = own.file.path.resolve()
            draft, was = on_success.enter_context(private_file(path)), path.stat()
            draft.write(merged.text.encode())
            draft.flush()
            os.fchown(draft.fileno(), was.st_uid, was.st_gid)
            os.fchmod(draft.fileno(), was.st_mode)
        said = _as_owner(config, partial(_put_back, merged.same_camera, False), stored)
    said += [SUSPENDED] if suspended_by(own.paths) else []
    for line in [f"Restored the backup of {archive.made}.", *said, *archive.notes, *merged.notes]:
        say(line)


def _write(owner: "Owner", file: IO[bytes], progress: Progress) -> list[str]:
    return owner.backup(file, progress)


def _put_back(
    same_camera: bool, dry_run: bool, owner: "Owner", file: IO[bytes], progress: Progress
) -> list[str]:
    return owner.restore(file, same_camera, dry_run, progress)


def _as_owner(config: Path | None, job: ArchiveTask, archive: IO[bytes]) -> list[str]:
    """Run the task. Under sudo, it runs in a new process that gives up root."""
    state = read_config_file(config).paths().state
    if os.geteuid() != 0 or not state.exists() or state.stat().st_uid == 0:
        return _run(config, job, archive)
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import get_context, reduction

    # The child is spawned, not forked: this process has threads, and a copy of their locks could
    # hang it.
    with ProcessPoolExecutor(1, get_context("spawn")) as child:
        handed_over = reduction.DupFd(archive.fileno())
        running = child.submit(_run_in_child, config, job, handed_over, archive.writable())
        # Ctrl-C also reaches the child, which says how the job ended.
        with suppress(KeyboardInterrupt):
            running.exception()
        said = running.result()
    if isinstance(said, bytes):
        raise unpack_error(said)
    return said


def _run_in_child(
    config: Path | None, job: ArchiveTask, handed_over: Any, is_writable: bool
) -> list[str] | bytes:
    with os.fdopen(handed_over.detach(), "r+b" if is_writable else "rb") as file:
        try:
            return _run(config, job, file)
        except EdgefaceError as error:
            return pack_error(error)


def _run(config: Path | None, job: ArchiveTask, archive: IO[bytes]) -> list[str]:
    with following(owner := door_owner(config)) as progress:
        return job(owner, archive, progress)


@contextmanager
def _new_archive(path: Path) -> Iterator[IO[bytes]]:
    if path == PIPE:
        if sys.stdout.isatty():
            raise InputError("A backup cannot be shown on a terminal. Name a file, or redirect it.")
        with tempfile.TemporaryFile(dir=SPOOL) as file:
            yield file
            file.seek(0)
            shutil.copyfileobj(file, sys.stdout.buffer)
        return
    if not path.parent.is_dir() or (path.exists() and not _is_backup(path)):
        raise InputError(f"Cannot write {path}: name a new file in a folder, or an earlier backup.")
    with private_file(path.resolve()) as draft:
        yield draft
        # Under sudo, give the file to the user, so that scp can fetch it.
        with suppress(KeyError, OSError):
            os.fchown(draft.fileno(), int(os.environ["SUDO_UID"]), int(os.environ["SUDO_GID"]))


def _is_backup(path: Path) -> bool:
    """True for an earlier backup or an empty file. A typo must not overwrite the model or the
    config."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        head = file.read(64)
    return not head or (head.startswith(b"PK") and b"edgeface.toml" in head)


@contextmanager
def _stored_archive(path: Path) -> Iterator[IO[bytes]]:
    from edgeface.moving.archive import MB, MOST_BYTES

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
