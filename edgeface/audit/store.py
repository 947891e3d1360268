"""The audit log's SQLite file.

It is opened for each write and for each page that is read, and uses a rollback journal. So it is
always one file, a slow reader never holds up the daemon, and it can be read on a full disk.
"""

import json
import logging
import math
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import chain
from pathlib import Path
from time import time_ns
from typing import NamedTuple

from edgeface.common.text import printable
from edgeface.errors import EdgefaceError
from edgeface.events import Kind

# Each step leads from one version of the schema to the next.
MIGRATIONS = (
    (
        """CREATE TABLE IF NOT EXISTS events (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            time REAL NOT NULL,
            event TEXT NOT NULL,
            person TEXT,
            reason TEXT,
            scores TEXT NOT NULL,
            model TEXT,
            source TEXT NOT NULL,
            simulated INTEGER NOT NULL,
            snapshot TEXT
        )""",
    ),
    (
        "ALTER TABLE events ADD COLUMN resembled TEXT",
        "ALTER TABLE events ADD COLUMN detail TEXT",
        "CREATE INDEX by_person ON events (person) WHERE person IS NOT NULL",
        "CREATE INDEX by_resembled ON events (resembled) WHERE resembled IS NOT NULL",
    ),
    (
        "ALTER TABLE events ADD COLUMN person_id TEXT",
        "ALTER TABLE events ADD COLUMN resembled_id TEXT",
        "CREATE INDEX by_person_id ON events (person_id) WHERE person_id IS NOT NULL",
        "CREATE INDEX by_resembled_id ON events (resembled_id) WHERE resembled_id IS NOT NULL",
    ),
)
VERSION = len(MIGRATIONS)
_NO_IDS = "NULL AS person_id, NULL AS resembled_id"
MISSING_COLUMNS = {1: f"NULL AS resembled, NULL AS detail, {_NO_IDS}", 2: _NO_IDS}
NOBODY = "-"  # in place of an id, for a name that nobody in the household had
NAME_COLUMNS = ("person", "resembled")
DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)


class Row(NamedTuple):
    id: int | None
    time: float
    """Unix time."""

    event: str
    person: str | None
    reason: str | None
    scores: str
    """A JSON object."""

    model: str | None
    source: str
    simulated: bool
    snapshot: str | None
    """The name of a folder among the snapshots."""

    resembled: str | None = None
    detail: str | None = None
    person_id: str | None = None
    resembled_id: str | None = None

    def readable_scores(self) -> dict[str, float] | None:
        """None if the cell is damaged."""
        try:
            scores = {stage: float(score) for stage, score in json.loads(self.scores).items()}
        except (ValueError, TypeError, AttributeError, OverflowError, RecursionError):
            return None
        return scores if all(map(math.isfinite, scores.values())) else None


class DamagedLogError(EdgefaceError):
    def __init__(self, path: Path, cause: object) -> None:
        super().__init__(
            f"The audit log {path} is damaged ({cause}). When the daemon next starts, it sets "
            "the file aside and begins a new one."
        )


def is_damage(error: Exception) -> bool:
    """Whether SQLite blames the file's contents, and not a full disk or another writer."""
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in DAMAGE


@contextmanager
def connect(path: Path, writing: bool = True) -> Iterator[sqlite3.Connection]:
    """The log, made if need be, in one transaction."""
    try:
        if not path.exists():
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            path.touch(mode=0o600)  # SQLite gives its journal the same mode
        with closing(sqlite3.connect(path)) as database, database:
            [version] = database.execute("PRAGMA user_version").fetchone()
            if version > VERSION:
                raise EdgefaceError(f"{path} was written by a later edgeface. Upgrade this one.")
            database.execute("PRAGMA synchronous = EXTRA")
            database.execute("PRAGMA secure_delete = ON")
            database.execute("PRAGMA temp_store = MEMORY")
            database.text_factory = lambda cell: cell.decode(errors="replace")
            # Read it without upgrading, which a full disk would prevent.
            if version in MISSING_COLUMNS and not writing:
                rows = f"SELECT *, {MISSING_COLUMNS[version]} FROM main.events"
                database.execute(f"CREATE TEMP VIEW events AS {rows}")
            elif version < VERSION:
                _migrate(database)
            yield database
    except (sqlite3.Error, OSError) as error:
        if is_damage(error):
            raise DamagedLogError(path, error) from error
        raise EdgefaceError(f"Cannot use the audit log {path}: {error}.") from error


