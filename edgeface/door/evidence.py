"""Examines one visitor's frames, off the frames' thread: who is it, is it alive, is it on a
screen?"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import median
from typing import NamedTuple

from edgeface.common.arrays import Image
from edgeface.config.recognition import RecognitionSettings
from edgeface.door.flashes import Delay
from edgeface.door.lamp_test import LitFace, Recording, find_lit_face
from edgeface.door.limits import VerifierBudget
from edgeface.door.scenes import Scenes
from edgeface.door.screen_check import ScreenCheck
from edgeface.door.verification import RENEW_SECONDS, Recognition, Verification, is_anchored
from edgeface.door.visit import EVIDENCE_SECONDS, Doubt, LampFailure
from edgeface.recognition.antispoof import AntiSpoof, context
from edgeface.recognition.identity import Identifier, Probe, Sighting
from edgeface.recognition.liveness import Liveness, Moment, since_last_jump
from edgeface.vision.difference import Exposure
from edgeface.vision.light import face_level, has_one_hue
from edgeface.vision.parallax import MIN_TURN
from edgeface.vision.quality import flaw

STEP_SECONDS = 0.06  # between the sightings that are examined; a blink lasts about 0.2
_BLINKING = 0.4  # shut eyes may lower LBP's likeness to a recognised sighting to this
_CONFIRM_SECONDS = 0.6  # between verifications of a turn in a challenge

# After this many refusals by the liveness network, only a challenge opens the door. More are
# allowed where the scene or the lamp rules out a screen.
NETWORK_TRIES, NETWORK_TRIES_IN_SCENE = 3, 6
_RETRY_SECONDS = 0.2

_UNRECOGNISED_SECONDS = 0.8  # after which the lamp is tried, as side light may be the cause
_SAME_LIGHT = 1.15  # near a lamp test, compared sightings differ in light by less than this factor

_USUAL_NARROWNESS, _NARROWNESS_SPREAD = 1.02, 0.12  # of faces; the second is a log ratio
_UNDERSTATED = 1.4  # the landmarks pull towards the average face, so their ratio needs this power


class Shot(NamedTuple):
    frame: Image
    track: int
    trail: Sequence[Moment]
    """The track's recent sightings, oldest first. The last is in `frame`."""

    held_yaw: float | None
    """In a challenge, the pose that the head is to turn from."""

    is_dark: bool = False
    """The porch is dark enough for the lamp test."""

    is_lamp_trusted: bool = True
    is_lamplit: bool = False
    recording: Recording | None = None
    """The frames of a lamp test that has just ended."""

    @property
    def stretch(self) -> float:
        """How much wider the picture would be with square pixels, by the shape of the face."""
        ratio = (
            median(each.sighting.face.narrowness for each in self.trail[-7:]) / _USUAL_NARROWNESS
        )
        if abs(math.log(ratio)) <= _NARROWNESS_SPREAD:
            return 1.0
        return min(max(ratio**_UNDERSTATED, 0.6), 1.8)


@dataclass(frozen=True)
class Findings:
    track: int = -1
    person: str | None = None
    anchors: tuple[Moment, ...] = ()
    probes: tuple[Probe, ...] = ()
    """The sightings and the probes that the recognition rests on."""

    recognised_at: float = -math.inf
    live_at: float = -math.inf
    """When the oldest of the passed liveness checks was made."""

    turned_at: float = -math.inf
    doubt: Doubt | LampFailure | None = None
    wants_lamp_test: bool = False
    has_passed_lamp_test: bool = False
    lamp_result: Delay | LampFailure | None = None
    """How a lamp test just ended: the camera's delay if it passed, or else why it failed."""

    unlit: Exposure | None = None
    """A frame without the lamp's light, from this track's last test."""

    must_turn: bool = False
    has_matched: bool = False
    resembled: str | None = None
    has_bad_score: bool = False
    scores: dict[str, float] = field(default_factory=dict)

    def person_in(self, sighting: Sighting, t: float) -> str | None:
        is_recent = t - self.recognised_at <= EVIDENCE_SECONDS
        return self.person if is_recent and is_anchored(sighting, self.anchors) else None


class Examination(NamedTuple):
    """The tools and settings with which every visitor is examined."""

    identifier: Identifier
    scenes: Scenes
    budget: VerifierBudget
    settings: RecognitionSettings
    has_lamp: bool = False
    skips_screen_check: bool = False


