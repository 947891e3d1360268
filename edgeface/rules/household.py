"""What a history says about each person now.

A change is "standing" until another replaces it. If two doors made changes without seeing each
other's, both stand, and the one that gives less access wins: every revocation, removal, erasure and
schedule holds.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from itertools import count

from edgeface.common.names import find_name, name_key
from edgeface.events import Denial
from edgeface.rules.history import Change, ChangeKind, History
from edgeface.rules.schedule import Schedule, describe, strictest

# Where a face came from.
AT_DOOR, IN_MODEL, AT_DOOR_BEFORE_IDS = "door", "model", "door before ids"


@dataclass(frozen=True)
class Rule:
    """What limits one person's access."""

    revoked_by: tuple[str, ...] = ()
    schedules: tuple[Schedule, ...] = ()
    erased: bool = False

    @property
    def revoked(self) -> bool:
        return self.erased or bool(self.revoked_by)

    @property
    def restricts(self) -> bool:
        return self.revoked or bool(self.schedules)

    @cached_property
    def schedule(self) -> Schedule:
        """A single schedule to show and edit. The door itself obeys every one of `schedules`."""
        return strictest(self.schedules)

    def refusal_at(self, now: datetime) -> Denial | None:
        if self.revoked:
            return Denial.REVOKED
        return next(filter(None, (each.refusal_at(now) for each in self.schedules)), None)

    def __str__(self) -> str:
        return "revoked" if self.revoked else describe(self.schedules)


class Record:
    """One person's changes, and what they add up to."""

    def __init__(self, changes: list[Change], replaced: frozenset[str]) -> None:
        self.changes = changes
        self.ids = tuple(dict.fromkeys(change.person for change in changes))
        """There are several if doors enrolled them separately. This door uses the first."""

        self.id = self.ids[0]
        gone = {change.key for change in changes if change.id in replaced}
        self._standing: dict[str, list[Change]] = defaultdict(list)
        for change in sorted(changes):
            if not gone or change.key not in gone:
                self._standing[change.kind].append(change)
        self.erased = bool(self._standing[ChangeKind.ERASURE])
        self.removed = bool(self._standing[ChangeKind.REMOVAL])
        """True if a later model left them out."""

        names = self._standing[ChangeKind.NAME]
        self.former_names = {
            name_key(c.value["name"]) for c in self.all(ChangeKind.NAME) if c.id in gone
        }
        newest = [c for c in names if name_key(c.value["name"]) not in self.former_names] or names
        self.given_name: str = newest[0].value["name"] if newest else ""
        self.name = self.given_name
        """The given name, with a number added if another door gave someone else that name."""

    def all(self, kind: ChangeKind) -> list[Change]:
        return [change for change in self.changes if change.kind == kind]

    def standing(self, *kinds: ChangeKind) -> list[Change]:
        """The changes that nothing has replaced, in an order that is the same on every door."""
        return [change for kind in kinds for change in self._standing[kind]]

    @property
    def all_names(self) -> set[str]:
        """The `name_key` of their present name and of each former one."""
        return {name_key(change.value["name"]) for change in self.all(ChangeKind.NAME)}

    @cached_property
    def own_rule(self) -> Rule:
        revoked_by = sorted({change.value["by"] for change in self.standing(ChangeKind.REVOCATION)})
        limits = (Schedule.decode(**c.value["limits"]) for c in self.standing(ChangeKind.SCHEDULE))
        return Rule(tuple(revoked_by), tuple(dict.fromkeys(filter(None, limits))), self.erased)

    @cached_property
    def deleted_faces(self) -> set[str]:
        """The ids of the faces whose templates and photos no door may keep."""
        faces = self.all(ChangeKind.FACE)
        if self.erased:
            return {face.id for face in faces}
        deleted = {old for face in faces for old in face.value["deletes"]}
        # A model or a backup from before the replacement may have the old face under another id.
        copies = (f for f in faces if f.value["generation"] <= 0 and f.value["source"] != AT_DOOR)
        return deleted | {face.id for face in copies} if deleted else set()

    @cached_property
    def kept_faces(self) -> list[Change]:
        """Their present faces, and earlier ones that a model replaced without deleting them."""
        return [
            face for face in self.standing(ChangeKind.FACE) if face.id not in self.deleted_faces
        ]

    @cached_property
    def faces(self) -> list[Change]:
        """Their present faces, with the one to use first. There are several if two doors enrolled
        this person without knowing of each other."""
        newest = max((face.value["generation"] for face in self.kept_faces), default=0)
        faces = [face for face in self.kept_faces if face.value["generation"] == newest]
        if len(faces) < 2:
            return faces
        parts = [c.value["face"] for c in self.standing(ChangeKind.TEMPLATES, ChangeKind.PHOTO)]
        return sorted(faces, key=lambda face: -parts.count(face.id))

    @property
    def is_resident(self) -> bool:
        """Whether they belong in the model. They may be revoked all the same."""
        return bool(self.faces) and not self.removed

    @property
    def source(self) -> str | None:
        """AT_DOOR if any door enrolled them, and otherwise where their face came from."""
        sources = {face.value["source"] for face in self.faces}
        return next((s for s in (AT_DOOR, AT_DOOR_BEFORE_IDS, IN_MODEL) if s in sources), None)

    def templates(self, faces: Iterable[Change]) -> list[Change]:
        """The templates of these faces, best first. If one door removed a photo while another added
        one, the templates without the removed photo come first."""
        standing = sorted(
            self.standing(ChangeKind.TEMPLATES), key=lambda c: "without" not in c.value
        )
        return [each for face in faces for each in standing if each.value["face"] == face.id]

    @cached_property
    def photos(self) -> dict[str, Change]:
        """Their photos, by file name."""
        if self.erased:
            return {}
        present = [face.id for face in self.faces[:1]]
        kept = (
            c for c in self.standing(ChangeKind.PHOTO) if c.value["face"] not in self.deleted_faces
        )
        ordered = sorted(kept, key=lambda c: (c.value["file"], c.value["face"] in present))
        return {change.value["file"]: change for change in ordered}

    @property
    def is_listed(self) -> bool:
        """Whether the door has anything of theirs that the owner should see."""
        return not self.erased and bool(self.is_resident or self.own_rule.restricts or self.photos)