def append(path: Path, rows: Iterable[Row], most_bytes: float = math.inf) -> None:
    """Add rows, and drop the oldest until the file fits."""
    with connect(path) as database:
        database.executemany(
            f"INSERT INTO events VALUES ({','.join('?' * len(Row._fields))})", rows
        )
        while _used_bytes(database) > most_bytes:
            dropped = database.execute(
                "DELETE FROM events"
                " WHERE id <= (SELECT min(id) + (max(id) - min(id)) / 20 FROM events)"
            )
            if not dropped.rowcount:
                break


def record_change(
    path: Path, by: str, what: str, person: str | None, person_id: str | None, detail: str | None
) -> None:
    record_changes(path, [(what, person, person_id)], by, detail)


def record_changes(
    path: Path, changes: Sequence[tuple[str, str | None, str | None]], by: str, detail: str | None
) -> None:
    """Each change is what happened, the person's name and their id.

    A failing log must not stop a revocation, so an error is only reported.
    """
    row = Row(
        None, time_ns() / 1e9, Kind.CHANGED, None, None, "{}", None, printable(by), False, None
    )
    row = row._replace(detail=detail and printable(detail))
    try:
        if changes:
            append(path, [row._replace(reason=w, person=n, person_id=i) for w, n, i in changes])
    except EdgefaceError as error:
        logging.getLogger(__name__).error("The change is made, but is not in the log. %s", error)


def drop_older(path: Path, time: float) -> None:
    with connect(path) as database:
        database.execute("DELETE FROM events WHERE time < ?", [time])


def verify(path: Path) -> None:
    with connect(path) as database:
        [verdict] = database.execute("PRAGMA quick_check(1)").fetchone()
    if verdict != "ok":
        raise DamagedLogError(path, verdict.splitlines()[-1])


def names_in(path: Path) -> list[str]:
    if not path.exists():
        return []
    with connect(path, writing=False) as database:
        return [name for column in NAME_COLUMNS for name in spellings(database, column)]


def spellings(database: sqlite3.Connection, column: str) -> list[str]:
    """The distinct names in a column. It jumps through the index, and so reads few rows."""
    names = database.execute(
        f"""WITH RECURSIVE names(name) AS (
            SELECT '' UNION ALL
            SELECT (SELECT min({column}) FROM events WHERE {column} > name)
            FROM names WHERE name IS NOT NULL
        ) SELECT name FROM names WHERE typeof(name) = 'text'"""
    )
    return [name for [name] in names if name]


def copy(path: Path, target: Path) -> None:
    """Copy the log as it is at one moment, whatever the daemon writes meanwhile."""
    with connect(path, writing=False) as database, closing(sqlite3.connect(target)) as copied:
        database.backup(copied)


def set_aside(path: Path) -> Path:
    """Keep a damaged log under another name, so that a new one begins."""
    kept = path.with_suffix(f".damaged-{time_ns() // 1_000_000}.sqlite")
    path.rename(kept)
    if (journal := Path(f"{path}-journal")).exists():
        journal.rename(f"{kept}-journal")
    return kept


def _migrate(database: sqlite3.Connection) -> None:
    database.execute("PRAGMA auto_vacuum = FULL")
    database.execute("BEGIN IMMEDIATE")
    # Another process may have migrated it by now.
    [version] = database.execute("PRAGMA user_version").fetchone()
    for statement in chain(*MIGRATIONS[version:]):
        database.execute(statement)
    database.execute(f"PRAGMA user_version = {VERSION}")
    database.commit()


def _used_bytes(database: sqlite3.Connection) -> int:
    return database.execute(
        "SELECT (page_count - freelist_count) * page_size"
        " FROM pragma_page_count, pragma_freelist_count, pragma_page_size"
    ).fetchone()[0]
