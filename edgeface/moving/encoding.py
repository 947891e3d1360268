"""A history as JSON, for an archive or a message. What comes from elsewhere is checked."""

import re
from types import NoneType
from typing import Any

from edgeface.errors import InputError
from edgeface.rules.history import Change, ChangeKind, History
from edgeface.rules.schedule import Schedule

_MAYBE = (str, NoneType)
# What each kind's value must have.
FIELDS: dict[str, dict[str, Any]] = {
    ChangeKind.NAME: {"name": str},
    ChangeKind.SCHEDULE: {"limits": dict},
    ChangeKind.REVOCATION: {"by": str},
    ChangeKind.REMOVAL: {},
    ChangeKind.ERASURE: {},
    ChangeKind.FACE: {"generation": int, "source": str, "deletes": list},
    ChangeKind.TEMPLATES: {
        "face": str,
        "blob": str,
        "size": int,
        "verifier": _MAYBE,
        "trained": _MAYBE,
    },
    ChangeKind.PHOTO: {"face": _MAYBE, "blob": _MAYBE, "size": int, "file": str, "taken": int},
    ChangeKind.SAME_PERSON: {"as": str},
    ChangeKind.LIKENESS: {"to": str, "face": _MAYBE},
}
ID = re.compile(r"[0-9a-f]{16}")
FILE_NAME = re.compile(r"[^./\0][^/\0]{0,254}")


def encode_history(history: History) -> dict[str, Any]:
    return {"changes": list(history.changes.values()), "replaced": sorted(history.replaced)}


def decode_history(stored: dict[str, Any]) -> History:
    """Raises ValueError, LookupError or TypeError if this is not a valid history."""
    changes = {row[0]: _checked(Change(*row)) for row in stored["changes"]}
    return History(changes, frozenset(stored["replaced"]).intersection(changes))


def _checked(change: Change) -> Change:
    value = change.value
    is_sound = (
        ID.fullmatch(change.id)
        and ID.fullmatch(change.person)
        and isinstance(value, dict)
        and all(isinstance(value[key], kind) for key, kind in FIELDS[change.kind].items())
        and isinstance(change.key, str)
        and FILE_NAME.fullmatch(value.get("file", "none"))
        and all(map(ID.fullmatch, value.get("deletes", ())))
    )
    if not is_sound:
        raise ValueError(f"its change {change.id[:20]!r} makes no sense")
    if change.kind == ChangeKind.SCHEDULE:
        try:
            Schedule.decode(**value["limits"])
        except InputError as error:
            raise ValueError(error) from error
    return change
