"""Whom a row of the log is about. A row holds an id, and the name that the person had then."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from edgeface.audit.store import Row
from edgeface.common.names import name_key


@dataclass(frozen=True)
class Names:
    present: Mapping[str, str] = field(default_factory=dict)
    """Each person's present name, by id."""

    ids: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """Maps each of a person's ids to all of their ids."""

    erased: frozenset[str] = frozenset()

    old: Mapping[str, str] = field(default_factory=dict)
    """An id for each name in the rows that were written before people had ids."""

    def select(self, person: str) -> tuple[list[str], list[str]]:
        """What to search for, given an id or a name: that person's ids, and the names that they
        have in rows without an id."""
        key = name_key(person)
        named = [each for each, name in self.present.items() if name_key(name) == key]
        found = [each for each in named if each not in self.erased] or named
        ids = list(self.ids.get(person, found))
        is_free = key not in self._old_by_key or not ids
        return ids, self.old_names_of(ids) + [person] * is_free

    def old_names_of(self, ids: Collection[str]) -> list[str]:
        return [name for name, person in self.old.items() if person in ids]

    def up_to_date(self, row: Row) -> Row:
        if not (row.person or row.resembled):
            return row
        person, person_id = self._now(row.person, row.person_id)
        resembled, resembled_id = self._now(row.resembled, row.resembled_id)
        return row._replace(
            person=person, resembled=resembled, person_id=person_id, resembled_id=resembled_id
        )

    def _now(self, name: str | None, person: str | None) -> tuple[str | None, str | None]:
        person = person or (self._old_by_key.get(name_key(name)) if name else None)
        return self.present.get(person or "", name), person

    @cached_property
    def _old_by_key(self) -> dict[str, str]:
        return {name_key(name): person for name, person in self.old.items()}
