"""Working out who is who, when people arrive whose ids this door has never seen.

They come in a model, or from a door or a backup that has never been merged with this one. Each
conclusion is added to the history, so it is reached only once.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING

from edgeface.common.names import name_key, near_key
from edgeface.rules.history import Change, ChangeKind, History
from edgeface.rules.household import AT_DOOR, Household, Record
from edgeface.store.draft import Draft

if TYPE_CHECKING:
    from edgeface.recognition.templates import Likeness, PersonTemplates


def join(draft: Draft, history: History, predates_ids: bool = False) -> None:
    """Merge another household into the draft. `predates_ids` is true for a version 1 backup."""
    ours, theirs = draft.household, Household(history)
    only_ours = [r for r in ours if theirs.by_id.keys().isdisjoint(r.ids)]
    only_theirs = [r for r in theirs if ours.by_id.keys().isdisjoint(r.ids)]
    draft.add(history)
    draft.remake(record for record in draft.household.living if record.is_listed)
    if not (only_ours and only_theirs):
        return
    # People who are not erased are matched first, because a name or a face may have been enrolled
    # again after an erasure.
    left, right = (
        sorted((draft.household.by_id[r.id] for r in side), key=lambda r: (r.erased, min(r.ids)))
        for side in (only_ours, only_theirs)
    )
    found = []
    for is_same in _signs_of_one_person(draft, right if predates_ids else []):
        for one, other in pair_off(left, right, is_same):
            first, second = sorted([min(one.ids), min(other.ids)])
            found.append(Change.derived(first, ChangeKind.SAME_PERSON, **{"as": second}))
    for one, other in pair_off(
        left, right, lambda a, b: _is_namesake(a, b) and a.erased != b.erased
    ):
        found += [bind(a, b) for a, b in ((one, other), (other, one)) if b.own_rule.revoked_by]
    for one in left:
        for other in right:
            for a, b in ((one, other), (other, one)):
                if not b.erased and may_be(draft, b, a.given_name, draft.faces_of(a)):
                    found.append(bind(a, b))
    draft.add(History.of(*found))


def pair_off[A, B](
    left: list[A], right: list[B], is_pair: Callable[[A, B], object]
) -> Iterator[tuple[A, B]]:
    """Yields each pair that passes the test, and takes it out of both lists."""
    for one in list(left):
        if (other := next((each for each in right if is_pair(one, each)), None)) is not None:
            left.remove(one)
            right.remove(other)
            yield one, other


def digests_of(record: Record, faces: Iterable[str] | None = None) -> set[str]:
    """The digests of all the templates that this person, or these faces of theirs, have had.

    Digests remain after an erasure. No face can be recovered from one.
    """
    changes = record.all(ChangeKind.TEMPLATES)
    return {c.value["blob"] for c in changes if faces is None or c.value["face"] in faces}


def may_be(draft: Draft, record: Record, name: str, faces: list[PersonTemplates]) -> bool:
    """Whether a newcomer with a similar name could be this restricted person, although their faces
    do not clearly match."""
    from edgeface.recognition.templates import likeness

    if not record.own_rule.restricts or near_key(name) not in map(near_key, record.all_names):
        return False
    found = [likeness(face, known) for face in faces for known in draft.faces_of(record)]

    def is_doubtful(each: Likeness) -> bool:
        # LBP often takes the same face on another day for someone else.
        is_weak = not each.by_verifier and name_key(name) in record.all_names
        return each.nearest >= (each.cutoffs.unrelated if is_weak else each.cutoffs.maybe_same)

    return not found or any(map(is_doubtful, found))


def bind(record: Record, to: Record) -> Change:
    """A change that applies the rule of `to` to `record` as well, until the owner lifts it."""
    return Change.derived(min(record.ids), ChangeKind.LIKENESS, to=min(to.ids), face=None)


def look_alikes(draft: Draft) -> list[Change]:
    """Bind people in the model to the rules of look-alikes who are not in it.

    Otherwise a revoked person whom the model lacks could get in as their look-alike.
    """
    from edgeface.recognition.templates import likeness, same_person

    household, roster = draft.household, draft.roster()
    absent = [
        (record, face, templates)
        for record in household.living
        for face in record.kept_faces
        if not (record.name in roster and face in record.faces)
        for templates in draft.faces_of(record, [face])[:1]
    ]
    present = [
        (household.by_id[entry.person], draft.decode(entry.templates))
        for entry in (roster.values() if absent else ())
    ]
    found = []
    for other, face, templates in absent:
        twins = [record for record, own in present if same_person(own, templates)]
        alike = ((record, likeness(own, templates)) for record, own in present)
        for record in twins or [r for r, each in alike if each.nearest >= each.cutoffs.opens_door]:
            if record is not other:
                value = {"to": face.person, "face": face.id, "key": record.faces[0].id + face.id}
                found.append(Change.derived(record.faces[0].person, ChangeKind.LIKENESS, **value))
    return found


def _signs_of_one_person(
    draft: Draft, outdated: list[Record]
) -> list[Callable[[Record, Record], object]]:
    """Tests for whether two records are of one person, with the surest first."""
    from edgeface.recognition.templates import same_face, same_person

    def by_face(test: Callable[[PersonTemplates, PersonTemplates], bool], *two: Record) -> bool:
        ours, theirs = map(draft.faces_of, two)
        return any(test(one, other) for one in ours for other in theirs)

    def either_way(test: Callable[[Record, Record], object]) -> Callable[[Record, Record], object]:
        return lambda one, other: test(one, other) or test(other, one)

    def is_from_before(one: Record, other: Record) -> bool:
        """Whether `other` is an old copy of `one`, who has since been erased or replaced.

        This goes by the name alone, and a match deletes a face. So it applies only if one of the
        two comes from a release that identified people by name.
        """
        first_faces = [face for face in one.all(ChangeKind.FACE) if face.value["generation"] <= 0]
        if other.erased or other.source in (None, AT_DOOR) or not _is_namesake(one, other):
            return False
        if not first_faces:
            return one.erased and all(face.value["generation"] <= 0 for face in other.faces)
        was_there = any(face.value["source"] != AT_DOOR for face in first_faces)
        return other in outdated and was_there and bool(one.deleted_faces)

    def awaits_face(one: Record, other: Record) -> bool:
        """Whether `one` is a name with no face yet, and `other` brings a face for it."""
        if one.erased or other.erased or draft.templates(one) or not _has_same_name(one, other):
            return False
        return not (one.removed and other.source == AT_DOOR)

    return [
        lambda a, b: not digests_of(a).isdisjoint(digests_of(b)),
        lambda a, b: _is_namesake(a, b) and by_face(same_face, a, b),
        lambda a, b: by_face(same_person, a, b),
        either_way(lambda a, b: _has_same_name(a, b) and is_from_before(a, b)),
        either_way(awaits_face),
        either_way(is_from_before),
    ]


def _has_same_name(one: Record, other: Record) -> bool:
    return name_key(one.given_name) == name_key(other.given_name)


def _is_namesake(one: Record, other: Record) -> bool:
    return not one.all_names.isdisjoint(other.all_names)
