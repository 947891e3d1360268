"""Packing a household into an archive while the door runs."""

import json
from collections.abc import Collection, Iterator
from itertools import chain
from pathlib import Path
from typing import IO

from edgeface.audit import store as audit
from edgeface.common.files import draft_folder, remove
from edgeface.common.text import counted
from edgeface.config.file import ConfigFile
from edgeface.control.jobs import Job
from edgeface.moving import archive
from edgeface.moving.archive import network_member
from edgeface.moving.backup_config import without_secrets
from edgeface.moving.encoding import encode_history
from edgeface.networks.catalogue import DEFAULTS, Network
from edgeface.networks.files import locate
from edgeface.rules.errors import DamagedStoreError
from edgeface.store import database
from edgeface.store.draft import Draft
from edgeface.store.opening import changing

type Members = Iterator[tuple[str, bytes | Path]]


def write_backup(config: ConfigFile, file: IO[bytes], job: Job) -> list[str]:
    """Returns lines on what the archive holds and lacks. A damaged household is refused."""
    paths = config.paths()
    settings, notes = without_secrets(config.tables)
    with changing(paths, job) as draft, draft_folder(paths.state) as folder:
        database.verify(paths)
        job.step("Copying the log")
        try:
            audit.copy(paths.audit_log, log := folder / archive.LOG)
            audit.verify(log)
        except audit.DamagedLogError:
            notes.append("The audit log was damaged, and is not in the backup.")
            remove(log)
        own = ((path.name, path) for path in (paths.suspension, paths.overrides, log))
        # The installer fetches the default networks again.
        household = household_members(draft, leave_out=set(map(network_member, DEFAULTS)))
        first = [(archive.CONFIG, settings.encode())]
        archive.pack(file, chain(first, household, (m for m in own if m[1].exists())), notes)
        job.begin_saving()
    people = counted(len(draft.before.roster), "person", "people")
    photos = counted(sum(len(record.photos) for record in draft.household), "photo")
    return [f"It holds the config, the rules, {people}, {photos} and the log.", *notes]


def household_members(draft: Draft, leave_out: Collection[str]) -> Members:
    """The household's files, named as in an archive. Each blob is checked against its digest."""
    contents, paths = draft.before, draft.paths
    own = {key: contents.local[key] for key in ("old_names", "peers")}
    yield archive.HOUSEHOLD, json.dumps(encode_history(contents.history) | own).encode()
    if contents.model and archive.MODEL not in leave_out:
        yield archive.MODEL, draft.blob(contents.model["blob"])
        for network in (Network(*each) for each in contents.model["networks"]):
            if network_member(network) not in leave_out:
                yield network_member(network), locate(network, paths.model.parent)
    available = contents.household.blobs() & draft.stored
    digests = sorted(each for each in available if archive.blob_member(each) not in leave_out)
    for done, (digest, content) in enumerate(database.read_blobs(paths, digests)):
        if content is None:
            raise DamagedStoreError(paths.database, "a photo or a template in it is damaged")
        if not done % database.BLOBS_AT_ONCE:
            draft.job.step("Packing photos and templates", done, len(digests))
        yield archive.blob_member(digest), content
