"""Draws random things in front of LFW faces, for `tools.fit_heads`.

The shapes and textures are far more varied than real ones, so that the network has to learn
whether the eyes, nose and mouth can be seen, and not what a mask looks like.
"""

import cmath
import math

import cv2
import numpy as np

from edgeface.vision.geometry import Placement
from edgeface.vision.heads import PLACE_UNIT, SPAN, WINDOW

SIZE = 2 * WINDOW
_STEPS = np.linspace(-SPAN / 2, SPAN / 2, SIZE, dtype=np.float32)
_X, _Y = np.meshgrid(_STEPS, _STEPS)
_TEXTURES = 3000


class Painter:
    def __init__(self, faces: list[tuple[np.ndarray, Placement]], seed: int) -> None:
        self.faces, self.random = faces, np.random.default_rng(seed)
        self.uniform = lambda low, high: low + (high - low) * self.random.random()
        self.grain = self.random.standard_normal((1024, 1024), dtype=np.float32)
        self.textures = [self._new_texture() for _ in range(_TEXTURES)]

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def example(self) -> tuple[np.ndarray, list[float]]:
        """A window, and the six outputs that are right for it."""
        if self.chance(0.28):
            return self._photograph(self._veil(self._no_head(), self.chance(0.15))), [0] * 6
        spread = 1 if self.chance(0.6) else 0.4
        shift = spread * complex(self.uniform(-0.17, 0.17), self.uniform(-0.17, 0.17))
        log_size = spread * self.uniform(-0.2, 0.2)
        scale = cmath.rect(math.exp(log_size), self.random.normal(0, 0.12))
        picture, x, y = self._portrait(Placement(scale, shift))
        if is_covered := self.chance(0.4):
            picture = self._cover(picture, x, y)
        picture = self._light(self._dress(picture, x, y), x, y)
        is_veiled = self.chance(0.05 if is_covered else 0.42)
        place = np.array([shift.real, shift.imag, log_size]) / PLACE_UNIT
        return self._photograph(self._veil(picture, is_veiled)), [1, is_covered, is_veiled, *place]

    def _portrait(self, shown: Placement) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Someone's face at `shown` in the window, and where each pixel is on that face."""
        grey, face = self.faces[self.random.integers(len(self.faces))]
        on_face = np.complex64(shown.undo(_X + 1j * _Y))
        on_face.real *= self.uniform(0.9, 1.12) * (1 if self.chance(0.5) else -1)
        source = np.complex64(on_face * face.scale + face.centre)
        where = source.view(np.float32).reshape(SIZE, SIZE, 2)
        picture = cv2.remap(grey, where, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        return np.float32(picture), on_face.real.copy(), on_face.imag.copy()

    def scenery(self) -> np.ndarray:
        """A picture twice a window's size, with no upright head in it."""
        picture = self._room()
        if self.chance(0.4):
            scale = cmath.rect(self.uniform(0.4, 1.2), self.uniform(1.3, 5))
            picture = self._portrait(Placement(scale, 0))[0]
        picture = cv2.GaussianBlur(self._light(picture, _X, _Y), (0, 0), self.uniform(0.3, 1.5))
        return self._veil(picture, self.chance(0.1)).clip(0, 255).astype(np.uint8)

    def _room(self) -> np.ndarray:
        picture = self._texture()
        for _ in range(self.random.integers(1, 12)):
            x, y = self._turned(_X, _Y, 1 if self.chance(0.3) else 0.03)
            sizes = (math.exp(self.uniform(-3.5, 0.2)) for _ in range(2))
            shape = self._blob(x - self.uniform(-0.8, 0.8), y - self.uniform(-0.8, 0.8), *sizes)
            picture = self._paint(picture, shape)
            if self.chance(0.08):
                picture = cv2.stackBlur(picture, (15, 15))
        return picture

    def _no_head(self) -> np.ndarray:
        kind, turn = self.random.integers(6), self.uniform(0, 2 * math.pi)
        if kind < 2:
            return self._room()
        shown = (
            Placement(self.uniform(0.6, 1.5), cmath.rect(self.uniform(0.45, 1), turn)),
            Placement(self.uniform(1.8, 4), cmath.rect(self.uniform(0, 2), turn)),
            Placement(cmath.rect(self.uniform(0.7, 1.6), self.uniform(1.1, 5.2)), 0.2 * turn - 0.6),
            Placement(self.uniform(0.3, 0.55) if self.chance(0.5) else 1, 0),
        )[kind - 2]
        picture, x, y = self._portrait(shown)
        if shown.scale == 1:  # the back of a head
            picture = self._paint(picture, self._blob(x, y + 0.1, 0.6, self.uniform(0.7, 0.9)))
        elif self.chance(0.4):
            picture = self._cover(picture, x, y)
        return self._light(self._dress(picture, x, y), x, y)

    def _cover(self, picture: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        uniform, kind = self.uniform, self.random.integers(12)
        skin = cv2.mean(picture, np.uint8((np.abs(x) < 0.3) & (np.abs(y) < 0.2)))[0]
        level = skin * uniform(0.8, 1.2) if self.chance(0.3) else None
        x, y = self._turned(x - uniform(-0.04, 0.04), y, 0.05)
        if kind < 5:  # the nose and mouth
            top = uniform(-0.13, 0.1) + uniform(-0.3, 0.5) * x * x + uniform(0, 0.15) * np.abs(x)
            outline = self._blob(x, y - 0.15, uniform(0.36, 0.7), uniform(0.35, 0.8))
            picture = self._paint(picture, outline & (y > top), level)
        if kind in (4, 5, 6, 7):  # the eyes
            y_eyes, width, height = y + uniform(0.15, 0.21), uniform(0.16, 0.23), uniform(0.1, 0.18)
            shape = self._blob(np.abs(x) - 0.23, y_eyes, width, height)
            shape |= self._blob(x, y_eyes + 0.04, 0.5, uniform(0.015, 0.04))
            if kind == 7:
                shape = self._blob(x, y_eyes, uniform(0.45, 0.65), height)
                shape |= (y_eyes < 0) & (np.abs(x) < 0.6) & self.chance(0.4)
            dark = skin * uniform(0.02, 0.35) if self.chance(0.75) else None
            picture = self._paint(picture, shape, dark, uniform(0.85, 1))
        if kind in (8, 9):  # the whole head, with an opening or a visor
            opening = self._blob(x, y + 0.18, uniform(0.36, 0.5), uniform(0.09, 0.25))
            if self.chance(0.2):
                opening = self._blob(np.abs(x) - 0.22, y + 0.19, 0.15, 0.09)
                opening |= self._blob(x, y - 0.3, 0.18, 0.08) & self.chance(0.5)
            shell = self._blob(x, y + 0.05, uniform(0.52, 0.8), uniform(0.75, 1))
            picture = self._paint(picture, shell & ~opening)
            if self.chance(0.4):
                picture = self._paint(picture, opening, uniform(5, 70), uniform(0.3, 1))
        if kind > 9:  # anything held before the face, perhaps with ridges like fingers
            x, y = self._turned(x - uniform(-0.22, 0.22), y - uniform(-0.15, 0.3), 1)
            shape = self._blob(x, y - 0.15, uniform(0.24, 0.38), uniform(0.4, 0.7))
            picture = self._paint(picture, shape, skin * uniform(0.8, 1.2) if kind > 10 else None)
            ridges = np.abs(np.sin(x * uniform(15, 30))) ** 0.5
            picture *= 1 - shape * uniform(0, 0.5) * (1 - ridges) * (y < uniform(0, 0.6))
        return picture

    def _dress(self, picture: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Things that leave a face in view: a background, a hat, a collar, glasses, a beard."""
        uniform = self.uniform
        if self.chance(0.4):
            head = self._blob(x, y + 0.1, uniform(0.55, 0.75), uniform(0.8, 1))
            picture = self._paint(picture, ~head & ((y < 0.4) | (np.abs(x) > 0.42)))
        if self.chance(0.15):
            brim = uniform(-0.6, -0.33) + uniform(0, 0.4) * x * x
            picture = self._paint(picture, (y < brim) & (np.abs(x) < uniform(0.55, 0.8)))
        if self.chance(0.12):
            picture = self._paint(picture, y > uniform(0.52, 0.7) - uniform(0, 0.6) * x * x)
        if self.chance(0.15):
            across, height, rim = np.abs(x) - 0.23, uniform(0.09, 0.15), uniform(0.015, 0.04)
            frame = ((across / 0.2) ** 4 + ((y + 0.17) / height) ** 4 < 1) & (
                (across / (0.2 - rim)) ** 4 + ((y + 0.17) / (height - rim)) ** 4 > 1
            )
            picture = self._paint(picture, frame, uniform(5, 60), uniform(0.5, 1))
        if self.chance(0.08):
            beard = self._blob(x, y - 0.3, 0.48, 0.4) & (y > 0.16 - uniform(0, 0.7) * x * x)
            beard &= ~self._blob(x, y - 0.3, 0.17, 0.06)
            picture *= 1 - uniform(0.3, 0.8) * cv2.GaussianBlur(np.float32(beard), (0, 0), 2)
        return picture

    def _light(self, picture: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        if self.chance(0.25):  # hard light from one side
            across, _ = self._turned(x, y, 0.35)
            edge = across + self.uniform(-0.2, 0.2) + 0.07 * self._noise(8)
            lit = 0.5 + 0.5 * np.tanh(edge * self.uniform(3, 20))
            picture = picture * (lit + (1 - lit) * self.uniform(0.02, 0.5))
        if self.chance(0.2):  # from above, which shades the eyes and under the nose
            hollows = np.exp(-((np.abs(x) - 0.22) ** 2) / 0.03 - (y + 0.2) ** 2 / 0.012)
            hollows += np.exp(-(x**2) / 0.03 - (y - 0.17) ** 2 / 0.006)
            picture = picture * (1 - self.uniform(0.2, 0.9) * hollows)
        gain = math.exp(self.uniform(-1.7, 0) if self.chance(0.25) else self.uniform(-0.3, 0.5))
        return (255 * gain * (picture.clip(0) / 255) ** self.uniform(0.7, 1.5)).clip(0, 255)

    def _veil(self, picture: np.ndarray, is_veiled: bool) -> np.ndarray:
        uniform = self.uniform
        if not is_veiled:  # every lens scatters some light, most of all against a bright sky
            return picture + (uniform(0, 0.25) if self.chance(0.4) else 0) * (255 - picture)
        kind = self.random.integers(8)
        if kind < 2:  # a haze
            opacity = (uniform(0.42, 0.85) + uniform(0, 0.1) * self._noise(3)).clip(0, 0.95)
            picture = cv2.GaussianBlur(picture, (0, 0), uniform(0.3, 2))
            return picture + opacity * (uniform(150, 255) - picture)
        if kind == 2:  # smears
            smear = (uniform(0.5, 1.2) + 2 * self._noise(self.random.integers(3, 10))).clip(0, 1)
            picture = picture + smear * (cv2.GaussianBlur(picture, (0, 0), uniform(3, 8)) - picture)
            return picture + uniform(0, 0.25) * smear * (220 - picture)
        marks = np.float32(self._noise(self.random.integers(6, 45)) > uniform(0.5, 1.3))
        if kind == 3:  # water, which bends and blurs what is behind it
            wet = np.float32(self._noise(self.random.integers(5, 16)) > uniform(-0.2, 0.7))
            wet = cv2.GaussianBlur(wet, (0, 0), uniform(0.6, 1.5))
            behind = np.roll(picture, self.random.integers(-9, 10, 2), (0, 1))
            picture = picture + wet * (cv2.GaussianBlur(behind, (0, 0), uniform(2, 8)) - picture)
            marks = uniform(0, 3) * wet * (1 - wet)
        if kind in (4, 5):  # streaks, and not spots
            lines = list(self.random.integers(-30, SIZE + 30, (self.random.integers(7, 26), 2, 2)))
            marks = cv2.polylines(0 * marks, lines, False, 1, int(self.random.integers(1, 3)))
        marks = uniform(0.45, 1) * cv2.GaussianBlur(marks, (0, 0), uniform(0.5, 1.8))
        picture = picture + uniform(0, 0.25) * (180 - picture)
        middle = picture[SIZE // 3 : -SIZE // 3, SIZE // 3 : -SIZE // 3].mean()
        level = uniform(0, 0.5) * middle if middle > uniform(50, 220) else uniform(middle + 50, 300)
        return picture + marks * (level - picture)

    def _photograph(self, picture: np.ndarray) -> np.ndarray:
        soft = cv2.GaussianBlur(picture, (0, 0), 1.2)
        picture = picture + self.uniform(-1, 1) * (picture - soft)
        picture = picture + self._grain(SIZE) * self.uniform(0, 2) ** 2
        small = cv2.resize(picture, (WINDOW, WINDOW), interpolation=cv2.INTER_AREA)
        return small.clip(0, 255).astype(np.uint8)

    def _paint(self, picture, shape, level: float | None = None, opacity: float = 1) -> np.ndarray:
        edge = opacity * cv2.GaussianBlur(np.float32(shape), (0, 0), self.uniform(0.4, 1.3))
        return picture + edge * (self._texture(level) - picture)

    def _texture(self, level: float | None = None) -> np.ndarray:
        level = self.uniform(3, 15.8) ** 2 if level is None else level
        return (level * self.textures[self.random.integers(_TEXTURES)]).clip(0, 255)

    def _new_texture(self) -> np.ndarray:
        """Plain, folded, striped or mottled, around a level of 1."""
        pattern = self._noise(self.random.integers(4, 50))
        if self.chance(0.5):
            x, y = self._turned(_X, _Y + self.uniform(0, 0.03) * self._noise(5), self.chance(0.5))
            waves = [np.sin(each * self.uniform(10, 80)) for each in (x, y)]
            pattern = waves[self.random.integers(2)] if self.chance(0.6) else waves[0] * waves[1]
        if self.chance(0.5):
            pattern = np.tanh(5 * (pattern - self.uniform(-0.5, 0.5)))
        depth = self.uniform(0, 0.7) * self.uniform(0, 1) * self.chance(0.7)
        return np.float32(np.exp(depth * pattern + self.uniform(0, 0.2) * self._noise(4)))

    def _blob(self, x: np.ndarray, y: np.ndarray, width: float, height: float) -> np.ndarray:
        """Anything from an ellipse to a rectangle, with these half sizes."""
        across, down = np.square(x / width), np.square(y / height)
        return across + down - self.uniform(0, 1) * np.minimum(across, down) < 1

    def _turned(self, x: np.ndarray, y: np.ndarray, spread: float):
        turn = cmath.rect(1, self.random.normal(0, spread))
        return x * turn.real - y * turn.imag, x * turn.imag + y * turn.real

    def _noise(self, cells: int) -> np.ndarray:
        return cv2.resize(self._grain(cells), (SIZE, SIZE), interpolation=cv2.INTER_CUBIC)

    def _grain(self, size: int) -> np.ndarray:
        top, left = self.random.integers(len(self.grain) - size, size=2)
        return self.grain[top : top + size, left : left + size]
