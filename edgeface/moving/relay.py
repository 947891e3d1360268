"""The message that tells other doors who has lost access (see docs/reference/backup.md).

It lists all the restrictions that the sending door knows of. So only a door's latest message
matters, and it also confirms what that door has received. It holds no face and no name. It cannot
mark a change as replaced, so it can never give access. Its serial number keeps an old message from
being obeyed again.
"""

import json
from typing import NamedTuple

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from edgeface.config.file import Paths
from edgeface.errors import InputError
from edgeface.moving.encoding import decode_history
from edgeface.rules.decisions import restrictions
from edgeface.rules.history import Change, ChangeKind, History
from edgeface.store.database import Contents, transaction
from edgeface.store.peers import new_key

VERSION = 1
SIGNATURE_DIGITS = 128
LARGEST_MESSAGE = 4 << 20
TAKING_AWAY = (ChangeKind.REVOCATION, ChangeKind.ERASURE, ChangeKind.REMOVAL, ChangeKind.SCHEDULE)


class Notice(NamedTuple):
    key: str
    serial: int
    history: History


def topic(key: str) -> str:
    return f"edgeface/doors/{key[:16]}"


def make_key(paths: Paths) -> None:
    with transaction(paths) as database:
        if "key" not in database.contents().local:
            database.set_local(key=new_key())


def public_key(contents: Contents) -> str:
    return _private_key(contents).public_key().public_bytes_raw().hex()


def serial_of(contents: Contents) -> int:
    """The serial number rises with every change, because a history only ever grows."""
    return len(contents.history.changes) + len(contents.history.replaced)


def restrictions_in(contents: Contents) -> list[Change]:
    return [change for record in contents.household for change in restrictions(record)]


def write_notice(contents: Contents) -> bytes:
    said = {"version": VERSION, "serial": serial_of(contents), "changes": restrictions_in(contents)}
    body = json.dumps(said, separators=(",", ":")).encode()
    return _private_key(contents).sign(body).hex().encode() + body


def read_notice(key: str, message: bytes) -> Notice:
    """Raises InputError unless the door with that key signed it, and it only takes access away."""
    try:
        if len(message) > LARGEST_MESSAGE:
            raise ValueError("it is too large")
        signature, body = message[:SIGNATURE_DIGITS].decode(), message[SIGNATURE_DIGITS:]
        Ed25519PublicKey.from_public_bytes(bytes.fromhex(key)).verify(
            bytes.fromhex(signature), body
        )
        said = json.loads(body)
        if said["version"] != VERSION:
            raise ValueError("it is from a later edgeface")
        history = decode_history({"changes": said["changes"], "replaced": []})
        if any(change.kind not in TAKING_AWAY for change in history.changes.values()):
            raise ValueError("it does more than take access away")
        return Notice(key, int(said["serial"]), history)
    except (InvalidSignature, ValueError, LookupError, TypeError, RecursionError) as error:
        raise InputError(
            f"A message is not used: {str(error) or 'its signature is wrong'}."
        ) from error


def obey(paths: Paths, notice: Notice) -> list[Change]:
    """Store the notice's changes, and return those that this door did not have yet."""
    with transaction(paths) as database:
        contents = database.contents()
        peers = dict(contents.local["peers"])
        for name, door in peers.items():
            if door["key"] == notice.key and notice.serial > door["serial"]:
                peers[name] = door | {"serial": notice.serial, "has": list(notice.history.changes)}
                database.set_local(peers=peers)
                database.add(notice.history)
                known = contents.history.changes
                return [each for each in notice.history.changes.values() if each.id not in known]
    return []


def _private_key(contents: Contents) -> Ed25519PrivateKey:
    return Ed25519PrivateKey.from_private_bytes(bytes.fromhex(contents.local["key"]))
