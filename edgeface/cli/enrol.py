"""`enrol`: from the camera, a visit's snapshots or a folder, to a door that lets them in."""

import os
import resource
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace as changed
from pathlib import Path
from typing import IO, TYPE_CHECKING, Annotated

import typer

from edgeface.cli.access import (
    FirstOption,
    HoursOption,
    LastOption,
    explain_limits,
    read_limits,
    remark_on,
)
from edgeface.cli.door_options import ConfigOption, NameArgument, following, say
from edgeface.errors import InputError

if TYPE_CHECKING:
    from edgeface.config.file import Paths


def enrol(
    context: typer.Context,
    name: NameArgument,
    photos: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="Pictures or clips of them, in place of the camera."),
    ] = None,
    visit: Annotated[
        int | None,
        typer.Option(
            min=1, max=10**15, metavar="N", help="Use the snapshots of row N of `edgeface log`."
        ),
    ] = None,
    source: Annotated[
        str | None,
        typer.Option(
            metavar="CAMERA|FILE", help="A camera or clip, in place of the door's camera."
        ),
    ] = None,
    hours: HoursOption = None,
    first: FirstOption = None,
    last: LastOption = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Give the name to this face, and drop its old one.")
    ] = False,
    config: ConfigOption = None,
) -> None:
    """Teach the door a face. That person can get in as soon as this ends."""
    from edgeface.config.settings import load_config
    from edgeface.door.drivers import Drivers
    from edgeface.people.admission import SUSPENDED
    from edgeface.people.owner import Owner

    if sum(given is not None for given in (photos, visit, source)) > 1:
        raise InputError("Choose one of --photos, --visit and --source.")
    limits, loaded = read_limits(hours, first, last), load_config(config)
    heard: list[str] = []

    def advise(advice: str, done: int, total: int) -> None:
        if heard[-1:] != [advice]:
            say(advice)
            heard.append(advice)

    files = _list(photos) if photos else []
    owner = Owner(loaded)
    with _becoming_owner(loaded.paths, files) as opened, following(owner) as progress:
        present = owner.person(name, new=True).rule.schedule
        schedule = changed(present, **limits) if limits else None
        if photos:
            done = owner.enrol_photos(
                name, files, schedule=schedule, replace=replace, progress=progress, opened=opened
            )
        elif visit:
            done = owner.enrol_visit(name, visit, schedule=schedule, replace=replace)
        else:
            done = owner.enrol_camera(
                name,
                source=source,
                schedule=schedule,
                replace=replace,
                progress=advise,
                open_feed=context.ensure_object(Drivers).feed,
            )
    for line in done.lines:
        say(line)
    person = owner.person(done.name)
    say(f"{person.name} is enrolled: {person.access}. {owner.reach()}")
    if owner.is_suspended():
        say(SUSPENDED)
    explain_limits(person)
    remark_on(owner, person)


@contextmanager
def _becoming_owner(paths: "Paths", files: list[Path]) -> Iterator[Mapping[Path, IO[bytes]] | None]:
    """The service's user cannot look into a home folder. So under sudo the files are opened as
    root, and read once root is given up: no picture is decoded with its rights."""
    with ExitStack() as held:
        opened = None
        if os.geteuid() == 0 and paths.state.exists() and paths.state.stat().st_uid != 0:
            if not paths.socket.exists():  # it reads the processor's features, as only root may
                import ncnn  # noqa: F401
            _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
            resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
            opened = {file: held.enter_context(file.open("rb")) for file in files if file.is_file()}
        paths.act_as_owner()
        yield opened


def _list(folder: Path) -> list[Path]:
    from edgeface.common.folders import list_files

    if folder.is_file():
        return [folder]
    if not folder.is_dir():
        raise InputError(f"There is no folder {folder}. Give one with pictures of this person.")
    if not (files := list_files(folder)):
        raise InputError(f"{folder} is empty. Give a folder with pictures of this person.")
    return files
