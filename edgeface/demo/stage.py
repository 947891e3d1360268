"""Composes what a door's camera would see from still pictures of faces."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np

from edgeface.common.arrays import Array, Image
from edgeface.errors import EdgefaceError

WIDTH, HEIGHT, FPS = 640, 480, 10
_HEAD = 250  # pixels high, at the door
_TURN_FRAMES = 3


def empty(seconds: float) -> Iterator[Image]:
    for _ in range(round(seconds * FPS)):
        yield _porch().copy()


def visit(poses: Sequence[Image], seconds_each: float = 0.8, size: float = 1.0) -> Iterator[Image]:
    """Someone steps up to the door, and then turns to each pose and holds it."""
    for number, (pose, nearness) in enumerate(_steps(poses, round(seconds_each * FPS))):
        frame, high = _porch().copy(), _HEAD * nearness * size
        x, y = WIDTH / 2 + 5 * np.sin(number / 3), HEIGHT / 2.2
        shoulders = (round(x), round(y + high)), (round(0.8 * high), round(0.62 * high))
        cv2.ellipse(frame, *shoulders, 0, 0, 360, (96, 62, 48), cv2.FILLED, cv2.LINE_AA)
        half = np.array([high * pose.shape[1] / pose.shape[0], high]) / 2
        corners = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) * half + (x, y)
        yield _paste(frame, pose, _head_outline(pose.shape[:2]), corners)


def _steps(poses: Sequence[Image], frames_each: int) -> Iterator[tuple[Image, float]]:
    """The head and its nearness in each frame. Each turn is computed only when it is reached."""
    yield from ((poses[0], nearness) for nearness in np.linspace(0.55, 1, 6).tolist())
    for before, pose in pairwise([poses[0], *poses]):
        turning = [] if pose is before else turn(before, pose)
        yield from ((each, 1.0) for each in [*turning, *[pose] * frames_each][:frames_each])


def turn(first: Image, last: Image, frames: int = _TURN_FRAMES) -> list[Image]:
    """The poses between two pictures of one head, each a blend of both along their optical flow."""
    greys = [cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY) for picture in (first, last)]
    flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    flow.setFinestScale(0)
    forth, back = (flow.calc(one, other, None) for one, other in (greys, greys[::-1]))  # type: ignore[call-overload]
    pixels = np.dstack([*np.indices(greys[0].shape, np.float32)[::-1]])

    def moved(picture: Image, by: Array) -> Image:
        return cv2.remap(picture, pixels - by, None, cv2.INTER_CUBIC, None, cv2.BORDER_REPLICATE)

    shares = np.linspace(0, 1, frames + 2)[1:-1].tolist()
    return [
        cv2.addWeighted(moved(first, s * forth), 1 - s, moved(last, (1 - s) * back), s, 0)
        for s in shares
    ]


def held_photo(picture: Image, seconds: float = 3.0) -> Iterator[Image]:
    """A print with a white border, moved about and tilted to both sides."""
    sheet = cv2.copyMakeBorder(picture, 8, 8, 8, 8, cv2.BORDER_CONSTANT, value=(240, 240, 240))
    half = np.array([sheet.shape[1], sheet.shape[0]]) * _HEAD / picture.shape[0] / 2
    for number in range(round(seconds * FPS)):
        yaw = 0.7 * np.sin(number / 3.5)
        x, y = (np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) * half).T
        corners = np.column_stack([x * np.cos(yaw), y]) / (1 + x * np.sin(yaw) / 600)[:, None]
        corners += (WIDTH / 2 + 25 * np.sin(number / 5), HEIGHT / 2.1)
        yield _paste(_porch().copy(), sheet, np.ones(sheet.shape[:2], np.float32), corners)


class Grain:
    """A sensor's noise. Without it, the daemon would think that the camera had frozen."""

    def __init__(self) -> None:
        self._random = np.random.default_rng(0)
        self._grain = self._random.normal(0, 2, (2 * HEIGHT, WIDTH, 3)).round().astype(np.int16)

    def added_to(self, frame: Image) -> Image:
        top = self._random.integers(HEIGHT)
        return cv2.add(frame, self._grain[top : top + HEIGHT], dtype=cv2.CV_8U)


def film(frames: Iterable[Image], path: Path) -> None:
    grain = Grain()
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"mp4v"), FPS, (WIDTH, HEIGHT))
    if not writer.isOpened():
        raise EdgefaceError(f"cannot write the video {path}")
    for frame in frames:
        writer.write(grain.added_to(frame))
    writer.release()


def _paste(frame: Image, picture: Image, opacity: Array, corners: Array) -> Image:
    height, width = picture.shape[:2]
    own = np.array([(0, 0), (width, 0), (width, height), (0, height)], np.float32)
    matrix, size = cv2.getPerspectiveTransform(own, corners.astype(np.float32)), (WIDTH, HEIGHT)
    shown = cv2.warpPerspective(picture, matrix, size, borderMode=cv2.BORDER_REPLICATE)
    cover = cv2.warpPerspective(opacity, matrix, size)
    return cv2.blendLinear(shown, frame, cover, 1 - cover)


def _head_outline(shape: tuple[int, ...]) -> Array:
    y, x = (np.abs(np.linspace(-1, 1, side, dtype=np.float32)) for side in shape)
    return np.clip((1 - (x**3 + y[:, None] ** 3)) * 6, 0, 1)


@cache
def _porch() -> Image:
    porch = np.empty((HEIGHT, WIDTH, 3), np.uint8)
    porch[:] = np.linspace((222, 196, 160), (190, 200, 196), HEIGHT)[:, None]
    porch[330:] = (84, 132, 88)
    # Trees on both sides, so that the door has a scene to know around a visitor's head.
    random = np.random.default_rng(0)
    for trunk in (70, WIDTH - 70):
        cv2.rectangle(porch, (trunk - 9, 150), (trunk + 9, 340), (50, 70, 96), cv2.FILLED)
        for x, y in random.normal((trunk, 140), (42, 55), (220, 2)).astype(int).tolist():
            leaves = (np.array([60, 125, 70]) * random.uniform(0.6, 1.4)).tolist()
            cv2.circle(porch, (x, y), 9, leaves, cv2.FILLED, cv2.LINE_AA)
    for left in range(10, WIDTH, 46):
        cv2.rectangle(porch, (left, 270), (left + 22, 390), (214, 220, 224), cv2.FILLED)
    return porch
