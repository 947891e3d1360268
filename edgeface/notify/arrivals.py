"""Whose arrivals the owner wants to hear of."""

from collections.abc import Iterable

from edgeface.rules.household import Household, Record


def people_in(arrivals: Iterable[str], household: Household) -> dict[str, Record | None]:
    """Whom each entry of `notify.arrivals` means. A name still counts after a rename."""
    found = {
        entry: household.by_id.get(entry)
        or household.named(entry)
        or household.formerly_named(entry)
        for entry in arrivals
    }
    return {entry: record for entry, record in found.items() if not (record and record.erased)}
