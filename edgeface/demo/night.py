"""The demo's door at night. Its frames are drawn live, because they show the door's own lamp."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from edgeface.cameras.source import Source
from edgeface.common.arrays import Image
from edgeface.config.camera import CameraSettings
from edgeface.config.schema import LampSettings, Settings
from edgeface.demo import stage, story
from edgeface.door.daemon import Daemon
from edgeface.door.drivers import Drivers

# Shares of the daylight's grey levels. The background is further from the lamp.
_UNLIT, _LIT_VISITOR, _LIT_BACKGROUND = 0.07, 1.0, 0.4


def scenes() -> Iterator[story.Scene]:
    front, turned = story.poses("s28")
    visit = list(stage.visit([front, front, front, turned, front, turned]))
    porch = next(stage.empty(1))
    on_black = [np.where(frame != porch, frame, 0) for frame in visit]
    pause = list(stage.empty(3))
    yield story.Scene("At night, the lamp tests s28", [*pause, *visit, *pause, *pause], "s28")
    yield story.Scene("A video of s28 on a screen", [*on_black, *pause], None, is_screen=True)


class NightDoor(Drivers):
    """A door with a lamp, and the feed of its camera."""

    name, live = "night", False
    trouble: str | None = None
    latest: Image | None = None
    skipped_frames = 0

    def __init__(self, model: Path, scenes: list[story.Scene]) -> None:
        self.daemon = Daemon(Settings(lamp=LampSettings(pin=25)), model, drivers=self)
        self.source = Source("file", self.name, self.name)
        self.settings = CameraSettings()
        self._scenes, self._t = scenes, 0.0

    def feed(self, source: Source, settings: CameraSettings, realtime: bool = False) -> NightDoor:
        return self

    def __iter__(self) -> Iterator[tuple[float, Image | None]]:
        porch, grain = next(stage.empty(1)), stage.Grain()
        shots = ((scene, frame) for scene in self._scenes for frame in scene.frames)
        for number, (scene, frame) in enumerate(shots):
            self._t = number / stage.FPS
            self.daemon.lamp.catch_up(self._t - 0.05)  # the camera's delay
            is_visitor = (frame != porch).any(axis=2, keepdims=True)
            light = np.where(is_visitor, _LIT_VISITOR, _LIT_BACKGROUND)
            if not self.daemon.lamp.last.on:
                light = np.where(is_visitor & scene.is_screen, _LIT_VISITOR, _UNLIT)
            yield self._t, grain.added_to(cv2.convertScaleAbs(frame * light.astype(np.float32)))

    def now(self) -> float:
        return self._t

    def attend(self) -> None:
        """Nothing to do: this feed never skips a frame."""

    def close(self) -> None:
        """Nothing to release."""
