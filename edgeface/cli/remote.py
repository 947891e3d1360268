import sys

from edgeface.cli.door_options import ConfigOption, own_places


def remote(config: ConfigOption = None) -> None:
    """The door's end of deploy and pull, which ssh starts."""
    from edgeface.appliance.channel import Channel
    from edgeface.appliance.remote import answer

    answer(Channel(sys.stdin.buffer, sys.stdout.buffer), own_places(config))
