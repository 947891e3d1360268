"""Finding rows in the audit log."""

import math
import re
import sqlite3
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path

from edgeface.audit.names import Names
from edgeface.audit.store import NAME_COLUMNS, Row, connect, spellings
from edgeface.common.names import name_key
from edgeface.errors import InputError
from edgeface.events import Kind

VISITS = (Kind.GRANTED, Kind.DENIED)
LAST_ID = 2**63 - 1
# A damaged cell can hold a value of any type.
NUMBERS = {"id": "id", "time": "CAST(time AS REAL)", "simulated": "simulated IS TRUE"}
READABLE = ",".join(NUMBERS.get(name, f"CAST({name} AS TEXT)") for name in Row._fields)
PAGE_ROWS = 2000
FOLLOW_SECONDS = 0.25
UNIT_SECONDS = {"m": 60, "h": 3600, "d": 86_400, "w": 604_800}


@dataclass(frozen=True)
class Search:
    path: Path
    person: str | None = None
    """A name or an id. It finds rows about that person, and about faces that resembled them."""

    events: Sequence[str] = ()
    since: float = -math.inf
    until: float = math.inf
    names: Names = field(default_factory=Names)

    def pages(self, last: int | None = None, follow: bool = False) -> Iterator[list[Row]]:
        """The matching rows, oldest first: all of them, or the `last` few."""
        after = 0
        if last is not None and (earlier := self._select(0, f"DESC LIMIT 1 OFFSET {last:d}")):
            after = earlier[0].id or 0
        file = self._file()
        while True:
            while rows := self._select(after, f"LIMIT {PAGE_ROWS}"):
                yield rows
                after = rows[-1].id or 0
            if not follow:
                return
            time.sleep(FOLLOW_SECONDS)
            if self._file() != file:  # a damaged log was set aside, and the ids begin again
                file, after = self._file(), 0

    def newest(self, limit: int, before: int | None = None) -> list[Row]:
        """A page of the matching rows, newest first. `before` is the last id of the page before."""
        return self._select(0, f"DESC LIMIT {limit:d}", before)

    def following(self, number: int, limit: int) -> list[Row]:
        """The first matching rows after the one with this id."""
        return self._select(number, f"LIMIT {limit:d}")

    def row(self, number: int) -> Row | None:
        rows = self._select(number - 1, "LIMIT 1", number + 1) if 0 < number < LAST_ID else []
        return rows[0] if rows else None

    def _file(self) -> int | None:
        return self.path.stat().st_ino if self.path.exists() else None

    def _select(self, after: int, order: str, before: int | None = None) -> list[Row]:
        if not self.path.exists():
            return []
        tests = ["id > ? AND id < ? AND time >= ? AND time < ?"]
        values: list[object] = [after, min(before or LAST_ID, LAST_ID), self.since, self.until]
        if self.events:
            tests.append(_among("event", self.events))
            values += self.events
        where = " AND ".join(tests)
        with connect(self.path, writing=False) as database:
            if self.person is not None:
                if not (matches := self._matches(database, self.person)):
                    return []
                # One query for each index. Joined with OR, they would scan the whole log.
                parts = (f"SELECT id FROM events WHERE {where} AND {test}" for test, _ in matches)
                numbers = f"{' UNION '.join(parts)} ORDER BY id {order}"
                where, order = f"id IN ({numbers})", "DESC" if order.startswith("DESC") else ""
                values = [each for _, value in matches for each in (*values, value)]
            query = f"SELECT {READABLE} FROM events WHERE {where} ORDER BY id {order}"
            return [
                self.names.up_to_date(Row._make(row)) for row in database.execute(query, values)
            ]

    def _matches(self, database: sqlite3.Connection, person: str) -> list[tuple[str, str]]:
        """Each way in which a row can be about this person: a test in SQL, and its one value."""
        ids, names = self.names.select(person)
        keys, matches = set(map(name_key, names)), []
        for column in NAME_COLUMNS:
            matches += [(f"{column}_id = ?", each) for each in ids]
            by_name = f"{column} = ?" + (f" AND +{column}_id IS NULL" if ids else "")
            old = (each for each in spellings(database, column) if name_key(each) in keys)
            matches += [(by_name, each) for each in old]
        return matches


def _among(column: str, choices: Sequence[str]) -> str:
    return f"{column} IN ({','.join('?' * len(choices))})"


def parse_moment(text: str, end_of_day: bool = False) -> float:
    """Unix time from `2027-03-01`, `2027-03-01 18:30` or an age such as `12h`."""
    if match := re.fullmatch(r"(\d{1,6}) ?([mhdw])", text):
        return time.time() - int(match[1]) * UNIT_SECONDS[match[2]]
    try:
        moment = datetime.fromisoformat(text)
        whole_day = end_of_day and len(text) <= len("2027-03-01")
        return (moment + timedelta(days=whole_day)).timestamp()
    except (ValueError, OverflowError) as error:
        raise InputError(
            f"{text!r} is not a time. Write 2027-03-01, '2027-03-01 18:30', or an age such as "
            "30m, 12h, 7d or 4w."
        ) from error
