"""Copies of the user's pictures in the state folder, the only place that the service can read."""

import os
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO

from edgeface.common.files import draft_folder, private_folder
from edgeface.config.file import Paths
from edgeface.errors import InputError

MOST_FILES = 2000
SPARE_BYTES = 100 << 20  # left free for the model and the log


@contextmanager
def staged(
    paths: Paths, files: Sequence[Path], opened: Mapping[Path, IO[bytes]] | None, for_daemon: bool
) -> Iterator[tuple[list[Path], Callable[[str], str]]]:
    """Gives the files to read, and a function that puts the user's paths back into a message."""
    if len(files) > MOST_FILES:
        raise InputError(f"That is over {MOST_FILES} files. Twenty good pictures are plenty.")
    files = [Path(os.path.normpath(file.absolute())) for file in files] if opened is None else files
    if opened is None and (not for_daemon or all(f.is_relative_to(paths.state) for f in files)):
        yield list(files), str
        return
    root = Path(os.path.commonpath([file.absolute().parent for file in files]))
    with draft_folder(paths.state) as draft:
        copies = [draft / os.path.relpath(file.absolute(), root) for file in files]
        for file, copy in zip(files, copies, strict=True):
            private_folder(copy.parent)
            with ExitStack() as held:
                source = (opened or {}).get(file)
                with suppress(OSError):  # an unreadable file is reported by the enrolment
                    if not source and file.is_file():
                        source = held.enter_context(file.open("rb"))
                if source:
                    _copy(source, copy)
        yield copies, lambda text: text.replace(str(draft), str(root).rstrip("/"))


def _copy(source: IO[bytes], copy: Path) -> None:
    if os.fstat(source.fileno()).st_size + SPARE_BYTES > shutil.disk_usage(copy.parent).free:
        raise InputError(
            "The door has no room for a copy of these files. Give fewer, or shorter clips."
        )
    with copy.open("wb") as target:
        shutil.copyfileobj(source, target)
