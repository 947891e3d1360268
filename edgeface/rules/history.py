"""A household is the set of changes that its owner has made, on any door.

A change is never edited. A later change replaces it, and can replace only changes that its own door
had seen. So two histories are merged by taking their union, with no need for clocks. `household.py`
works out what a history means.
"""

import hashlib
import json
import secrets
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum, auto
from typing import Any, NamedTuple, Self


class ChangeKind(StrEnum):
    """docs/reference/backup.md lists the fields of each kind's value."""

    NAME = auto()
    SCHEDULE = auto()
    REVOCATION = auto()
    REMOVAL = auto()
    ERASURE = auto()
    FACE = auto()
    TEMPLATES = auto()
    PHOTO = auto()
    SAME_PERSON = auto()
    LIKENESS = auto()


class Change(NamedTuple):
    id: str
    person: str
    kind: str
    value: dict[str, Any]

    @classmethod
    def new(cls, person: str, kind: ChangeKind, /, **value: Any) -> Self:
        return cls(new_id(), person, kind, value)

    @classmethod
    def derived(cls, person: str, kind: ChangeKind, /, **value: Any) -> Self:
        """A change whose id comes from its contents, so that two doors make the very same one."""
        return cls(derived_id(person, kind, value), person, kind, value)

    @property
    def key(self) -> str:
        """Changes of one person that have the same key are copies, and are replaced together."""
        return self.value.get("file") or self.value.get("key") or self.id


@dataclass(frozen=True)
class History:
    changes: Mapping[str, Change] = field(default_factory=dict)
    """By id, in the order in which this door learned of them."""

    replaced: frozenset[str] = frozenset()

    @classmethod
    def of(cls, *changes: Change, replacing: Iterable[Change] = ()) -> Self:
        return cls({each.id: each for each in changes}, frozenset(old.id for old in replacing))


def merge(*histories: History) -> History:
    """Restore, sync and deploy all merge by this. Order and repetition make no difference."""
    changes: dict[str, Change] = {}
    for history in histories:
        changes.update(history.changes)
    return History(changes, frozenset().union(*(history.replaced for history in histories)))


def new_id() -> str:
    return secrets.token_hex(8)


def derived_id(*facts: object) -> str:
    return hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()[:16]
