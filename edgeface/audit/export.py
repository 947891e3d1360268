"""Rows of the audit log as text, JSON and CSV."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator
from datetime import datetime
from functools import lru_cache
from pathlib import Path

from edgeface.audit.search import Search
from edgeface.audit.snapshots import Snapshots
from edgeface.audit.store import Row
from edgeface.common.text import describe_event, printable
from edgeface.events import Kind

CSV_COLUMNS = [column for column in Row._fields if not column.endswith("_id")]
# The byte-order mark tells a spreadsheet that the names are UTF-8.
CSV_HEADING = "\N{ZERO WIDTH NO-BREAK SPACE}" + ",".join(CSV_COLUMNS) + "\r\n"
LATEST_TIME = 1e11  # in the year 5138
NOT_TEXT = re.compile(
    r"(?i)true|false|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[ ./-]*\d[\d ,./-]*"
)


def as_text(rows: Iterable[Row], snapshots: Path) -> str:
    def line(row: Row) -> str:
        notes = [f"resembled {row.resembled}"] if row.resembled else []
        if row.detail:
            notes.append(row.detail.removesuffix("."))
        if row.event == Kind.CHANGED:
            notes.append(f"by {row.source}")
        if (scores := row.readable_scores()) is None:
            notes.append("scores damaged")
        else:
            notes += [f"{stage} {score:.2f}" for stage, score in scores.items()]
        if row.simulated:
            notes.append("simulated")
        if row.snapshot and Snapshots(snapshots).pictures(row.snapshot):
            notes.append(str(snapshots / row.snapshot))
        what = describe_event(row.event, row.person, row.reason)
        when = moment(row).isoformat(" ", "seconds")
        return f"{row.id:>6}  {when}  {what}  {printable(', '.join(notes))}".rstrip() + "\n"

    return "".join(map(line, rows))


def as_json(rows: Iterable[Row]) -> str:
    def line(row: Row) -> str:
        readable = {
            "time": _zoned_time(row),
            "scores": row.readable_scores(),
            "simulated": bool(row.simulated),
        }
        return json.dumps(row._asdict() | readable) + "\n"

    return "".join(map(line, rows))


def as_csv(rows: Iterable[Row]) -> str:
    sheet = io.StringIO()
    csv.writer(sheet).writerows(
        (
            *(row.id, _zoned_time(row), _cell(row.event), _cell(row.person), _cell(row.reason)),
            row.scores if row.scores.startswith("{") else _cell(row.scores),
            *(row.model, _cell(row.source), row.simulated, row.snapshot),
            *(_cell(row.resembled), _cell(row.detail)),
        )
        for row in rows
    )
    return sheet.getvalue()


def csv_chunks(search: Search) -> Iterator[bytes]:
    """A whole CSV file, a page of rows at a time."""
    yield CSV_HEADING.encode()
    for rows in search.pages():
        yield as_csv(rows).encode()


def moment(row: Row) -> datetime:
    """The row's local time, or 1970 if that cell is damaged."""
    return datetime.fromtimestamp(row.time if 0 <= row.time < LATEST_TIME else 0)


def _zoned_time(row: Row) -> str:
    return moment(row).astimezone().isoformat(timespec="milliseconds")


@lru_cache(maxsize=1024)
def _cell(text: str | None) -> str | None:
    """An apostrophe goes in front of what a spreadsheet would run, or turn into a number."""
    if not text:
        return text
    text = printable(text)
    # Where the separator is a semicolon, a formula could start a cell of its own.
    for sign in "=+-@":
        text = text.replace(f";{sign}", f";'{sign}")
    is_plain = (text[0].isalpha() or text[0] == "/") and not NOT_TEXT.fullmatch(text)
    return text if is_plain else f"'{text}"
