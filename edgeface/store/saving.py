"""Storing a draft. The slow work comes first, and then one short transaction makes the change."""

from __future__ import annotations

import shutil
from collections.abc import Callable, Collection
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from edgeface.common.files import draft_folder, private_folder, write_private
from edgeface.config.file import Paths
from edgeface.control.channel import sha256
from edgeface.control.client import DaemonClient, NotRunningError
from edgeface.errors import EdgefaceError
from edgeface.rules.errors import ModelRefusedError, NotSavedError
from edgeface.rules.history import ChangeKind, History
from edgeface.rules.household import Household
from edgeface.store import copies
from edgeface.store.database import transaction
from edgeface.store.draft import Draft
from edgeface.store.matching import digests_of, look_alikes

if TYPE_CHECKING:
    from edgeface.networks.catalogue import Network

BATCH_BYTES = 4 << 20  # of photos in one transaction; a revocation can be saved between two
SPARE_BYTES = 1 << 20  # left free, so that a revocation still fits


def save(draft: Draft, ask_daemon: bool = True) -> list[str]:
    """Call it inside `opening.changing`. Returns a message for each file that could not be updated
    afterwards.

    With `ask_daemon`, a running daemon must first show that it can run the new model.
    """
    paths, before = draft.paths, draft.before
    file_before = copies.checksum_of(paths.model)
    draft.remake(record for record in draft.household.living if record.is_resident)
    new = [c for c in draft.history.changes.values() if c.id not in before.history.changes]
    if draft.roster() != before.roster or any(
        change.kind == ChangeKind.TEMPLATES for change in new
    ):
        draft.add(History.of(*look_alikes(draft)))
    model, content = _build_model(draft)
    needed = draft.household.blobs() | ({model["blob"]} if model else set())
    deletions = deletions_in(draft.household)
    affected = {deletions[each] for each in deletions.keys() - before.local.get("tidied", ())}
    gone = [draft.household.by_id[person] for person in affected]
    faces = {
        record.id: [
            draft.decode(each) for each in digests_of(record, record.deleted_faces) & draft.stored
        ]
        for record in gone
        if record.deleted_faces
    }
    chores = copies.plan_chores(draft, file_before, faces)
    staged: list[str] = []
    try:
        with ExitStack() as held:
            ready = None
            if model and content and model["checksum"] != file_before:
                # Written before the transaction, so that a full disk is found in time.
                ready = held.enter_context(draft_folder(paths.model.resolve().parent)) / "model"
                write_private(ready, content)
            if content and ask_daemon:
                _try_on_daemon(paths, ready or paths.model)
            _store_blobs_early(draft, (needed & draft.new_blobs.keys()) - draft.stored, staged)
            if copies.checksum_of(paths.model) != file_before:
                raise EdgefaceError(f"{paths.model} was replaced meanwhile. Try again.")
            draft.job.begin_saving()
            with transaction(paths) as database:
                database.add(draft.history)
                database.set_local(
                    model=model, tidied=list(deletions), chores=chores, **draft.local
                )
                database.delete_blobs(database.digests() - needed)
                for person, learned in draft.learned.items():
                    database.put_learned(person, *learned)
                database.delete_learned(person for record in gone for person in record.ids)
            staged = []
            return copies.finish(paths, draft.job, faces, ready)
    except OSError as error:
        raise NotSavedError(Path(error.filename or paths.state), error.strerror) from error
    finally:
        for digest in staged:  # the save failed; delete them singly, as the journal needs room too
            with suppress(EdgefaceError), transaction(paths) as database:
                database.delete_blobs([digest])


def deletions_in(household: Household) -> dict[str, str]:
    """The changes that require a door to delete something. Maps each change's id to its person."""
    return {
        change.id: record.id
        for record in household
        for change in record.standing(ChangeKind.ERASURE, ChangeKind.REMOVAL, ChangeKind.FACE)
        if change.kind != ChangeKind.FACE or change.value["deletes"]
    }


def install_networks(
    paths: Paths, networks: Collection[Network], fetch: Callable[[Network], bytes] | None = None
) -> None:
    """Copy the networks next to the model, since the service may not be able to read elsewhere."""
    from edgeface.networks.files import locate

    for network in networks:
        try:
            found = locate(network, paths.model.parent)
        except EdgefaceError:
            if not fetch:
                raise
            content = fetch(network)
        else:
            if found.parent == paths.networks:
                continue
            content = found.read_bytes()
        if sha256(content) != network.sha256:
            raise EdgefaceError(f"{network.file} is not the network that the model names.")
        # Named by hash: the model to roll back to may need another network of the same name.
        write_private(private_folder(paths.networks) / f"{network.sha256[:16]}.onnx", content)
        # It would be found in place of the one just written.
        if (namesake := paths.networks / network.file).exists():
            namesake.replace(paths.networks / f"{sha256(namesake.read_bytes())[:16]}.onnx")


def _build_model(draft: Draft) -> tuple[dict[str, Any] | None, bytes]:
    """What to store about the household's model, and the bytes of its file if that has changed."""
    roster, stored = draft.roster(), draft.before.model
    if not roster:
        return None, b""
    if roster == draft.before.roster and not draft.new_base:
        return stored, b""
    from edgeface.model import artifact
    from edgeface.recognition.templates import templates_of, with_people

    base, content = draft.new_base or (draft.model, b"")
    assert base
    if draft.new_base:
        has = {name: sha256(templates_of(base, name).encode()) for name in base.names}
    else:
        has = {name: entry.templates for name, entry in draft.before.roster.items()}
    if not content or has != {name: entry.templates for name, entry in roster.items()}:
        name_of = {digest: name for name, digest in has.items()}
        people = {
            name: name_of.get(entry.templates) or draft.decode(entry.templates)
            for name, entry in roster.items()
        }
        content = artifact.encode(with_people(base, people))
    checksum = content[-artifact.DIGITS :].decode()
    model: dict[str, Any] = {
        "blob": draft.put_blob(content),
        "checksum": checksum,
        "takes": draft.wanted,
    }
    model |= {"roster": roster, "networks": [(each.file, each.sha256) for each in base.networks]}
    return model, b"" if checksum == stored.get("checksum") else content


def _try_on_daemon(paths: Paths, model: Path) -> None:
    try:
        DaemonClient(paths.socket).try_model(model)
    except NotRunningError:
        pass
    except EdgefaceError as error:
        raise ModelRefusedError(error) from error


def _store_blobs_early(draft: Draft, digests: set[str], staged: list[str]) -> None:
    """Store photos and templates before the changes that refer to them, and list them in `staged`.
    Until those changes are stored, they have no effect."""
    batch: dict[str, bytes] = {}
    size = total = 0
    for done, digest in enumerate(sorted(digests), 1):
        batch[digest] = draft.blob(digest)
        size += len(batch[digest])
        if size >= BATCH_BYTES or done == len(digests):
            draft.job.step("Storing photos and templates", done, len(digests))
            total += size  # the photos are written once more, to their folders
            if shutil.disk_usage(draft.paths.state).free < size + total + SPARE_BYTES:
                raise NotSavedError(draft.paths.database, "there is too little room")
            with transaction(draft.paths) as database:
                database.put_blobs(batch.items())
            staged += batch
            batch, size = {}, 0
