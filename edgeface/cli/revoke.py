from typing import Annotated

import typer

from edgeface.cli.door_options import ConfigOption, ModelOption, NameArgument, own_places
from edgeface.text import printable


def revoke(
    name: NameArgument,
    undo: Annotated[bool, typer.Option("--undo", help="Let them in again.")] = False,
    config: ConfigOption = None,
    model: ModelOption = None,
) -> None:
    """Stop letting someone in, at once and under any model."""
    from edgeface.door.people.household import known_names, rules_reach
    from edgeface.door.people.names import require_name
    from edgeface.door.people.rules import change_rule

    places = own_places(config, model)
    name = require_name(name, known_names(places))
    rule = change_rule(places.rules, name, revoked=not undo)
    print(printable(f"{name}: {rule}. {rules_reach(places)}"))
