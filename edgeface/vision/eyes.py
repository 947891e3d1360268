"""Did the eyes move between two sightings, as eyelids or a glance move them?

Rain, an insect or a finger in front of a photo changes its eyes too. So the change must be in both
eyes and alike in both, must stop at their edges, and must have the shape of a lid or a glance.
"""

import math
from functools import cached_property

import cv2
import numpy as np

from edgeface.common.arrays import Array, quantile
from edgeface.vision.comparison import Comparison, mismatch, texture
from edgeface.vision.face import Face
from edgeface.vision.light import DIM, face_level
from edgeface.vision.surface import Region

# The upper face, unwrapped to 64 x 59 points, and its parts as rows and columns.
_FACE = Region(0.46, -0.55, 0.30, (64, 59))
_EYES = np.s_[19:29, 8:24], np.s_[19:29, 40:56]
_RIGHT_EYE_WITH_MARGIN = np.s_[18:30, 37:59]
_EYE_OPENINGS = np.s_[21:29, 9:24], np.s_[21:29, 40:55]
_BROWS, _NOSE = np.s_[10:19, 7:57], np.s_[34:50, 20:44]
_BESIDE_EYES = np.zeros((59, 64), bool)  # just above, just below and between them
_BESIDE_EYES[np.ix_(np.r_[11:15, 32:36], np.r_[8:24, 40:56])] = _BESIDE_EYES[18:30, 30:34] = True
_AWAY_FROM_EYES = np.zeros((59, 64), bool)  # the forehead, the nose and the cheeks
_AWAY_FROM_EYES[3:38, 4:60] = _AWAY_FROM_EYES[38:57, 9:55] = True
_AWAY_FROM_EYES[13:34, :29] = _AWAY_FROM_EYES[13:34, 35:] = False
_ABOVE_AND_BELOW_EYES = np.r_[3:11, 34:50]  # rows of the forehead and the cheeks
_ROWS_OF_A_LINE = np.s_[3:50, 4:60]
_FEATURES = Region(0.35, -0.35, 0.35, (12, 12))

_MOST_SHADING = 0.45  # log ratio; a head that moves in the light has under 0.35
_MOST_STRAIN, _MOST_STRAIN_DIM = 0.028, 0.04  # face widths; noise adds to it in the dark
_NOISE = 0.01  # a mismatch that any two frames have

# The strongest change away from the eyes, as a multiple of the usual one there.
_SOMETHING_IN_FRONT, _SOMETHING_SOLID = 12.0, 16.0
_SOLID_CONTRAST, _WIDE_CONTRAST = 0.2, 0.25  # log ratios
# The same multiple for a change that both cheeks share. Living faces stay under 5.5.
_PAIRED, _PAIRED_CONTRAST = 6.5, 0.03
_LINE = 2.6  # and for a change along a whole row, where living faces reach about 2
# The change in each eye, over the strongest beside the eyes, and over the usual one elsewhere.
_CONFINED, _OVER_USUAL = 0.9, 2.0
_STANDS_OUT = 1.4  # each eye's mismatch over the brows' and the nose's; a bent print reaches 1.0
# A lid may stand out less on a face that has hardly bent, where the optical flow is exact.
_STILL_LID, _PER_STRAIN = 1.15, 85.0
# It may stand out still less if only the eyes changed, or if the head sways in a still scene.
_FAINT_LID, _ALONE, _SWAYED = 0.8, 1.15, 0.9
_LARGE = 0.19  # of the eye's own contrast
_LID_ALIKE, _GLANCE_ALIKE = 0.3, 0.5  # the correlation between the two eyes' changes
_LID_FLATNESS = 1.3  # a lid changes the eye along level lines: slopes down, over slopes across
_GLANCE_FITS = 0.69  # correlation of the change with what a shift of the eye itself would give
_LEAST_SHARE = 0.15  # of one change that another must hold, to be an earlier stage of it
_SHIFTS = [(across, down) for across in (-1, 0, 1) for down in (-1, 0, 1) if across or down]
_SHIFTS += [(-2, 0), (2, 0), (0, -2), (0, 2), (0, -3), (0, 3)]

