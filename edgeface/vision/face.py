"""A face found in a picture."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, wraps
from typing import Any

from edgeface.common.arrays import Array, Image
from edgeface.learned import learned
from edgeface.vision.geometry import Closeup, Placement, fit_placement
from edgeface.vision.landmarks import fit_landmarks
from edgeface.vision.surface import DEPTH, Region, fit_camera, unwrap

CROP = Region(0.46, -0.46, 0.58, (72, 72))  # part of the model format
_FEWEST_PIXELS = 32


@dataclass(frozen=True, eq=False)
class Face:
    points: Array
    """Landmarks as complex numbers, x + iy, in the picture's pixels."""

    confidence: float
    """The log-odds that this is a face."""

    closeup: Closeup
    measures: dict[object, Any] = field(default_factory=dict, init=False, repr=False)
    """The results of the functions marked `once_per_face`."""

    @classmethod
    def near(cls, picture: Array, placement: Placement) -> "Face":
        """Whatever looks most like a face around `placement`."""
        closeup = Closeup(picture, placement)
        return cls(*fit_landmarks(closeup, placement), closeup)

    @cached_property
    def placement(self) -> Placement:
        return fit_placement(learned("landmarks")["shape"], self.points)

    @property
    def box(self) -> tuple[float, float, float, float]:
        """Left, top, width and height, from hairline to chin."""
        width, centre = self.placement.width, self.placement.centre
        return centre.real - width / 2, centre.imag - 0.68 * width, width, 1.3 * width

    @cached_property
    def yaw(self) -> float:
        """Degrees; positive when the nose points to the picture's right."""
        return math.degrees(math.atan(self._nose_direction.real))

    @property
    def pitch(self) -> float:
        """Degrees; positive when the nose points up."""
        return -math.degrees(math.atan(self._nose_direction.imag))

    @cached_property
    def narrowness(self) -> float:
        """About 1.02, within a tenth, unless the picture was squeezed or stretched."""
        weights = self.camera[:3]
        return math.hypot(*weights.imag.tolist()) / math.hypot(*weights.real.tolist())

    @cached_property
    def camera(self) -> Array:
        """The affine camera that best shows the average head as this face."""
        return fit_camera(self.points)

    @property
    def _nose_direction(self) -> complex:
        """Where a step out of the face leads in the picture, in the face's own frame."""
        return -complex(self.camera[DEPTH]) / self.placement.scale

    def is_within(self, picture: Array, confidence: float) -> bool:
        """Whether this is, with that confidence, a face of some size whose middle is in view."""
        (height, width), centre = picture.shape[:2], self.placement.centre
        inside = 0 <= centre.real < width and 0 <= centre.imag < height
        return self.confidence >= confidence and inside and self.placement.width >= _FEWEST_PIXELS

    def crop(self, region: Region = CROP) -> Image:
        """The aligned crop that models see: grey, and as if from the front."""
        return unwrap(self.closeup.grey, self.closeup.pixels, region, self.camera)

    def covers(self, placement: Placement) -> bool:
        """Whether `placement` is this face, or a part of it."""
        return abs(placement.centre - self.placement.centre) < 0.55 * self.placement.width


def once_per_face[Result](measure: Callable[[Face], Result]) -> Callable[[Face], Result]:
    """Keeps the result on the face. A shared cache would keep its picture after the visit."""

    @wraps(measure)
    def remembered(face: Face) -> Result:
        if measure not in face.measures:
            face.measures[measure] = measure(face)
        return face.measures[measure]

    return remembered
