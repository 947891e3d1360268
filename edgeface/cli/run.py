"""`run`: the daemon that watches the camera and works the lock."""

import gc
import os
import sys
from typing import Annotated

import typer

from edgeface.cli.door_options import ConfigOption, JsonOption, ModelOption
from edgeface.door.drivers import Drivers


def run(
    context: typer.Context,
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
        bool, typer.Option("--simulate", help="Only print what the lock would do.")
    ] = False,
    realtime: Annotated[
        bool, typer.Option("--realtime", help="Play video files at their own pace.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Watch the camera and work the lock.

    This is the daemon. On an installed door, the service runs it for you.
    """
    import logging

    _lighten_start()
    from edgeface.config.settings import load_config
    from edgeface.service.printer import Printer
    from edgeface.service.serve import choose_sources, serve

    logging.basicConfig(format="edgeface: %(message)s")
    loaded = load_config(config, model)
    loaded.paths.act_as_owner()
    sources = choose_sources(loaded, source or [])
    serve(
        loaded,
        sources,
        Printer(as_json),
        simulate=simulate,
        realtime=realtime,
        wait_for_model=not model,
        drivers=context.ensure_object(Drivers),
    )


def _lighten_start() -> None:
    """Save time and memory. This must run before NumPy and Numba are imported."""
    # The arrays are small, so more threads would only waste CPU.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Numba imports SciPy if it is installed, and no kernel needs it.
    sys.modules.setdefault("scipy", None)  # type: ignore[arg-type]
    gc.set_threshold(20_000)  # collect less often: imports make many objects but little garbage
