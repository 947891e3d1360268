"""Frames through the real daemon loop with no file between, so that they can answer a prompt."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from edgeface.cameras.source import Source
from edgeface.config.schema import Settings
from edgeface.door.daemon import Daemon
from edgeface.door.drivers import Drivers
from edgeface.events import Event


class Playback(Drivers):
    """One run of a door, on the frames' own time. `events` grows as they play."""

    name, live, trouble, latest = "playback", False, None, None
    skipped_frames = 0

    def __init__(self, model: Path, fps=10, settings=None, fittings=None, kind="file", **options):
        """`options` replace those that the daemon gives its pipeline, such as `seed`."""
        self.events: list[Event] = []
        self._fps, self._kind, self._options, self._t = fps, kind, options, 0.0
        self.daemon = Daemon(Settings(**settings or {}), Path(model), fittings, drivers=self)
        self.daemon.listeners.append(lambda report: self.events.append(report.event))

    def play(self, *parts: Iterable[np.ndarray]) -> "Playback":
        self._parts = parts
        self.daemon.watch(Source(self._kind, self.name, self.name))
        return self

    def of_kind(self, kind: str) -> list[Event]:
        return [event for event in self.events if event.event == kind]

    @property
    def prompt(self) -> str | None:
        return next((e.reason for e in reversed(self.events) if e.event == "prompt"), None)

    @property
    def decisions(self) -> list[tuple[str, str]]:
        """Who was let in, and why anyone was not."""
        return [
            (event.event, event.person if event.event == "granted" else event.reason)
            for event in self.events
            if event.event in ("granted", "denied")
        ]

    def feed(self, source, settings, realtime=False):
        return self

    def pipeline(self, *arguments, **options):
        return super().pipeline(*arguments, **options | self._options)

    def __iter__(self):
        for number, frame in enumerate(frame for part in self._parts for frame in part):
            self._t = number / self._fps
            yield self._t, frame

    def now(self) -> float:
        return self._t

    def attend(self) -> None:
        pass

    def close(self) -> None:
        pass


def answering(door: Playback, turn: list, seconds: float = 30, react: float = 0.6, nod: list = ()):
    """A visitor who does as the door says, until it opens.

    `turn` is one turn of their head, from their right to their left, with the front in the middle.
    `nod` is likewise from down to up.
    """
    moves = {
        "turn_left": (turn, 1),
        "turn_right": (turn, -1),
        "chin_up": (nod, 1),
        "chin_down": (nod, -1),
    }
    heard: list[str | None] = [None] * round(react * door._fps)
    poses, at = turn, 0
    for _ in range(round(seconds * door._fps)):
        if door.of_kind("granted"):
            return
        heard.append(door.prompt)
        wanted, way = moves.get(heard.pop(0), (poses, 0))
        poses = wanted if at == 0 else poses
        at += np.sign((way * (len(poses) // 2) if poses is wanted else 0) - at)
        yield poses[len(poses) // 2 + at]
