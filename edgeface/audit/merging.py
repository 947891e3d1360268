"""Restoring a log: this door's rows are added to the backup's file, which then takes its place.

SQLite does the work on the disk, so memory does not grow with the log.
"""

import sqlite3
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from pathlib import Path

from edgeface.audit.store import (
    NAME_COLUMNS,
    NOBODY,
    DamagedLogError,
    Row,
    connect,
    set_aside,
    verify,
)
from edgeface.common.names import name_key
from edgeface.common.progress import Progress, silent

PAGE_ROWS = 20_000
UNNUMBERED = ",".join(Row._fields[1:])


def prepare(
    restored: Path, own: Path, old_names: Mapping[str, str] | None, progress: Progress = silent
) -> None:
    """Do the slow part of the merge, which also needs disk space, on the `restored` file.

    `old_names` gives an id for each name in those rows of the backup that have no id. It is None if
    those names mean the same people as in this door's log.
    """
    verify(restored)
    has_rows = False
    with suppress(DamagedLogError):  # it is set aside in the end
        if own.exists():
            verify(own)
            has_rows = True
    with connect(restored) as database:
        database.executescript("PRAGMA journal_mode = OFF; PRAGMA temp_store = FILE")
        if has_rows:
            database.execute("ATTACH ? AS own", [str(own)])
        if old_names is not None:
            ids = {name_key(name): person for name, person in old_names.items()}
            database.create_function("id_of", 1, lambda name: ids.get(name_key(str(name)), NOBODY))
            for column in NAME_COLUMNS:
                database.execute(
                    f"UPDATE main.events SET {column}_id = id_of({column})"
                    f" WHERE {column} IS NOT NULL AND {column}_id IS NULL"
                )
        database.execute("DROP TABLE IF EXISTS main.copied")
        database.execute("CREATE TABLE main.copied AS SELECT 0 AS up_to")
        if has_rows:
            _add_own_rows(database, progress)


def put_in_place(restored: Path, own: Path) -> None:
    """Add the rows written since `prepare`, and replace the door's log. It is safe to repeat."""
    with ExitStack() as held:
        try:
            verify(own)
            live = held.enter_context(connect(own))
            live.execute("BEGIN IMMEDIATE")  # nobody writes to the old file from here on
        except DamagedLogError:
            set_aside(own)
            live = held.enter_context(connect(own))
        with connect(restored) as database:
            database.execute("BEGIN")
            if database.execute("SELECT 1 FROM sqlite_master WHERE name = 'copied'").fetchone():
                [up_to] = database.execute("SELECT up_to FROM copied").fetchone()
                rows = live.execute(f"SELECT {UNNUMBERED} FROM events WHERE id > ?", [up_to])
                marks = ",".join("?" * len(Row._fields[1:]))
                database.executemany(f"INSERT INTO events ({UNNUMBERED}) VALUES ({marks})", rows)
                database.execute("DROP TABLE copied")
        restored.replace(own)


def _add_own_rows(database: sqlite3.Connection, progress: Progress) -> None:
    """A row that both logs have is kept once. The rows are copied a page at a time, so that the
    daemon can write to its log meanwhile."""
    database.execute("CREATE TEMP TABLE known AS SELECT time, event FROM main.events")
    database.execute("CREATE INDEX temp.by_time ON known (time, event)")
    [last] = database.execute("SELECT coalesce(max(id), 0) FROM own.events").fetchone()
    after = 0
    while after < last:
        progress("Merging the logs", after, last)
        [first] = database.execute(
            "SELECT min(id) FROM own.events WHERE id > ?", [after]
        ).fetchone()
        after = min((first or last) + PAGE_ROWS, last)
        database.execute(
            f"INSERT INTO main.events ({UNNUMBERED}) SELECT {UNNUMBERED} FROM own.events AS row"
            " WHERE id BETWEEN ? AND ? AND NOT EXISTS"
            " (SELECT 1 FROM known WHERE time = row.time AND event = row.event) ORDER BY id",
            [first, after],
        )
        database.commit()
    database.execute("UPDATE main.copied SET up_to = ?", [last])
