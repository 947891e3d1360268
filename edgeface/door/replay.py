"""The daemon's loop on a video file, from Python."""

from collections.abc import Callable
from pathlib import Path

from edgeface.cameras.source import parse_source
from edgeface.config.schema import Settings
from edgeface.door.daemon import Daemon, FrameListener
from edgeface.events import Event


def replay(
    model: Path | str,
    video: Path | str,
    settings: Settings | None = None,
    on_event: Callable[[Event], None] | None = None,
    on_frame: FrameListener | None = None,
) -> list[Event]:
    """Play `video` on its own timestamps to a simulated lock, and return the events.

    `on_frame(t, frame, faces)` is called for each frame, after that frame's events; it must copy
    the frame before drawing on it. Nothing is logged or published, and nobody is revoked.
    """
    events: list[Event] = []
    daemon = Daemon(settings or Settings(), Path(model))
    daemon.listeners.append(lambda report: events.append(report.event))
    if on_event:
        daemon.listeners.append(lambda report: on_event(report.event))
    daemon.watch(parse_source(str(Path(video).absolute())), on_frame=on_frame)
    return events
