"""The commands that show and change what the door has stored about each person."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from edgeface.cli.access import remark_on
from edgeface.cli.door_options import (
    ConfigOption,
    JsonOption,
    ModelOption,
    NameArgument,
    YesOption,
    confirm,
    door_owner,
    following,
    say,
)
from edgeface.common.text import counted, printable
from edgeface.errors import EdgefaceError, InputError

if TYPE_CHECKING:
    from edgeface.people.person import Person


def people(
    model: Annotated[
        Path | None, typer.Argument(metavar="[MODEL]", help="By default, the door's own model.")
    ] = None,
    config: ConfigOption = None,
    as_json: JsonOption = False,
) -> None:
    """List the people, and when each may come in."""
    from edgeface.config.settings import load_config
    from edgeface.people.owner import Owner

    # A model that the user names may be in a folder that the service's user cannot read.
    owner = Owner(load_config(config, model)) if model else door_owner(config)
    everyone = owner.people()
    width = max((len(printable(person.name)) for person in everyone), default=0)
    for person in everyone:
        if as_json:
            print(json.dumps(person.summary()))
        else:
            say(f"{printable(person.name):<{width}}  {_describe(person)}")
    if not everyone and not as_json:
        say("Nobody yet. Start with `edgeface enrol NAME`, or name a model.")


def photos(
    name: NameArgument,
    remove: Annotated[
        list[str] | None,
        typer.Option(metavar="PHOTO", help="Delete this photo. May be repeated."),
    ] = None,
    config: ConfigOption = None,
    as_json: JsonOption = False,
) -> None:
    """List someone's photos, or remove one."""
    owner = door_owner(config)
    if remove:
        for photo in remove:
            say(owner.remove_photo(name, Path(photo).name))
        return
    found = owner.photos(name)
    for each in found:
        if as_json:
            taken = each.taken.astimezone().isoformat(timespec="seconds")
            print(json.dumps(each._asdict() | {"path": str(each.path), "taken": taken}))
        else:
            say(f"{each.id}  {'in use' if each.enrolled else 'not in use'}")
    if not as_json:
        say(f"They are in {found[0].path.parent}." if found else "The door has no photos of them.")


def rename(
    name: NameArgument,
    new: Annotated[str, typer.Argument(metavar="NEW", help="Their new name.")],
    config: ConfigOption = None,
) -> None:
    """Give someone another name.

    They keep their face, hours, photos and visits.
    """
    owner = door_owner(config)
    person = owner.rename(name, new)
    say(f"{name} is now {person.name}: {person.access}. {owner.reach()}")
    remark_on(owner, person)


def erase(
    name: NameArgument,
    yes: YesOption = False,
    config: ConfigOption = None,
    model: ModelOption = None,
) -> None:
    """Delete someone's face and pictures for good.

    They are revoked too. Backups, and copies on other machines, are not touched.
    """
    owner = door_owner(config, model)
    person = owner.person(name)
    if not (yes or confirm(f"Delete {person.name}'s templates and pictures for good?")):
        raise EdgefaceError("Nothing has changed. To erase them, answer y or add --yes.")
    with following(owner) as progress:
        said = owner.erase(person.id, progress)
    for line in said:
        say(line)
    say("Backups, and photos and models on other machines, are still there.")
    remark_on(owner, person)


def jobs(
    job: Annotated[
        str | None, typer.Argument(metavar="[ID]", help="Follow this job until it ends.")
    ] = None,
    cancel: Annotated[bool, typer.Option("--cancel", help="Cancel that job.")] = False,
    config: ConfigOption = None,
    as_json: JsonOption = False,
) -> None:
    """List, follow or cancel long jobs.

    A job is an enrolment, an erasure, a backup or a restore that is under way.
    """
    if cancel and not job:
        raise InputError("Say which job: `edgeface jobs ID --cancel`. `edgeface jobs` lists them.")
    owner, status = door_owner(config), None
    for status in owner.follow(job, cancel) if job else owner.jobs():
        text, done, total = status.step
        step = status.ending or (f"{text}: {done} of {total}" if total else text)
        what = " ".join(filter(None, [status.kind, status.person]))
        facts = asdict(status) | {"step": status.step._asdict()}
        say(json.dumps(facts) if as_json else f"{status.id}  {what}, by {status.by}: {step}")
    if not status and not as_json:
        say("No job is running.")
    if status and job and status.ending != ("cancelled" if cancel else "done"):
        late = "It was too late to cancel: the job is done."
        raise EdgefaceError(late if status.ending == "done" else "The job was not done.")


def unlearn(
    name: Annotated[
        str | None, typer.Argument(metavar="[NAME]", help="By default, everyone.")
    ] = None,
    config: ConfigOption = None,
) -> None:
    """Forget what the door has learned from visits.

    The faces that were enrolled are kept.
    """
    door_owner(config).forget_learned(name)
    say(f"The door now knows {name or 'everyone'} by enrolment alone.")


def confirm_scene(config: ConfigOption = None) -> None:
    """Accept the camera's new view, after you moved it."""
    door_owner(config).confirm_scene()
    say("The door is learning its new view.")


def _describe(person: "Person") -> str:
    notes = [person.access] if person.in_model or person.rule.restricts else []
    if not person.in_model:
        notes.append("not in the model")
    if person.door_photos:
        notes.append(counted(person.door_photos, "door photo"))
    if learned := person.learned:
        notes.append(counted(learned, "learned template"))
    return ", ".join(notes)
