"""Is a visitor really there, and not on a screen? Only the scene or the lamp can say so."""

import math

from edgeface.common.arrays import Image
from edgeface.door.scenes import Scenes
from edgeface.door.visit import EVIDENCE_SECONDS, Doubt, LampFailure
from edgeface.vision.difference import Exposure
from edgeface.vision.geometry import Placement
from edgeface.vision.scene import Surroundings

SCENE_CHECKS = 3  # before a track may open the door; after twice as many, it is challenged
_SCENE_SECONDS = 0.4  # between later ones
_MOMENTARY = 0.25  # the share of the checks that a passer-by may spoil; a screen spoils all
LAMP_TESTS = 3  # in a round of a visit
_DOUBTS = {Surroundings.CONTRADICTED: Doubt.SCENE, Surroundings.HIDDEN: Doubt.HIDDEN}


class ScreenCheck:
    """When a track breaks, passed checks are forgotten, and failed ones are kept."""

    def __init__(self, scenes: Scenes, has_lamp: bool) -> None:
        self.lamp_tests = 0
        self._scenes, self._has_lamp = scenes, has_lamp
        self._found: list[Surroundings] = []
        self._lamp_failure: LampFailure | None = None
        self._may_repeat_test = True
        self._unlit_doubt: Doubt | None = None
        self._is_dark = False
        self._scene_due = -math.inf
        self.begin_track()

    def begin_track(self) -> None:
        self._checks = 0
        self._in_scene_at = self._lamp_passed_at = -math.inf

    @property
    def has_looked(self) -> bool:
        return bool(self._found)

    @property
    def was_last_in_scene(self) -> bool:
        return self._found[-1:] == [Surroundings.THERE]

    @property
    def depends_on_lamp(self) -> bool:
        """Whether the scene has not been enough, so that only a lamp test can open unasked."""
        return self._is_dark or (self._has_lamp and self.has_looked and not self.was_last_in_scene)

    def note_darkness(self, is_dark: bool) -> None:
        """Where it is dark enough for a lamp test, the scene alone is not enough."""
        self._is_dark = self._has_lamp and is_dark

    def look(self, frame: Image, head: Placement, t: float) -> None:
        """Check the scene around the head, in a frame that has none of the lamp's light."""
        if t >= self._scene_due or self._checks < SCENE_CHECKS:
            self._found.append(self._scenes.around(frame, head))
            self._checks += 1
            self._in_scene_at = t if self.was_last_in_scene else self._in_scene_at
            is_settled = self._is_in_scene(t) or self.is_passed(t) or self.doubt(t) == Doubt.NOTHING
            self._scene_due = t + (_SCENE_SECONDS if is_settled else 0)

    def note_lamp_failure(self, failure: LampFailure, may_repeat: bool = False) -> None:
        self.lamp_tests += 1
        self._lamp_failure, self._may_repeat_test = failure, may_repeat

    def note_test_cut_short(self) -> None:
        """It counts too, or a screen could leave whenever a test began badly."""
        self.lamp_tests += 1

    def note_lamp_pass(self, unlit: Exposure, t: float) -> None:
        """A print passes too, so the scene must not be contradicted in the test's `unlit` frame."""
        self.lamp_tests, self._lamp_passed_at = self.lamp_tests + 1, t
        self._unlit_doubt = self._unlit_doubt or _DOUBTS.get(
            self._scenes.around(unlit.small, unlit.head)
        )

    def is_passed(self, t: float) -> bool:
        if self._unlit_doubt or not self._is_uncontradicted():
            return False
        is_in_scene = self._checks >= SCENE_CHECKS and self._is_in_scene(t)
        return self.has_passed_lamp_test(t) or (is_in_scene and not self._is_dark)

    def needs_lamp_test(self, t: float) -> bool:
        is_needed = self._is_dark or (
            self._found[-1:] == [Surroundings.SILENT] and not self._is_in_scene(t)
        )
        return is_needed and self.may_test_lamp and not self.has_passed_lamp_test(t)

    @property
    def may_test_lamp(self) -> bool:
        return self._has_lamp and self._may_repeat_test and self.lamp_tests < LAMP_TESTS

    def doubt(self, t: float) -> Doubt | LampFailure | None:
        """The reason why only a challenge can open the door, or None if there is none yet."""
        has_looked_enough = len(self._found) >= 2 * SCENE_CHECKS
        if has_looked_enough and not self._is_uncontradicted():
            return _DOUBTS.get(self._found[-1], Doubt.SCENE)
        if self._unlit_doubt:
            return self._unlit_doubt
        if self.is_passed(t) or self.may_test_lamp:
            return None
        if self._is_dark or (has_looked_enough and not self._is_in_scene(t)):
            return self._lamp_failure or Doubt.NOTHING
        return None

    def has_passed_lamp_test(self, t: float) -> bool:
        return t - self._lamp_passed_at <= EVIDENCE_SECONDS

    def _is_in_scene(self, t: float) -> bool:
        return t - self._in_scene_at <= EVIDENCE_SECONDS and self._is_uncontradicted()

    def _is_uncontradicted(self) -> bool:
        if self._found[-SCENE_CHECKS:] == [Surroundings.THERE] * SCENE_CHECKS:
            return True
        against = [each in _DOUBTS for each in self._found]
        return not any(against[-SCENE_CHECKS:]) and sum(against) <= _MOMENTARY * len(against)
