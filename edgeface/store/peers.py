"""The doors that this one has been synced with: their keys, and what each has confirmed."""

import secrets
from collections.abc import Iterable, Mapping

from edgeface.config.file import Paths
from edgeface.errors import InputError
from edgeface.rules.decisions import restrictions
from edgeface.store.database import Contents, transaction


def new_key() -> str:
    """A private Ed25519 key is any 32 random bytes. It never leaves the door, even in a backup."""
    return secrets.token_hex(32)


def keys(contents: Contents) -> dict[str, str]:
    """The doors' public keys, by the name that each was given in `edgeface sync`."""
    doors = contents.local.get("peers", {})
    return {name: door["key"] for name, door in doors.items() if door["key"]}


def confirmations(contents: Contents, person: str) -> dict[str, bool]:
    """For each door, whether it has every restriction on this person. Empty if there is none."""
    record = contents.household.by_id.get(person)
    if not (ids := {change.id for change in restrictions(record)} if record else set()):
        return {}
    return {name: ids <= set(door["has"]) for name, door in contents.local["peers"].items()}


def remember(paths: Paths, doors: Mapping[str, tuple[str, int]], has: Iterable[str]) -> None:
    """`doors` gives each door's key and latest serial number. `has` is the ids of the restrictions
    that all of them have."""
    with transaction(paths) as database:
        new_keys = [key for key, _ in doors.values()]
        known = database.contents().local["peers"]
        peers = {name: door for name, door in known.items() if door["key"] not in new_keys}
        for name, (key, serial) in doors.items():
            peers[name] = {"key": key, "serial": serial, "has": sorted(has)}
        database.set_local(peers=peers)


def forget(paths: Paths, name: str) -> None:
    with transaction(paths) as database:
        peers = dict(database.contents().local.get("peers", {}))
        if not peers.pop(name, None):
            raise InputError(
                f"{name!r} is not a synced door. They are: {', '.join(peers) or 'none'}."
            )
        database.set_local(peers=peers)
