"""Restoring a backup: its household is merged into the door's, with its log and its settings."""

import json
import shutil
from collections.abc import Iterator
from contextlib import suppress

from edgeface.audit import merging as log_merging
from edgeface.audit.store import DamagedLogError
from edgeface.common.files import private_folder, remove, write_private
from edgeface.config.file import Paths
from edgeface.control.jobs import CancelledError, Job
from edgeface.errors import EdgefaceError, InputError
from edgeface.moving.archive import LOG, MB, OVERRIDES, SUSPENSION, Archive
from edgeface.moving.backup_config import CAMERA_KEYS
from edgeface.moving.merging import IncomingHousehold, merge_into, summarise, unpack
from edgeface.rules import decisions
from edgeface.rules.errors import DamagedStoreError, NotSavedError
from edgeface.rules.household import Household
from edgeface.store import peers
from edgeface.store.copies import restored_files
from edgeface.store.database import Contents, read, read_blobs
from edgeface.store.draft import Draft
from edgeface.store.opening import changing
from edgeface.store.saving import SPARE_BYTES, save

RESTORE = "restore"  # the `by` of a revocation that a restore adds


def restore(
    paths: Paths, archive: Archive, same_camera: bool, job: Job, dry_run: bool
) -> list[str]:
    """All or nothing. Returns lines on whom the door then lets in, and who was not restored."""
    try:
        read(paths)
    except DamagedStoreError:
        said = list(_report(draft := Draft(paths, Contents(), job), _merge(draft, archive, True)))
        if dry_run:
            return ["This door's own household is damaged, and will be deleted.", *said]
        # The model is deleted too, because nothing says any more who in it was revoked.
        for path in (paths.model, paths.previous_model, paths.database, paths.old_rules):
            remove(path)
    with changing(paths, job) as draft:
        incoming = _merge(draft, archive, dry_run)
        said = list(_report(draft, incoming))
        if dry_run:
            return said
        _replace_damaged_blobs(draft)
        if incoming.peers and not draft.before.local["peers"]:
            said.append(_adopt_synced_doors(draft, incoming))
        try:
            _prepare_files(draft, archive, incoming, same_camera)
            return said + save(draft)
        finally:
            if "restored" not in read(paths).local["chores"]:
                remove(restored_files(paths).state)


def _merge(draft: Draft, archive: Archive, dry_run: bool) -> IncomingHousehold:
    incoming = unpack(draft, archive)
    both = [*draft.household.living, *Household(incoming.history).living]
    merge_into(draft, incoming, archive, dry_run)
    # A restore must not reinstate anyone: whoever either side has revoked stays revoked.
    revoked = (draft.household.by_id[record.id] for record in both if record.own_rule.revoked)
    lifted = [record for record in dict.fromkeys(revoked) if not record.own_rule.revoked]
    draft.add(*(decisions.revoke(record, RESTORE) for record in lifted))
    return incoming


def _report(draft: Draft, incoming: IncomingHousehold) -> Iterator[str]:
    household, roster = draft.household, draft.roster()
    rules = {
        name: household.rule_for(household.by_id[entry.person]) for name, entry in roster.items()
    }
    shut_out = [name for name, rule in rules.items() if rule.revoked or rule.schedule.is_over()]
    let_in = [
        f"{name} ({rule})" if rule.schedules else name
        for name, rule in rules.items()
        if name not in shut_out
    ]
    yield f"Lets in: {', '.join(let_in) or 'nobody'}"
    theirs = [(r, household.by_id[r.id]) for r in Household(incoming.history) if r.is_resident]
    groups = {
        "Revoked, or past their last date": shut_out,
        "Not restored, as they were erased": [old.name for old, now in theirs if now.erased],
        "Not restored, as a later model left them out": [
            now.name for _, now in theirs if now.removed and not now.erased
        ],
    }
    yield from (f"{label}: {', '.join(names)}" for label, names in groups.items() if names)
    summary = summarise(draft, incoming.history)
    yield from summary.notes + summary.problems
    if (
        draft.new_base
        and not draft.new_base.model.verification
        and draft.before.model.get("networks")
    ):
        yield "The door becomes LBP-only, as its verifier cannot recognise some of these people."
    if not draft.before.household.living:
        yield (
            "If anyone was revoked or erased after this backup was made, do that again, or sync "
            "with a door that has it."
        )


