"""Judges the frames of one lamp test: did the lamp's light come back from a face, in time?"""

from collections.abc import Sequence
from statistics import median
from typing import NamedTuple

import numpy as np

from edgeface.common.arrays import Image
from edgeface.door.flashes import (
    Delay,
    Step,
    delay_if_in_time,
    largest_steps,
    smallest_size,
    was_interrupted,
)
from edgeface.door.lamp import Switching
from edgeface.door.visit import LampFailure
from edgeface.vision.difference import (
    Exposure,
    Pair,
    difference,
    exposure_ratio,
    gain_beside_head,
    gain_of_features,
)
from edgeface.vision.face import Face
from edgeface.vision.quality import flaw
from edgeface.vision.tracker import KEPT

_LEAST_STEP = 0.08  # log ratio of the light on the face
_LEAST_DETAIL = 0.05
_LEAST_GAIN = 0.04  # log ratio, by which each switching must change the face's features
_FLAT = 0.8  # a real background is further away, and brightens by less than this share of the face


class Recording(NamedTuple):
    exposures: Sequence[Exposure]
    switchings: Sequence[Switching]
    delay: Delay
    """As it was known before the test."""


class LitFace(NamedTuple):
    """A face in the lamp's light alone. It has not been identified yet."""

    picture: Image
    face: Face
    pairs: Sequence[Pair]
    delay: Delay


def find_lit_face(recording: Recording) -> LitFace | LampFailure:
    exposures, switchings, known_delay = recording
    times, levels = [each.t for each in exposures], [each.level for each in exposures]
    steps = largest_steps(levels, len(switchings))
    if not (delay := delay_if_in_time(times, levels, steps, switchings, known_delay)):
        has_flickered = len(steps) > 1 and sorted(abs(s.size) for s in steps)[-2] >= _LEAST_STEP
        if not has_flickered:
            return LampFailure.NO_LIGHT
        has_followed = was_interrupted(times, levels, switchings, known_delay)
        return LampFailure.INTERRUPTED if has_followed else LampFailure.OUT_OF_TIME
    if smallest_size(steps) < _LEAST_STEP:
        return LampFailure.NO_LIGHT
    pairs = [_pair(exposures, step) for step in steps]
    drift = _exposure_drift(levels, steps)
    # A screen's haze keeps time by itself, so the face must follow the lamp at every switching, and
    # by more than the picture changes at other times.
    if any(
        gain_of_features(pair) < _LEAST_GAIN + drift * (step.after - step.before)
        for pair, step in zip(pairs, steps, strict=True)
    ):
        return LampFailure.NO_FACE
    ratios = [
        exposure_ratio(pair, float(np.exp(drift * (step.after - step.before))))
        for pair, step in zip(pairs, steps, strict=True)
    ]
    shares = [
        beside / abs(step.size)
        for pair, step in zip(pairs, steps, strict=True)
        if (beside := gain_beside_head(pair)) is not None
    ]
    if shares and median(shares) > _FLAT:
        return LampFailure.FLAT
    picture, placement, detail = difference(pairs, ratios)
    face = Face.near(picture, Face.near(picture, placement).placement)
    is_face = face.is_within(picture, KEPT) and face.covers(placement) and not flaw(face)
    return (
        LitFace(picture, face, pairs, delay)
        if is_face and detail >= _LEAST_DETAIL
        else LampFailure.NO_FACE
    )


def _pair(exposures: Sequence[Exposure], step: Step) -> Pair:
    before, after = exposures[step.before], exposures[step.after]
    return Pair(after, before) if step.size > 0 else Pair(before, after)


def _exposure_drift(levels: Sequence[float], steps: Sequence[Step]) -> float:
    """The most that the automatic exposure moves in one frame, by the frames between the steps."""
    changes = np.abs(np.diff(np.log(levels)))
    for step in steps:
        changes[step.before : step.after] = 0
    return float(changes.max())
