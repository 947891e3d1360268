"""What the door does about its light: lamp tests, lighting the porch, and checking the lamp."""

import itertools
import math
from collections import deque
from dataclasses import dataclass, field
from random import Random
from statistics import median

import cv2

from edgeface.common.arrays import Image
from edgeface.door.flashes import ANY_DELAY, Delay, plan_flashes, widened
from edgeface.door.lamp import SHORTEST_HOLD_SECONDS, Lamp, Switching
from edgeface.door.lamp_check import LampCheck
from edgeface.door.lamp_test import Recording
from edgeface.door.lamp_trust import LampTrust
from edgeface.door.porch import Porch, porch_level
from edgeface.door.visit import LampFailure
from edgeface.events import Cause, Event, Kind
from edgeface.vision.difference import Exposure
from edgeface.vision.geometry import Placement, cut

LAMP_TROUBLE = (
    "The lamp's light does not show in the picture, so residents are asked to turn their head. "
    "Check the lamp and its wires, and then run the door's checks."
)
LIT_SECONDS = 3.0  # the lamp stays on this long after a face, or a movement in the dark
_TEST_FIRST_SECONDS = 0.5  # a face that shows without the lamp is tested before it is lit
_SETTLE_SECONDS = 0.8  # after the camera shows the lamp off, for its exposure to recover
_DARK_NEWS_SECONDS = 30.0  # between reports of someone in the dark
_UNSEEN_FACE = 0.6, 45.0  # a frame is unlit at this share of the face's level, and under this grey

# Automatic exposure hides dusk, so the lamp is tried on the empty porch now and then.
_FIRST_CHECK_SECONDS, _CHECK_SECONDS, _DARK_CHECK_SECONDS = 0.5, 900.0, 3600.0
_SHOWS_CLEARLY = 0.08  # log ratio; the lamp's light on a face is several times that on the porch
_DARK_BY_CHECK_SECONDS = _DARK_CHECK_SECONDS + 60


@dataclass
class _Test:
    track: int
    face: Placement
    width: float
    steady_from: float
    plan: list[Switching]
    lit_level: float = 0.0
    exposures: list[Exposure] = field(default_factory=list)


