"""The scenes that the door knows as its own, and how a new one becomes one of them."""

import logging
import math
from collections.abc import Callable, Sequence
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from edgeface.common.arrays import Array, Image
from edgeface.common.files import private_file
from edgeface.config.schema import Settings
from edgeface.events import Cause, Event, Kind
from edgeface.vision.geometry import Placement
from edgeface.vision.rotation import find_turn, rotation_advice
from edgeface.vision.scene import WINDOW, Surroundings, View, compare, in_windows, surroundings

VERSION = 1
MOST_SCENES = 16  # day, night, the porch light, the van; the longest unseen is forgotten
# How much two empty views agree, as a share of the windows that have enough detail.
_SAME = 0.85
_PERSISTS = 0.75  # rain and leaves may change the rest
_OTHER = 0.5  # less, and it is another place
REPORT_SECONDS = 5.0  # for which another place must be seen before it is reported

log = logging.getLogger(__name__)


class Scenes:
    """Only one thread at a time may call the methods. Any may use the public attributes."""

    def __init__(
        self,
        known: Sequence[View] = (),
        keep: Callable[[Sequence[View]], None] | None = None,
        is_new_door: bool = True,
    ) -> None:
        """`keep` is called whenever a scene is learned. A new door trusts its very first view."""
        self.has_changed = False
        self.confirm_next: Cause | None = None
        """If set, the next empty view is learned as the door's own, for this reason."""

        self.is_settled = False
        """True if the empty scene need not be looked at again until something moves."""

        self.last_view: View | None = None
        self._known, self._keep = list(known), keep
        self._trusts_next = is_new_door and not known
        self._candidate: View | None = None
        self._candidate_since = math.inf
        self._candidate_is_elsewhere = False

    def watch(self, frame: Image, t: float) -> list[Event]:
        """Take in a frame with nobody at the door."""
        view, previous = View.of(frame), self.last_view
        self.last_view, self.is_settled = view, view.is_dark
        if view.is_dark:
            # A camera that is starting, or that lights only every other frame, gives one such view.
            if previous or not self._trusts_next:
                self._see_darkness()
            self.is_settled = not self._trusts_next
            return []
        if not self.confirm_next and self._candidate and _share(self._candidate, view) >= _PERSISTS:
            known = self._comparable(view)
            if not known or _share(known[0], view) < _SAME:
                return self._report_change(t)
        best = 0.0
        for scene in self._comparable(view):
            if (best := max(best, _share(scene, view))) >= _SAME:
                self._settle_on(scene)
                return []
        if not previous or previous.is_dark or _share(previous, view) < _PERSISTS:
            return []  # something is passing through
        if self.confirm_next or self._trusts_next:
            return self._learn(view, t, self.confirm_next)
        self._candidate, self._candidate_since = view, t
        self._candidate_is_elsewhere = best < _OTHER
        return []

    def around(self, frame: Image, head: Placement) -> Surroundings:
        """Whether any of the door's scenes is there around this head."""
        now, head = View.of(frame), in_windows(head, frame)
        known, latest = self._comparable(now), Surroundings.SILENT
        light = self._light(now)
        for scene in known:
            if (found := surroundings(scene, now, head, light)) == Surroundings.THERE:
                return found
            if scene is known[0]:
                latest = found
        if known and latest == Surroundings.SILENT and self.has_changed and not now.is_dark:
            return Surroundings.CONTRADICTED
        return latest

    def vouch(self, frame: Image, head: Placement, t: float, cause: Cause) -> list[Event]:
        """A resident has been shown to stand here, so the scene behind them is real."""
        candidate, now = self._candidate, View.of(frame)
        if not candidate or candidate.level.shape != now.level.shape:
            return []
        found = surroundings(candidate, now, in_windows(head, frame), self._light(now))
        is_behind = found == Surroundings.THERE or (
            found == Surroundings.SILENT and candidate.is_plain
        )
        return self._learn(candidate, t, cause) if is_behind else []

    def _see_darkness(self) -> None:
        """Stop trusting the next view, because whatever shows after darkness may be a screen."""
        self._candidate = self.confirm_next = None
        if self._trusts_next and self._keep:
            self._keep(())  # a door that has the file is no longer new, even after a restart
        self._trusts_next = False

    def _report_change(self, t: float) -> list[Event]:
        is_news = self._candidate_is_elsewhere and not self.has_changed
        self.is_settled = not is_news
        if is_news and t - self._candidate_since >= REPORT_SECONDS:
            self.has_changed = True
            return [Event(Kind.SCENE_CHANGED, t)]
        return []

    def _learn(self, view: View, t: float, cause: Cause | None) -> list[Event]:
        self._settle_on(view)
        if self._keep:
            self._keep(tuple(self._known))
        return [Event(Kind.SCENE_LEARNED, t, reason=cause)] if cause else []

    def _comparable(self, view: View) -> list[View]:
        return [scene for scene in self._known if scene.level.shape == view.level.shape]

    def _settle_on(self, scene: View) -> None:
        others = (other for other in self._known if other is not scene)
        self._known = [scene, *others][:MOST_SCENES]
        self._candidate = self.confirm_next = None
        self.has_changed = self._trusts_next = False
        self.is_settled = True

    def _light(self, now: View) -> Array | None:
        last = self.last_view
        return last.level if last and last.level.shape == now.level.shape else None


def scene_advice(view: View, has_lamp: bool) -> str | None:
    """What the owner should know of this empty view, if it will cost residents a challenge."""
    asked = "so residents are asked to turn their head"
    aim = "Aim it so that something with detail shows beside a visitor: bricks, a fence or a plant."
    if view.is_dark:
        remedy = "A lamp beside the camera, or a porch light that stays on, would spare them that."
        return None if has_lamp else f"The camera sees only darkness, {asked}. {remedy}"
    if not view.is_plain:
        return None
    if has_lamp:
        return f"The camera sees only a plain wall, {asked} when daylight outshines the lamp. {aim}"
    return f"The camera sees only a plain wall, {asked}. {aim} At night a lamp would do."


def picture_advice(picture: Image, settings: Settings) -> str | None:
    """For `doctor`: advice on this picture's rotation if that is wrong, or else on its scene."""
    if turn := find_turn(picture):
        return rotation_advice(turn, settings.camera.rotation)
    return scene_advice(View.of(picture), settings.lamp is not None)


def _share(scene: View, now: View) -> float:
    return compare(scene, now).share if scene.level.shape == now.level.shape else 0.0


def save_scenes(path: Path, scenes: Sequence[View]) -> None:
    arrays = {
        f"{part}{n}": array
        for n, scene in enumerate(scenes)
        for part, array in scene._asdict().items()
    }
    with private_file(path) as file:
        np.savez_compressed(file, allow_pickle=False, version=VERSION, count=len(scenes), **arrays)


def load_scenes(path: Path) -> list[View]:
    try:
        with np.load(path) as stored:
            if stored["version"] != VERSION:
                raise ValueError(f"it is of version {stored['version']}")
            numbers = range(stored["count"])
            scenes = [View(*(stored[f"{part}{n}"] for part in View._fields)) for n in numbers]
        for pattern, *windows in scenes:
            if {tuple(side * WINDOW for side in each.shape) for each in windows} != {pattern.shape}:
                raise ValueError("its parts do not fit each other")
        return scenes
    except FileNotFoundError:
        return []
    except (OSError, ValueError, TypeError, KeyError, EOFError, BadZipFile) as error:
        log.warning("%s cannot be read, so the scene must be confirmed again: %s", path, error)
        return []
