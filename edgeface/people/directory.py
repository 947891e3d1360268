"""Looking people up in the household, by name or id, for the owner."""

import os
from contextlib import suppress
from datetime import datetime
from functools import cached_property
from pathlib import Path

from edgeface.common.names import closest_name
from edgeface.config.file import Paths
from edgeface.people.person import Person, Photo
from edgeface.rules import decisions
from edgeface.rules.errors import UnknownPersonError
from edgeface.rules.history import ChangeKind, History, merge
from edgeface.rules.household import Record
from edgeface.store import learned
from edgeface.store.copies import folder_of
from edgeface.store.database import Database, read
from edgeface.store.opening import current, is_behind, preview


class Directory:
    """The household at one moment. With `other_model`, it is shown as it would be if that model
    replaced the door's."""

    def __init__(self, paths: Paths, other_model: Path | None = None) -> None:
        self._paths, self._draft = paths, None
        # Root may be listing a model of its own, and must leave no file in the service's folder.
        is_ours = os.path.exists(paths.state) and paths.state.stat().st_uid == os.geteuid()  # noqa: PTH110
        self.contents = current(paths) if is_ours else read(paths)
        self.household, self.roster = self.contents.household, self.contents.roster
        if other_model or (not self.contents.local and is_behind(paths, self.contents)):
            from edgeface.model import artifact

            model = artifact.load(other_model) if other_model else None
            self._draft, self.roster = preview(paths, model)
            self.household = self._draft.household
        self._in_model = {entry.person for entry in self.roster.values()}

    def everyone(self) -> list[Person]:
        """The model's people, then those who only have photos or a rule."""
        records = [record for record in self.household.living if record.is_listed]
        return sorted(map(self.describe, records), key=lambda person: not person.in_model)

    def find(self, name: str, former: bool = False) -> Record:
        """By name or id, and with `former` also by an earlier name. A similar name is only
        suggested, so that a typing mistake never looks like a successful revocation."""
        household = self.household
        renamed = household.formerly_named(name)
        found = household.by_id.get(name) or household.named(name)
        found = found or household.named(name, household.erased)
        if found := found or (renamed if former else None):
            return found
        listed = [record.name for record in household.living if record.is_listed]
        raise UnknownPersonError(name, renamed.name if renamed else closest_name(name, listed))

    def describe(self, record: Record) -> Person:
        others = [other for _, other in self.household.bindings(record)]
        portrait = next((file for file in record.photos if file.endswith(".jpg")), None)
        revocations = [c for each in (record, *others) for c in each.all(ChangeKind.REVOCATION)]
        revocations += [
            face for face in record.all(ChangeKind.FACE) if face.value["generation"] > 0
        ]
        return Person(
            record.id,
            record.name,
            record.is_resident and record.id in self._in_model,
            self.household.rule_for(record),
            () if record.own_rule.revoked else tuple(others),
            len(record.photos),
            folder_of(self._paths, record) / portrait if portrait else None,
            self._learned.get(record.id, 0),
            frozenset(change.key for change in revocations),
        )

    def photos(self, record: Record) -> list[Photo]:
        folder, photos = folder_of(self._paths, record), []
        present = [face.id for face in record.faces[:1] if record.is_resident]
        for file, photo in record.photos.items():
            taken = datetime.fromtimestamp(0)
            with suppress(ValueError, OverflowError, OSError):
                taken = datetime.fromtimestamp(photo.value["taken"])
            photos.append(Photo(file, folder / file, photo.value["face"] in present, taken))
        return photos

    def store_if_new(self, record: Record, database: Database) -> None:
        """Store someone who is only in the other model, without adding them to the door's own."""
        if self._draft and record.id not in database.contents().household.by_id:
            database.add(merge(History.of(*record.changes), decisions.remove(record)))
            digests = [change.value["blob"] for change in record.all(ChangeKind.TEMPLATES)]
            database.put_blobs((digest, self._draft.blob(digest)) for digest in digests)

    @cached_property
    def _learned(self) -> dict[str, int]:
        return learned.counts(self._paths)
