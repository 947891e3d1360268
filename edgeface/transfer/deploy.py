"""The workstation's end of `edgeface deploy`. Both functions yield what the door says."""

from collections.abc import Callable, Iterator
from pathlib import Path

from edgeface.control.channel import Channel
from edgeface.errors import EdgefaceError
from edgeface.model.artifact import load_for_door
from edgeface.networks.files import locate
from edgeface.transfer.ssh import connect

type AskOwner = Callable[[list[str]], bool]
"""Given the names of those whom the model would shut out, returns whether to go ahead."""


def send_model(
    path: Path, destination: str, agree: AskOwner = lambda names: False
) -> Iterator[str]:
    model = load_for_door(path)
    networks = {network.sha256: locate(network, path.parent) for network in model.networks}
    with connect(destination) as channel:
        channel.send({"command": "deploy"}, path.read_bytes())
        yield from _answer_the_door(channel, networks, agree)


def roll_back(destination: str, agree: AskOwner = lambda names: False) -> Iterator[str]:
    with connect(destination) as channel:
        channel.send({"command": "rollback"})
        yield from _answer_the_door(channel, {}, agree)


def _answer_the_door(channel: Channel, networks: dict[str, Path], agree: AskOwner) -> Iterator[str]:
    for message, _ in channel.answers():
        if "say" in message:
            yield message["say"]
        elif "losing_access" in message:
            channel.send({"agreed": agree(message["losing_access"])})
        elif network := networks.get(message["need"]):
            yield f"Sending {network.name}."
            channel.send({}, network.read_bytes())
        else:
            raise EdgefaceError(
                "The door has lost a network that this model needs, so nothing has changed. "
                "Deploy the model's file again."
            )
