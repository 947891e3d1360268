"""What the audit log needs to know of the household, to show each row under its present name."""

from edgeface.audit.names import Names
from edgeface.store.database import Contents


def names_in_log(contents: Contents) -> Names:
    by_id = contents.household.by_id
    return Names(
        {person: record.name for person, record in by_id.items()},
        {person: record.ids for person, record in by_id.items()},
        frozenset(person for person, record in by_id.items() if record.erased),
        contents.local.get("old_names", {}),
    )
