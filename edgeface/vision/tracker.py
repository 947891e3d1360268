"""Follows faces from frame to frame, and looks for new ones only when something moved."""

import math
from itertools import count

import numpy as np

from edgeface.common.arrays import Image
from edgeface.kernels.motion import MOVED_CELLS, MotionGate
from edgeface.vision.cascade import Cascade
from edgeface.vision.face import Face
from edgeface.vision.finder import MIN_FACE_PIXELS, Detector, confirm
from edgeface.vision.geometry import Placement

MAX_FACES = 4
KEPT = 3.0  # the confidence below which a face is lost
MAX_GAP_SECONDS = 0.75  # after a longer gap, it may be another face in the same place
_JUMP = 0.12  # face widths; a face that moved further is fitted again
# The pauses between searches: when movement begins, while it goes on, and while a face is followed.
_EAGER_SECONDS, _STEADY_SECONDS, _FOLLOWING_SECONDS = 0.06, 0.12, 1.5
_EAGER_FOR_SECONDS = 1.0
_STILL_SECONDS = 2.0  # without movement; what moves after that is a new arrival
_STEP_SECONDS = 0.1  # a slower camera's frame gets a step for each of these
# Someone may be waiting too far away. That search is slow, so it runs ever more rarely.
_FAR = 0.4  # of the size of a face at the door
_WAITING_CELLS = 100  # of the gate's 432; someone who waits there moves fewer
_FIRST_FAR_SECONDS, _RAREST_FAR_SECONDS = 0.6, 5.0


class Tracker:
    def __init__(self, min_face: float, detector: Detector | None = None) -> None:
        """`min_face` is a width, as a share of the frame's shorter side."""
        self.min_face = min_face
        self.last_motion = -math.inf
        self._detector = detector or Cascade()
        self._gate = MotionGate()
        self._numbers = count()
        self._faces: dict[int, Face] = {}
        self._lost: list[Placement] = []
        self._last_frame = self._last_search = self._woken = -math.inf
        self._woken_by_start = False
        self._steps_left, self._far_search_due = 0, math.inf

    def update(self, frame: Image, t: float) -> dict[int, Face]:
        """The faces in `frame` by track number. A face that was lost gets a new number."""
        gap, self._last_frame = t - self._last_frame, t
        self._follow(frame, unbroken=0 <= gap <= MAX_GAP_SECONDS)
        smallest = max(self.min_face * min(frame.shape[:2]), MIN_FACE_PIXELS)
        following = any(face.placement.width >= smallest for face in self._faces.values())
        is_busy = following or bool(self._lost)
        moved = 0 if is_busy else np.count_nonzero(self._gate.moved(frame))
        if is_busy or moved >= MOVED_CELLS:
            self._wake(t, is_first_frame=math.isinf(gap))
        # Trying the place where a face was just lost is far cheaper than a search.
        self._adopt(frame, self._lost)
        pause = _EAGER_SECONDS if t - self._woken < _EAGER_FOR_SECONDS else _STEADY_SECONDS
        pause = _FOLLOWING_SECONDS if following else pause
        if self._steps_left and abs(t - self._last_search) >= pause:
            self._last_search = t
            self._search(
                frame, smallest, 1 if following or math.isinf(gap) else gap / _STEP_SECONDS
            )
        if t >= self._far_search_due and moved <= _WAITING_CELLS:
            self._search_far(frame, smallest)
        return self._faces

    def pass_over(self, t: float) -> None:
        """Skip a frame in which the lamp was off, without losing any face."""
        self._last_frame = t

    def _wake(self, t: float, is_first_frame: bool) -> None:
        if t - self.last_motion > _STILL_SECONDS or self._woken_by_start:
            self._woken = t
        self._woken_by_start = is_first_frame
        self.last_motion, self._steps_left = t, self._detector.settling_steps
        if math.isinf(self._far_search_due) and not is_first_frame:
            wait = min(max(t - self._woken, _FIRST_FAR_SECONDS), _RAREST_FAR_SECONDS)
            self._far_search_due = t + wait

    def _search(self, frame: Image, smallest: float, steps: float) -> None:
        for _ in range(max(1, min(int(steps), self._detector.steps, self._steps_left))):
            self._steps_left -= 1
            self._adopt(frame, self._detector.step(frame, smallest))

    def _search_far(self, frame: Image, smallest: float) -> None:
        self._far_search_due = math.inf
        far = max(_FAR * smallest, MIN_FACE_PIXELS)
        if not self._faces and far < smallest:
            self._adopt(frame, self._detector.between(frame, far, smallest))

    def _follow(self, frame: Image, unbroken: bool) -> None:
        followed: dict[int, Face] = {}
        self._lost = []
        for number, before in self._faces.items():
            face = Face.near(frame, before.placement)
            moved = abs(face.placement.centre - before.placement.centre) / before.placement.width
            if moved > _JUMP or face.confidence < KEPT:
                face = Face.near(frame, face.placement)
            if any(other.covers(face.placement) for other in followed.values()):
                continue
            if unbroken and face.is_within(frame, KEPT) and before.covers(face.placement):
                followed[number] = face
            else:
                self._lost.append(before.placement)
        self._faces = followed

    def _adopt(self, frame: Image, proposals: list[Placement]) -> None:
        if proposals:
            found = confirm(frame, proposals, self._detector.found, self._faces.values())
            everyone = [*self._faces.items(), *zip(self._numbers, found, strict=False)]
            everyone.sort(key=lambda track: -track[1].placement.width)
            self._faces = dict(everyone[:MAX_FACES])
