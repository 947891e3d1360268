"""Is the face solid? When a real head turns, the nose moves across the face. On paper it cannot."""

import numpy as np

from edgeface.common.arrays import Array
from edgeface.learned import classify, learned
from edgeface.vision.comparison import Comparison
from edgeface.vision.face import Face
from edgeface.vision.surface import Region

MIN_TURN = 10.0  # degrees between two sightings
MAX_TURN = 32.0
SOLID = 3.0  # the log-odds at which a turn is believed
_REGION = Region(0.4, -0.42, 0.5, (20, 22))
_LEVELS_PER_WIDTH = 2000


def turn_features(one: Face, other: Face) -> Array:
    """The flow between two sightings as bytes, signed so that every turn goes the same way."""
    first, second = sorted((one, other), key=lambda face: abs(face.yaw))
    turn = second.yaw - first.yaw
    flow = Comparison(first, second).flow(_REGION)
    if turn < 0:
        flow = flow[:, ::-1] * (-1, 1)
    angles = [4 * abs(turn) - 64, 4 * first.yaw * np.sign(turn), 4 * (second.pitch - first.pitch)]
    levels = np.concatenate([flow.ravel() * _LEVELS_PER_WIDTH, angles])
    return np.clip(levels + 128, 0, 255).astype(np.uint8)


def solidity(one: Face, other: Face) -> float:
    """The log-odds that a head turned between two sightings, rather than a picture of one."""
    return classify(learned("parallax"), turn_features(one, other))
