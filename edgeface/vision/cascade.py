"""Proposes where faces may be, with OpenCV's bundled cascades. The landmarks confirm them."""

import cmath
import math
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from itertools import cycle
from typing import NamedTuple

import cv2
import numpy as np

from edgeface.common.arrays import Image
from edgeface.vision.geometry import Placement, shrunk, to_grey

_WINDOW = 20  # the cascades' own size, in pixels
_STEP = 1.2  # between face sizes
_FACE_PIXELS = 0.86 * _WINDOW
_WINDOWS_A_STEP = 1700
_NEAR = 0.27  # of the shorter side; one step covers all larger faces
_MARGIN = 2  # a face may touch the edge
_BELOW_CENTRE = 0.06j
# On a log scale a shadowed half has the contrast of the lit one.
_LOG = np.round(np.log1p(np.arange(256) / 4) / np.log1p(255 / 4) * 255).astype(np.uint8)


class _View(NamedTuple):
    cascade: str
    tilt: float = 0
    mirrored: bool = False
    log: bool = True


_UPRIGHT = _View("frontalface_alt2")
_AWKWARD = (
    _View("frontalface_alt2", log=False),  # the log scale flattens a face in a glare
    _View("frontalface_alt2", tilt=22),
    _View("frontalface_alt2", tilt=-22),
    _View("profileface"),
    _View("profileface", mirrored=True),
)


class Cascade:
    """The detector that needs no download."""

    found = 8.0
    steps, settling_steps = 5, 18

    def __init__(self) -> None:
        self._queues: dict[str, deque[tuple[float, _View]]] = defaultdict(deque)
        # Each detector loads its own classifiers, as threads cannot share one.
        self._classifiers = {name: _load(name) for name in {view.cascade for view in _AWKWARD}}
        self._turns = cycle(["near", "far", "awkward", "near", "far"])

    def step(self, frame: Image, smallest: float) -> list[Placement]:
        """Goes through the sizes and views a few at a time, the likeliest most often."""
        side, turn = min(frame.shape[:2]), next(self._turns)
        if not (queue := self._queues[turn]):
            sizes = _face_sizes(smallest, side * 0.85)
            if turn == "awkward":
                queue.extend((size, view) for size in sizes[:-2] or sizes for view in _AWKWARD)
            else:
                near = turn == "near"
                queue.extend((size, _UPRIGHT) for size in sizes if (size > _NEAR * side) == near)
        due, spent = list[tuple[float, _View]](), 0.0
        while queue and (not due or spent + _windows(frame.shape, queue[0][0]) < _WINDOWS_A_STEP):
            due.append(queue.popleft())
            spent += _windows(frame.shape, due[-1][0])
        shrink = max(min((size for size, _ in due), default=0) / (2 * _FACE_PIXELS), 1)
        scene = _Scene(to_grey(shrunk(frame, shrink)), self._classifiers)
        return [
            found.enlarged(shrink)
            for size, view in due
            for found in scene.propose(size / shrink, view)
        ]

    def between(self, frame: Image, smallest: float, largest: float) -> list[Placement]:
        shrink = max(smallest / (2 * _FACE_PIXELS), 1)
        scene = _Scene(to_grey(shrunk(frame, shrink)), self._classifiers)
        return [
            found.enlarged(shrink)
            for size in _face_sizes(smallest, largest)
            for found in scene.propose(size / shrink, _UPRIGHT)
        ]

    def sweep(self, picture: Image, smallest: float) -> Iterator[Iterable[Placement]]:
        scene = _Scene(to_grey(picture), self._classifiers)
        sizes = _face_sizes(smallest, min(picture.shape[:2]))
        for view in (_UPRIGHT, *_AWKWARD):
            yield (found for size in sizes for found in scene.propose(size, view))


def _load(name: str) -> cv2.CascadeClassifier:
    folder = cv2.data.haarcascades  # type: ignore[attr-defined]
    return cv2.CascadeClassifier(f"{folder}haarcascade_{name}.xml")


def _face_sizes(smallest: float, largest: float) -> list[float]:
    """The face widths to look for, largest first."""
    return [largest / _STEP**n for n in range(int(math.log(largest / smallest, _STEP) + 1.5))]


def _windows(shape: tuple[int, ...], face_width: float) -> float:
    """About how many windows `propose` tries, which is its cost."""
    rows, columns = (side * _FACE_PIXELS / face_width + 2 * _MARGIN - _WINDOW for side in shape[:2])
    return max(rows, 0) * max(columns, 0) / 4


class _Scene:
    """A grey picture, ready to be searched at any face size."""

    def __init__(self, grey: Image, classifiers: dict[str, cv2.CascadeClassifier]):
        self._classifiers = classifiers
        self._halvings = [grey]

    def propose(self, face_width: float, view: _View) -> list[Placement]:
        """Placements of possible faces about `face_width` pixels wide."""
        if not _windows(self._halvings[0].shape, face_width):
            return []
        shrink = face_width / _FACE_PIXELS
        small = cv2.LUT(self._shrunk(shrink), _LOG) if view.log else self._shrunk(shrink)
        small = cv2.copyMakeBorder(small, _MARGIN, _MARGIN, _MARGIN, _MARGIN, cv2.BORDER_REPLICATE)
        height, width = small.shape
        middle, tilt = complex(width, height) / 2, cmath.rect(1, math.radians(view.tilt))
        if view.tilt:
            turn = Placement(1 / tilt, middle - middle / tilt).matrix()
            small = cv2.warpAffine(small, turn, (width, height), borderMode=cv2.BORDER_REPLICATE)
        if view.mirrored:
            small = cv2.flip(small, 1)
        proposals = []
        classifier = self._classifiers[view.cascade]
        for x, y, _, _ in classifier.detectMultiScale(small, 2, 0, maxSize=(_WINDOW, _WINDOW)):
            across = width - x - _WINDOW / 2 if view.mirrored else x + _WINDOW / 2
            centre = (complex(across, y + _WINDOW / 2) - middle) * tilt + middle
            centre = (centre - _MARGIN * (1 + 1j)) * shrink + _BELOW_CENTRE * face_width * tilt
            proposals.append(Placement(face_width * tilt, centre))
        return proposals

    def _shrunk(self, shrink: float) -> Image:
        """Halve, then interpolate: several times quicker than averaging over odd areas."""
        level = max(0, int(math.log2(shrink) + 0.2))
        while len(self._halvings) <= level:
            half = cv2.resize(
                self._halvings[-1], None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA
            )
            self._halvings.append(half)
        return cv2.resize(self._halvings[level], None, fx=2**level / shrink, fy=2**level / shrink)
