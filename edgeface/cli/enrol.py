"""`enrol`: adding a face from the camera, a visit's snapshots or a folder of photos."""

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
        typer.Option(metavar="FOLDER", help="Use pictures or videos of them, not the camera."),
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
            metavar="CAMERA|FILE", help="Use this camera or video, not the door's camera."
        ),
    ] = None,
    hours: HoursOption = None,
    first: FirstOption = None,
    last: LastOption = None,
    replace: Annotated[
        bool,
        typer.Option("--replace", help="Delete the face that this name has, and use the new one."),
    ] = False,
    config: ConfigOption = None,
) -> None:
    """Add a person's face, so that they can get in.

    With no options, they stand at the door and follow its instructions. They can get in as soon as
    the command ends. For a guest, give --last in the same command.
    """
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
    """Switch to the service's user, who cannot read home folders.

    So under sudo, the files are opened first, as root. They are read only afterwards, so that no
    picture is decoded with root's rights.
    """
    with ExitStack() as held:
        opened = None
        if os.geteuid() == 0 and paths.state.exists() and paths.state.stat().st_uid != 0:
            # Importing ncnn reads the processor's features, which needs root.
            if not paths.socket.exists():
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
