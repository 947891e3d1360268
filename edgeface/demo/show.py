"""Plays the demo's video to the real daemon loop, and draws what it decided."""

import io
from bisect import bisect
from collections.abc import Callable, Sequence
from itertools import accumulate
from pathlib import Path

import cv2
from PIL import Image as Pillow

from edgeface.common.arrays import Image
from edgeface.common.files import write_private
from edgeface.common.text import describe_event
from edgeface.demo import night, stage, story
from edgeface.demo.orl import CREDIT
from edgeface.door.replay import replay
from edgeface.errors import EdgefaceError
from edgeface.events import PRINTED_ONLY, Event
from edgeface.vision.face import Face
from edgeface.voice.announcer import Announcer
from edgeface.voice.phrases import WORDS

_GREEN, _RED, _WHITE = (90, 220, 90), (90, 90, 250), (255, 255, 255)
_YELLOW = (120, 235, 255)
_GIF_SIZE = (480, 360)
_WORDS_SECONDS = 2.5  # the door's words stay on the screen for this long


def show(model: Path, video: Path, gif: Path, say: Callable[[str], None]) -> None:
    day, after_dark = list(story.scenes()), list(night.scenes())
    stage.film((frame for scene in day for frame in scene.frames), video)
    screen = _Screen(say)
    screen.begin(day)
    replay(model, video, on_event=screen.note, on_frame=screen.draw)
    screen.begin(after_dark)
    door = night.NightDoor(model, after_dark)
    door.daemon.listeners.append(lambda report: screen.note(report.event))
    door.daemon.watch(door.source, on_frame=screen.draw)
    first, *rest = screen.frames
    first.save(file := io.BytesIO(), "GIF", append_images=rest, duration=1000 / stage.FPS, loop=0)
    write_private(gif, file.getvalue())
    expected = [scene.admits for scene in day + after_dark if scene.admits]
    if screen.admitted != expected:
        raise EdgefaceError(f"the demo should have let in {expected}, but let in {screen.admitted}")


class _Screen:
    def __init__(self, say: Callable[[str], None]) -> None:
        self.frames: list[Pillow.Image] = []
        self.admitted: list[str | None] = []
        self._say = say
        self._caption = self._decision = ""
        self._unlocked = False

    def begin(self, scenes: Sequence[story.Scene]) -> None:
        """Show these scenes next, starting at a time of zero."""
        self._announcer, self._words, self._words_until = Announcer(), "", 0.0
        self._captions = [scene.caption for scene in scenes]
        self._ends = list(accumulate(len(scene.frames) / stage.FPS for scene in scenes))[:-1]

    def note(self, event: Event) -> None:
        if event.event in PRINTED_ONLY:  # the lamp can be seen in the picture
            return
        text = describe_event(event.event, event.person, event.reason)
        self._say(f"  {event.t:5.1f} s  {text}" + (f": {event.detail}" if event.resembled else ""))
        if event.event == "granted":
            self.admitted.append(event.person)
        if event.event in ("unlocked", "locked"):
            self._unlocked = event.event == "unlocked"
        else:
            self._decision = text
        self._show_words(self._announcer.hear(event), event.t)

    def _show_words(self, phrase: str | None, t: float) -> None:
        """What a door with a speaker would say."""
        if phrase:
            self._words, self._words_until = f'"{WORDS[phrase]}"', t + _WORDS_SECONDS
            self._say(f"  {t:5.1f} s  says {self._words}")

    def draw(self, t: float, frame: Image, faces: Sequence[Face]) -> None:
        if (caption := self._captions[bisect(self._ends, t + 1e-3)]) != self._caption:
            self._say(caption)
            self._caption, self._decision, self._words = caption, "", ""
        self._show_words(self._announcer.see([face.box for face in faces], t), t)
        words = self._words if t < self._words_until else ""
        # Without the sensor's noise, a GIF is a tenth of the size.
        canvas = cv2.bilateralFilter(frame, 5, 20, 5)
        colour = _GREEN if self._unlocked else _RED
        for face in faces:
            cv2.rectangle(canvas, [round(side) for side in face.box], colour, 2)
            for point in face.points:
                cv2.circle(canvas, (round(point.real), round(point.imag)), 2, _WHITE, cv2.FILLED)
        canvas[:40] = canvas[-96 if words else -64 :] = 30
        for text, place, size, ink in [
            (caption, (12, 28), 0.7, _WHITE),
            (words, (12, 410), 0.7, _YELLOW),
            ("OPEN" if self._unlocked else "LOCKED", (12, 446), 0.8, colour),
            (self._decision, (150, 446), 0.7, _WHITE),
            (f"Composed from stills. {CREDIT}", (12, 470), 0.42, _WHITE),
        ]:
            cv2.putText(canvas, text, place, cv2.FONT_HERSHEY_SIMPLEX, size, ink, 1, cv2.LINE_AA)
        small = cv2.resize(canvas, _GIF_SIZE, interpolation=cv2.INTER_AREA)
        picture = Pillow.fromarray(cv2.cvtColor(small, cv2.COLOR_BGR2RGB))
        self.frames.append(picture.quantize(128, Pillow.Quantize.FASTOCTREE))
