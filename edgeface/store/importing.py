"""Importing a model that was trained elsewhere, without losing anyone or bringing anyone back.

A model has names and faces, but no ids. So each of its people is first matched with someone in the
household, if possible. The differences then become changes, which are merged like any others.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

from edgeface.common.names import name_key
from edgeface.control.channel import sha256
from edgeface.recognition.templates import PersonTemplates, same_face, same_person, templates_of
from edgeface.rules import decisions
from edgeface.rules.history import Change, ChangeKind, History, derived_id, new_id
from edgeface.rules.household import IN_MODEL, Record
from edgeface.store.draft import BaseOfModel, Draft
from edgeface.store.matching import bind, digests_of, may_be, pair_off


@dataclass
class ImportPlan:
    """What a new model would do to the household."""

    added: list[str] = field(default_factory=list)
    updated: list[str] = field(default_factory=list)
    replaced: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    erased: list[str] = field(default_factory=list)
    kept: list[str] = field(default_factory=list)

    renamed: dict[str, str] = field(default_factory=dict)
    """The model's new name for a person, by the name that the door had for them."""

    not_compared: list[str] = field(default_factory=list)
    """Revoked people who may be among the added, because no verifier could compare their faces."""

    ids: dict[str, str] = field(default_factory=dict)
    """The person's id for each name in the model, except for names that are left out."""

    @property
    def losing_access(self) -> list[str]:
        return self.removed + self.replaced

    def lines(self) -> list[str]:
        groups = {
            "Added": self.added,
            "Changed": self.updated,
            "Changed to another face": self.replaced,
            "Renamed": [f"{old} to {new}" for old, new in self.renamed.items()],
            "Kept, as enrolled at the door": self.kept,
            "Left out, as erased": self.erased,
            "Removed": self.removed,
            "Revoked, and possibly among the added under another name": self.not_compared,
        }
        return [f"{label}: {', '.join(names)}" for label, names in groups.items() if names]


def import_model(draft: Draft, base: BaseOfModel, read_photos: bool = True) -> ImportPlan:
    """Make this the draft's model. With `read_photos`, people who lack templates for it get them
    from their photos."""
    return _Import(draft, base, read_photos).run()


def first_id(name: str, templates: PersonTemplates) -> str:
    """An id made from the name and templates, so that doors given one model agree on the ids."""
    return derived_id(name, sha256(templates.encode()))


def first_enrolment(
    draft: Draft,
    person: str,
    templates: PersonTemplates,
    source: str = IN_MODEL,
    trained: str | bool | None = True,
) -> list[Change]:
    """The changes for a face and its templates, with ids that are the same on every door."""
    face = Change.derived(person, ChangeKind.FACE, generation=0, source=source, deletes=[])
    made = draft.templates_change(person, face.id, templates, trained)
    return [face, Change.derived(person, ChangeKind.TEMPLATES, **made.value)]


