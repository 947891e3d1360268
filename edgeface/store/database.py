"""`household.sqlite`, which holds the history, templates and photos, and this door's own data.

It is opened for each use, and has a rollback journal that is deleted at each commit. So it is
always one file, it can be read on a full disk, and what is deleted is overwritten with zeros.
"""

import json
import os
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import batched
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

from edgeface.audit.names import Names
from edgeface.audit.store import is_damage
from edgeface.common.files import private_folder
from edgeface.config.file import Paths
from edgeface.control.channel import sha256
from edgeface.errors import EdgefaceError
from edgeface.rules.errors import DamagedStoreError, NotSavedError
from edgeface.rules.history import Change, History, merge, new_id
from edgeface.rules.household import Household

VERSION = 1
TABLES = (
    "changes (id TEXT UNIQUE NOT NULL, person TEXT, kind TEXT, value TEXT)",
    "replaced (id TEXT PRIMARY KEY) WITHOUT ROWID",
    "blobs (digest TEXT PRIMARY KEY, content BLOB NOT NULL)",
    "learned (person TEXT PRIMARY KEY, count INTEGER NOT NULL, content BLOB NOT NULL)",
    "local (key TEXT PRIMARY KEY, value TEXT NOT NULL)",
)
MOST_REMEMBERED = 8  # how many databases' contents are cached in memory
BLOBS_AT_ONCE = 50
WAIT_SECONDS = 30.0  # how long to wait for another writer

MARKER = b'{"version": 3, "moved_to": "household.sqlite"}'
"""What `people.json` holds once the database exists. An older release cannot read it, and so opens
for nobody. It also shows that a missing database was lost, and not just never made."""


class RosterEntry(NamedTuple):
    """Whom one name in a model stands for."""

    person: str
    templates: str
    """The digest of their templates."""


@dataclass(frozen=True)
class Contents:
    """The database at one moment, without its blobs."""

    history: History = field(default_factory=History)

    local: dict[str, Any] = field(default_factory=dict)
    """This door's own data, which docs/reference/people.md lists. Empty before the first save."""

    @cached_property
    def household(self) -> Household:
        return Household(self.history)

    def with_local(self, local: dict[str, Any]) -> "Contents":
        changed = Contents(self.history, local)
        vars(changed)["household"] = self.household  # reused, as it takes a while to work out
        return changed

    @property
    def model(self) -> dict[str, Any]:
        """The model's `blob`, `checksum`, `roster` and `networks`, and the templates it `takes`."""
        return self.local.get("model") or {}

    @property
    def names_in_log(self) -> Names:
        """What the audit log needs in order to show each row under the person's present name."""
        by_id = self.household.by_id
        return Names(
            {person: record.name for person, record in by_id.items()},
            {person: record.ids for person, record in by_id.items()},
            frozenset(person for person, record in by_id.items() if record.erased),
            self.local.get("old_names", {}),
        )

    @cached_property
    def roster(self) -> dict[str, RosterEntry]:
        """The people in the stored model, by name."""
        return {name: RosterEntry(*entry) for name, entry in self.model.get("roster", {}).items()}


class Database:
    """The database during one transaction."""

    def __init__(self, connection: sqlite3.Connection, path: Path) -> None:
        self.execute, self._path = connection.execute, path
        self._execute_many = connection.executemany

    def contents(self) -> Contents:
        local = {key: json.loads(value) for key, value in self.execute("SELECT * FROM local")}
        known = _last_read.get(self._path)
        if known and known.local.get("revision") == local.get("revision"):
            return known if known.local == local else self._remember(known.with_local(local))
        rows = self.execute("SELECT * FROM changes ORDER BY rowid").fetchall()
        values = json.loads(f"[{','.join(row[3] for row in rows)}]")  # quicker than one by one
        changes = {
            row[0]: Change(row[0], row[1], row[2], value)
            for row, value in zip(rows, values, strict=True)
        }
        replaced = frozenset(each for [each] in self.execute("SELECT id FROM replaced"))
        contents = Contents(History(changes, replaced), local)
        for record in contents.household:  # a damaged value must fail now, not during a visit
            _ = record.own_rule, record.faces
        return self._remember(contents)

    def add(self, history: History) -> None:
        """Store whatever part of this history is not stored yet."""
        before = self.contents()
        new = [c for c in history.changes.values() if c.id not in before.history.changes]
        replaced = history.replaced - before.history.replaced
        if new or replaced:
            rows = [(*change[:3], json.dumps(change.value)) for change in new]
            self._execute_many("INSERT INTO changes VALUES (?,?,?,?)", rows)
            self._execute_many("INSERT INTO replaced VALUES (?)", [(each,) for each in replaced])
            self.set_local(revision=(revision := new_id()))
            after = merge(before.history, History({change.id: change for change in new}, replaced))
            self._remember(Contents(after, before.local | {"revision": revision}))

    def _remember(self, contents: Contents) -> Contents:
        if len(_last_read) >= MOST_REMEMBERED:
            _last_read.clear()
        _last_read[self._path] = contents
        return contents

    def set_local(self, **values: Any) -> None:
        rows = [(key, json.dumps(value)) for key, value in values.items()]
        self._execute_many("INSERT OR REPLACE INTO local VALUES (?,?)", rows)

    def digests(self) -> set[str]:
        return {digest for [digest] in self.execute("SELECT digest FROM blobs")}

    def blob(self, digest: str) -> bytes:
        row = self.execute("SELECT content FROM blobs WHERE digest = ?", [digest]).fetchone()
        if not row or sha256(row[0]) != digest:
            raise DamagedStoreError(self._path, "a photo or a template in it is damaged")
        return row[0]

    def put_blobs(self, blobs: Iterable[tuple[str, bytes]]) -> None:
        self._execute_many("INSERT OR REPLACE INTO blobs VALUES (?,?)", blobs)

    def delete_blobs(self, digests: Iterable[str]) -> None:
        self._execute_many("DELETE FROM blobs WHERE digest = ?", [(each,) for each in digests])

    def put_learned(self, person: str, count: int, content: bytes) -> None:
        self.execute("REPLACE INTO learned VALUES (?,?,?)", [person, count, content])

    def delete_learned(self, people: Iterable[str]) -> None:
        self._execute_many("DELETE FROM learned WHERE person = ?", [(each,) for each in people])


