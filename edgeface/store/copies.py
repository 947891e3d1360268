"""The files that are written from the database: the model, and each person's folder of photos.

Files cannot change inside a database transaction. So the transaction stores a list of "chores": the
work on files that must follow it. Each chore is safe to repeat. If a process is killed before it
has done them all, the next one to open the household does the rest.
"""

from __future__ import annotations

import logging
import os
import shutil
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from edgeface.audit import merging
from edgeface.common.files import private_folder, remove, sweep_drafts, sync_folder, write_private
from edgeface.common.names import check_name
from edgeface.config.file import Paths
from edgeface.control.jobs import Job
from edgeface.errors import EdgefaceError, InputError
from edgeface.rules.history import ChangeKind
from edgeface.rules.household import Household, Record
from edgeface.store.database import Contents, read, read_blob, read_blobs, transaction
from edgeface.store.draft import Draft

if TYPE_CHECKING:
    from edgeface.recognition.templates import PersonTemplates

log = logging.getLogger(__name__)

CHECKSUM_DIGITS = 64

type DeletedFaces = Mapping[str, list[PersonTemplates]]
"""The templates that were just deleted, by person. They are kept in memory for a moment, so that
other copies of those faces can be recognised and deleted too."""


def checksum_of(model: Path) -> str | None:
    """The checksum at the end of a model file, without verifying it. None if there is no file."""
    try:
        with model.open("rb") as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - CHECKSUM_DIGITS))
            return file.read().decode("ascii", "replace")
    except OSError:
        return "unreadable" if os.path.lexists(model) else None


def folder_of(paths: Paths, record: Record) -> Path:
    with suppress(InputError):
        return paths.photos / check_name(record.name)
    return paths.photos / record.id  # a name from a model may not be usable as a folder's name


def restored_files(paths: Paths) -> Paths:
    """Where a backup's log and settings wait until its household has been saved."""
    return Paths(paths.state / ".restored", paths.model)


def plan_chores(draft: Draft, model_file: str | None, faces: DeletedFaces) -> dict[str, Any]:
    """The chores to store with this draft, including any that earlier saves left undone."""
    chores: dict[str, Any] = (draft.before.local.get("chores") or {}) | draft.chores
    chores["photos"] = True
    if draft.before.model or draft.roster():
        chores["model"] = {"in_place_of": model_file}
    if faces:
        times = {person: time.time() if known else None for person, known in faces.items()}
        earlier = chores.get("scrub", {})
        chores["scrub"] = earlier | {each: times[each] or earlier.get(each) for each in times}
    return chores


def finish(
    paths: Paths, job: Job, faces: DeletedFaces | None = None, ready: Path | None = None
) -> list[str]:
    """Do the stored chores, and return a message for each that failed.

    Call it inside `opening.changing`. `ready` is the new model's file, if that is written already.
    """
    contents, problems = read(paths), []
    chores = contents.local.get("chores") or {}

    def scrub() -> None:
        from edgeface.store.scrubbing import scrub

        problems.extend(scrub(paths, contents, job, chores["scrub"], faces or {}))

    def drop_old_files() -> None:
        from edgeface.store.migration import drop_old_files

        drop_old_files(paths)

    steps = {
        "old_files": drop_old_files,
        "restored": lambda: move_in_restored(restored_files(paths), paths),
        "model": lambda: _write_model(paths, contents, chores, ready),
        "photos": lambda: _write_photos(paths, contents.household),
        "scrub": scrub,
    }
    left = {}
    for chore in (each for each in steps if each in chores):
        try:
            steps[chore]()
        except (EdgefaceError, OSError) as error:
            log.error("The change is saved, but a file could not be updated: %s", error)
            problems.append(f"{str(error).rstrip('.')}. The next command tries again.")
            left[chore] = chores[chore]
    if left != chores:
        with suppress(OSError):
            sync_folder(paths.model.resolve().parent)
        # If this fails, the chores are simply done again.
        with suppress(EdgefaceError), transaction(paths) as database:
            database.set_local(chores=left)
    return problems


def delete_leftovers(paths: Paths) -> None:
    """Delete the half-written files that a killed process has left."""
    for folder in {paths.state, paths.model.resolve().parent, *paths.state.glob("[!.]*/")}:
        sweep_drafts(folder)


def write_model(paths: Paths, contents: Contents, ready: Path | None = None) -> None:
    """If the model's path is a link, its target is written, so that no old templates stay there."""
    target = paths.model.resolve()
    if not contents.model:
        remove(target)
        remove(paths.model)
    elif ready:
        ready.replace(target)
    else:
        private_folder(target.parent)
        write_private(target, read_blob(paths, contents.model["blob"]))


def _write_model(
    paths: Paths, contents: Contents, chores: dict[str, Any], ready: Path | None
) -> None:
    present = checksum_of(paths.model)
    # Any other file was copied into place after the save. It must stay, to be imported.
    if present != contents.model.get("checksum") and present in (None, *chores["model"].values()):
        if present and present == chores.get("keep_as_previous"):
            write_private(paths.previous_model, paths.model.read_bytes())
        write_model(paths, contents, ready)


def _write_photos(paths: Paths, household: Household) -> None:
    """Make the photo folders match the database. Files that the door did not write are kept."""
    folders = {record: folder_of(paths, record) for record in household.living}
    wanted = {
        (folder, file): photo.value
        for record, folder in folders.items()
        for file, photo in record.photos.items()
    }
    ours = {(c.value["file"], c.value["size"]) for r in household for c in r.all(ChangeKind.PHOTO)}
    names = {file for file, _ in ours}
    for folder in list(paths.photos.glob("[!.]*/")):
        for entry in list(os.scandir(folder)):
            size, photo = entry.stat().st_size, wanted.get((folder, entry.name))
            if photo and size == photo["size"]:
                del wanted[folder, entry.name]
            elif photo or (entry.name, size) in ours or (entry.name in names and not size):
                Path(entry).unlink()
        with suppress(OSError):
            folder.rmdir()  # this succeeds only if it is empty
    blobs = read_blobs(paths, [photo["blob"] for photo in wanted.values()])
    for ((folder, file), photo), (_, content) in zip(wanted.items(), blobs, strict=True):
        if content is None:  # a later sync or restore may bring a good copy
            log.error("The database's copy of %s is missing or damaged.", file)
            continue
        path = private_folder(folder) / file
        with os.fdopen(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600), "wb") as copy:
            copy.write(content)
        os.utime(path, (photo["taken"], photo["taken"]))


def move_in_restored(waiting: Paths, paths: Paths) -> None:
    """Move a backup's suspension, settings and log from the `waiting` folder into place."""
    for file in (waiting.suspension, waiting.overrides):
        if file.exists():
            file.replace(paths.state / file.name)
    if waiting.audit_log.exists():
        merging.put_in_place(waiting.audit_log, paths.audit_log)
    shutil.rmtree(waiting.state, ignore_errors=True)
