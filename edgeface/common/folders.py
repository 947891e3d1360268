"""Lists a folder's files, skipping system clutter and links that loop."""

import os
from pathlib import Path

from edgeface.errors import InputError

MAX_FILES = 100_000  # under one folder
MAX_DEPTH = 32
CLUTTER = frozenset(
    {"__MACOSX", "@eaDir", "#recycle", "$RECYCLE.BIN", "lost+found", "Thumbs.db", "desktop.ini"}
)


def list_files(folder: Path) -> list[Path]:
    """The files at any depth under `folder`, in order of name."""
    # A link that leads back up would otherwise bring in the neighbouring folders.
    seen = {*folder.resolve().parents, *folder.absolute().parents}
    found: list[Path] = []

    def visit(directory: Path, depth: int) -> None:
        if depth > MAX_DEPTH:
            raise InputError(f"{folder} has folders nested over {MAX_DEPTH} deep; flatten them")
        seen.add(directory.resolve())
        for path in list_entries(directory):
            if os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises where access is denied)
                if path.resolve() not in seen:
                    visit(path, depth + 1)
            else:
                found.append(path)
            if len(found) > MAX_FILES:
                raise InputError(f"{folder} has over {MAX_FILES:,} files; give a smaller folder")

    visit(folder, 0)
    return found


def list_entries(folder: Path) -> list[Path]:
    """The entries of `folder`, sorted by name, without hidden files and system clutter."""
    try:
        paths = sorted(folder.iterdir(), key=lambda path: path.name)
    except OSError as error:
        raise InputError(f"cannot read the folder {folder}: {error.strerror}") from error
    return [path for path in paths if not path.name.startswith(".") and path.name not in CLUTTER]