_last_read: dict[Path, Contents] = {}


@contextmanager
def transaction(paths: Paths, writing: bool = True) -> Iterator[Database]:
    """Keep each transaction short, because a revocation has to wait for it."""
    path = paths.database
    try:
        if writing and not os.path.lexists(path):
            private_folder(paths.state)
            path.touch(mode=0o600)  # SQLite gives its journal the same mode
        address = f"file://{quote(bytes(path.absolute()))}?mode=rw"  # as_uri would import ssl
        with closing(
            sqlite3.connect(address, timeout=WAIT_SECONDS, uri=True, autocommit=True)
        ) as db:
            if writing:
                db.executescript(
                    "PRAGMA synchronous = EXTRA; PRAGMA secure_delete = ON;"
                    "PRAGMA temp_store = MEMORY; PRAGMA cache_spill = OFF"
                )
                if not path.stat().st_size:
                    db.execute("PRAGMA auto_vacuum = FULL")
            db.execute("BEGIN IMMEDIATE" if writing else "BEGIN")
            [version] = db.execute("PRAGMA user_version").fetchone()
            if version > VERSION:
                raise EdgefaceError(f"{path} was written by a later edgeface. Upgrade this one.")
            if not version:
                for table in TABLES:
                    db.execute(f"CREATE {'' if writing else 'TEMP'} TABLE {table}")
                if writing:
                    db.execute(f"PRAGMA user_version = {VERSION}")
            yield Database(db, path)
            db.execute("COMMIT")
    except (sqlite3.Error, OSError) as error:
        if is_damage(error):
            raise DamagedStoreError(path, error) from error
        if writing:
            raise NotSavedError(path, getattr(error, "strerror", None) or error) from error
        raise EdgefaceError(f"{path} cannot be read now ({error}).") from error


def read(paths: Paths) -> Contents:
    """The database as it is now. To import new files first, use `opening.current`."""
    was_set_up, contents = False, Contents()
    with suppress(OSError), paths.old_rules.open("rb") as file:
        was_set_up = file.read(len(MARKER) + 1) == MARKER
    if os.path.lexists(paths.database):
        with transaction(paths, writing=False) as database:
            try:
                contents = database.contents()
            except (ValueError, TypeError, LookupError, AttributeError) as error:
                raise DamagedStoreError(paths.database, "a row makes no sense") from error
    if was_set_up and not contents.local:
        raise DamagedStoreError(paths.database, "it is missing or empty")
    return contents


def read_blob(paths: Paths, digest: str) -> bytes:
    with transaction(paths, writing=False) as database:
        return database.blob(digest)


def read_blobs(paths: Paths, digests: Sequence[str]) -> Iterator[tuple[str, bytes | None]]:
    """Each digest with its content, or with None if that is missing or damaged.

    They are read a few at a time, so that no writer has to wait long.
    """
    for batch in batched(digests, BLOBS_AT_ONCE, strict=False):
        found: dict[str, bytes | None] = dict.fromkeys(batch)
        with transaction(paths, writing=False) as database:
            for digest in batch:
                with suppress(DamagedStoreError):
                    found[digest] = database.blob(digest)
        yield from ((digest, found[digest]) for digest in batch)


def stored_digests(paths: Paths) -> set[str]:
    if not os.path.lexists(paths.database):
        return set()
    with transaction(paths, writing=False) as database:
        return database.digests()


def verify(paths: Paths) -> None:
    with transaction(paths, writing=False) as database:
        [verdict] = database.execute("PRAGMA quick_check(1)").fetchone()
    if verdict != "ok":
        raise DamagedStoreError(paths.database, verdict.splitlines()[-1])