class Household:
    def __init__(self, history: History) -> None:
        groups = _group_by_person(history.changes.values())
        records = (Record(changes, history.replaced) for changes in groups)
        # A revocation can come over the broker before its person has come by a sync.
        self._records = [record for record in records if record.name]
        self.by_id = {each: record for record in self._records for each in record.ids}
        self.living = [record for record in self._records if not record.erased]
        """Everyone who has not been erased."""

        self.erased = [record for record in self._records if record.erased]
        self._number_namesakes()

    def __iter__(self) -> Iterator[Record]:
        return iter(self._records)

    def named(self, name: str, among: Iterable[Record] | None = None) -> Record | None:
        """The person with that name. Erased people are skipped, unless `among` includes them."""
        by_name = {record.name: record for record in (self.living if among is None else among)}
        return by_name.get(find_name(name, by_name) or "")

    def formerly_named(self, name: str) -> Record | None:
        found = [record for record in self.living if name_key(name) in record.former_names]
        return found[0] if len(found) == 1 else None

    def bindings(self, record: Record) -> list[tuple[Change, Record]]:
        """The people whose rule holds for `record` too, because `record` may be one of them under
        another name. Each comes with the change that says so."""
        bindings = []
        for likeness in record.standing(ChangeKind.LIKENESS):
            other, face = self.by_id.get(likeness.value["to"]), likeness.value["face"]
            if not other or other is record or not other.own_rule.restricts:
                continue
            # While the model has that face too, the door can tell the two apart.
            is_told_apart = other.is_resident and face in (each.id for each in other.faces)
            if not is_told_apart:
                bindings.append((likeness, other))
        return bindings

    def rule_for(self, record: Record) -> Rule:
        if not (bindings := self.bindings(record)):
            return record.own_rule
        rules = [record.own_rule, *(other.own_rule for _, other in bindings)]
        return Rule(
            tuple(sorted({by for rule in rules for by in rule.revoked_by})),
            tuple(dict.fromkeys(each for rule in rules for each in rule.schedules)),
            record.erased,
        )

    def blobs(self) -> set[str]:
        """The digests of the templates and photos that a door keeps. It deletes any others."""
        needed = set()
        for record in self.living:
            needed |= {photo.value["blob"] for photo in record.photos.values()}
            for change in record.templates(record.kept_faces) if record.is_listed else ():
                needed |= {change.value["blob"], change.value["trained"]}
        return needed - {None}

    def _number_namesakes(self) -> None:
        namesakes = defaultdict(list)
        for record in self.living:
            namesakes[name_key(record.name)].append(record)
        taken = set(namesakes)
        for records in namesakes.values():
            if len(records) > 1:
                records.sort(key=lambda record: (not record.is_resident, min(record.ids)))
                for record in records[1:]:
                    numbered = (f"{record.name} ({number})" for number in count(2))
                    record.name = next(each for each in numbered if name_key(each) not in taken)
                    taken.add(name_key(record.name))


def _group_by_person(changes: Iterable[Change]) -> list[list[Change]]:
    changes, same_as = list(changes), dict[str, str]()

    def root(person: str) -> str:
        while person in same_as:
            person = same_as[person]
        return person

    for change in changes:
        if change.kind == ChangeKind.SAME_PERSON and root(change.person) != root(
            change.value["as"]
        ):
            same_as[root(change.value["as"])] = root(change.person)
    groups = defaultdict(list)
    for change in changes:
        groups[root(change.person) if same_as else change.person].append(change)
    return list(groups.values())
