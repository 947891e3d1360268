"""`doctor`: checks of the door's parts, each with a remedy."""

import os
from pathlib import Path
from typing import Annotated, BinaryIO

import typer

from edgeface.cli.door_options import ConfigOption
from edgeface.common.text import printable
from edgeface.door.drivers import Drivers
from edgeface.errors import InputError


def doctor(
    context: typer.Context,
    config: ConfigOption = None,
    picture: Annotated[
        Path, typer.Option(metavar="FILE", help="Where to save the JPEG for aiming the camera.")
    ] = Path("edgeface-aim.jpg"),
) -> None:
    """Check each part of the door, and say how to fix it.

    It checks the service, camera, lamp, lock, speaker, notifications, boot settings, clock, model
    and speed. It flashes the lamp, speaks and sends a test message, but it never unlocks.
    """
    from edgeface.config.settings import load_config
    from edgeface.provision.aiming import aiming_picture
    from edgeface.provision.checks import Checkup
    from edgeface.provision.findings import Grade

    loaded, has_failed = load_config(config), False
    # Open the picture's file first. The checks run as the service's user, who may not be allowed to
    # write here.
    with _open_for_caller(picture) as file:
        loaded.paths.act_as_owner()
        checkup = Checkup(loaded, context.ensure_object(Drivers))
        for name, grade, what, remedy in checkup.findings():
            print(printable(f"{grade:<6}{name:<9}{what} {remedy}".rstrip()), flush=True)
            has_failed |= grade == Grade.FAIL
        min_face = loaded.settings.recognition.min_face
        jpeg, advice = aiming_picture(checkup.picture, min_face, checkup.faces)
        file.write(jpeg)
    print(printable(f"Saved {picture}. {advice}"))
    if has_failed:
        raise typer.Exit(1)


def _open_for_caller(path: Path) -> BinaryIO:
    """A private file that belongs to whoever typed the command, also under sudo."""
    if path.suffix.lower() not in (".jpg", ".jpeg"):
        raise InputError(f"--picture must name a JPEG, such as aim.jpg, not {path}.")
    try:
        path.unlink(missing_ok=True)  # otherwise root could write through somebody's link
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Use --picture.") from error
    if os.geteuid() == 0 and "SUDO_UID" in os.environ:
        os.fchown(descriptor, int(os.environ["SUDO_UID"]), int(os.environ["SUDO_GID"]))
    return os.fdopen(descriptor, "wb")
