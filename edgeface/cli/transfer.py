"""The commands that reach a door over ssh."""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from edgeface.cli.door_options import ConfigOption, YesOption, confirm, door_owner, say
from edgeface.errors import InputError


def deploy(
    arguments: Annotated[
        list[str], typer.Argument(metavar="[MODEL] USER@HOST", help="The model, and the door.")
    ],
    rollback: Annotated[
        bool, typer.Option("--rollback", help="Go back to the previous model. Give no MODEL.")
    ] = False,
    yes: YesOption = False,
) -> None:
    """Send a trained model to a door, over ssh.

    The door switches to it at once. If someone would lose access, it asks you first.
    """
    from edgeface.transfer.ssh import check_destination

    if len(arguments) != (1 if rollback else 2):
        raise InputError(
            "Use `edgeface deploy MODEL user@host`, or `edgeface deploy --rollback user@host`."
        )
    check_destination(door := arguments[-1])

    from edgeface.transfer.deploy import roll_back, send_model

    # A script cannot answer a question, so there --rollback counts as a yes.
    yes = yes or (rollback and not os.isatty(0))

    def agree(names: list[str]) -> bool:
        return yes or confirm(f"Stop letting {', '.join(names)} in?")

    for line in roll_back(door, agree) if rollback else send_model(Path(arguments[0]), door, agree):
        say(line)


def pull(
    destination: Annotated[str, typer.Argument(metavar="USER@HOST", help="The door.")],
    photos: Annotated[
        Path, typer.Argument(metavar="[PHOTOS]", help="The folder that you train on.")
    ] = Path("photos"),
) -> None:
    """Fetch a door's photos, for training."""
    from edgeface.transfer.pull import pull_photos

    found = False
    for folder, new, offered in pull_photos(destination, photos):
        say(f"{folder}: {new} new of the door's {offered}")
        found = True
    if not found:
        say("The door has no photos yet. Take some there with `sudo edgeface enrol NAME`.")


def sync(
    doors: Annotated[
        list[str], typer.Argument(metavar="USER@HOST USER@HOST...", help="Two or more doors.")
    ],
    forget: Annotated[
        bool,
        typer.Option("--forget", help="Run this on a door, to stop it trusting the named doors."),
    ] = False,
    config: ConfigOption = None,
) -> None:
    """Give several doors the same people, faces and rules.

    If the doors disagree, the rule that gives less access wins.
    """
    if forget or config:
        owner = door_owner(config)
        if not forget:
            raise InputError("--config goes with --forget. A sync uses each door's own config.")
        for door in doors:
            owner.forget_door(door)
            say(f"This door no longer obeys {door}, or waits for it.")
        return
    from edgeface.transfer.sync import sync_doors

    for line in sync_doors(doors):
        say(line)


def remote(config: ConfigOption = None) -> None:
    """Used by deploy, pull, sync and backup; not for typing.

    They start this on the door, over ssh.
    """
    from edgeface.control.channel import Channel
    from edgeface.transfer.responder import answer

    user = os.environ.get("SUDO_USER")
    owner = door_owner(config, by=f"ssh ({user})" if user else "ssh")
    answer(Channel(sys.stdin.buffer, sys.stdout.buffer), owner)
