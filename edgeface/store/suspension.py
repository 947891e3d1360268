"""Whether face entry is suspended on this door. It is a file of its own, outside the database,
because an empty file can be made on a full disk."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import date, datetime, time, timedelta

from edgeface.common.files import locked, private_folder, sync_folder, write_private
from edgeface.config.file import Paths
from edgeface.errors import InputError
from edgeface.rules.decisions import COMMAND_LINE
from edgeface.rules.errors import NotYoursError
from edgeface.rules.hours import spell_date

VERSION = 2

type _Ends = dict[str, float | None]
"""For each party who has suspended face entry, the Unix time at which that ends, or None."""


def suspended_by(paths: Paths) -> set[str]:
    """Who has suspended face entry. Empty if it is not suspended."""
    return set(_read(paths))


def ends_at(paths: Paths) -> datetime | None:
    """None if it is not suspended, or will stay so until someone resumes."""
    ends = _read(paths)
    timed = [end for end in ends.values() if end is not None]
    return datetime.fromtimestamp(max(timed)) if timed and len(timed) == len(ends) else None


def next_end(paths: Paths) -> float | None:
    return min((end for end in _read(paths).values() if end is not None), default=None)


def suspend(paths: Paths, by: str, until: date | None = None) -> None:
    """`until` is a last day or an exact time. It applies to earlier suspensions too."""
    end = _end_of(until) if until else None
    with _file_lock(paths):
        ends = _read(paths) | {by: None}
        try:
            _write(paths, dict.fromkeys(ends, end) if end else ends)
        except OSError:
            os.close(os.open(paths.suspension, os.O_CREAT | os.O_TRUNC, 0o600))


def resume(paths: Paths, only_by: str | None = None) -> None:
    with _file_lock(paths):
        if only_by and suspended_by(paths) - {only_by}:
            raise NotYoursError("Face entry was suspended elsewhere, so it stays suspended.")
        _write(paths, {})


def drop_ended(paths: Paths, now: float) -> None:
    """Only the daemon calls this, as it knows whether the clock can be believed."""
    with _file_lock(paths):
        _write(paths, {by: end for by, end in _read(paths).items() if end is None or now < end})


def _end_of(until: date) -> float:
    try:
        next_day = datetime.combine(until + timedelta(days=1), time())
        end = until if isinstance(until, datetime) else next_day
        if end <= datetime.now():
            raise InputError(f"{spell_date(until)} has passed, so nothing was changed.")
        return end.timestamp()
    except (OverflowError, ValueError) as error:
        raise InputError(f"{spell_date(until)} is too far away.") from error


def _read(paths: Paths) -> _Ends:
    """An empty or damaged file counts as the owner's suspension, with no end."""
    if not os.path.lexists(paths.suspension):
        return {}
    with suppress(OSError, ValueError, LookupError, TypeError, AttributeError, OverflowError):
        stored = json.loads(paths.suspension.read_bytes())
        ends: _Ends = dict.fromkeys(map(str, stored["by"]))
        for by, end in stored.get("until", {}).items():
            ends[by] = datetime.fromtimestamp(end).timestamp()  # raises if it is not a time
        return ends or {COMMAND_LINE: None}
    return {COMMAND_LINE: None}


def _write(paths: Paths, ends: _Ends) -> None:
    if not ends:
        paths.suspension.unlink(missing_ok=True)
        return
    until = {by: end for by, end in ends.items() if end is not None}
    stored = {"version": VERSION, "by": sorted(ends), "until": until}
    write_private(paths.suspension, json.dumps(stored).encode())


@contextmanager
def _file_lock(paths: Paths) -> Iterator[None]:
    (lock := private_folder(paths.state) / ".suspension.lock").touch(mode=0o600)
    with locked(lock):
        yield
    sync_folder(paths.state)
