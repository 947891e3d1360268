"""A lamp and a camera as awkward as real ones: delay, a rolling shutter, automatic exposure, noise,
and light that falls off with distance."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

_LINEAR = ((np.arange(256) / 255) ** 2.2).astype(np.float32)
_GRAIN = np.random.default_rng(0).normal(0, 1, (900, 1100, 3)).astype(np.float32)
BEHIND = 0.16  # of the lamp's light on a face, on what is two and a half times as far away


class Light(NamedTuple):
    """What reaches the camera in one frame, in linear light."""

    own: np.ndarray
    from_lamp: np.ndarray


def linear(frame: np.ndarray) -> np.ndarray:
    return cv2.LUT(frame, _LINEAR)


def outline(shape, face) -> np.ndarray:
    """1 where the head and the shoulders of this face are, and 0 behind them."""
    mask = np.zeros(shape[:2], np.float32)
    if face:
        width, (x, y) = (
            face.placement.width,
            (face.placement.centre.real, face.placement.centre.imag),
        )
        for down, across, high in ((-0.1, 0.72, 1.05), (2.2, 1.7, 1.5)):
            centre, axes = (
                (round(x), round(y + down * width)),
                np.rint([across * width, high * width]),
            )
            cv2.ellipse(mask, centre, axes.astype(int).tolist(), 0, 0, 360, 1, -1)
        mask = cv2.GaussianBlur(mask, (0, 0), width / 40)
    return mask[..., None]


def real(frame, mask=0.0, *, other=1.0, lamp=1.0, behind=BEHIND) -> Light:
    """A real place. `other` and `lamp` are the two lights on the face, and `mask` the visitor."""
    light = linear(frame)
    return Light(
        light * np.float32(other), light * np.float32(lamp * (behind + (1 - behind) * mask))
    )


def screen(frame, finish: str, lamp=1.0, glare_at=(0.5, 0.45)) -> Light:
    """A screen that fills the picture. It reflects a "glossy" glare or a "matte" haze."""
    rows, columns = (np.linspace(0, 1, n, dtype=np.float32) for n in frame.shape[:2])
    distance = (columns - glare_at[0]) ** 2 + (rows[:, None] - glare_at[1]) ** 2
    strength, spread = {"glossy": (1.5, 0.006), "matte": (0.12, 0.3)}[finish]
    return Light(linear(frame), np.float32(lamp * strength * np.exp(-distance / spread))[..., None])


@dataclass
class Camera:
    delay: float = 0.12
    exposure: float = 0.03
    readout: float = 0.025
    """The seconds by which the last row is exposed later than the first."""

    adapting: float = 0.15
    """The share of its error that the automatic exposure corrects in a tenth of a second."""

    noise: float = 2.0
    most_gain: float = 1.0
    """Of the exposure that it starts with; more is for a camera that can brighten the night."""

    def film(
        self, lights: Iterable[Light], fps: float, switchings: Callable[[float], list]
    ) -> Iterator[np.ndarray]:
        """`switchings(t)` gives the lamp's (time, is on) pairs up to `t`."""
        gain, random = 1.0, np.random.default_rng(0)
        for number, (own, from_lamp) in enumerate(lights):
            t = number / fps
            ends = t - self.delay + np.linspace(-self.readout, 0, len(own))
            lit = np.zeros(len(own), np.float32)
            for when, on in switchings(t):
                lit += np.clip((ends - when) / self.exposure, 0, 1) * (1 if on else -1)
            light = own + from_lamp * lit[:, None, None] if lit.any() else own
            frame = cv2.pow(np.maximum(light * np.float32(gain), 0), 1 / 2.2)
            top, left = random.integers(300, size=2)
            grain = _GRAIN[top : top + len(own), left : left + own.shape[1]]
            yield cv2.addWeighted(frame, 255, grain, self.noise, 0, dtype=cv2.CV_8U)
            # It aims to keep the picture as light as it is without the lamp.
            aim = min(own[::8, ::8].mean() * self.most_gain, max(own[::8, ::8].mean(), 0.18))
            wanted = min(max(aim, 0.05) / (light[::8, ::8].mean() + 1e-6), self.most_gain)
            gain *= (wanted / gain) ** min(self.adapting * 10 / fps, 1)


def lamp_of(door) -> Callable[[float], list]:
    """The switchings of a `Playback`'s lamp, for `Camera.film`."""

    def switchings(t: float) -> list:
        door.daemon.lamp.catch_up(t)
        lamp = (event for event in door.events if event.event in ("lamp_on", "lamp_off"))
        return [(event.t, event.event == "lamp_on") for event in lamp]

    return switchings
