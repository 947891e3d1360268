"""Copying a household into an archive while the door runs."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO

from edgeface.audit import store as audit
from edgeface.common.files import draft_folder, remove
from edgeface.common.text import counted, printable
from edgeface.config.file import ConfigFile, Paths
from edgeface.errors import InputError
from edgeface.networks.catalogue import DEFAULTS
from edgeface.people import archive, photos
from edgeface.people.archive import network_member
from edgeface.people.backup_config import without_secrets
from edgeface.people.faces import KeptFaces
from edgeface.people.peers import peers_file
from edgeface.people.rulebook import read_rules
from edgeface.people.state import (
    kept_faces_folder,
    laid_out_in,
    state_lock,
)
from edgeface.people.store import (
    ModelStore,
)

ALL_NETWORKS = "networks/"

type Members = Iterator[tuple[str, bytes | Path]]


def write_backup(config: ConfigFile, store: ModelStore, file: IO[bytes]) -> list[str]:
    """Says what the archive holds, and what it lacks."""
    paths = store.paths
    settings, notes = without_secrets(config.tables)
    with store.claim(), draft_folder(paths.state) as draft:
        log = laid_out_in(draft).audit_log
        try:
            audit.copy(paths.audit_log, log)
            audit.verify(log)
        except audit.DamagedLogError:
            notes.append("The audit log was damaged, and is not in the backup.")
            remove(log)
        # The installer fetches the default networks again.
        household = dict(gather(store, set(map(network_member, DEFAULTS)), notes))
        own = (paths.suspension, paths.overrides, peers_file(paths), log)
        household |= {path.name: path for path in own if path.exists()}
        archive.pack(file, [(archive.CONFIG, settings.encode()), *household.items()], notes)
    count = sum(name.startswith("photos/") and photos.TRAINED not in name for name in household)
    model = "the model" if archive.MODEL in household else "no model"
    return [
        f"It holds the config, the rules, {model}, {counted(count, 'photo')} and the log.",
        *notes,
    ]


def gather(store: ModelStore, leave_out: Collection[str], notes: list[str]) -> Members:
    """Under a claim: the rules, faces and photos, by their names in an archive."""
    from edgeface.networks.files import locate

    paths, model = store.paths, None
    with state_lock(paths):  # these agree with each other only under the lock
        core = {archive.RULES: read_rules(paths.rules).encode()}
        for file in KeptFaces(paths).files():
            core[f"faces/{file}"] = (kept_faces_folder(paths) / file).read_bytes()
        try:
            if model := store.load():
                core[archive.MODEL] = paths.model.read_bytes()
        except InputError as error:
            notes.append(f"The model is left out: {error}")
    yield from core.items()
    for network in model.networks if model and ALL_NETWORKS not in leave_out else ():
        if network_member(network) not in leave_out:
            yield network_member(network), locate(network, paths.model.parent)
    for name, path in photo_members(paths):
        if not _is_text(name):
            notes.append(f"{printable(name)} is left out: its name is not UTF-8.")
        elif not archive.can_hold(name, path.stat().st_size):
            notes.append(f"{name} is left out: it is too large.")
        elif name not in leave_out:
            yield name, path


def photo_members(paths: Paths) -> Iterator[tuple[str, Path]]:
    for person, folder in photos.photo_folders(paths).items():
        for file in [*photos.files_in(folder), photos.TRAINED]:
            if (folder / file).exists():
                yield f"photos/{person}/{file}", folder / file


def _is_text(name: str) -> bool:
    with suppress(UnicodeEncodeError):
        return bool(name.encode())
    return False
