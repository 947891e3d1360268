"""Recognition that reads who is at the door from a frame's brightness."""

import math
import time
from types import SimpleNamespace

import cv2
import numpy as np

from edgeface.door.lamp import Switching
from edgeface.events import Denial, Event, Kind

SCENES = ["empty", "Ana", "Zoë", "stranger", "passing", "prompt", "nan", "crash", "hang", "slow"]
SCENES += ["doubted", "alert", "dark"]
STEP = 19
FPS = 10
DIMENSIONS = 64
noise = np.random.default_rng(0)


def paint(scene, size=(128, 96)):
    level = STEP * (1 + SCENES.index(scene))
    blocks = noise.integers(level - 8, level + 9, (size[1] // 2, size[0] // 2), dtype=np.uint8)
    return cv2.cvtColor(cv2.resize(blocks, size), cv2.COLOR_GRAY2BGR)


def write_frames(path, frames, codec="MJPG", fps=FPS):
    size = frames[0].shape[1::-1]
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter_fourcc(*codec), fps, size)
    for frame in frames:
        writer.write(frame)
    writer.release()
    return path


def write_clip(path, *story):
    """`story` is (scene, seconds) pairs."""
    frames = [paint(scene) for scene, seconds in story for _ in range(round(seconds * FPS))]
    return write_frames(path, frames)


def write_model(path, names=("Ana", "Zoë"), unfit=False):
    """A real model file, whose templates are of nobody. An `unfit` one has no threshold."""
    from edgeface.kernels.lbp import LbpParams
    from edgeface.model import artifact
    from edgeface.model.model import Model, Projection, Templates

    lbp = LbpParams((64, 64), uniform=True, grid=(2, 2), rooted=True)
    matrix = np.random.default_rng(0).normal(size=(DIMENSIONS, lbp.length))
    vectors = [np.random.default_rng([*name.encode()]).normal(size=DIMENSIONS) for name in names]
    model = Model(
        names=tuple(names),
        lbp=lbp,
        projection=Projection.of(matrix, np.zeros(lbp.length)),
        templates=Templates.of(
            vectors / np.linalg.norm(vectors, axis=1, keepdims=True), range(len(names))
        ),
        metric="cosine",
        method="fisher",
        preset="door",
        cropped=False,
        threshold=None if unfit else 0.6,
    )
    artifact.save(model, path)
    return path


class Pipeline:
    """Decides on the third frame of each scene."""

    scene_changed = _was_stale = False
    notices = ()

    def __init__(self, model, networks, settings, refusal, *, on_request=False, lamp=None, **_):
        self._names, self._refusal, self._lamp = model.names, refusal, lamp
        self._scene, self._frames = "empty", 0
        self._awaits_request = on_request
        self.faces = []

    def see(self, frame, t):
        scene = read_scene(frame)
        self._frames = self._frames + 1 if scene == self._scene else 1
        self._scene = scene
        self.faces = [] if scene == "empty" else [SimpleNamespace(box=(40, 30, 30, 30))]
        if self._lamp and self.faces:
            self._lamp.follow([Switching(t, True), Switching(t + 3, False)])
        if scene == "empty" or self._frames != 3 or self._awaits_request:
            return []
        if scene == "crash":
            raise ZeroDivisionError("scripted")
        if scene == "prompt":
            return [Event("prompt", t, reason="turn_head")]
        if scene == "doubted":
            return [Event("denied", t, reason="not_live", resembled="Ana", detail="A flat face.")]
        if scene == "dark":
            return [Event("someone_in_the_dark", t)]
        if scene == "alert":
            return [Event("alert", t, reason="challenges_failed")]
        time.sleep({"hang": 3600, "slow": 0 if self._was_stale else 1.2}.get(scene, 0))
        if scene in ("nan", "slow"):
            return [Event("granted", t, "Ana", scores={"lbp": math.nan if scene == "nan" else 1})]
        if scene not in self._names:
            reason = "passing" if scene == "passing" else "unknown"
            return [Event("denied", t, reason=reason, scores={"lbp": 0.1})]
        reason = self._refusal(scene)
        return [Event("denied" if reason else "granted", t, scene, reason, {"lbp": 0.9})]

    def finish(self, t):
        self._scene, self.faces = "empty", []
        return []

    def notice(self, event):
        if event.event == Kind.REQUESTED:
            self._awaits_request, self._frames = False, 0
        elif event.reason == Denial.STALE_FRAME:
            self._was_stale, self._frames = True, 0

    def prepare(self, model, networks):
        return model.names

    def switch(self, ready):
        self._names = ready

    def configure(self, settings):
        pass

    def confirm_scene(self, cause):
        pass

    def close(self):
        pass


def read_scene(frame):
    return SCENES[round(frame[0].mean() / STEP) - 1]


class Sensor:
    """Shows what the file `scene` in its folder says: a scene, a video to loop, or a fault."""

    def __init__(self, folder):
        self._scene = folder / "scene"
        self._last = paint("empty")
        self._video, self._playing = cv2.VideoCapture(), None

    def plugged_in(self):
        return self._scene.read_text() != "unplugged"

    def expose(self, size):
        scene = self._scene.read_text()
        if scene == "wedged":
            time.sleep(3600)
        if scene in ("stalled", "unplugged"):
            return None
        if scene == "wall":
            self._last = noise.integers(149, 152, (size[1], size[0], 3), dtype=np.uint8)
        elif scene in SCENES:
            self._last = paint(scene, size)
        elif scene.endswith(".mp4"):
            if scene != self._playing or not self._video.grab():
                self._playing = scene
                self._video.open(scene)
                self._video.grab()
            self._last = self._video.retrieve()[1]
        return self._last
