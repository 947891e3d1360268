"""Placing a face in a picture. Points are complex numbers, x + iy, so a similarity is a z + b."""

import math
from typing import Any, NamedTuple

import cv2
import numpy as np

from edgeface.common.arrays import Array, Image
from edgeface.kernels.cache import kernel


class Placement(NamedTuple):
    """Takes a point on the average face, which is one unit wide, into the picture."""

    scale: complex
    centre: complex

    @property
    def width(self) -> float:
        return abs(self.scale)

    def square(self, span: float, size: int) -> "Placement":
        """The placement of the pixels of a `size` square that shows `span` face widths."""
        step = self.scale * span / size
        return Placement(step, self.centre - step * (1 + 1j) * (size - 1) / 2)

    def undo(self, points: Any) -> Any:
        """Where a point of the picture, or an array of them, came from."""
        return (points - self.centre) / self.scale

    def enlarged(self, factor: float) -> "Placement":
        """The same place in a picture `factor` times the size."""
        return Placement(self.scale * factor, self.centre * factor)

    def matrix(self) -> Array:
        a, b = self
        return np.array([[a.real, -a.imag, b.real], [a.imag, a.real, b.imag]])


def fit_placement(shape: Array, points: Array) -> Placement:
    """The least-squares similarity from `shape` to `points`."""
    return Placement(*_similarity(shape, points))


@kernel()
def _similarity(shape: Array, points: Array) -> tuple[complex, complex]:
    """Written as loops, as array expressions take 10 MB more to compile."""
    origin = centre = product = 0j
    for i in range(len(shape)):
        origin, centre = origin + shape[i] / len(shape), centre + points[i] / len(shape)
    spread = 0.0
    for i in range(len(shape)):
        centred = shape[i] - origin
        product += centred.conjugate() * points[i]
        spread += centred.real**2 + centred.imag**2
    scale = product / spread
    return scale, centre - scale * origin


def to_grey(picture: Image) -> Image:
    return picture if picture.ndim == 2 else cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)


def shrunk(picture: Image, factor: float) -> Image:
    """`factor` times smaller, at a cost that does not depend on the picture's size."""
    height, width = (max(1, round(side / factor)) for side in picture.shape[:2])
    if factor < 3:
        return cv2.resize(picture, (width, height))
    doubled = cv2.resize(picture, (2 * width, 2 * height))
    return cv2.resize(doubled, (width, height), interpolation=cv2.INTER_AREA)


def cut(picture: Image, pixels: Placement, size: int, stretch: float = 1.0) -> Image:
    """The `size` square whose pixel z lies at pixels.scale * z + pixels.centre.

    That is a point in the picture as it would be if it were `stretch` times as wide.
    """
    matrix = pixels.matrix()
    if stretch != 1:
        matrix[0] /= stretch
    return cv2.warpAffine(
        picture,
        matrix,
        (size, size),
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REPLICATE,
    )


class Closeup:
    """The grey surroundings of a face, shrunk so that sampling the face does not alias.

    All later work is on this, so a frame costs much the same at any resolution.
    """

    REACH = 1.15 + 1j  # face widths from the centre, across and down
    MAX_FACE = 112  # pixels

    def __init__(self, picture: Image, placement: Placement):
        height, width = picture.shape[:2]
        first = placement.centre - placement.width * self.REACH
        last = placement.centre + placement.width * self.REACH
        halvings = max(0, math.ceil(math.log2(placement.width / self.MAX_FACE)))
        step = 2 ** min(halvings, int(math.log2(min(height, width))))
        left = int(min(max(first.real, 0), width - step))
        top = int(min(max(first.imag, 0), height - step))
        columns = max(int(min(last.real, width) - left) // step, 1)
        rows = max(int(min(last.imag, height) - top) // step, 1)
        around = picture[top : top + rows * step, left : left + columns * step]
        if step > 2:  # 2 x 2 taps a pixel are enough, so most rows need not be read
            around = around[step // 4 :: step // 2]
        self.grey = to_grey(around)
        if step > 1:
            self.grey = cv2.resize(self.grey, (columns, rows))
        self.pixels = Placement(
            step, complex(left, top + (step > 2) / 2) + (1 + 1j) * (step - 1) / 2
        )

    def cut(self, pixels: Placement, size: int) -> Image:
        """Like `cut`, with `pixels` placed in the whole picture."""
        own = self.pixels
        return cut(self.grey, Placement(pixels.scale / own.scale, own.undo(pixels.centre)), size)
