"""The loop: frames to the pipeline, its grants to the lock, and every event to the listeners."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from edgeface.audit.reports import Pictures, Report
from edgeface.cameras.feed import Feed
from edgeface.cameras.frames import IDLE_SECONDS, STALE_SECONDS, frame_view
from edgeface.cameras.source import Source
from edgeface.common.arrays import Image
from edgeface.config.schema import Settings
from edgeface.control.status import LastEvent, Status
from edgeface.door.drivers import Drivers
from edgeface.door.health import FrameRate, check_descriptors, notify
from edgeface.door.lamp import Lamp
from edgeface.door.loan import CameraLoan, Frames
from edgeface.door.reloader import Reloader, explain
from edgeface.door.visit_camera import VisitCamera
from edgeface.errors import EdgefaceError
from edgeface.events import AWAITING_LOCK, PRINTED_ONLY, Cause, Denial, Event, Kind, Prompt
from edgeface.locks.controller import LockController
from edgeface.locks.deadman import Deadman
from edgeface.locks.fittings import Fittings
from edgeface.people.admission import Admission

if TYPE_CHECKING:
    from edgeface.door.pipeline import Pipeline
    from edgeface.model.model import Model
    from edgeface.recognition.networks import Networks
    from edgeface.vision.face import Face
    from edgeface.voice.voice import Voice

CHORE_SECONDS = 0.5
UNSEEN_PROMPT = (
    "Nobody could see the prompt: this door has no working speaker, no indicator and no MQTT."
)
# The events of the lock and the switches, which are passed on to the pipeline.
NOTICED = {Kind.UNLOCKED, Kind.LOCKED, Kind.REQUESTED, Kind.RESUMED}
NOTICED |= {Kind.DOOR_OPENED, Kind.DOOR_CLOSED, Kind.DOOR_FORCED}
NOTICED |= {Kind.UNLOCK_SENT, Kind.UNLOCK_FAILED, Kind.UNLOCKED_EXTERNALLY}

type FrameListener = Callable[[float, Image, Sequence[Face]], None]


class Daemon:
    """`watch` runs on one thread; the other public methods may be called from any.

    Without `fittings` the lock is simulated. What a live camera teaches is kept in `state`. No
    listener may wait for anything while the source is live.
    """

    feed: Feed
    lamp: Lamp
    _lock: LockController
    _source: Source
    _live: bool

    def __init__(
        self,
        settings: Settings,
        model: Path,
        fittings: Fittings | None = None,
        admission: Admission | None = None,
        state: Path | None = None,
        drivers: Drivers | None = None,
    ) -> None:
        self.listeners: list[Callable[[Report], None]] = []
        self.simulated = fittings is None
        self.settings = self._wanted_settings = settings
        self.models = Reloader(model, not self.simulated, admission, self._make_pipeline)
        self.watching = False
        self._fittings, self._drivers = fittings or Fittings(), drivers or Drivers()
        self._admission, self._state = admission, state
        self._loan, self._rate, self._visit_camera = CameraLoan(), FrameRate(), VisitCamera()
        self._stopping = self._suspended = self._is_lent = False
        self._camera_trouble: str | None = None
        self._last_report: Report | None = None
        self._voice: Voice | None = None

    def watch(
        self,
        source: Source,
        realtime: bool = False,
        wait_for_model: bool = False,
        on_frame: FrameListener | None = None,
    ) -> None:
        """Run the door until the source ends or `stop` is called. It always ends locked."""
        if self._stopping:
            return
        self._source, self._live = source, realtime or source.kind != "file"
        self._visit_camera, self.lamp = VisitCamera(), self._make_lamp()
        load_model = self.models.load_or_wait if wait_for_model and self._live else self.models.load
        with closing(self.models):
            if source.kind == "file":
                load_model()  # before the file's clock starts
            with self._holding_the_door(self._drivers.feed(source, self.settings.camera, realtime)):
                if source.kind != "file":
                    load_model()  # after the exit button has begun to work
                self._loop(on_frame)

    def stop(self) -> None:
        self._stopping = True

    def adjust(self, settings: Settings) -> None:
        """Follow a change to the region, to [recognition] or to snapshots."""
        self._wanted_settings = settings

    def unlock_remotely(self) -> None:
        if self.watching:
            self._lock.unlock(Cause.REMOTE)

    def unlock_for_phone(self, phone: str, person: str | None) -> None:
        """Returns once the lock has been told. The caller has checked that the phone may open."""
        self._require_watching()
        waiting = f" {AWAITING_LOCK}" if self._fittings.actuator.has_motor else ""
        detail = f"From the phone \u201c{phone}\u201d.{waiting}"
        self._report(Event(Kind.GRANTED, self.feed.now(), person, Cause.PHONE, detail=detail))
        self._lock.unlock(Cause.PHONE, person)
        self._lock.flush()

    def lock(self, cause: Cause, wait: bool = False) -> None:
        self._require_watching()
        self._lock.lock(cause)
        if wait:
            self._lock.flush()

    def request(self) -> None:
        """The request button was pressed, over MQTT."""
        if self.watching and self.settings.on_request:
            self._announce(Kind.REQUESTED, Cause.REMOTE)

    def prompt(self, prompt: Prompt) -> None:
        self._require_watching()
        self._act(Event(Kind.PROMPT, self.feed.now(), reason=prompt))

    def is_speaking(self) -> bool:
        """Whether a prompt given now would be said aloud."""
        return self._voice is not None and self._voice.speaker.is_audible

    def confirm_scene(self, cause: Cause = Cause.OWNER) -> None:
        if pipeline := self.models.pipeline:
            pipeline.confirm_scene(cause)

    def try_part(self, part: str) -> str | None:
        """For `doctor`: what is wrong with the "lamp", "speaker" or "scene", if anything."""
        from edgeface.door.lamp_check import lamp_trouble
        from edgeface.door.scenes import picture_advice

        self._require_watching()
        if part == "lamp" and self.settings.lamp:
            with self._loan.borrow(self.feed.now) as frames:  # no face is looked at meanwhile
                return lamp_trouble(self.lamp, frames)
        if part == "speaker" and self._voice:
            return self._voice.speaker.test()
        if part == "scene" and (frame := self.feed.latest) is not None:
            return picture_advice(frame_view(frame, self.settings.camera), self.settings)
        raise EdgefaceError(f"The service has no {part} to try. Restart it, if the config changed.")

    @contextmanager
    def lend_frames(self) -> Iterator[Frames]:
        self._require_watching()
        with self._loan.borrow(self.feed.now) as frames:
            self._announce(Kind.ENROLMENT_STARTED)
            try:
                yield frames
                self.confirm_scene(Cause.ENROLMENT)
            finally:
                self._announce(Kind.ENROLMENT_ENDED)

    def status(self) -> Status:
        models, last = self.models, self._last_report
        attempts = models.attempts  # read first, as it rises only after the result is stored
        model, pipeline = models.model, models.pipeline
        lock = self._lock if self.watching else None
        notices = [*(pipeline.notices if pipeline else ())]
        notices += self._voice.speaker.notices if self._voice else []
        return Status(
            camera=self.feed.name if self.watching else None,
            camera_problem=self._camera_trouble,
            frame_rate=round(self._rate.per_second, 1),
            scene_changed=bool(pipeline and pipeline.scene_changed),
            locked=lock.locked if lock else True,
            bolt=self._fittings.actuator.bolt,
            lock_problem=lock.problem if lock else None,
            lock_has_reported=self._fittings.actuator.has_reported,
            gpio_chip=self._fittings.actuator.chip_label,
            simulated=self.simulated,
            door_open=lock.policy.door_open if lock else None,
            can_prompt=self._can_prompt(),
            suspended=self._suspended,
            enrolling=self._loan.is_lent,
            model=str(models.path.absolute()),
            model_checksum=model.checksum if model else None,
            model_problem=models.problem,
            model_attempts=attempts,
            people=tuple(model.names) if model else (),
            notices=tuple(notices),
            last_event=LastEvent(**last.summary(), time=last.time) if last else None,
        )

    @contextmanager
    def _holding_the_door(self, feed: Feed) -> Iterator[None]:
        with closing(feed) as self.feed:
            self._lock = LockController(self._fittings, self.settings.lock, feed.now, self._report)
            if feed.live:
                self._lock.start()
                if self.settings.lamp:
                    self.lamp.start()
            self.watching = True
            try:
                yield
            except Exception as error:
                # After an unexpected error the daemon ends, and systemd starts it afresh.
                self._lock.close(Cause.FAULT)
                self._announce(Kind.FAULT, explain(error))
                raise
            finally:
                self._lock.close(Cause.SHUTDOWN)
                self.lamp.close()
                if self._voice:
                    self._voice.speaker.close()

    def _make_lamp(self) -> Lamp:
        deadman = Deadman() if self._fittings.deadman and self.settings.lamp else None
        return Lamp(self._fittings.switch_lamp, lambda: self.feed.now(), self._report, deadman)

    def _start_voice(self) -> None:
        if self.settings.speaker and self._live:
            from edgeface.voice.voice import Voice  # a door with no speaker loads no sound library

            self._voice = Voice(self.settings.speaker, self._report_speaker_failure)

    def _report_speaker_failure(self, problem: str) -> None:
        self._report(Event(Kind.ALERT, self.feed.now(), None, Cause.SPEAKER_FAILED, detail=problem))

    def _can_prompt(self) -> bool:
        if self.settings.can_prompt_without_speaker:
            return True
        return self.is_speaking() if self._voice else self.settings.can_prompt

    def _loop(self, on_frame: FrameListener | None) -> None:
        lock, models = self._lock, self.models
        if models.problem:
            self._announce(Kind.MODEL_REJECTED, models.problem)
        notify("READY=1")
        self._announce(Kind.READY)
        self._start_voice()
        self._rate, chores_due = FrameRate(), time.monotonic() + CHORE_SECONDS
        latest = None
        for t, frame in self.feed:
            lock.catch_up(t)
            self.lamp.catch_up(t)
            if frame is not None:
                self._see(latest := frame, t)
                lock.catch_up(t)
            if on_frame and models.pipeline and latest is not None:
                on_frame(t, latest, models.pipeline.faces)
            if models.poll():
                self._adopt_model()
            if time.monotonic() >= chores_due:
                chores_due = time.monotonic() + CHORE_SECONDS
                self._do_chores()
            if self._stopping:
                lock.close(Cause.SHUTDOWN)
                break
        self._finish_visits()
        self.lamp.close()
        lock.flush()
        lock.catch_up(math.inf)
        while lock.policy.unlocked and not self._stopping:
            time.sleep(IDLE_SECONDS)
            self._do_chores()

    def _see(self, frame: Image, t: float) -> None:
        self._rate.frames += 1
        was_lent, self._is_lent = self._is_lent, self._loan.is_lent
        if self._is_lent:
            if not was_lent:
                self._finish_visits()
            self._loan.offer(t, frame)
        elif pipeline := self.models.pipeline:
            events = pipeline.see(frame, t)
            if self.settings.audit.snapshots:
                self._visit_camera.watch(frame, t, pipeline.faces)
            if self._voice:
                self._voice.see([face.box for face in pipeline.faces], t)
            for event in events:
                self._act(event, frame_taken=t)
            if not (pipeline.faces or self.lamp.is_in_use(t)):
                return
        self.feed.attend()

    def _finish_visits(self) -> None:
        if pipeline := self.models.pipeline:
            for event in pipeline.finish(self.feed.now()):
                self._act(event)

    def _act(self, event: Event, frame_taken: float = -math.inf) -> None:
        finite = {stage: score for stage, score in event.scores.items() if math.isfinite(score)}
        if event.event == Kind.GRANTED:
            if finite != event.scores:
                event = replace(event, event=Kind.DENIED, reason=Denial.BAD_SCORE)
            elif self.feed.now() - frame_taken > STALE_SECONDS:
                event = replace(event, event=Kind.DENIED, reason=Denial.STALE_FRAME)
                self._pass_back(event)  # so that a resident who stays is tried again
            elif self._fittings.actuator.has_motor:
                event = replace(event, detail=AWAITING_LOCK)
        if event.event == Kind.PROMPT and not self._can_prompt():
            event = replace(event, detail=UNSEEN_PROMPT)
        self._report(replace(event, scores=finite), self._visit_camera.develop(event))
        if event.event == Kind.GRANTED:
            self._lock.unlock(Cause.FACE, event.person)
        else:
            self._lock.signal(event)

    def _refusal(self, name: str) -> str | None:
        if self._loan.keeps_faces_out:
            return Denial.ENROLLING
        return self._admission.refusal(name) if self._admission else None

    def _make_pipeline(self, model: Model, networks: Networks | None) -> Pipeline:
        is_file = self._source.kind == "file"
        return self._drivers.pipeline(
            model,
            networks,
            self.settings.recognition,
            self._refusal,
            live=self._live,
            memory=None if is_file else self._state,
            seed=0 if is_file and self.simulated else None,
            can_prompt=self.settings.can_prompt,
            is_speaking=self.is_speaking,
            on_request=self.settings.on_request and self._live,  # nobody can press in a replay
            lamp=self.lamp if self.settings.lamp else None,
            is_trial=is_file and self.simulated,
            is_mirrored=lambda: bool(self.settings.camera.mirrored),
            rotation=lambda: self.settings.camera.rotation,
            id_of=self._admission.id_in_use if self._admission else str,
        )

    def _adopt_model(self) -> None:
        if self.models.has_replacement:
            self._finish_visits()
        self.models.adopt()
        problem = self.models.problem
        self._announce(Kind.MODEL_REJECTED if problem else Kind.MODEL_LOADED, problem)

    def _do_chores(self) -> None:
        check_descriptors()
        self.lamp.check()
        if self._lock.check():
            notify("WATCHDOG=1")  # reaching this line shows that both loops run
        self._rate.update(self.feed.skipped_frames)
        self.models.watch_file()
        self._check_camera()
        if self._wanted_settings != self.settings:
            self._use_settings(self._wanted_settings)
        if self._admission and self._admission.is_suspended() != self._suspended:
            self._suspended = not self._suspended
            self._announce(Kind.SUSPENDED if self._suspended else Kind.RESUMED)

    def _check_camera(self) -> None:
        before, self._camera_trouble = self._camera_trouble, self.feed.trouble
        if self._camera_trouble and not before:
            self._announce(Kind.CAMERA_LOST, self._camera_trouble)
            self._finish_visits()
        elif before and not self._camera_trouble:
            self._announce(Kind.CAMERA_RESTORED)

    def _use_settings(self, settings: Settings) -> None:
        if settings.camera != self.settings.camera:
            self._finish_visits()
            self.feed.settings = settings.camera
            self.confirm_scene()
        if self.models.pipeline:
            self.models.pipeline.configure(settings.recognition)
        self.settings, self._visit_camera = settings, VisitCamera()

    def _require_watching(self) -> None:
        if not self.watching:
            raise EdgefaceError("The daemon is still starting. Try again in a moment.")

    def _announce(self, kind: Kind, reason: str | None = None) -> None:
        self._report(Event(kind, self.feed.now(), reason=reason))

    def _pass_back(self, event: Event) -> None:
        if pipeline := self.models.pipeline:
            pipeline.notice(event)

    def _report(self, event: Event, pictures: Pictures | None = None) -> None:
        if self._voice:
            self._voice.hear(event)
        if event.event in NOTICED:
            self._pass_back(event)
        model = self.models.model
        checksum = model.checksum if model else None
        report = Report(event, self.feed.name, time.time(), checksum, self.simulated, pictures)
        if event.event not in PRINTED_ONLY:
            self._last_report = replace(report, pictures=None)
        for listener in self.listeners:
            listener(report)