_SURROUNDINGS_SPAN, _SURROUNDINGS_SIZE = 2.2, 64
_SIDES = np.s_[4:40, 2:12], np.s_[4:40, 52:62]
_MIDDLE = np.s_[20:44, 22:42]
_UNCHANGED = 0.25  # of a side's own texture
_FLOOR = 0.005


class EyeChange:
    """What differs between two sightings once every movement of a sheet has been undone."""

    def __init__(self, first: Face, second: Face) -> None:
        self._faces = first, second
        self._comparison = Comparison(first, second)
        self._logs = self._comparison.matched_around_eyes(_FACE)
        self._before, self._after = (
            cv2.GaussianBlur(log, (0, 0), 0.7) - cv2.GaussianBlur(log, (0, 0), 4)
            for log in self._logs
        )
        self._change = self._after - self._before
        self._strength = np.sqrt(np.abs(cv2.blur(self._change**2, (7, 7))))
        self._least_in_an_eye = min(np.sqrt(np.mean(self._change[eye] ** 2)) for eye in _EYES)
        away = self._strength[_AWAY_FROM_EYES]
        self._strongest_away, self._usual_away = float(away.max()), quantile(away, 0.5)

    @property
    def shows_something_in_front(self) -> bool:
        """Whether a small part of the face, away from the eyes, changed far more than the rest."""
        return self._strongest_away >= _SOMETHING_IN_FRONT * self._usual_away

    @property
    def shows_something_solid(self) -> bool:
        """Whether something opaque moved in front of the face, and so may be over the eyes next."""
        if self._strongest_away <= max(_SOMETHING_SOLID * self._usual_away, _SOLID_CONTRAST):
            return False
        wide = cv2.medianBlur(self._change, 5)  # without the thin streaks of rain
        return bool(cv2.blur(wide**2, (7, 7))[_AWAY_FROM_EYES].max() > _WIDE_CONTRAST**2)

    @property
    def shows_a_pair_of_things(self) -> bool:
        """Whether both cheeks, or both sides of the forehead, changed alike.

        Two fingers or a stick can change both eyes alike, but they have to get there first.
        """
        least = max(_PAIRED * self._usual_away, _PAIRED_CONTRAST)
        left, right = (self._change[:, columns] for _, columns in _EYES)
        for other in (right, right[:, ::-1]):
            shared = np.minimum(left**2, other**2) * np.sign(left * other)
            if cv2.blur(shared, (5, 5))[_ABOVE_AND_BELOW_EYES].max() > least**2:
                return True
        return False

    @property
    def shows_a_line(self) -> bool:
        """Whether a row changed the same way right across the face, as under a thread or a net."""
        rows = np.sort(self._change[_ROWS_OF_A_LINE], axis=1)
        fifth = rows.shape[1] // 5
        shared = max(rows[:, fifth].max(), -rows[:, -1 - fifth].min())  # by four fifths of a row
        return bool(shared > max(_LINE * self._usual_away, _PAIRED_CONTRAST))

    def is_lid(self, was_clear: bool) -> bool:
        """A faint lid counts only if the face `was_clear` of other things a moment ago."""
        if not (self._is_in_the_eyes and self._likeness_of_eyes > _LID_ALIKE):
            return False
        for eye in _EYES:
            down, across = (np.mean(np.diff(self._change[eye], axis=way) ** 2) for way in (0, 1))
            if down <= _LID_FLATNESS * across:
                return False
        is_alone = was_clear and self._least_in_an_eye > _ALONE * self._strongest_away
        bar = max(_FAINT_LID if is_alone else _STILL_LID, _PER_STRAIN * self._strain)
        if self._standing_out > min(bar, _STANDS_OUT) and (is_alone or self._is_large()):
            return True
        return self._standing_out > _FAINT_LID and sway(*self._faces) > _SWAYED

    def is_glance(self) -> bool:
        """Whether what was in both eyes has shifted the same way, and nothing new has come."""
        return (
            self._is_in_the_eyes
            and self._likeness_of_eyes > _GLANCE_ALIKE
            and self._standing_out > _STANDS_OUT
            and any(self._fit_of_shift(*shift) > _GLANCE_FITS for shift in _SHIFTS)
        )

    def likeness(self, other: "EyeChange") -> float:
        """The correlation of the two changes in the eyes; 0 if the `other` is much the weaker."""
        own, others = (np.hstack([each._change[eye] for eye in _EYES]) for each in (self, other))
        is_noise = np.vdot(own, others) < _LEAST_SHARE * np.vdot(own, own)
        return 0.0 if is_noise else 1 - mismatch(own, others)

    @cached_property
    def _is_in_the_eyes(self) -> bool:
        beside = float(self._strength[_BESIDE_EYES].max())
        if self._least_in_an_eye <= max(_CONFINED * beside, _OVER_USUAL * self._usual_away):
            return False
        if self.shows_something_in_front:
            return False
        # A glare that crosses a print changes its eyes, and lights the rest of it unevenly.
        shading = (self._logs[1] - self._logs[0])[9:51, 4:60]
        if np.ptp(cv2.resize(shading, (4, 3), interpolation=cv2.INTER_AREA)) > _MOST_SHADING:
            return False
        # Where a sheet is bent further than this, the flow fails and anything can seem to change.
        is_dim = face_level(self._faces[1]) < DIM
        return self._strain <= (_MOST_STRAIN_DIM if is_dim else _MOST_STRAIN)

    @cached_property
    def _strain(self) -> float:
        """How far the face bent between the two sightings, in face widths."""
        return quantile(np.hypot(*self._comparison.flow(_FEATURES).T), 0.9)

    @cached_property
    def _likeness_of_eyes(self) -> float:
        """A glance changes both eyes alike, and a blink changes them as mirror images."""
        left, right = self._change[_EYES[0]], self._change[_RIGHT_EYE_WITH_MARGIN]
        return max(
            float(cv2.matchTemplate(right, each, cv2.TM_CCORR_NORMED).max())
            for each in (left, cv2.flip(left, 1))
        )

    @cached_property
    def _standing_out(self) -> float:
        """Eyes have the most contrast, so in a picture they match best. A living eye does not."""
        first, second = self._comparison.matched(_FACE)
        rest = max(mismatch(first[part], second[part]) for part in (_BROWS, _NOSE))
        return min(mismatch(first[eye], second[eye]) for eye in _EYE_OPENINGS) / (rest + _NOISE)

    def _is_large(self) -> bool:
        """Whether much of each eye changed. Two drops on the lens can make a small change."""
        detail = self._before**2 + self._after**2
        return all(np.sum(self._change[eye] ** 2) > _LARGE**2 * detail[eye].sum() for eye in _EYES)

    def _fit_of_shift(self, across: int, down: int) -> float:
        worst = 0.0
        for eye in _EYES:
            forwards = self._before[_shifted(eye, -across, -down)] - self._before[eye]
            backwards = self._after[eye] - self._after[_shifted(eye, across, down)]
            worst = max(
                worst, *(mismatch(each, self._change[eye]) for each in (forwards, backwards))
            )
        return 1 - worst


def _shifted(part: tuple[slice, slice], across: int, down: int) -> tuple[slice, slice]:
    rows, columns = part
    return np.s_[
        rows.start + down : rows.stop + down, columns.start + across : columns.stop + across
    ]


def sway(first: Face, second: Face) -> float:
    """How clearly the head moved while the scene on both sides of it stayed where it was."""
    here, there = (
        face.placement.square(_SURROUNDINGS_SPAN, _SURROUNDINGS_SIZE) for face in (first, second)
    )
    before = texture(first.closeup.cut(here, _SURROUNDINGS_SIZE))
    stayed, carried = (texture(second.closeup.cut(at, _SURROUNDINGS_SIZE)) for at in (here, there))

    def error(after: Array, part: tuple[slice, slice]) -> float:
        return float(np.mean((before[part] - after[part]) ** 2)) + _FLOOR

    if any(
        error(stayed, side) > _UNCHANGED * np.mean(before[side] ** 2) + _FLOOR for side in _SIDES
    ):
        return 0.0
    sides = (error(carried, side) / error(stayed, side) for side in _SIDES)
    return math.log(min(*sides, error(stayed, _MIDDLE) / error(carried, _MIDDLE)))
