"""Works out what is wrong when somebody is stuck at the door: a covering, the lens or the camera.

It only chooses what the door says. No threshold, try or pause depends on it.
"""

import math
from collections import Counter, deque
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from edgeface.common.arrays import Image
from edgeface.door.visit import Trouble
from edgeface.door.worker import PendingResult, Worker
from edgeface.events import Cause, Event, Kind
from edgeface.kernels.motion import COLUMNS, ROWS, MotionGate
from edgeface.vision.face import Face
from edgeface.vision.geometry import Placement, cut, shrunk
from edgeface.vision.heads import SPAN, FoundHead, find_head, head_at
from edgeface.vision.lens import is_hazy, is_smeared, shared_marks
from edgeface.vision.light import DIM, face_level, is_infrared
from edgeface.vision.quality import Flaw, flaw
from edgeface.vision.rotation import ANGLES, find_turn, rotation_advice

LENS_ADVICE = (
    "The camera's picture is hazy, perhaps from dirt, mist, a cobweb or glare on the lens. "
    "Wipe the lens, shade it from any light that shines into it, and check its focus."
)
NIGHT_VISION_ADVICE = (
    "The camera has switched to infrared, in which the door takes real faces for photos. "
    "Light the porch, or set night_vision = true under [recognition] in the config."
)
ALERT_SECONDS = 12 * 3600.0  # between alerts with the same cause
STUCK_SECONDS = 0.6  # at the door without an opening, after which a cause is looked for
RECOGNISED_STUCK_SECONDS = 2.0  # a face that was recognised is seldom hidden by anything

# The log-odds that count as a head: where a face is followed, where none was before, and anywhere.
_HEAD, _NEW_HEAD, _SURE_HEAD = 5.0, 7.0, 12.0
# The log-odds that count as a covered face, a hazy lens and a thickly smeared one.
_COVERED, _VEILED, _THICK = 2.5, 1.4, 4.0
# Under this grey level a shadow may look like a covering or a haze, so both need these log-odds.
_DARK, _IN_THE_DARK = 55, 5.0
_BLACK, _BLACK_ROWS = 16, 24  # a picture is not searched if it is all this dark at this small size
_MARKED = 0.25  # a correlation; clean lenses stay under about 0.2
_PER_MARK = 10.0  # fainter marks add to the log-odds of a veil, by this factor
_AGREEING, _RECENT = 3, 4  # three of the last four looks must find the same trouble
_LOOK_SECONDS, _LATER_LOOK_SECONDS, _RAREST_LOOK_SECONDS = 0.15, 0.5, 5.0
_CLEAR_LOOKS, _CLEAR_LOOK_SECONDS = 2, 1.8  # after this many looks find nothing, the next waits
_FORGET_SECONDS = 2.0  # after the last look that found anybody
_SAME_PLACE, _KEPT_STILL = 0.5, 0.02  # face widths that a head moves between looks
_ANGLES_A_LOOK = 3
_TURNED_SIZE = 1.3  # a turned face must be this much larger than the smallest, which saves time
_UPRIGHT_SECONDS = 600.0  # after an opening, a sideways face is not blamed on the camera

# Somebody whose face was not found shows as movement, in the motion gate's cells.
_GATE_SECONDS, _MOVED_SECONDS = 0.2, 4.0
_FEWEST_CELLS, _WALKING_CELLS = 12, 100


class Look(NamedTuple):
    """What one frame shows."""

    trouble: Trouble | None = None
    head: Placement | None = None
    turn: int = 0
    """Degrees clockwise that bring the picture upright."""

    is_blurred: bool = False


class Sight(NamedTuple):
    frame: Image
    face: Face | None
    """The one that is being followed, if any."""

    empty: Image
    """An earlier frame in which nobody was seen, or else the same frame."""

    smallest: float
    angles: list[int]
    """The face width in pixels, and the turns of the picture, that are searched for."""