class Evidence:
    """What is known of one visitor. When their track breaks, the checks that they passed are
    forgotten, and those that they failed are kept."""

    def __init__(self, examination: Examination) -> None:
        self._identifier, self._settings = examination.identifier, examination.settings
        self._verification = Verification(self._identifier, examination.budget)
        self._screen = ScreenCheck(examination.scenes, examination.has_lamp)
        self._skips_screen_check = examination.skips_screen_check
        self._network_failures = 0
        self._network_score: float | None = None
        self._skips_network = self._network_doubts = self._has_met_lamp = False
        self._network_due, self._began = -math.inf, math.inf
        self._begin_track(-1)

    def examine(self, shot: Shot) -> Findings:
        if shot.track != self._track:
            if self._has_asked_for_test:
                self._screen.note_test_cut_short()
            self._begin_track(shot.track)
        moment, recognition = shot.trail[-1], self._recognition
        self._began = min(self._began, moment.t)
        self._has_met_lamp |= shot.is_lamplit
        self._screen.note_darkness(shot.is_dark)
        if not shot.is_lamp_trusted and self._screen.may_test_lamp:
            self._screen.note_lamp_failure(LampFailure.DISTRUSTED)
        lamp_result = self._judge_lamp_test(shot.recording, shot) if shot.recording else None
        if not flaw(face := moment.sighting.face):
            if self._verification.update(recognition, shot.frame, moment, shot.stretch):
                self._liveness = Liveness()
            is_candidate = is_anchored(moment.sighting, recognition.anchors)
            # The first look is at anyone, so that a lamp test can begin at once.
            is_first = self._screen.may_test_lamp and not self._screen.has_looked
            if (is_candidate or is_first) and not (shot.is_lamplit or self._skips_screen_check):
                self._screen.look(shot.frame, face.placement, moment.t)
            if is_candidate:
                self._check_picture(shot)
            self._check_movement(shot)
        return self._findings(moment.t, lamp_result)

    def _begin_track(self, track: int) -> None:
        self._track = track
        self._recognition, self._liveness = Recognition(), Liveness()
        self._unlit: Exposure | None = None
        self._has_asked_for_test: bool = False
        self._screen.begin_track()

    def _judge_lamp_test(self, recording: Recording, shot: Shot) -> Delay | LampFailure:
        found = find_lit_face(recording)
        if isinstance(found, LitFace):
            lit, self._unlit = found.pairs[-1]
            moments = [
                min(shot.trail, key=lambda moment: abs(moment.t - t))
                for t in sorted((lit.t, self._unlit.t))
            ]
            had_candidate = bool(self._recognition.anchors)
            if self._verification.accepts_lit_face(
                self._recognition, found.picture, found.face, moments, shot.stretch
            ):
                self._liveness = self._liveness if had_candidate else Liveness()
                self._screen.note_lamp_pass(self._unlit, recording.exposures[-1].t)
                return found.delay
            found = LampFailure.ANOTHER_FACE
        # Neither of these speaks against a resident, so they may have another test.
        is_early = found == LampFailure.ANOTHER_FACE and math.isinf(self._recognition.confirmed_at)
        self._screen.note_lamp_failure(found, is_early or found == LampFailure.INTERRUPTED)
        return found

    def _check_picture(self, shot: Shot) -> None:
        (t, sighting), networks = shot.trail[-1], self._identifier.networks
        # Only the config can excuse a frame from the network; looking grey is not enough.
        is_night = self._settings.night_vision and has_one_hue(shot.frame, sighting.face)
        self._skips_network = is_night or not networks
        is_due = t >= self._network_due and t - self._liveness.passed_network_at >= RENEW_SECONDS
        if networks and is_due and not (is_night or self._network_doubts):
            self._ask_network(networks.antispoof, shot)

    def _ask_network(self, antispoof: AntiSpoof, shot: Shot) -> None:
        t, sighting = shot.trail[-1]
        patch = context(shot.frame, sighting.face, shot.stretch, self._screen.depends_on_lamp)
        self._network_score = antispoof.probability_live(patch)
        self._verification.has_bad_score |= not math.isfinite(self._network_score)
        if not self._liveness.note_network(self._network_score, t):
            in_scene = self._screen.was_last_in_scene or self._screen.may_test_lamp
            self._network_failures += 1
            tries = NETWORK_TRIES_IN_SCENE if in_scene else NETWORK_TRIES
            self._network_doubts = self._network_failures >= tries
            self._network_due = t + _RETRY_SECONDS

    def _check_movement(self, shot: Shot) -> None:
        (t, sighting), anchors, liveness = shot.trail[-1], self._recognition.anchors, self._liveness
        trail = since_last_jump(shot.trail) if anchors else ()
        if self._has_met_lamp and shot.held_yaw is None:
            trail = _in_the_last_light(trail)
        earlier = [each for each in trail[:-1] if is_anchored(each.sighting, anchors)]
        if shot.held_yaw is None:  # a movement that counted again would never expire
            earlier = [each for each in earlier if each.t >= self._moved_at()]
        if not earlier:
            return
        is_wanted = t - self._moved_at() >= RENEW_SECONDS
        eyes_count = not (self._skips_network or self._doubt(t))
        if is_wanted and eyes_count and is_anchored(sighting, anchors, _BLINKING):
            liveness.watch_eyes(earlier, trail)
        if shot.held_yaw is not None:
            if self._answers(shot, shot.held_yaw, earlier, trail):
                liveness.turned_at = t
        elif is_wanted and liveness.eyes_moved_at < t and is_anchored(sighting, anchors):
            is_solid = liveness.shows_solid_turn(sighting.face, earlier, trail)
            liveness.turned_at = t if is_solid else liveness.turned_at

    def _answers(
        self, shot: Shot, held_yaw: float, earlier: Sequence[Moment], trail: Sequence[Moment]
    ) -> bool:
        """Whether this is the candidate's own solid head, turned away from where it was held."""
        moment, recognition, liveness = shot.trail[-1], self._recognition, self._liveness
        face = moment.sighting.face
        if moment.t - liveness.turned_at < _CONFIRM_SECONDS or abs(face.yaw - held_yaw) < MIN_TURN:
            return False
        if not liveness.shows_solid_turn(face, earlier, trail):
            return False
        if not self._identifier.networks:
            return is_anchored(moment.sighting, recognition.anchors)
        return self._verification.is_still(recognition.candidate, shot.frame, moment, shot.stretch)

    def _moved_at(self) -> float:
        liveness = self._liveness
        return max(liveness.turned_at, -math.inf if self._skips_network else liveness.eyes_moved_at)

    def _doubt(self, t: float) -> Doubt | LampFailure | None:
        if self._settings.liveness == "challenge":
            return Doubt.CONFIG
        is_checked = self._recognition.candidate and not self._skips_screen_check
        screen = self._screen.doubt(t) if is_checked else None
        return screen or (Doubt.NETWORK if self._network_doubts else None)

    def _wants_lamp_test(self, t: float) -> bool:
        screen = self._screen
        is_unrecognised = math.isinf(self._recognition.confirmed_at)
        if is_unrecognised and screen.lamp_tests:
            return False
        may_help = is_unrecognised and t - self._began >= _UNRECOGNISED_SECONDS
        is_wanted = screen.needs_lamp_test(t) or (may_help and screen.may_test_lamp)
        return is_wanted and not self._skips_screen_check

    def _findings(self, t: float, lamp_result: Delay | LampFailure | None) -> Findings:
        recognition, best, doubt = self._recognition, self._verification.best, self._doubt(t)
        has_bad_score, live_at = self._verification.has_bad_score, self._moved_at()
        is_on_no_screen = self._skips_screen_check or self._screen.is_passed(t)
        if not self._skips_network:
            live_at = min(live_at, self._liveness.passed_network_at)
        if doubt or not is_on_no_screen:
            live_at = -math.inf
        self._has_asked_for_test = not doubt and self._wants_lamp_test(t)
        scores = dict(best.scores) if best else {}
        if self._network_score is not None and math.isfinite(self._network_score):
            scores["liveness"] = self._network_score
        return Findings(
            self._track,
            None if has_bad_score else recognition.candidate,
            tuple(recognition.anchors),
            recognition.confirmed_on,
            recognised_at=recognition.confirmed_at,
            live_at=live_at,
            turned_at=self._liveness.turned_at,
            doubt=doubt,
            wants_lamp_test=self._has_asked_for_test,
            has_passed_lamp_test=self._screen.has_passed_lamp_test(t),
            lamp_result=lamp_result,
            unlit=self._unlit,
            must_turn=self._skips_network and is_on_no_screen,
            has_matched=bool(best and best.is_match),
            resembled=best.nearest if best and self._identifier.is_near_miss(best) else None,
            has_bad_score=has_bad_score,
            scores=scores,
        )


def _in_the_last_light(trail: Sequence[Moment]) -> list[Moment]:
    """A lamp that switches changes the eyes too, so lit and unlit sightings are never compared."""
    levels = [face_level(moment.sighting.face) + 1 for moment in trail]
    return [
        moment
        for moment, level in zip(trail, levels, strict=True)
        if 1 / _SAME_LIGHT <= level / levels[-1] <= _SAME_LIGHT
    ]
