"""Opening the household, either to read it or for a job that changes it.

Both first catch up with the state folder. They migrate an older release's files, import a model
that was copied into place, and finish the chores (see `copies.py`) of a process that was killed.
"""

from __future__ import annotations

import logging
import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from edgeface.common.files import locked, private_folder, remove, write_private
from edgeface.common.names import name_key
from edgeface.config.file import Paths
from edgeface.control.client import DaemonClient, NotRunningError
from edgeface.control.jobs import Job
from edgeface.errors import EdgefaceError, InputError
from edgeface.rules.errors import BusyError, ModelRefusedError, NotSavedError
from edgeface.rules.history import History
from edgeface.store import copies
from edgeface.store.database import Contents, RosterEntry, read
from edgeface.store.draft import BaseOfModel, Draft
from edgeface.store.matching import look_alikes
from edgeface.store.saving import deletions_in, save

if TYPE_CHECKING:
    from edgeface.model.model import Model

log = logging.getLogger(__name__)

WAIT_SECONDS = 600.0  # how long to wait for another job, which may be compiling
POLL_SECONDS = 0.1


def current(paths: Paths, in_daemon: bool = False) -> Contents:
    """The household, after catching up with the state folder.

    If a job is running or the disk is full, it returns what is stored. It waits only for a
    migration.
    """
    contents = read(paths)
    if not is_behind(paths, contents):
        return contents
    wait = 0 if contents.local else WAIT_SECONDS
    with suppress(BusyError, NotSavedError), _job_lock(paths, Job(), wait):
        _catch_up(paths, Job(), in_daemon)
    if read(paths).model != contents.model and not in_daemon:
        with suppress(EdgefaceError):
            activate(paths)
    return read(paths)


def is_behind(paths: Paths, contents: Contents) -> bool:
    """Whether `current` has work to do, which may load NumPy."""
    if not contents.local:
        return any(map(os.path.lexists, (paths.model, paths.old_rules, paths.photos)))
    return (
        bool(contents.local["chores"])
        or copies.checksum_of(paths.model) != contents.model.get("checksum")
        or has_deletions_to_make(contents)
    )


def has_deletions_to_make(contents: Contents) -> bool:
    """Whether another door has passed on an erasure or a removal whose face is still here."""
    return not deletions_in(contents.household).keys() <= set(contents.local["tidied"])


def set_up(paths: Paths) -> None:
    """Make the database if there is none yet. Changes that are not jobs call this first."""
    if not read(paths).local:
        with _job_lock(paths, Job(), WAIT_SECONDS):
            _catch_up(paths, Job(), in_daemon=False)


def check_model_file(paths: Paths, contents: Contents) -> None:
    """If the household has no model because its file cannot be used, raise the cause."""
    if contents.local and not contents.model and paths.model.exists():
        from edgeface.model.artifact import load_for_door

        load_for_door(paths.model)


@contextmanager
def keeping_in_step(paths: Paths, other_model: Path | None) -> Iterator[None]:
    """Wraps a job on a door whose daemon was started with `--model other_model`.

    A door with no model of its own adopts that one. After the job, both files are made the same.
    """
    if other_model and not current(paths).model:
        write_private(
            private_folder(paths.model.parent) / paths.model.name, other_model.read_bytes()
        )
    if other_model and copies.checksum_of(other_model) != current(paths).model.get("checksum"):
        raise InputError(
            f"The daemon is trying {other_model}, which is not this door's model. Restart it "
            f"without --model, or copy that file to {paths.model}."
        )
    yield
    if other_model:
        copies.write_model(replace(paths, model=other_model), read(paths))
        activate(paths)


