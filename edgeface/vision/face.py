"""A face found in a picture."""

from dataclasses import dataclass

from edgeface.arrays import Array


@dataclass(frozen=True)
class Face:
    points: Array
    """Landmarks as (x, y) rows, in the picture's pixels."""

    box: tuple[float, float, float, float]
    """Left, top, width and height."""

    yaw: float
    """Degrees; positive when the nose points to the picture's right."""

    pitch: float
    """Degrees; positive when the nose points up."""
