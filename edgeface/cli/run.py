import json
import os
import sys
from typing import TYPE_CHECKING, Annotated

import typer

from edgeface.cli.door_options import ConfigOption, ModelOption, describe_event, printable

if TYPE_CHECKING:
    from edgeface.door.reports import Report


def run(
    config: ConfigOption = None,
    model: ModelOption = None,
    source: Annotated[
        list[str] | None,
        typer.Option(
            metavar="CAMERA|FILE",
            help="picamera, usb:0, an rtsp:// URL or a video file. Several files play in turn.",
        ),
    ] = None,
    simulate: Annotated[
        bool, typer.Option("--simulate", help="Print what the lock would do, and drive no pin.")
    ] = False,
    realtime: Annotated[
        bool, typer.Option("--realtime", help="Play video files at their own pace.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print events as JSON lines.")] = False,
) -> None:
    """Watch the camera and work the lock."""
    import logging

    from edgeface.door.config import load_config
    from edgeface.door.service import choose_sources, serve

    def show(report: "Report") -> None:
        event = report.event
        if as_json:
            line = json.dumps(report.summary())
        else:
            what = describe_event(event.event, event.person, event.reason)
            line = f"{printable(report.source)} {event.t:8.2f} s  {what}"
        # Past sys.stdout's buffer, whose lock a stalled reader would hold through the exit.
        os.write(sys.stdout.fileno(), f"{line}\n".encode())

    logging.basicConfig(format="edgeface: %(message)s")
    loaded = load_config(config, model)
    sources = choose_sources(loaded, source or [])
    serve(loaded, sources, show, simulate=simulate, realtime=realtime, wait_for_model=not model)
