from typing import Annotated

import typer

from edgeface.cli.door_options import ConfigOption, ModelOption, NameArgument, own_places
from edgeface.text import printable


def erase(
    name: NameArgument,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")] = False,
    config: ConfigOption = None,
    model: ModelOption = None,
) -> None:
    """Revoke someone, and delete their templates and pictures."""
    from edgeface.door.people.erasure import erase_person
    from edgeface.door.people.household import known_names
    from edgeface.door.people.names import require_name

    places = own_places(config, model)
    name = require_name(name, known_names(places))
    if not yes:
        typer.confirm(printable(f"Delete {name}'s templates and pictures for good?"), abort=True)
    for step in erase_person(places, name):
        print(printable(step))
    print("Photos and models on other machines, such as the one you train on, are still there.")