def look_at(sight: Sight) -> Look:
    frame, face = sight.frame, sight.face
    if face and (head := head_at(frame, face.placement)).confidence >= _HEAD:
        trouble = _trouble_of(head, sight)
        if face_level(face) < DIM:  # noise hides both colour and sharpness
            return Look(trouble, face.placement)
        if not trouble and is_infrared(frame, face):
            trouble = Trouble.INFRARED
        return Look(trouble, face.placement, is_blurred=flaw(face) == Flaw.BLURRY)
    if shrunk(frame, len(frame) / _BLACK_ROWS).max() < _BLACK:
        return Look()
    found = find_head(frame, sight.smallest)
    is_sure = found and found.confidence >= _SURE_HEAD
    smallest = _TURNED_SIZE * sight.smallest
    if sight.angles and not is_sure and (turn := find_turn(frame, smallest, sight.angles)):
        return Look(Trouble.TURNED, turn=turn)
    if found and (is_sure or _is_new(found, sight)):
        return Look(_trouble_of(found, sight), found.placement)
    return Look()


def _is_new(head: FoundHead, sight: Sight) -> bool:
    """Whether this head was absent from the empty porch, where some things may resemble one."""
    before = head_at(sight.empty, head.placement).confidence
    if head.confidence < before + _HEAD:
        return False
    # Through a smear, a head is only a shape.
    return head.confidence >= _NEW_HEAD or (head.veiled >= _THICK and is_smeared(sight.frame))


def _trouble_of(head: FoundHead, sight: Sight) -> Trouble | None:
    is_dark = cut(sight.frame, head.placement.square(SPAN, 12), 12).mean() < _DARK
    covered, veiled = (_IN_THE_DARK, _IN_THE_DARK) if is_dark else (_COVERED, _VEILED)
    marks = _marks(head.placement, sight)
    if marks >= _MARKED or head.veiled + _PER_MARK * marks >= max(veiled, head.covered):
        return Trouble.VEILED
    if head.covered >= covered:
        return Trouble.COVERED
    return Trouble.VEILED if is_hazy(sight.frame, head.placement) else None


def _marks(head: Placement, sight: Sight) -> float:
    was_there = head_at(sight.empty, head).confidence >= _HEAD / 2
    return 0.0 if was_there else shared_marks(sight.empty, sight.frame, head)


class Movement:
    """Where the picture has lately changed."""

    def __init__(self) -> None:
        self._gate, self._checked_at = MotionGate(), -math.inf
        self._moved_at = np.full((ROWS, COLUMNS), -math.inf)
        self._began = self._walked_at = -math.inf

    def watch(self, frame: Image, t: float) -> None:
        if t - self._checked_at < _GATE_SECONDS:
            return
        moved, is_first = self._gate.moved(frame), math.isinf(self._checked_at)
        self._checked_at = t
        if not is_first:
            self._began = self._began if self._is_large(t) else t
            self._walked_at = t if np.count_nonzero(moved) > _WALKING_CELLS else self._walked_at
            self._moved_at[moved] = t

    def has_stopped(self, t: float) -> bool:
        """Whether something as large as a head has come, and is no longer walking."""
        has_waited = t - self._began >= STUCK_SECONDS and t - self._walked_at >= _GATE_SECONDS
        return has_waited and self._is_large(t)

    def _is_large(self, t: float) -> bool:
        return int(np.count_nonzero(self._moved_at >= t - _MOVED_SECONDS)) >= _FEWEST_CELLS


