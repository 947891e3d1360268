"""Frames in, decisions out: follows faces, has each examined on another thread, asks the policy."""

import math
import os
import queue
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from random import Random, SystemRandom

import cv2
import numpy as np

from edgeface.common.arrays import Image
from edgeface.common.heap import return_memory
from edgeface.config.recognition import RecognitionSettings
from edgeface.door.evidence import Evidence, Examination, Findings, Shot
from edgeface.door.failed_challenges import FailedChallenges
from edgeface.door.lamp import Lamp
from edgeface.door.lamp_trust import LampTrust
from edgeface.door.lighting import LAMP_TROUBLE, Lighting
from edgeface.door.limits import VerifierBudget
from edgeface.door.memory import Memory
from edgeface.door.policy import Policy
from edgeface.door.prompter import MIRROR_ADVICE, Prompter
from edgeface.door.scenes import Scenes, scene_advice
from edgeface.door.troubles import RECOGNISED_STUCK_SECONDS, STUCK_SECONDS, Troubles
from edgeface.door.visit import Observation
from edgeface.door.visitors import Visitor, Visitors
from edgeface.door.worker import PendingResult, Worker
from edgeface.events import Cause, Denial, Event, Kind
from edgeface.kernels.motion import MotionGate
from edgeface.model.model import Model
from edgeface.recognition.identity import Identifier
from edgeface.recognition.liveness import LIVE
from edgeface.recognition.networks import Networks
from edgeface.vision.face import Face
from edgeface.vision.finder import MIN_FACE_PIXELS
from edgeface.vision.geometry import Placement
from edgeface.vision.light import PulseFilter
from edgeface.vision.parallax import solidity
from edgeface.vision.tracker import Tracker

# Pauses between frames while nobody is being examined: with people at the door, and further away.
_REST_SECONDS, _FAR_REST_SECONDS = 0.35, 0.15
_STRANGER_REST_SECONDS = 0.25  # for people whom the verifier finds unlike any resident
# Pauses between views of the empty scene: the first two, from which it is learned, and later ones.
_FIRST_VIEWS_SECONDS, _VIEWS_SECONDS = 0.4, 1.0
_BEGINNING_SECONDS = 0.25  # of a file: the detector may need a few frames to find a face

UNCHECKED_FILE = "The screen check was skipped, because this file begins with a face."


