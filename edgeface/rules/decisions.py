"""Each of the owner's decisions, as the changes that it adds to the history."""

from typing import Any

from edgeface.rules.errors import NameTakenError, NotYoursError
from edgeface.rules.history import Change, ChangeKind, History, merge
from edgeface.rules.household import Household, Record
from edgeface.rules.schedule import Schedule

# Who made a decision, if it was not a phone or ssh.
COMMAND_LINE = "command line"
MQTT = "remote"


def revoke(record: Record, by: str) -> History:
    """Revoking again makes a new record, as another door may have lifted the first."""
    if by == MQTT and by in record.own_rule.revoked_by:
        return History()  # the broker repeats a retained command at every connection
    return History.of(*_for_each_id(record, ChangeKind.REVOCATION, by=by))


def reinstate(household: Household, record: Record, only_by: str | None = None) -> History:
    """For someone who was erased, this lets a model use their name again."""
    if only_by and set(household.rule_for(record).revoked_by) - {only_by}:
        raise NotYoursError(f"{record.name} was revoked elsewhere, and so stays revoked.")
    bindings = [binding for binding, other in household.bindings(record) if other.own_rule.revoked]
    return History.of(replacing=[*record.standing(ChangeKind.REVOCATION), *bindings])


def schedule(household: Household, record: Record, wanted: Schedule) -> History:
    bindings = [
        binding for binding, other in household.bindings(record) if not other.own_rule.revoked
    ]
    changes = _for_each_id(record, ChangeKind.SCHEDULE, limits=wanted.encode())
    return History.of(*changes, replacing=[*record.standing(ChangeKind.SCHEDULE), *bindings])


def rename(household: Household, record: Record, name: str) -> History:
    holder = household.named(name)
    if holder and holder is not record and holder.is_listed:
        raise NameTakenError(holder.name)
    return merge(_keep_numbers(household, record), give_name(record, name, by_owner=True))


def give_name(record: Record, name: str, **details: Any) -> History:
    change = Change.new(record.id, ChangeKind.NAME, name=name, **details)
    return History.of(change, replacing=record.standing(ChangeKind.NAME))


def remove(record: Record) -> History:
    return History.of(*_for_each_id(record, ChangeKind.REMOVAL))


def erase(household: Household, record: Record, by: str) -> History:
    """It also revokes, which keeps the name out of later models until the owner undoes that."""
    erasure = History.of(*_for_each_id(record, ChangeKind.ERASURE))
    return merge(erasure, revoke(record, by), _keep_numbers(household, record))


def new_face(person: str, record: Record | None, source: str, delete_old: bool) -> Change:
    old = record.all(ChangeKind.FACE) if record else []
    return Change.new(
        person,
        ChangeKind.FACE,
        generation=max((face.value["generation"] + 1 for face in old), default=0),
        source=source,
        deletes=[face.id for face in old] if delete_old else [],
    )


def remove_until_sync(record: Record) -> History:
    """Shuts a person out of the other doors after their face was replaced by someone else's.

    The removal is marked as replaced from the start, so it has no effect on this door. A door that
    hears of it over the broker does not get that mark, and so obeys it until a sync brings both the
    mark and the new face.
    """
    removals = _for_each_id(record, ChangeKind.REMOVAL, until_sync=True)
    return History.of(*removals, replacing=removals)


def restrictions(record: Record) -> list[Change]:
    """The changes that take access away. Adding one to a history can never give any."""
    waiting = [change for change in record.all(ChangeKind.REMOVAL) if "until_sync" in change.value]
    limits = [c for c in record.standing(ChangeKind.SCHEDULE) if any(c.value["limits"].values())]
    return [
        *record.standing(ChangeKind.REVOCATION, ChangeKind.ERASURE, ChangeKind.REMOVAL),
        *limits,
        *waiting,
    ]


def _for_each_id(record: Record, kind: ChangeKind, **value: Any) -> list[Change]:
    """Another door may know this person by only one of their ids."""
    return [Change.new(person, kind, **value) for person in record.ids]


def _keep_numbers(household: Household, leaving: Record) -> History:
    """Store each numbered name, so that `Ana (2)` does not become `Ana` when the first leaves."""
    numbered = [r for r in household.living if r.name != r.given_name and r is not leaving]
    return merge(*(give_name(record, record.name, by_owner=True) for record in numbered))
