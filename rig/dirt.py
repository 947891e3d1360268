"""Things that veil a lens. No learned file is fitted on these, so they can test one."""

from collections.abc import Callable

import cv2
import numpy as np

DIRT = ("fog", "flare", "grease", "drops", "dust", "cobweb", "mud")


def dirty_lens(kind: str, shape: tuple[int, ...], seed: int = 0) -> Callable:
    """What a lens with that on it makes of each frame."""
    random, (height, width) = np.random.default_rng(seed), shape[:2]
    x, y = np.meshgrid(np.arange(width, dtype=np.float32), np.arange(height, dtype=np.float32))
    opacity, colour = np.zeros((height, width), np.float32), (215, 215, 215)
    smear, reach = np.zeros_like(opacity), 0.02  # how much is blurred, and over what share

    def spots(count: int, smallest: float, largest: float, softness: float) -> np.ndarray:
        drawn = np.zeros_like(opacity)
        for _ in range(count):
            centre = random.integers((width, height)).tolist()
            cv2.circle(drawn, centre, round(random.uniform(smallest, largest) * height), 1, -1)
        return cv2.GaussianBlur(drawn, (0, 0), softness * height)

    match kind:
        case "fog":
            opacity += random.uniform(0.45, 0.75)
            smear, reach = smear + 1, random.uniform(0.002, 0.01)
        case "flare":
            distance = np.hypot(x - random.uniform(0, width), y) / height
            opacity, colour = 0.35 + 0.6 * np.exp(-(distance**2) / 0.4), (205, 240, 255)
        case "grease":
            smear = np.clip(0.6 + spots(8, 0.1, 0.25, 0.04), 0, 0.95)
            opacity = 0.15 * smear
        case "drops":
            smear = spots(45, 0.03, 0.09, 0.004)
            opacity, reach = 0.08 * smear + 0.8 * smear * (1 - smear), 0.03
        case "dust":
            opacity, colour = 0.2 + 0.6 * spots(700, 0.003, 0.012, 0.004), (120, 140, 155)
        case "cobweb":
            hub = random.uniform(0.25, 0.75, 2) * (width, height)
            rays = np.exp(1j * np.sort(random.uniform(0, 2 * np.pi, 16))).view(float).reshape(-1, 2)
            threads = [np.int32([hub, hub + ray * width]) for ray in rays]
            threads += [np.int32(hub + rays * radius * height) for radius in np.arange(0.1, 1, 0.1)]
            cv2.polylines(opacity, threads, True, 1, max(height // 160, 1))
            opacity = 0.08 + 0.8 * cv2.GaussianBlur(opacity, (0, 0), 0.004 * height)
        case "mud":
            opacity, colour = 0.85 * spots(50, 0.02, 0.06, 0.01), (35, 50, 65)
        case _:
            raise ValueError(f"no such dirt: {kind}")
    veil, opacity = np.full((height, width, 3), colour, np.uint8), np.float32(opacity)

    def through(frame: np.ndarray) -> np.ndarray:
        blurred = cv2.stackBlur(frame, (2 * round(2.2 * reach * height) + 1,) * 2)
        frame = cv2.blendLinear(blurred, frame, smear, 1 - smear)
        return cv2.blendLinear(veil, frame, opacity, 1 - opacity)

    return through
