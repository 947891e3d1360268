"""Merging an archive's household into this door's, for a sync or a restore, and saying what
became of each person."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from edgeface.common.names import name_key
from edgeface.errors import EdgefaceError, InputError
from edgeface.moving.archive import MODEL, Archive, network_member
from edgeface.rules.history import ChangeKind, History
from edgeface.rules.household import Household, Record
from edgeface.store.draft import BaseOfModel, Draft, fits_model
from edgeface.store.matching import join
from edgeface.store.saving import install_networks

if TYPE_CHECKING:
    from edgeface.networks.catalogue import Network


class IncomingHousehold(NamedTuple):
    history: History

    old_names: dict[str, str]
    """The id for each name in those rows of its log that have no id."""

    peers: dict[str, Any]
    base: BaseOfModel | None


@dataclass
class MergeSummary:
    changes: list[tuple[str, Record]] = field(default_factory=list)
    """Each change, as its reason in the audit log and the person whom it concerns."""

    notes: list[str] = field(default_factory=list)
    """Each case in which the two sides had made conflicting changes, and how it was settled."""

    problems: list[str] = field(default_factory=list)
    """A line for each member of the household whom this door cannot recognise."""


def unpack(draft: Draft, archive: Archive) -> IncomingHousehold:
    """Read an archive's household. Photos and templates are read later, and only if needed."""
    try:
        base = None
        if MODEL in archive.members:
            from edgeface.model import artifact

            content = archive.read(MODEL)
            base = BaseOfModel(artifact.decode_for_door(content, "its model"), content)
        if archive.version == 1:
            from edgeface.store.migration import OldFile, read_household

            files = {name: OldFile(*member) for name, member in archive.members.items()}
            old = read_household(draft, files, base)
            return IncomingHousehold(old.history, old.ids, {}, base)
    except EdgefaceError as error:
        cause = error.__cause__ or error
        raise InputError(f"This backup cannot be used, and nothing has changed: {cause}") from error
    draft.new_blobs |= archive.blobs()
    return IncomingHousehold(*archive.household(), base)


def merge_into(
    draft: Draft, incoming: IncomingHousehold, archive: Archive, dry_run: bool = False
) -> None:
    base = incoming.base if incoming.base and _should_adopt_model(incoming, draft) else None
    if base and not dry_run:
        install_networks(draft.paths, base.model.networks, lambda each: _fetch(archive, each))
    # Faces are compared by a verifier, if either model has one.
    if base and (base.model.verification or not draft.wanted):
        draft.new_base = base
    join(draft, incoming.history, predates_ids=archive.version == 1)
    draft.new_base = base


def summarise(draft: Draft, theirs: History) -> MergeSummary:
    summary, roster, before = MergeSummary(), draft.roster(), draft.before
    had = {entry.person: entry.templates for entry in before.roster.values()}
    other = Household(theirs)
    for now in draft.household:
        was = before.household.by_id.get(now.id)
        templates = roster[now.name].templates if now.name in roster and not now.erased else None
        what = list(_differences(was, now, had.get(now.id), templates))
        summary.changes += [(each, now) for each in what]
        if now.erased:
            continue
        if now.is_resident and not templates:
            summary.problems.append(
                f"{now.name} was trained for another verifier, and has no photos to make templates "
                "from. Enrol them here, or deploy one model to every door."
            )
        sides = [_known_as(household, now) for household in (before.household, other)]
        if not was or (len(was.changes), was.name) != (len(now.changes), now.name):
            summary.notes += _conflicts(draft.household, now, [side for side in sides if side])
    return summary


def _known_as(household: Household, record: Record) -> Record | None:
    return next(filter(None, map(household.by_id.get, record.ids)), None)


def _differences(
    was: Record | None, now: Record, had: str | None, has: str | None
) -> Iterator[str]:
    if now.erased:
        yield from ["erased"] if was and not was.erased else []
        return
    if had != has:
        yield "updated" if had and has else "added" if has else "removed"
    if was and was.name != now.name:
        yield "renamed"
    if now.own_rule.revoked != bool(was and was.own_rule.revoked):
        yield "revoked" if now.own_rule.revoked else "reinstated"
    if set(now.own_rule.schedules) != set(was.own_rule.schedules if was else ()):
        yield "scheduled"


def _conflicts(household: Household, now: Record, sides: list[Record]) -> Iterator[str]:
    """`sides` holds the person's record in each of the two households before the merge."""

    def values(record: Record, kind: ChangeKind, key: str) -> set[str]:
        return {str(change.value[key]) for change in record.standing(kind)}

    def is_new_clash(kind: ChangeKind, key: str) -> bool:
        found = values(now, kind, key)
        return len(found) > 1 and all(values(side, kind, key) != found for side in sides)

    name, rule = now.name, household.rule_for(now)
    if is_new_clash(ChangeKind.SCHEDULE, "limits"):
        yield f"{name} was given two schedules, and the stricter limits hold: {rule}."
    if is_new_clash(ChangeKind.NAME, "name"):
        others = " and ".join(sorted(values(now, ChangeKind.NAME, "name") - {now.given_name}))
        yield f"{name} was also called {others}. `edgeface rename` chooses between them."
    replacements = {face.id for face in now.faces if face.value["generation"] > 0}
    if len(replacements) > 1 and all(len(side.faces) < len(now.faces) for side in sides):
        yield f"{name} was given a new face twice. `edgeface photos` shows which is in use."
    if now.own_rule.revoked and _reinstating_was_overruled(sides):
        yield f"{name} was both revoked and reinstated, and stays revoked."
    if name_key(name) != name_key(now.given_name) and all(side.name != name for side in sides):
        yield f"Two people were called {now.given_name}. One is now {name}: rename them."
    known = {change.id for side in sides for change in side.all(ChangeKind.LIKENESS)}
    for binding, other in household.bindings(now):
        if binding.id not in known:
            who = f"the {other.name} who was erased" if other.erased else other.name
            yield f"{name} may be {who}, and so has their rule for now: {other.own_rule}."


def _reinstating_was_overruled(sides: list[Record]) -> bool:
    """Whether one side had reinstated the person, and the other side had not heard of that."""

    def lifted(record: Record) -> set[str]:
        every, standing = record.all(ChangeKind.REVOCATION), record.standing(ChangeKind.REVOCATION)
        return {change.key for change in every} - {change.key for change in standing}

    return any(
        not one.own_rule.revoked and lifted(one) - lifted(other) for one in sides for other in sides
    )


def _should_adopt_model(incoming: IncomingHousehold, draft: Draft) -> bool:
    """A door keeps its kind of model, unless the incoming one can recognise more of the people, or
    as many and has a verifier."""
    from edgeface.recognition.templates import takes

    assert incoming.base
    if not (own := draft.wanted):
        return True
    records = [*draft.household.living, *Household(incoming.history).living]

    def rank(kind: tuple[int, str | None]) -> tuple[int, bool]:
        unrecognisable = [
            record
            for record in records
            if record.is_resident
            and not record.photos
            and not any(fits_model(change, kind) for change in record.templates(record.faces))
        ]
        return len(unrecognisable), not kind[1]

    return rank(takes(incoming.base.model)) < rank(own)


def _fetch(archive: Archive, network: Network) -> bytes:
    from edgeface.common.progress import silent
    from edgeface.networks.downloads import obtain

    member = network_member(network)
    return (
        archive.read(member) if member in archive.members else obtain(network, silent).read_bytes()
    )
