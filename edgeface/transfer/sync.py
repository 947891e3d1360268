"""The workstation's end of `edgeface sync` and `backup --from`. A sync leaves nothing here."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from itertools import pairwise
from typing import IO

from edgeface.control.channel import Channel, HungUpError, Message, pack, unpack
from edgeface.errors import EdgefaceError, InputError
from edgeface.moving.archive import Archive
from edgeface.transfer.ssh import check_destination, connect
from edgeface.transfer.streams import receive_file, receive_pieces, send_pieces


def sync_doors(doors: Sequence[str]) -> Iterator[str]:
    """Yields what changed on each door. Each door passes its household to the next, and the last
    one then passes the result back to all the others."""
    if len(set(doors)) < max(2, len(doors)):
        raise InputError("Name two or more doors, each once: `edgeface sync pi@front pi@back`.")
    for door in doors:
        check_destination(door)
    problems = []
    with ExitStack() as connections:
        channels = {}
        for door in doors:  # every door must answer, and run this release, before any is changed
            with _naming_door(door, "Nothing has changed."):
                channels[door] = connections.enter_context(connect(door))
        for giver, taker in [*pairwise(doors), *((doors[-1], door) for door in doors[:-1])]:
            outcome = _pass_on(channels, giver, taker)
            problems += [f"{taker}: {problem}" for problem in outcome["problems"]]
            groups = defaultdict(list)
            for what, name in outcome["changes"]:
                groups[what].append(name)
            yield from (f"{taker}: {what} {', '.join(names)}" for what, names in groups.items())
            yield from outcome["notes"]
        _exchange_keys(channels)
    if problems:
        yield from dict.fromkeys(problems)
        raise EdgefaceError("The doors have the same rules, but not yet the same faces.")
    yield "The doors have the same people, faces and rules."


def _exchange_keys(channels: dict[str, Channel]) -> None:
    """Give each door the others' public keys, so that it can trust their messages."""
    said = {}
    for door, channel in channels.items():
        with _naming_door(door):
            channel.send({"command": "introduce"})
            [(_, content)] = channel.answers()
            said[door] = unpack(content)
    everywhere = sorted(set.intersection(*(set(each["has"]) for each in said.values())))
    for door, channel in channels.items():
        own = said[door]["key"]
        others = {name: (it["key"], it["serial"]) for name, it in said.items() if it["key"] != own}
        with _naming_door(door):
            channel.send({"command": "synced"}, pack({"doors": others, "has": everywhere}))
            list(channel.answers())


def fetch_backup(door: str, file: IO[bytes]) -> list[str]:
    with connect(door) as channel:
        channel.send({"command": "backup"})
        receive_file(channel, file)
        said = [message["say"] for message, _ in channel.answers()]
    Archive(file)  # check it now, and not on the day when it is needed
    return said


def _pass_on(channels: dict[str, Channel], giver: str, taker: str) -> Message:
    def export(inventory: bytes) -> Iterator[bytes]:
        with _naming_door(giver):
            channels[giver].send({"command": "export"}, inventory)
            yield from receive_pieces(channels[giver])
            list(channels[giver].answers())

    with _naming_door(taker):
        channel = channels[taker]
        channel.send({"command": "inventory"})
        [(_, inventory)] = channel.answers()
        channel.send({"command": "merge"})
        with suppress(HungUpError):  # its last answer says why it stopped listening
            send_pieces(channel, export(inventory))
        [(outcome, _)] = channel.answers()
    return outcome


class _DoorError(EdgefaceError):
    """An error whose message already says which door failed."""


@contextmanager
def _naming_door(door: str, state: str = "The sync is not complete.") -> Iterator[None]:
    """Add the door's name to an error, since every door has the same paths in its messages."""
    try:
        yield
    except _DoorError:
        raise
    except EdgefaceError as error:
        raise _DoorError(f"{state} On {door}: {error}") from error
