"""What the commands that work on the door have in common."""

from pathlib import Path
from typing import Annotated

import typer

from edgeface.door.config_file import Places, read_config_file

ConfigOption = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE", help="The config.  [default: /etc/edgeface/edgeface.toml, if any]"
    ),
]
ModelOption = Annotated[
    Path | None, typer.Option(metavar="FILE", help="The model, in place of the config's.")
]
NameArgument = Annotated[str, typer.Argument(metavar="NAME", help="The person.")]


def own_places(config: Path | None, model: Path | None = None) -> Places:
    """The door's files, with this process acting as their owner from here on."""
    places = read_config_file(config).places(model)
    places.act_as_owner()
    return places


def printable(text: str) -> str:
    """Text that cannot move the cursor or forge a line."""
    if text.isprintable():
        return text
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def describe_event(event: str, person: str | None, reason: str | None) -> str:
    return printable(" ".join(filter(None, [event, person, reason and f"({reason})"])))
