"""The commands that say who may come in, and when."""

import time
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any

import typer

from edgeface.cli.door_options import ConfigOption, ModelOption, NameArgument, door_owner, say
from edgeface.errors import InputError

if TYPE_CHECKING:
    from edgeface.people.owner import Owner
    from edgeface.people.person import Person

HoursOption = Annotated[
    list[str] | None,
    typer.Option(
        metavar="WHEN", help="When they may come in, such as 'mon-fri 9am-5pm'. May be repeated."
    ),
]
FirstOption = Annotated[
    str | None,
    typer.Option(metavar="DATE", help="Their first day, as 2027-03-01 or '2027-03-01 18:00'."),
]
LastOption = Annotated[
    str | None,
    typer.Option(metavar="DATE", help="Their last day, as 2027-03-07 or '2027-03-07 11:00'."),
]


def revoke(
    name: NameArgument,
    undo: Annotated[bool, typer.Option("--undo", help="Let them in again.")] = False,
    config: ConfigOption = None,
    model: ModelOption = None,
) -> None:
    """Stop letting someone in, at once.

    Their face and photos are kept, so --undo lets them in again. A revocation also holds under any
    model that you deploy later.
    """
    owner = door_owner(config, model)
    person = owner.reinstate(name) if undo else owner.revoke(name)
    if undo and person.rule.erased:
        say(f"{person.name} stays erased, but a deploy may now use that name for a new person.")
        return
    say(f"{person.name}: {person.access}. {owner.reach()}")
    if undo and not person.in_model:
        say(f"The door has no face for {person.name}. `edgeface enrol` or a deploy gives it one.")
    remark_on(owner, person)


def schedule(
    name: NameArgument,
    hours: HoursOption = None,
    first: FirstOption = None,
    last: LastOption = None,
    clear: Annotated[
        bool, typer.Option("--clear", help="Remove their present hours and dates.")
    ] = False,
    new: Annotated[
        bool, typer.Option("--new", help="Set limits for someone who is not enrolled yet.")
    ] = False,
    config: ConfigOption = None,
    model: ModelOption = None,
) -> None:
    """Limit someone to weekly hours, or to the days of a stay.

    With no options, it shows the limits that they have.
    """
    from edgeface.rules.schedule import Schedule, describe

    changes = read_limits(hours, first, last)
    owner = door_owner(config, model)
    try:
        person = owner.person(name, new)
    except InputError as error:
        remedy = "" if new else " For someone who is not enrolled yet, add --new."
        raise InputError(f"{error}{remedy}") from error
    if person.rule.erased:
        raise InputError(f"{person.name} was erased. For a new person of that name, add --new.")
    if changes or clear:
        wanted = replace(Schedule() if clear else person.rule.schedule, **changes)
        person = owner.schedule(name, wanted, new)
    say(f"{person.name}: {describe(person.rule.schedules)}. {owner.reach()}")
    explain_limits(person)
    remark_on(owner, person)


def suspend(
    until: Annotated[
        str | None,
        typer.Option(
            metavar="DATE",
            help="The last day without face entry, as 2027-03-01, or the moment when it resumes, "
            "as '2027-03-01 18:00'.",
        ),
    ] = None,
    undo: Annotated[bool, typer.Option("--undo", help="Let faces in again.")] = False,
    config: ConfigOption = None,
) -> None:
    """Turn face entry off for everyone, as for a holiday.

    It stays off until --undo, or until the date that you give. The exit button still works.
    """
    from edgeface.rules.hours import parse_date

    if undo and until is not None:
        raise InputError("Give only one of --until and --undo.")
    owner = door_owner(config)
    if undo:
        owner.resume()
        say(f"Face entry is on. {owner.reach()}")
        return
    owner.suspend(None if until is None else parse_date(until))
    end = owner.suspended_until()
    how_long = f" until {end:%a %Y-%m-%d %H:%M}" if end else ""
    say(f"Face entry is suspended{how_long}. {owner.reach()}")
    if until and not end:
        say("The end could not be saved, as the disk is full. It lasts until you undo it.")


def read_limits(hours: list[str] | None, first: str | None, last: str | None) -> dict[str, Any]:
    """Only those parts of a schedule that the user gave."""
    from edgeface.rules.hours import parse_date, parse_hours

    limits: dict[str, Any] = {"hours": tuple(map(parse_hours, hours))} if hours else {}
    days = {"first": first, "last": last}
    return limits | {key: parse_date(day) for key, day in days.items() if day is not None}


def explain_limits(person: "Person") -> None:
    if person.rule.schedule:
        say(f"The time here is {time.strftime('%a %Y-%m-%d %H:%M %Z')}.")
    if person.rule.schedule.is_over():
        say("The last date has passed, so they cannot get in.")
    if person.rule.revoked and not person.bound_to:
        say(f"{person.name} is revoked, and stays out. {person.how_to_reinstate} restores them.")


def remark_on(owner: "Owner", person: "Person") -> None:
    """Warn of people with similar names, and say which synced doors have the change."""
    if person.binding:
        say(person.binding)
    for other in owner.similar_names(person.name):
        if other != person.bound_to:
            say(f"There is also {other!r}, a similar name: {owner.person(other).access}.")
    confirmed = owner.confirmations(person, wait=True)
    if doors := [door for door in confirmed if confirmed[door]]:
        say(f"Confirmed by {', '.join(doors)}.")
    if doors := [door for door in confirmed if not confirmed[door]]:
        say(
            f"Not yet on {', '.join(doors)}. The change arrives there once both doors are "
            "connected to the same MQTT broker, or when you run `edgeface sync`."
        )
