from typing import Annotated

import typer

from edgeface.cli.door_options import ConfigOption, own_places


def suspend(
    undo: Annotated[bool, typer.Option("--undo", help="Let faces in again.")] = False,
    config: ConfigOption = None,
) -> None:
    """Let no face in, until undone. The exit button works as before."""
    from edgeface.door.people.admission import Admission
    from edgeface.door.people.household import rules_reach

    places = own_places(config)
    Admission(places).set_suspended(not undo)
    print(f"Face entry is {'on' if undo else 'suspended'}. {rules_reach(places)}")