@contextmanager
def changing(paths: Paths, job: Job) -> Iterator[Draft]:
    """Gives a draft to change, to one job at a time. Revocations, schedules and suspensions do not
    wait for it.

    When this ends, a running daemon has been told of the result.
    """
    before = copies.checksum_of(paths.model), read(paths).local.get("revision")
    try:
        with _job_lock(paths, job, WAIT_SECONDS):
            _catch_up(paths, job, in_daemon=False)
            yield Draft(paths, read(paths), job)
    finally:
        # Tell the daemon only after releasing the job lock, as it may be waiting for that lock.
        try:
            if copies.checksum_of(paths.model) != before[0]:
                activate(paths)
            elif read(paths).local.get("revision") != before[1]:
                DaemonClient(paths.socket).refresh_rules()
        except EdgefaceError as error:
            log.error("The daemon has not taken up the change yet. %s", error)


def activate(paths: Paths) -> None:
    """Have a running daemon load the model again."""
    with suppress(NotRunningError):
        DaemonClient(paths.socket).reload()


def repair_model_file(paths: Paths, is_damaged: bool = False) -> None:
    """Write the model's file if it is lost, damaged or out of date, before the daemon reads it."""
    contents = read(paths)
    is_lost = contents.model and (is_damaged or not paths.model.exists())
    if is_lost or "model" in contents.local.get("chores", ()):
        with suppress(BusyError), _job_lock(paths, Job(), 0):
            copies.finish(paths, Job())
            if is_lost:
                copies.write_model(paths, read(paths))


def preview(paths: Paths, model: Model | None) -> tuple[Draft, dict[str, RosterEntry]]:
    """The household as it would be with this model, and whom the model's names stand for.

    It writes nothing, so it works for a model that is only being tried, and on a full disk.
    """
    from edgeface.store.importing import import_model
    from edgeface.store.migration import migrate

    draft = Draft(paths, read(paths))
    if not draft.before.local:
        migrate(draft)
    if not model:
        return draft, draft.roster()
    ids = import_model(draft, BaseOfModel(model), read_photos=False).ids
    if not model.unfit_for_door:
        draft.add(History.of(*look_alikes(draft)))
    return draft, {name: RosterEntry(person, "") for name, person in ids.items()}


def _catch_up(paths: Paths, job: Job, in_daemon: bool) -> None:
    if not (contents := read(paths)).local:
        from edgeface.store.migration import migrate

        migrate(draft := Draft(paths, contents))
        save(draft, ask_daemon=False)
    elif contents.local["chores"]:
        copies.finish(paths, Job())
    copies.delete_leftovers(paths)
    contents = read(paths)
    if "restored" not in contents.local["chores"]:
        remove(copies.restored_files(paths).state)
    present = copies.checksum_of(paths.model)
    if present is None and contents.model:
        copies.write_model(paths, contents)
    elif present != contents.model.get("checksum") and "model" not in contents.local["chores"]:
        with suppress(InputError, ModelRefusedError):  # the daemon and `doctor` say what is wrong
            _import_copy(Draft(paths, contents), in_daemon)
    if has_deletions_to_make(contents := read(paths)):
        save(Draft(paths, contents), ask_daemon=False)


def _import_copy(draft: Draft, in_daemon: bool) -> None:
    from edgeface.model import artifact
    from edgeface.store.importing import import_model

    content = artifact.read_file(draft.paths.model)
    model = artifact.decode_for_door(content, str(draft.paths.model))
    plan = import_model(draft, BaseOfModel(model, content))
    if not draft.before.model:  # its model may have been unreadable during the migration
        taken = draft.before.local["old_names"]
        keys = set(map(name_key, taken))
        new = {name: person for name, person in plan.ids.items() if name_key(name) not in keys}
        draft.local["old_names"] = taken | new
    draft.chores["model"] = {"in_place_of": model.checksum}
    save(draft, ask_daemon=not in_daemon)


@contextmanager
def _job_lock(paths: Paths, job: Job, seconds: float) -> Iterator[None]:
    """The lock is taken on the state folder itself, so it works on a full disk."""
    deadline = time.monotonic() + seconds
    with ExitStack() as held:
        while True:
            try:
                held.enter_context(locked(private_folder(paths.state), wait=False))
                break
            except BlockingIOError:
                if time.monotonic() >= deadline:
                    raise BusyError from None
                job.step("Waiting for another job to end.")
                time.sleep(POLL_SECONDS)
        yield