class Troubles:
    """Call it on the frames' thread; any thread may read `notices`. Looks run on the worker."""

    def __init__(self, worker: Worker, rotation: Callable[[], int]) -> None:
        """`rotation` gives the camera's present setting."""
        self.found = Look()
        """What the recent looks agree on."""

        self._worker, self._rotation = worker, rotation
        self._notices: dict[Cause, str] = {}
        self._alerted_at: dict[Cause, float] = {}
        self._opened_at, self._network_refuses = -math.inf, False
        self.forget()

    @property
    def notices(self) -> list[str]:
        return list(self._notices.values())

    def forget(self) -> None:
        """Every visit has ended."""
        self.found, self._movement, self._angles = Look(), Movement(), deque(ANGLES)
        self._job: PendingResult[Look] | None = None
        self._empty: Image | None = None
        self._looks: deque[Look] = deque(maxlen=_RECENT)
        self._looked_at = self._found_at = -math.inf
        self._wait = _LOOK_SECONDS

    def of(self, face: Face) -> Trouble | None:
        head, trouble = self.found.head, self._trouble
        return None if trouble == Trouble.COVERED and not (head and face.covers(head)) else trouble

    def is_looking(self, t: float) -> bool:
        """Whether somebody was lately found to be stuck."""
        return t - self._found_at <= _FORGET_SECONDS

    def watch_face(self, frame: Image, face: Face, smallest: float, t: float) -> None:
        """For a frame in which this face is stuck at the door."""
        recent = list(self._looks)[-_CLEAR_LOOKS:]
        is_clear = sum(not (look.trouble or look.is_blurred) for look in recent) == _CLEAR_LOOKS
        is_clear &= not (self._notices or self.found.trouble)  # withdrawing these takes more looks
        self._wait = _CLEAR_LOOK_SECONDS if is_clear else min(self._wait, _LATER_LOOK_SECONDS)
        self._look(frame, face, smallest, t)

    def watch_porch(self, frame: Image, smallest: float, t: float, last_motion: float) -> None:
        """For a frame with no face at the door."""
        is_followed = self.is_looking(t)
        is_still = t - last_motion > _MOVED_SECONDS and not is_followed
        if is_still or self._empty is None:
            self._empty, self._wait = frame, _LOOK_SECONDS
        if is_still:
            return
        self._movement.watch(frame, t)
        if is_followed or self._movement.has_stopped(t):
            self._look(frame, None, smallest, t)

    def note_opening(self, t: float) -> None:
        self._opened_at = t
        self._notices = {
            cause: text
            for cause, text in self._notices.items()
            if (cause, self.found.trouble) in _ALERTS
        }

    def update(self, t: float, network_refuses: bool) -> list[Event]:
        """Take in the last look, and give any alert for the owner.

        Infrared is a trouble only while the liveness network refuses the face.
        """
        self._network_refuses = network_refuses
        if self._looks and not self.is_looking(t):
            self._looks.clear()
            self.found = Look()
        if not (self._job and self._job.is_done()):
            return []
        look, self._job = self._job.result(), None
        if not (look.head or look.turn):
            self._angles.rotate(-_ANGLES_A_LOOK)
            self._wait = min(1.5 * self._wait, _RAREST_LOOK_SECONDS)
            return []
        self._found_at = t
        self._count(look)
        self._wait = _LOOK_SECONDS if len(self._looks) < _RECENT else _LATER_LOOK_SECONDS
        return self._tell_owner(t)

    @property
    def _trouble(self) -> Trouble | None:
        is_harmless = self.found.trouble == Trouble.INFRARED and not self._network_refuses
        return None if is_harmless else self.found.trouble

    def _look(self, frame: Image, face: Face | None, smallest: float, t: float) -> None:
        if not self._job and t - self._looked_at >= self._wait:
            is_upright, self._looked_at = t - self._opened_at < _UPRIGHT_SECONDS, t
            angles = [] if is_upright else list(self._angles)[:_ANGLES_A_LOOK]
            empty = frame if self._empty is None else self._empty
            sight = Sight(frame, face, empty, smallest, angles)
            self._job = self._worker.submit(partial(look_at, sight))

    def _count(self, look: Look) -> None:
        if look.head and self._looks and (before := self._looks[-1].head):
            moved = abs(look.head.centre - before.centre) / before.width
            # A head that has moved far is somebody else, or somebody passing by.
            if moved > _SAME_PLACE and look.trouble != Trouble.VEILED:
                self._looks.clear()
                self.found = Look()
            elif moved < _KEPT_STILL and look.is_blurred and look.trouble != Trouble.COVERED:
                look = look._replace(trouble=Trouble.VEILED)  # movement did not blur it
        self._looks.append(look)
        [(trouble, count)] = Counter(each.trouble for each in self._looks).most_common(1)
        if count >= _AGREEING and trouble == look.trouble:
            self.found = look

    def _tell_owner(self, t: float) -> list[Event]:
        found = self.found
        cause = next((cause for cause, trouble in _ALERTS if trouble == self._trouble), None)
        if not cause:
            if found.head and not found.trouble:
                self._notices = {}
            return []
        advice = {
            Cause.LENS_VEILED: LENS_ADVICE,
            Cause.NIGHT_VISION: NIGHT_VISION_ADVICE,
            Cause.WRONG_ROTATION: rotation_advice(found.turn, self._rotation()),
        }[cause]
        self._notices = {cause: advice}
        if t - self._alerted_at.get(cause, -math.inf) < ALERT_SECONDS:
            return []
        self._alerted_at[cause] = t
        return [Event(Kind.ALERT, t, reason=cause, detail=advice)]


_ALERTS = (
    (Cause.LENS_VEILED, Trouble.VEILED),
    (Cause.WRONG_ROTATION, Trouble.TURNED),
    (Cause.NIGHT_VISION, Trouble.INFRARED),
)