class Pipeline:
    """Any thread may use `notice`, `prepare`, `confirm_scene`, `notices` and `scene_changed`."""

    def __init__(
        self,
        model: Model,
        networks: Networks | None,
        settings: RecognitionSettings,
        refusal: Callable[[str], str | None],
        *,
        live: bool,
        memory: Path | None = None,
        seed: int | None = None,
        can_prompt: bool = True,
        on_request: bool = False,
        lamp: Lamp | None = None,
        is_trial: bool = False,
        rotation: Callable[[], int] = lambda: 0,
        is_speaking: Callable[[], bool] = lambda: False,
        is_mirrored: Callable[[], bool] = lambda: False,
        id_of: Callable[[str], str] = str,
    ) -> None:
        """`refusal` gives the reason, if any, why a resident may not come in just now.

        `live` frames never wait for the networks. `memory` is the folder for what is learned.
        A trial is a file that is played to a simulated lock. `rotation` gives the camera's setting.
        """
        cv2.setNumThreads(1)  # on pictures this small, more threads only waste CPU
        self.faces: list[Face] = []
        random = SystemRandom() if seed is None else Random(seed)
        self._memory = Memory(memory, refusal) if memory else None
        self._scenes, self._failed, trust = Scenes(), FailedChallenges(id_of=id_of), LampTrust()
        if memory and (kept := self._memory):
            is_new_door = not os.path.lexists(memory / "scenes.npz")
            self._scenes = Scenes(kept.scenes(), kept.keep_scenes, is_new_door)
            self._failed, trust = kept.failed_challenges(id_of), kept.lamp_trust()
        self._prompter = Prompter(random, self._failed, is_speaking, is_mirrored)
        self._policy = Policy(refusal, self._prompter, can_prompt=can_prompt, on_request=on_request)
        self._lighting, self._is_trial = Lighting(lamp, random, trust), is_trial
        self._worker = Worker("recognition", live)
        self._troubles = Troubles(self._worker, rotation)
        self._chores: deque[PendingResult[list[Event] | None]] = deque()
        self._notices: queue.SimpleQueue[Event] = queue.SimpleQueue()
        self._lessons: list[tuple[str, Findings]] = []
        self._visitors, self._pulses = Visitors(), PulseFilter()
        self._shape: tuple[int, ...] = ()
        self._viewed_at = self._view_due = self._resting_until = -math.inf
        identifier = self.prepare(model, networks)
        self._examination = Examination(
            identifier, self._scenes, VerifierBudget(), settings, has_lamp=lamp is not None
        )
        self.switch(identifier)

    def see(self, frame: Image, t: float) -> list[Event]:
        self._take_notices()
        events = []
        if frame.shape != self._shape:
            events, self._shape = self.finish(t), frame.shape
        lighting = self._lighting
        if lighting.hides_face(frame, t):
            self._tracker.pass_over(t)
            return events
        is_resting = t < self._resting_until and not lighting.is_testing
        if is_resting or (lighting.shows_own_light(t) and self._pulses.is_unlit(frame, t)):
            return events
        faces = self._tracker.update(frame, t)
        self.faces = list(faces.values())
        glance = self._examination.identifier.glance
        visitors = self._visitors.update({n: glance(face) for n, face in faces.items()}, t)
        places = {visitor.track: visitor.sighting.face.placement for visitor in visitors}
        events += lighting.update(frame, t, places)
        observations = [self._observe(visitor, min(frame.shape[:2]), t) for visitor in visitors]
        events += self._after_deciding(self._policy.update(observations, t), t)
        for visitor, seen in zip(visitors, observations, strict=True):
            self._follow_up(visitor, seen, frame, t)
        if faces and not any(self._is_deciding(seen, t) for seen in observations):
            are_near = all(seen.near for seen in observations)
            self._resting_until = t + (_REST_SECONDS if are_near else _FAR_REST_SECONDS)
        elif faces and all(_is_plainly_a_stranger(visitor) for visitor in visitors):
            self._resting_until = t + _STRANGER_REST_SECONDS
        is_occupied = any(seen.near for seen in observations)
        events += self._check_troubles(frame, t, observations, visitors)
        return events + self._check_scene(frame, t, is_occupied)

    def finish(self, t: float) -> list[Event]:
        """End every visit, as when the source ends or the camera is lost."""
        self._take_notices()
        self._forget()
        return self._after_deciding(self._policy.finish(t), t)

    def notice(self, event: Event) -> None:
        """Tell it what the lock, the switches or the daemon did."""
        self._notices.put(event)

    def prepare(self, model: Model, networks: Networks | None) -> Identifier:
        """Load a new model and run its kernels once, so that no visitor waits for that."""
        identifier = Identifier(model, networks)
        frame = np.random.default_rng(0).integers(0, 256, (120, 160, 3), np.uint8)
        MotionGate().moved(frame)
        face = Face.near(frame, Placement(60, 80 + 60j))
        identifier.glance(face)
        identifier.decide([identifier.probe(frame, face)])
        solidity(face, face)
        return_memory()
        return identifier

    def switch(self, identifier: Identifier) -> None:
        """Go on with a prepared model. Pauses, openings and the scene stay as they are."""
        self._examination = self._examination._replace(identifier=identifier)
        self._lessons = []
        self._forget()
        self._teach()

    def configure(self, settings: RecognitionSettings) -> None:
        self._examination = self._examination._replace(settings=settings)
        self._tracker.min_face = settings.min_face

    def confirm_scene(self, cause: Cause = Cause.OWNER) -> None:
        """Learn the next empty view as the door's own scene."""
        self._scenes.confirm_next = cause

    @property
    def notices(self) -> list[str]:
        """What the owner should know about the view and the lamp."""
        view, has_lamp = self._scenes.last_view, self._examination.has_lamp
        advice = scene_advice(view, has_lamp) if view else None
        mirror = MIRROR_ADVICE if self._prompter.suspects_mirror else None
        lamp = LAMP_TROUBLE if self._lighting.has_trouble else None
        return self._troubles.notices + list(filter(None, [advice, lamp, mirror]))

    @property
    def scene_changed(self) -> bool:
        return self._scenes.has_changed

    def close(self) -> None:
        self._take_notices()
        self._worker.close()
        if self._memory:
            self._memory.close()

    def _is_deciding(self, seen: Observation, t: float) -> bool:
        return seen.near and self._policy.is_deciding(self._policy.visit(seen.visitor, t), t)

    def _after_deciding(self, events: list[Event], t: float) -> list[Event]:
        """Keeps the failed challenges and lamp tests, and says if the screen check was skipped."""
        if self._memory:
            self._memory.keep_failed_challenges(self._failed, t)
            self._memory.keep_lamp_trust(self._lighting.trust, t)
        if not self._examination.skips_screen_check:
            return events
        return [
            replace(event, detail=" ".join(filter(None, [event.detail, UNCHECKED_FILE])))
            if event.event in (Kind.GRANTED, Kind.DENIED)
            else event
            for event in events
        ]

    def _observe(self, visitor: Visitor, shorter_side: int, t: float) -> Observation:
        size = visitor.sighting.face.placement.width / shorter_side
        is_near = size >= self._examination.settings.min_face
        if self._is_trial and is_near and t <= _BEGINNING_SECONDS:
            self._examination = self._examination._replace(skips_screen_check=True)
        if visitor.job and visitor.job.is_done():
            visitor.findings, visitor.job = visitor.job.result(), None
            visitor.awaits_lamp_result = False
            if visitor.findings.lamp_result:
                self._lighting.note_result(visitor.findings.lamp_result, t)
        if (round_ := self._policy.visit(visitor.number, t).round) != visitor.round:
            visitor.round, visitor.evidence = round_, Evidence(self._examination)
            visitor.job, visitor.findings, visitor.awaits_lamp_result = None, Findings(), False
            visitor.trail.clear()
            self._teach()
        in_lamp_test = visitor.awaits_lamp_result or self._lighting.is_testing_on(visitor.track)
        trouble = self._troubles.of(visitor.sighting.face) if is_near else None
        return visitor.observation(size, is_near, in_lamp_test, trouble, t)

    def _follow_up(self, visitor: Visitor, seen: Observation, frame: Image, t: float) -> None:
        visit, face = self._policy.visit(visitor.number, t), visitor.sighting.face
        found = visitor.findings if visitor.findings.track == seen.track else Findings()
        # The lamp changes how the scene looks, so an unlit frame is compared if there is one.
        view = (found.unlit.small, found.unlit.head) if found.unlit else (frame, face.placement)
        if visit.answered == (seen.track, t):
            self._lighting.note_answered_challenge(t)
            self._later(self._scenes.vouch, *view, t, Cause.CHALLENGE)
        elif visit.granted_at == t and found.has_passed_lamp_test:
            self._later(self._scenes.vouch, *view, t, Cause.LAMP_TEST)
        if visit.granted_at == t:
            self._troubles.note_opening(t)
        if visit.granted_at == t and seen.person and not visitor.has_taught:
            visitor.has_taught = True
            self._lessons.append((seen.person, visitor.findings))
        if not self._is_deciding(seen, t):
            return
        if seen.in_lamp_test and seen.person:
            self._lighting.trust.note_resident_in_test()
        if found.wants_lamp_test and not (seen.in_lamp_test or visit.challenge):
            self._lighting.begin_test(seen.track, face.placement, t)
        if visitor.extend_trail(t) and not visitor.job:
            assert visitor.evidence
            lighting = self._lighting
            shot = Shot(
                frame,
                visitor.track,
                tuple(visitor.trail),
                held_yaw=visit.challenge.held_yaw if visit.challenge else None,
                is_dark=lighting.porch.is_dark(t),
                is_lamp_trusted=lighting.trust.is_trusted,
                is_lamplit=lighting.is_lit(t),
                recording=lighting.take_recording(visitor.track),
            )
            visitor.awaits_lamp_result = shot.recording is not None
            visitor.job = self._worker.submit(partial(visitor.evidence.examine, shot))

    def _check_troubles(
        self, frame: Image, t: float, observations: list[Observation], visitors: list[Visitor]
    ) -> list[Event]:
        troubles, settings = self._troubles, self._examination.settings
        near = [visitor for visitor, seen in zip(visitors, observations, strict=True) if seen.near]
        liveness = near[0].findings.scores.get("liveness", 1.0) if near else 1.0
        events = troubles.update(t, network_refuses=liveness < LIVE)
        smallest = max(settings.min_face * min(frame.shape[:2]), MIN_FACE_PIXELS)
        if not near:
            troubles.watch_porch(frame, smallest, t, self._tracker.last_motion)
            trouble = troubles.found.trouble
            return events + (self._policy.see_hidden(trouble, t) if trouble else [])
        visit = self._policy.visit(near[0].number, t)
        patience = RECOGNISED_STUCK_SECONDS if near[0].findings.person else STUCK_SECONDS
        is_stuck = t - visit.began >= patience or troubles.is_looking(t) or visit.doubt
        if is_stuck and not (visit.was_admitted or self._lighting.is_testing):
            troubles.watch_face(frame, near[0].sighting.face, smallest, t)
        return events

    def _check_scene(self, frame: Image, t: float, is_occupied: bool) -> list[Event]:
        events = []
        while self._chores and self._chores[0].is_done():
            events += self._chores.popleft().result() or []
        if is_occupied:
            self._view_due = t + _VIEWS_SECONDS
        elif t >= self._view_due and not self._chores and self._lighting.shows_own_light(t):
            is_known = self._scenes.is_settled and not self._scenes.confirm_next
            if not is_known or self._tracker.last_motion > self._viewed_at:
                wait = _FIRST_VIEWS_SECONDS if math.isinf(self._viewed_at) else _VIEWS_SECONDS
                self._viewed_at, self._view_due = t, t + wait
                self._later(self._scenes.watch, frame, t)
        return events

    def _take_notices(self) -> None:
        while not self._notices.empty():
            self._policy.notice(event := self._notices.get())
            if (event.event, event.reason) == (Kind.DENIED, Denial.STALE_FRAME):
                self._lessons = []
        identifier, settings = self._examination.identifier, self._examination.settings
        while self._lessons:
            person, findings = self._lessons.pop()
            if self._memory and identifier.networks and settings.learn:
                self._memory.learn(identifier, person, findings.probes)

    def _teach(self) -> None:
        if self._memory:
            identifier, is_on = self._examination.identifier, self._examination.settings.learn
            self._later(self._memory.teach, identifier, is_on)

    def _later(self, chore: Callable[..., list[Event] | None], *arguments: object) -> None:
        self._chores.append(self._worker.submit(partial(chore, *arguments)))

    def _forget(self) -> None:
        identifier, settings = self._examination.identifier, self._examination.settings
        self._tracker = Tracker(settings.min_face, identifier.detector)
        self._visitors.clear()
        self._troubles.forget()
        self._lighting.stop()
        self.faces, self._resting_until = [], -math.inf


def _is_plainly_a_stranger(visitor: Visitor) -> bool:
    """Whether the verifier has seen this track, and no frame came near to any resident."""
    found = visitor.findings
    is_verified = found.track == visitor.track and "verifier" in found.scores
    return is_verified and not (found.person or found.resembled or visitor.awaits_lamp_result)
