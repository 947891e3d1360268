"""Choosing varied, sharp pictures of a person who follows instructions. It only sees frames."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain, zip_longest
from statistics import median
from typing import TYPE_CHECKING

from edgeface.common.arrays import Image
from edgeface.errors import EdgefaceError
from edgeface.events import Prompt
from edgeface.vision import quality
from edgeface.vision.portraits import portrait, same_place

if TYPE_CHECKING:
    from edgeface.vision.face import Face

POSES = {
    Prompt.LOOK_STRAIGHT: "Look straight at the camera.",
    Prompt.TURN_LEFT: "Slowly turn your head a little to your left.",
    Prompt.TURN_RIGHT: "Slowly turn your head a little to your right.",
    Prompt.CHIN_UP: "Face the camera, and lift your chin a little.",
    Prompt.CHIN_DOWN: "Face the camera, and lower your chin a little.",
}
PICTURES_A_POSE = 3
MOST_A_POSE = 8  # the spare ones stand in for poses that do not come
SECONDS_A_POSE = 7.0  # someone who cannot make a pose is asked for the next
SECONDS_APART = 0.3
SECONDS_APART_IF_STILL, STILL_DEGREES = 0.8, 1.5  # a head that hardly moves adds little
TURNED_DEGREES, TILTED_DEGREES, MOST_DEGREES = 10.0, 7.0, 40.0
GONE_SECONDS = 2.0
LEAST_SHARE_OF_BEST = 0.6  # a picture that is less sharp than this has motion blur


@dataclass(frozen=True)
class PosePhoto:
    picture: Image
    t: float
    angles: tuple[float, float]
    sharpness: float

    size: float
    """The face's width as a share of the picture's shorter side."""


def usable_sharpness(face: Face) -> float:
    return 0.0 if quality.flaw(face) else quality.sharpness(face)


class PoseGuide:
    def __init__(self, sharpness: Callable[[Face], float] = usable_sharpness) -> None:
        self._sharpness = sharpness
        self.advice = "Stand at the door, alone, and look at the camera."
        self.prompt = Prompt.LOOK_STRAIGHT
        self.finished = False
        self._shots: dict[Prompt, list[PosePhoto]] = {pose: [] for pose in POSES}
        self._to_ask = list(POSES)
        self._asked_at = self._seen_at = -math.inf
        self._face: Face | None = None
        self._first_turns: dict[int, Prompt] = {}
        """The prompt that was showing when the head first turned to each side of the picture. The
        key is 1 for the picture's right and -1 for its left."""

    @property
    def is_mirrored(self) -> bool | None:
        """None unless they turned to each side when they were asked to, and not before."""
        asked = self._first_turns.get(1), self._first_turns.get(-1)
        left, right = Prompt.TURN_LEFT, Prompt.TURN_RIGHT
        return False if asked == (left, right) else True if asked == (right, left) else None

    @property
    def progress(self) -> tuple[int, int]:
        """How many of the poses are done, and how many there are."""
        return len(POSES) - len(self._to_ask), len(POSES)

    @property
    def shots(self) -> list[PosePhoto]:
        """The sharpest pictures, taken from each pose in turn."""
        ranked = (sorted(own, key=lambda shot: -shot.sharpness) for own in self._shots.values())
        shots = [shot for shot in chain(*zip_longest(*ranked)) if shot]
        best = max((shot.sharpness for shot in shots), default=0)
        sharp = [shot for shot in shots if shot.sharpness >= LEAST_SHARE_OF_BEST * best]
        return sharp[: PICTURES_A_POSE * len(POSES)]

    def see(self, frame: Image, t: float, faces: Sequence[Face]) -> None:
        if len(faces) > 1:
            raise EdgefaceError(
                "Two faces are in view, so nothing was kept. Enrol one person at a time, with "
                "everyone else out of the picture."
            )
        if not faces:
            return
        if t - self._seen_at > GONE_SECONDS or not same_place(self._face, faces[0]):
            # The face vanished or jumped, so this may be someone else. Start again.
            self._shots, self._to_ask = {pose: [] for pose in POSES}, list(POSES)
            self._asked_at, self._first_turns = t, {}
        self._face, self._seen_at = faces[0], t
        self._consider(frame, t, faces[0])
        while self._to_ask and (
            len(self._shots[self._to_ask[0]]) >= PICTURES_A_POSE
            or t - self._asked_at > SECONDS_A_POSE
        ):
            self._to_ask.pop(0)
            self._asked_at = t
        self.finished = not self._to_ask
        if self._to_ask:
            self.prompt = self._to_ask[0]
            self.advice = POSES[self.prompt]

    def _consider(self, frame: Image, t: float, face: Face) -> None:
        angles = (face.yaw, face.pitch)
        if max(map(abs, angles)) > MOST_DEGREES or not (sharp := self._sharpness(face)):
            return

        def is_alike(shot: PosePhoto) -> bool:
            is_still = math.dist(angles, shot.angles) < STILL_DEGREES
            return t - shot.t < (SECONDS_APART_IF_STILL if is_still else SECONDS_APART)

        shots = self._shots[self._pose(angles)]
        if (alike := list(filter(is_alike, shots))) or len(shots) == MOST_A_POSE:
            rival = min(alike or shots, key=lambda shot: shot.sharpness)
            if len(alike) > 1 or rival.sharpness >= sharp:
                return
            shots[:] = [shot for shot in shots if shot is not rival]
            # Keep the old time, or the next picture would keep being put off.
            t = rival.t if alike else t
        size = face.box[2] / min(frame.shape[:2])
        shots.append(PosePhoto(portrait(frame, face), t, angles, sharp, size))

    def _pose(self, angles: tuple[float, float]) -> Prompt:
        # Measured from this person's own straight look, since a camera is seldom at eye level.
        straight = [shot.angles for shot in self._shots[Prompt.LOOK_STRAIGHT]] or [(0.0, angles[1])]
        turn = (angles[0] - median(yaw for yaw, _ in straight)) / TURNED_DEGREES
        tilt = (angles[1] - median(pitch for _, pitch in straight)) / TILTED_DEGREES
        if max(abs(turn), abs(tilt)) < 1:
            return Prompt.LOOK_STRAIGHT
        if abs(turn) >= abs(tilt):
            self._first_turns.setdefault(side := 1 if turn > 0 else -1, self.prompt)
            # Their left is the picture's right, unless they went the other way when it was asked.
            went_left = (to for to, said in self._first_turns.items() if said == Prompt.TURN_LEFT)
            left_side = next(went_left, 1)
            return Prompt.TURN_LEFT if side == left_side else Prompt.TURN_RIGHT
        return Prompt.CHIN_UP if tilt > 0 else Prompt.CHIN_DOWN