class _Import:
    """One import. `_names` and `_records` hold the people of the model and of the household who
    have not been matched yet."""

    def __init__(self, draft: Draft, base: BaseOfModel, read_photos: bool) -> None:
        self._draft, self._plan, self._read_photos = draft, ImportPlan(), read_photos
        self._in_model = {entry.person for entry in draft.roster().values()}
        draft.new_base = base
        self._faces = {name: templates_of(base.model, name) for name in base.model.names}
        self._digests = {name: sha256(face.encode()) for name, face in self._faces.items()}
        self._names, self._records = list(self._faces), list(draft.household.living)
        self._changes: list[History] = []
        self._can_compare = not base.model.unfit_for_door

    def run(self) -> ImportPlan:
        draft, plan = self._draft, self._plan
        for name, record in self._pair(self._is_named_and_alike):
            self._update(name, record)
        if self._read_photos:  # so that the new verifier can compare the unmatched people
            draft.remake(record for record in self._records if record.is_listed)
            self._records = [draft.household.by_id[record.id] for record in self._records]
        for is_same in (self._has_templates, self._is_same_person, self._had_name_and_is_alike):
            for name, record in self._pair(is_same):
                self._update(name, record)
        plan.erased = [name for name in self._names if self._was_deleted(name)]
        self._names = [name for name in self._names if name not in plan.erased]
        for name, record in self._pair(_is_named):
            self._give_another_face(name, record)
        for name in self._names:
            self._add(name)
        for record in self._records:
            self._keep_or_remove(record)
        draft.add(*self._changes)
        self._bind_doubtful_names()
        return plan

    def _pair(self, is_pair: Callable[[str, Record], object]) -> list[tuple[str, Record]]:
        return list(pair_off(self._names, self._records, is_pair))

    def _known_faces(self, record: Record) -> list[PersonTemplates]:
        return self._draft.faces_of(record) if self._can_compare else []

    def _has_templates(self, name: str, record: Record) -> bool:
        return self._digests[name] in digests_of(record, [face.id for face in record.faces])

    def _is_alike(self, name: str, record: Record) -> bool:
        return any(same_face(self._faces[name], known) for known in self._known_faces(record))

    def _is_named_and_alike(self, name: str, record: Record) -> bool:
        return _is_named(name, record) and (
            self._has_templates(name, record) or self._is_alike(name, record)
        )

    def _is_same_person(self, name: str, record: Record) -> bool:
        return any(same_person(self._faces[name], known) for known in self._known_faces(record))

    def _had_name_and_is_alike(self, name: str, record: Record) -> bool:
        return name_key(name) in record.all_names and self._is_alike(name, record)

    def _was_deleted(self, name: str) -> bool:
        """Whether these exact templates were deleted, or the name is that of an erased person and
        the owner has not released it."""
        return any(
            self._digests[name] in digests_of(record, record.deleted_faces)
            or (record.erased and name_key(name) in record.all_names)
            for record in self._draft.household
            if not record.erased or record.own_rule.revoked_by
        )

    def _update(self, name: str, record: Record) -> None:
        draft, plan, digest = self._draft, self._plan, self._digests[name]
        plan.ids[name], current = record.id, draft.in_use(record)
        deleted = (digests_of(other, other.deleted_faces) for other in draft.household)
        is_new = not current or (
            current.value["blob"] != digest and not any(digest in each for each in deleted)
        )
        if is_new:
            face = current.value["face"] if current else record.faces[0].id
            # If these templates were here before, as in a rollback, keep their trained part.
            earlier = [c for c in record.all(ChangeKind.TEMPLATES) if c.value["blob"] == digest]
            trained = earlier[0].value["trained"] if earlier else True
            change = draft.templates_change(record.id, face, self._faces[name], trained)
            rivals = [
                each
                for each in record.templates(record.faces)
                if each is current or each.value["verifier"] == change.value["verifier"]
            ]
            self._changes.append(History.of(change, replacing=rivals))
        self._changes.append(History.of(replacing=record.standing(ChangeKind.REMOVAL)))
        is_owners_name = any("by_owner" in each.value for each in record.standing(ChangeKind.NAME))
        if name != record.name and not (is_owners_name and name_key(name) in record.all_names):
            self._changes.append(decisions.give_name(record, name))
            if name_key(name) != name_key(record.name):
                plan.renamed[record.name] = name
        if record.id not in self._in_model:
            plan.added.append(name)
        elif is_new and record.name not in plan.renamed:
            plan.updated.append(record.name)

    def _give_another_face(self, name: str, record: Record) -> None:
        """The person keeps their rule. The old face is kept too, so that it can be recognised if a
        later model brings it under another name."""
        face = decisions.new_face(record.id, record, IN_MODEL, delete_old=False)
        templates = self._draft.templates_change(record.id, face.id, self._faces[name], True)
        self._changes.append(
            History.of(face, templates, replacing=record.standing(ChangeKind.REMOVAL))
        )
        self._plan.ids[name] = record.id
        if record.id in self._in_model:
            self._changes.append(decisions.remove_until_sync(record))
        (self._plan.replaced if record.id in self._in_model else self._plan.added).append(name)

    def _add(self, name: str) -> None:
        if (person := first_id(name, self._faces[name])) in self._draft.household.by_id:
            person = new_id()  # the first was erased, and the owner has released the name
        label = Change.derived(person, ChangeKind.NAME, name=name)
        enrolment = first_enrolment(self._draft, person, self._faces[name])
        self._changes.append(History.of(label, *enrolment))
        self._plan.ids[name] = person
        self._plan.added.append(name)

    def _keep_or_remove(self, record: Record) -> None:
        """For someone whom the new model lacks. Those who were enrolled at the door stay."""
        plan = self._plan
        if not record.is_resident:
            return
        is_displaced = any(_is_named(name, record) for name in plan.renamed.values())
        is_meant = any(_is_named(name, record) for name in plan.erased)
        if (record.source != IN_MODEL or is_meant) and not is_displaced:
            if self._draft.in_use(record):
                plan.kept.append(record.name)
                return
            if record.id not in self._in_model:  # another door may be able to use their templates
                return
        self._changes.append(decisions.remove(record))
        (plan.replaced if is_displaced else plan.removed).append(record.name)

    def _bind_doubtful_names(self) -> None:
        """Bind each added person to the rule of any absent person whom they may be."""
        draft, plan = self._draft, self._plan
        absent = [*self._records, *(r for r in draft.household.erased if r.own_rule.revoked_by)]
        bindings = [
            bind(draft.household.by_id[plan.ids[name]], record)
            for name in plan.added
            for record in absent
            if may_be(draft, record, name, [self._faces[name]])
        ]
        draft.add(History.of(*bindings))
        has_verifier = bool(draft.wanted and draft.wanted[1])
        for record in self._records if plan.added else ():
            is_traced = has_verifier and draft.in_use(record)
            if record.own_rule.revoked and record.faces and not is_traced:
                plan.not_compared.append(record.name)


def _is_named(name: str, record: Record) -> bool:
    return name_key(name) == name_key(record.name)
