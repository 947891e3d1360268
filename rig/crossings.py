"""Things that pass between the camera and a face. None of them may count as a blink."""

from collections.abc import Iterable, Iterator

import cv2
import numpy as np

WEATHER = ("light rain", "rain", "heavy rain", "snow", "drops on the lens")
CROSSINGS = (*WEATHER, "insects", "leaves", "a stick", "two fingers", "a shadow", "a net", "beads")
_STREAKS = {"light rain": 40, "rain": 120, "heavy rain": 350}


def crossed(frames: Iterable[np.ndarray], kind: str, face=None, seed: int = 0) -> Iterator:
    """The frames with `kind` in front. Anything but the weather is aimed at the eyes of `face`."""
    random = np.random.default_rng(seed)
    for number, frame in enumerate(frames):
        cover = np.zeros(frame.shape[:2], np.uint8)
        if kind in WEATHER:
            colour = _draw_weather(cover, kind, number, random, seed)
        else:
            colour = _draw_aimed(cover, kind, number, face, np.random.default_rng(seed))
        opacity = cv2.GaussianBlur(cover, (0, 0), len(frame) / 400) / np.float32(255)
        if kind == "drops on the lens":
            front = cv2.GaussianBlur(frame, (0, 0), len(frame) / 60)
        else:
            front = frame // 3 if kind == "a shadow" else np.full_like(frame, colour)
        yield cv2.blendLinear(front, frame, opacity, 1 - opacity)


def _draw_weather(cover, kind: str, number: int, random, seed: int) -> int:
    size, unit = np.array(cover.shape[::-1]), len(cover) / 240
    if kind in _STREAKS:
        for start in random.uniform(0, size, (_STREAKS[kind], 2)):
            end = start + np.array([0.15, 1]) * random.uniform(8, 24) * unit
            strength = int(random.integers(70, 170))
            cv2.line(cover, _pixel(start), _pixel(end), strength, round(unit), cv2.LINE_AA)
        return 235
    # Flakes drift and drops creep, so each is in several frames.
    count, radius, fall = (160, 2.5, 5) if kind == "snow" else (40, 6, 1)
    lasting = np.random.default_rng(seed)
    steps = lasting.normal((0, fall), 0.4 * fall, (count, 2)) * unit
    places = (lasting.uniform(0, size, (count, 2)) + number * steps) % size
    for place, share in zip(places, lasting.uniform(0.5, 1.3, count), strict=True):
        cv2.circle(cover, _pixel(place), round(share * radius * unit), 240, -1, cv2.LINE_AA)
    return 245


def _draw_aimed(cover, kind: str, number: int, face, random):
    """`random` starts afresh for each frame, so that a thing keeps its size, colour and path."""
    width = face.placement.width
    eyes = np.array([face.points[:2].mean(), face.points[2:4].mean()])
    middle, across = eyes.mean(), np.diff(eyes)[0] / abs(np.diff(eyes)[0])
    sweep = width * 0.4 * np.sin(random.uniform(0, 6) + number * random.uniform(0.1, 0.6))
    thickness = max(round(width * random.uniform(0.03, 0.12)), 1)
    colour = [(25, 25, 25), (225, 225, 225), (120, 140, 185)][random.integers(3)]

    def line(start: complex, end: complex, thickness: int = thickness) -> None:
        cv2.line(cover, _pixel(start), _pixel(end), 255, thickness, cv2.LINE_AA)

    if kind in ("a stick", "a shadow"):
        centre = middle + 1j * across * sweep
        line(centre - across * width, centre + across * width)
    elif kind == "two fingers":
        for eye in eyes:
            tip = eye - 1j * across * (sweep - 0.15 * width)
            line(tip, tip + 2j * across * width)
    elif kind == "beads":  # one before each eye, lowered together on unseen threads
        for eye in eyes:
            line(eye + 1j * across * sweep, eye + 1j * across * sweep)
    elif kind == "a net":
        for step in np.arange(-3, 4) * abs(np.diff(eyes)[0]):
            for way in (across, 1j * across):
                centre = middle + 1j * way * (step + sweep)
                line(centre - 2 * way * width, centre + 2 * way * width, max(thickness // 4, 1))
    else:
        count, size = (25, 0.025) if kind == "insects" else (6, 0.09)
        for phases, paces in random.uniform(0, 1, (count, 2, 2)):
            x, y = np.sin(6 * phases + number * (0.05 + 0.6 * paces)) * width * (0.5, 0.3)
            axes = round(size * width), round(size * width / 2)
            angle = 360 * phases[0] + 9 * number
            cv2.ellipse(cover, _pixel(middle + x + 1j * y), axes, angle, 0, 360, 255, -1)
    return colour


def _pixel(point) -> tuple[int, int]:
    x, y = (point.real, point.imag) if np.iscomplexobj(point) else point
    return round(x), round(y)
