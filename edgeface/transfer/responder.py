"""The door's end of `edgeface deploy`, `pull`, `sync` and `backup --from`."""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import IO, TYPE_CHECKING

from edgeface.audit.store import record_changes
from edgeface.common.files import private_folder
from edgeface.control.channel import Channel, HungUpError, Message, pack, unpack
from edgeface.control.client import DaemonClient
from edgeface.errors import EdgefaceError, InputError
from edgeface.moving import archive, backup, merging
from edgeface.networks.catalogue import DEFAULTS
from edgeface.networks.files import locate
from edgeface.people.owner import Owner
from edgeface.store import opening, peers
from edgeface.store.copies import folder_of
from edgeface.store.database import read, read_blob, stored_digests
from edgeface.store.saving import save
from edgeface.transfer.streams import receive_file, send_file

if TYPE_CHECKING:
    from edgeface.networks.catalogue import Network
    from edgeface.store.importing import ImportPlan


def answer(channel: Channel, owner: Owner) -> None:
    """Serve requests until the other end hangs up, or one fails. The error goes to that end."""
    channel.greet()
    try:
        while True:
            _Responder(channel, owner).serve(*channel.receive())
            channel.send_end()
    except (EdgefaceError, OSError) as error:
        with suppress(HungUpError):
            channel.send_error(error)


class _Responder:
    def __init__(self, channel: Channel, owner: Owner) -> None:
        self._channel, self._owner = channel, owner
        self._paths = owner.paths

    def serve(self, request: Message, content: bytes) -> None:
        match request:
            case {"command": "deploy"}:
                self._deploy(content)
            case {"command": "rollback"}:
                self._deploy(None)
            case {"command": "pull"}:
                self._offer_photos()
            case {"command": "backup"}:
                with self._nameless_file() as file:
                    said = self._owner.backup(file)
                    send_file(self._channel, file)
                self._say(said)
            case {"command": "inventory"}:
                self._channel.send({}, pack(self._inventory()))
            case {"command": "export"}:
                self._export(set(unpack(content)))
            case {"command": "merge"}:
                self._merge()
            case {"command": "introduce"}:
                self._send_key()
            case {"command": "synced"}:
                peers.remember(self._paths, **unpack(content))
                DaemonClient(self._paths.socket).refresh_rules()
            case _:
                raise EdgefaceError("The door does not know this request. Upgrade it.")

    def _deploy(self, content: bytes | None) -> None:
        from edgeface.moving.deployment import deploy

        def fetch(network: "Network") -> bytes:
            self._channel.send({"need": network.sha256})
            return self._channel.receive()[1]

        def approve(plan: "ImportPlan") -> None:
            self._say(plan.lines())
            if plan.losing_access:
                self._channel.send({"losing_access": plan.losing_access})
                if self._channel.receive()[0].get("agreed") is not True:
                    raise InputError("Nothing has changed. To remove them, answer y or add --yes.")

        with self._owner.job("deploy") as job:
            plan, problems = deploy(self._paths, job, content, approve, fetch)
        what = "rolled_back" if content is None else "deployed"
        self._owner.record(what, detail="; ".join(plan.lines()) or None)
        self._say([*problems, *self._describe_door()])

    def _describe_door(self) -> Iterator[str]:
        if not (checksum := read(self._paths).model.get("checksum")):
            yield "Nobody is left, so the door has no model."
            return
        if not (status := self._owner.status()):
            yield f"Model {checksum[:12]} is in place, but the service is not running."
        elif status.model_checksum == checksum:
            yield f"The door is running model {checksum[:12]}."
        else:
            raise EdgefaceError(
                f"Model {checksum[:12]} is in place, but the daemon is not running it: "
                f"{status.model_problem or f'it was started with --model {status.model}'}"
            )
        people = [person for person in self._owner.people() if person.in_model]
        yield f"People: {', '.join(person.name for person in people)}"
        if revoked := [p.name for p in people if p.rule.revoked and not p.bound_to]:
            yield f"Still revoked: {', '.join(revoked)}"
        yield from filter(None, (person.binding for person in people))

    def _offer_photos(self) -> None:
        """For each person: the hashes of their photos, then the photos that are asked for."""
        for record in opening.current(self._paths).household.living:
            if files := {photo.value["blob"]: file for file, photo in record.photos.items()}:
                person = folder_of(self._paths, record).name
                self._channel.send({"person": person, "offer": list(files)})
                for digest in self._channel.receive()[0]["need"]:
                    self._channel.send({"file": files[digest]}, read_blob(self._paths, digest))

    def _inventory(self) -> list[str]:
        """The archive members that another door need not send. A door that has a model keeps its
        kind of model, so it needs no other."""
        has_model = bool(opening.current(self._paths).model)
        have = list(map(archive.blob_member, stored_digests(self._paths)))
        if has_model:
            return [*have, archive.MODEL]
        for network in DEFAULTS:
            with suppress(InputError):
                locate(network, self._paths.model.parent)
                have.append(archive.network_member(network))
        return have

    def _export(self, leave_out: set[str]) -> None:
        with self._nameless_file() as file:
            with self._owner.job("sync") as job, opening.changing(self._paths, job) as draft:
                archive.pack(file, backup.household_members(draft, leave_out), [])
            send_file(self._channel, file)

    def _merge(self) -> None:
        with self._nameless_file() as file:
            receive_file(self._channel, file)
            source = archive.Archive(file)
            with self._owner.job("sync") as job, opening.changing(self._paths, job) as draft:
                merging.merge_into(draft, incoming := merging.unpack(draft, source), source)
                problems = save(draft)
                summary = merging.summarise(draft, incoming.history)
        rows = [(what, record.name, record.id) for what, record in summary.changes]
        record_changes(self._paths.audit_log, rows, self._owner.by, "synced from another door")
        changes = [(what, record.name) for what, record in summary.changes]
        said = {"changes": changes, "notes": summary.notes, "problems": summary.problems + problems}
        self._channel.send(said)

    def _send_key(self) -> None:
        from edgeface.moving import relay

        relay.make_key(self._paths)
        contents = read(self._paths)
        has = [change.id for change in relay.restrictions_in(contents)]
        said = {"key": relay.public_key(contents), "serial": relay.serial_of(contents), "has": has}
        self._channel.send({}, pack(said))

    def _say(self, lines: Iterable[str]) -> None:
        for line in lines:
            self._channel.send({"say": line})

    def _nameless_file(self) -> IO[bytes]:
        """A temporary file on the state's disk, as /tmp may be in memory. A kill deletes it."""
        return tempfile.TemporaryFile(dir=private_folder(self._paths.state))