def _adopt_synced_doors(draft: Draft, incoming: IncomingHousehold) -> str:
    """Take over the backup's list of synced doors, and return a line for the owner.

    This door then listens on the broker for what those doors have taken away since the backup. They
    cannot trust this door's own messages until a sync gives them its new key.
    """
    draft.local.update(peers=incoming.peers, key=draft.before.local.get("key") or peers.new_key())
    names = " and ".join(incoming.peers)
    return f"Sync this door with {names} again. Until then, its revocations are not passed on."


def _replace_damaged_blobs(draft: Draft) -> None:
    """Treat each damaged blob as missing, so that the backup's copy is stored in its place."""
    both = read_blobs(draft.paths, sorted(draft.stored & draft.new_blobs.keys()))
    draft.stored -= {digest for digest, content in both if content is None}


def _prepare_files(
    draft: Draft, archive: Archive, incoming: IncomingHousehold, same_camera: bool
) -> None:
    """Write the backup's suspension, settings and log to a waiting folder. They are moved into
    place once the household has been saved."""
    paths, waiting = draft.paths, restored_files(draft.paths)
    draft.chores["restored"] = True
    try:
        private_folder(waiting.state)
        if SUSPENSION in archive.members and not paths.suspension.exists():
            write_private(waiting.suspension, archive.read(SUSPENSION))
        if OVERRIDES in archive.members:
            write_private(waiting.overrides, _overrides(paths, archive, same_camera))
        if LOG in archive.members:
            own = paths.audit_log.stat().st_size if paths.audit_log.exists() else 0
            if (
                shutil.disk_usage(paths.state).free
                < (needed := archive.size(LOG) + own) + SPARE_BYTES
            ):
                raise NotSavedError(paths.audit_log, f"it needs {needed // MB + 1} MB")
            draft.job.step("Restoring the log")
            archive.extract(LOG, waiting.audit_log)
            _prepare_log(draft, incoming)
    except OSError as error:
        raise NotSavedError(waiting.state, error.strerror) from error


def _prepare_log(draft: Draft, incoming: IncomingHousehold) -> None:
    log, own_names = restored_files(draft.paths).audit_log, draft.before.local["old_names"]
    is_new = not own_names and not draft.before.household.living
    if is_new:
        draft.local["old_names"] = incoming.old_names
    needs_ids = not is_new and incoming.old_names != own_names
    try:
        old_names = incoming.old_names if needs_ids else None
        log_merging.prepare(log, draft.paths.audit_log, old_names, draft.job.step)
    except CancelledError:
        raise
    except EdgefaceError as error:
        cause = "its log is damaged" if isinstance(error, DamagedLogError) else str(error)
        cause = cause.replace(str(log), "its log")
        raise InputError(f"This backup cannot be used, and nothing has changed: {cause}") from error


def _overrides(paths: Paths, archive: Archive, same_camera: bool) -> bytes:
    """The door's overrides, updated with the backup's.

    Settings that depend on the camera are taken only if the camera is the same. A door that has
    overrides of its own may have had its pictures turned off since, so they are not turned on.
    """
    settings: dict[str, object] = {}
    with suppress(OSError, ValueError, TypeError):
        settings |= json.loads(paths.overrides.read_bytes())
    has_own = paths.overrides.exists()
    with suppress(ValueError, AttributeError, RecursionError):
        for key, entry in json.loads(archive.read(OVERRIDES)).items():
            if has_own and key in ("snapshots", "pictures") and entry.get("value"):
                continue
            if same_camera or key not in (*CAMERA_KEYS, "region", "rotation", "mirrored"):
                settings[key] = entry
    return json.dumps(settings).encode()
