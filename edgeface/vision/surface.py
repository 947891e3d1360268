"""The average head in three dimensions, with which a turned face is shown from the front."""

from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from edgeface.common.arrays import Array
from edgeface.kernels.cache import kernel
from edgeface.learned import learned
from edgeface.vision.geometry import Placement

RELIEF_REACH = 0.75  # the learned depth map covers this many face widths around the centre
DEPTH = 2  # a camera is four complex weights: on x, on y, on depth, and the centre


class Region(NamedTuple):
    """A part of the average face, seen from the front, in face widths."""

    half_width: float
    top: float
    bottom: float
    size: tuple[int, int]
    """How many points across and down."""


def fit_camera(points: Array) -> Array:
    return _camera_solver() @ points


def unwrap(patch: Array, pixels: Placement, region: Region, camera: Array) -> Array:
    """What `camera` shows at each point of `region`, from a patch whose `pixels` are so placed."""
    columns, rows = _places(_surface(region), camera, complex(pixels.scale), complex(pixels.centre))
    return cv2.remap(patch, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


@kernel(nogil=True)
def _places(surface: Array, camera: Array, scale: complex, centre: complex) -> tuple[Array, Array]:
    """The column and the row of the patch at which each point of the surface appears."""
    by_x, by_y = np.complex64(camera[0] / scale), np.complex64(camera[1] / scale)
    by_depth, origin = np.complex64(camera[2] / scale), np.complex64((camera[3] - centre) / scale)
    columns, rows = np.empty_like(surface[0]), np.empty_like(surface[0])
    for i in range(surface.shape[1]):
        for j in range(surface.shape[2]):
            x, y, depth = surface[0, i, j], surface[1, i, j], surface[2, i, j]
            columns[i, j] = x * by_x.real + y * by_y.real + depth * by_depth.real + origin.real
            rows[i, j] = x * by_x.imag + y * by_y.imag + depth * by_depth.imag + origin.imag
    return columns, rows


@cache
def _camera_solver() -> Array:
    shape, depths = learned("landmarks")["shape"], learned("landmarks")["depths"]
    return np.linalg.pinv(np.column_stack([shape.real, shape.imag, depths, np.ones(len(shape))]))


@cache
def _surface(region: Region) -> Array:
    relief = learned("landmarks")["relief"]
    x, y = np.meshgrid(
        np.linspace(-region.half_width, region.half_width, region.size[0], dtype=np.float32),
        np.linspace(region.top, region.bottom, region.size[1], dtype=np.float32),
    )
    columns, rows = ((side / RELIEF_REACH + 1) * (len(relief) - 1) / 2 for side in (x, y))
    depth = cv2.remap(relief, columns, rows, cv2.INTER_LINEAR)
    return np.stack([x, y, depth])
