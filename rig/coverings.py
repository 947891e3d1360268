"""Things that people wear or hold over their faces, drawn onto a picture.

No learned file is fitted on these, so they can test one.
"""

import cv2
import numpy as np

from edgeface.vision.geometry import Placement, cut

COVERINGS = (
    "surgical mask",
    "black mask",
    "skin-coloured mask",
    "patterned mask",
    "scarf",
    "hand",
    "sunglasses",
    "helmet",
    "balaclava",
)
_SIZE, _SPAN = 200, 2.0  # of the canvas: pixels, and face widths
_MASK = [(-0.48, -0.06), (0, -0.11), (0.48, -0.06), (0.42, 0.4), (0.15, 0.64), (-0.15, 0.64),
         (-0.42, 0.4)]  # fmt: skip
_X, _Y = np.meshgrid(*[np.linspace(-_SPAN / 2, _SPAN / 2, _SIZE, dtype=np.float32)] * 2)


def covered(picture: np.ndarray, face: Placement, kind: str, seed: int = 0) -> np.ndarray:
    """The same seed gives the same covering, so it can follow a face through a clip."""
    skin = np.median(cut(picture, face.square(0.5, 16), 16), axis=(0, 1))
    colours, opacity = _draw(kind, skin, np.random.default_rng(seed))
    matrix, size = face.square(_SPAN, _SIZE).matrix(), picture.shape[1::-1]
    colours = cv2.warpAffine(colours.clip(0, 255).astype(np.uint8), matrix, size)
    opacity = cv2.warpAffine(cv2.GaussianBlur(np.float32(opacity), (0, 0), 0.8), matrix, size)
    return cv2.blendLinear(colours, picture, opacity, 1 - opacity)


def _draw(kind: str, skin: np.ndarray, random) -> tuple[np.ndarray, np.ndarray]:
    cloth, other = random.uniform(20, 220, (2, 3))
    rounded = (1 - 0.9 * _X**2)[..., None]
    mask = cv2.fillPoly(np.zeros_like(_X), [np.int32((np.array(_MASK) + 1) * _SIZE / _SPAN)], 1)
    match kind:
        case "surgical mask":
            return rounded * (1 + 0.07 * np.sin(55 * _Y))[..., None] * (215, 185, 130), mask
        case "black mask":
            return rounded * (28, 26, 25), mask
        case "skin-coloured mask":
            return rounded * skin, mask
        case "patterned mask":
            dots = np.sin(45 * _X) * np.sin(45 * _Y) > 0.3
            return rounded * np.where(dots[..., None], cloth, other), mask
        case "scarf":
            tartan = (np.sin(30 * (_X + _Y)) > 0) / 2 + (np.sin(30 * (_X - _Y)) > 0) / 2
            wool = cloth + tartan[..., None] * (other - cloth) + random.normal(0, 9, (*_X.shape, 1))
            return rounded * wool, (_Y > 0.25 * _X**2 - 0.02) & (np.abs(_X) < 0.62)
        case "hand":
            down = _Y - random.uniform(-0.3, 0.3) * _X
            fingers = np.abs(np.sin(np.pi * down / 0.14))
            outline = (down > 0) & (down < 0.56) & (-0.3 - 0.08 * fingers < _X) & (_X < 0.8)
            return 1.08 * skin * np.where(_X < 0.3, 0.5 + 0.5 * fingers**0.4, 1)[..., None], outline
        case "sunglasses":
            lenses = ((np.abs(_X) - 0.23) / 0.2) ** 4 + ((_Y + 0.18) / 0.13) ** 4 < 1
            bridge = (np.abs(_Y + 0.24) < 0.02) & (np.abs(_X) < 0.52)
            return (18 - 40 * _Y)[..., None] * np.ones(3), lenses | bridge
        case "helmet":
            shell = (_X / 0.72) ** 2 + ((_Y + 0.1) / 0.88) ** 2 < 1
            opening = (_X / 0.45) ** 4 + ((_Y + 0.17) / 0.22) ** 4 < 1
            shine = 120 * np.exp(-((_X - 0.2) ** 2 + (_Y + 0.65) ** 2) / 0.02)
            return rounded * cloth + shine[..., None], shell * np.where(opening, 0.15, 1)
        case "balaclava":
            head = (_X / 0.58) ** 2 + (_Y / 0.92) ** 2 < 1
            slit = (_X / 0.4) ** 4 + ((_Y + 0.2) / 0.12) ** 4 < 1
            return rounded * (1 + 0.1 * np.sin(150 * _X))[..., None] * cloth / 3, head & ~slit
    raise ValueError(f"no such covering: {kind}")