class Lighting:
    """For the frames' thread. Without a lamp it only notices someone in the dark."""

    def __init__(self, lamp: Lamp | None, random: Random, trust: LampTrust) -> None:
        self.porch, self.trust = Porch(), trust
        self.has_trouble = False
        self._lamp, self._random = lamp, random
        self._delay = ANY_DELAY
        self._times: deque[float] = deque(maxlen=4)
        self._test: _Test | None = None
        self._finished: dict[int, Recording] = {}
        self._check: LampCheck | None = None
        self._check_due = math.nan
        self._lit_until = self._reported_dark_at = self._nobody_at = -math.inf
        self._awaits_face = self._has_seen_light = False
        self._times_unseen = 0
        self._events: list[Event] = []

    @property
    def is_testing(self) -> bool:
        return self._test is not None

    def is_testing_on(self, track: int) -> bool:
        return track in self._finished or bool(self._test and self._test.track == track)

    def is_lit(self, t: float, settle: float = 0.0) -> bool:
        """Whether a frame at `t` may have the lamp's light in it."""
        if not self._lamp:
            return False
        return self._lamp.last.on or t <= self._lamp.last.t + self._delay.most + settle

    def shows_own_light(self, t: float) -> bool:
        """Whether a frame at `t` shows the porch as it is without the lamp."""
        return not self.is_lit(t, _SETTLE_SECONDS)

    def hides_face(self, frame: Image, t: float) -> bool:
        """Call this first, for every frame. True if a test has made the face too dark to track."""
        self._times.append(t)
        if not (test := self._test):
            return False
        level = cv2.mean(cut(frame, test.face.square(0.7, 12), 12))[1]
        share, grey = _UNSEEN_FACE
        if level >= min(share * test.lit_level, grey):
            test.lit_level = level
            return False
        self._record(test, frame, t)
        return True

    def update(self, frame: Image, t: float, faces: dict[int, Placement]) -> list[Event]:
        """Call this for each frame that does not hide the face. `faces` are by track."""
        if test := self._test:
            if test.track in faces:
                test.face = faces[test.track]
                self._record(test, frame, t)
            else:
                self._test = None
        if faces:
            self._see_faces(t)
        else:
            self._see_nobody(frame, t)
        if not (self._test or self._check):
            self._keep_lit(t)
        events, self._events = self._events, []
        return events

    def begin_test(self, track: int, face: Placement, t: float) -> None:
        if not (lamp := self._lamp) or self._test:
            return
        self.trust.note_new_test()
        is_wary = self.trust.is_wary(t)
        # The camera may have yet to show the lamp's last switching, which is no part of the test.
        steady_from = max(t, lamp.last.t + self._delay.most)
        start = max(t, steady_from - self._delay.least, lamp.last.t + SHORTEST_HOLD_SECONDS / 2)
        is_on = lamp.last.on
        plan = plan_flashes(self._random, start, is_on, self._frame_seconds(), self._delay, is_wary)
        self._test = _Test(track, face, face.width, steady_from, plan)
        lamp.follow(
            [Switching(-math.inf, is_on), *plan, Switching(plan[-1].t + LIT_SECONDS, False)]
        )

    def take_recording(self, track: int) -> Recording | None:
        return self._finished.pop(track, None)

    def note_result(self, result: Delay | LampFailure, t: float) -> None:
        """How a test ended: with the delay that it showed, or with why it failed."""
        self.trust.note_result(result, t)
        if isinstance(result, Delay):
            self._delay = widened(result)
            self._note_light(True, t)
            return
        self._check_due = t  # the delay, or the light, may no longer be as it was measured
        if result == LampFailure.NO_LIGHT and self.porch.is_dim:
            self._note_light(False, t)

    def note_answered_challenge(self, t: float) -> None:
        self.trust.note_real_resident(t)
        self.porch.forget_darkness()

    def stop(self) -> None:
        """Switch the lamp off and drop any test, because every visit has ended."""
        self._test = self._check = None
        self._finished.clear()
        self._lit_until, self._awaits_face = -math.inf, False
        self.porch.look_away()
        if self._lamp:
            self._lamp.follow([])

    def _record(self, test: _Test, frame: Image, t: float) -> None:
        assert self._lamp
        if t >= test.steady_from:
            test.exposures.append(Exposure.of(frame, t, test.face, test.width))
        if t >= max(test.plan[-1].t, self._lamp.last.t) + self._delay.most + self._frame_seconds():
            switchings = self._lamp.switchings_since(test.plan[0].t)
            self._finished = {test.track: Recording(test.exposures, switchings, self._delay)}
            self._test = None

    def _see_faces(self, t: float) -> None:
        self._check, self._awaits_face = None, False
        self.porch.look_away()
        if not self.porch.is_unlit:
            return
        if not self._lamp:
            self._report_someone(t)
        elif self._lamp.last.on or t - self._nobody_at >= _TEST_FIRST_SECONDS:
            self._lit_until = t + LIT_SECONDS

    def _see_nobody(self, frame: Image, t: float) -> None:
        self._finished.clear()
        self._nobody_at = t
        if self._check:
            self._follow_check(self._check, frame, t)
        if self._awaits_face:
            self._has_seen_light |= porch_level(frame) > 1.1 * self.porch.level + 1
            if t > self._lit_until:
                self._awaits_face = False
                self._report_someone(t)
                self._note_light(self._has_seen_light, t)
        if not self.shows_own_light(t):
            return
        if self.porch.watch(frame, t) and self.porch.is_unlit:
            self._see_movement(t)
        elif self._lamp and not self._check and t > self._lit_until:
            if math.isnan(self._check_due):
                self._check_due = t + _FIRST_CHECK_SECONDS
            if t >= self._check_due:
                self._check = LampCheck(self._lamp, t, self._frame_seconds())

    def _see_movement(self, t: float) -> None:
        self.porch.look_away()
        if self._lamp:
            self._check, self._lit_until = None, t + LIT_SECONDS
            self._awaits_face, self._has_seen_light = True, False
        else:
            self._report_someone(t)

    def _follow_check(self, check: LampCheck, frame: Image, t: float) -> None:
        if not check.see(frame, t):
            return
        self._check, response = None, check.response()
        self._delay = widened(response.delay) if response else ANY_DELAY
        if response and response.size >= _SHOWS_CLEARLY:
            self.porch.note_darkness(t, _DARK_BY_CHECK_SECONDS)
        if response:
            self._note_light(True, t)
        elif self.porch.is_dim:  # there may be nothing near to light, so this is no fault by itself
            self._times_unseen = max(self._times_unseen, 1)
        self._check_due = t + (_DARK_CHECK_SECONDS if self.porch.is_dark(t) else _CHECK_SECONDS)

    def _keep_lit(self, t: float) -> None:
        if self._lamp and ((is_wanted := t < self._lit_until) or self._lamp.last.on):
            self._lamp.follow([Switching(t, is_wanted), Switching(max(t, self._lit_until), False)])

    def _note_light(self, was_seen: bool, t: float) -> None:
        self._times_unseen = 0 if was_seen else self._times_unseen + 1
        had_trouble, self.has_trouble = self.has_trouble, self._times_unseen >= 2
        if self.has_trouble and not had_trouble:
            self._events.append(Event(Kind.ALERT, t, reason=Cause.LAMP_FAILED, detail=LAMP_TROUBLE))

    def _report_someone(self, t: float) -> None:
        if t - self._reported_dark_at >= _DARK_NEWS_SECONDS:
            self._reported_dark_at = t
            self._events.append(Event(Kind.SOMEONE_IN_THE_DARK, t))

    def _frame_seconds(self) -> float:
        times = list(self._times)
        gaps = [later - earlier for earlier, later in itertools.pairwise(times)]
        return min(median(gaps or [0.1]), 0.25)
