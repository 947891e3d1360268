"""Showing how notifications are set up, and sending a test."""

from typing import TYPE_CHECKING, Annotated

import typer

from edgeface.cli.door_options import ConfigOption, door_owner, say
from edgeface.errors import InputError

if TYPE_CHECKING:
    from edgeface.people.owner import Owner

NOT_SET_UP = (
    "No notifications are set up. Add a service on the door's site, under Door, or put "
    '`urls = ["ntfy://my-secret-topic"]` under [notify] in the config.'
)


def notify(
    config: ConfigOption = None,
    test: Annotated[
        bool, typer.Option("--test", help="Send a test message to each service.")
    ] = False,
) -> None:
    """Show how notifications are set up, or send a test.

    Set them up on the door's site, or under [notify] in the config.
    """
    from edgeface.notify.sending import send_test
    from edgeface.notify.services import all_services

    owner = door_owner(config)
    if not (services := all_services(owner.config)):
        if test:
            raise InputError(NOT_SET_UP)
        say(NOT_SET_UP)
    elif test:
        attempts = send_test(owner.config, services)
        for service, attempt in attempts.items():
            failure = attempt.failure and f"not sent, because {attempt.failure}"
            say(f"{service.label}: {failure or 'sent'}.")
        if any(attempt.failure for attempt in attempts.values()):
            raise typer.Exit(1)
    else:
        lines = {"Services": ", ".join(service.label for service in services)} | _choices(owner)
        for label, text in lines.items():
            say(f"{label:<13}{text}")


def _choices(owner: "Owner") -> dict[str, str]:
    from edgeface.notify.arrivals import people_in
    from edgeface.store.database import read

    settings, audit = owner.config.settings.notify, owner.config.settings.audit
    people = people_in(settings.arrivals, read(owner.paths).household)
    names = [record.name if record else f"{entry} (unknown)" for entry, record in people.items()]
    start, end = settings.quiet_from, settings.quiet_until
    pictures = "yes" if audit.snapshots else "none are sent, because snapshots are off"
    return {
        "Occasions": ", ".join(settings.occasions) or "none",
        "Arrivals": ", ".join(names) or "nobody's",
        "Quiet hours": f"{start:%H:%M} to {end:%H:%M}" if start and end else "none",
        "Pictures": pictures if settings.pictures else "no",
    }
