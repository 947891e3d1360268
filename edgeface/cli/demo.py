"""`demo`: the door at work on public faces, with no hardware."""

from pathlib import Path
from typing import Annotated

import typer

from edgeface.cli.door_options import say
from edgeface.cli.train import summarise
from edgeface.cli.workstation import needs_extra
from edgeface.errors import InputError


def demo(
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="DIR", help="Where to put what it makes.")
    ] = Path("edgeface-demo"),
    web: Annotated[
        bool, typer.Option("--web", help="Keep the door running, with its site on this machine.")
    ] = False,
    port: Annotated[
        int, typer.Option(min=0, max=65535, help="The site's port, for --web. 0 takes a free one.")
    ] = 0,
) -> None:
    """See the door work, with no camera or lock.

    It trains on public faces, and plays visits by residents, a stranger, a photo and a screen.
    """
    with needs_extra("demo"):
        from edgeface.demo import orl, show, story
        from edgeface.training.pipeline import train

    say(orl.CREDIT)
    say("Training an LBP-only model. The first run also compiles the kernels.")
    if output.is_dir() and any(output.iterdir()) and not (output / "orl-photos").is_dir():
        raise InputError(f"{output} holds other files; name a new folder with --output")
    if web:
        with needs_extra("demo"):
            from edgeface.demo import live

        live.run(output, port, say)
        return
    story.write_photos(photos := output / "orl-photos")
    summarise(train(photos, model := output / "home.onnx", lbp_only=True), model)
    say("The door video is composed from pictures that were not enrolled.")
    show.show(model, output / "door.mp4", gif := output / "door.gif", say)
    say(f"Watch it: {gif}")
