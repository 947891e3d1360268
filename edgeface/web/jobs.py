"""Work that takes longer than a page may: an enrolment, or the door's checks."""

import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Literal

from edgeface.control.jobs import CancelledError, JobStep
from edgeface.errors import EdgefaceError
from edgeface.web.child import Child
from edgeface.web.tasks import JobOutcome
from edgeface.web.wording import in_words, technical_cause

KEPT_SECONDS = 600  # an outcome holds pictures of faces, so it is not kept for long
LONGEST_SECONDS = 1800  # a first enrolment may have to compile every kernel
MOST_KEPT = 5


@dataclass
class SiteJob:
    kind: Literal["camera", "photos", "visit", "checks"]
    person: str | None = None

    back: str = ""
    """The page that began it, with its form as it was filled in."""

    id: str = ""
    step: JobStep = field(default=JobStep("Starting"))
    outcome: JobOutcome | None = None
    ended_at: float = 0.0
    child: Child | None = None
    ask_to_cancel: Callable[[], None] = lambda: None
    cancel_was_asked: bool = False

    def cancel(self) -> None:
        """It is too late to cancel an enrolment that is being saved. Its page then says so."""
        if self.child and not self.outcome:
            self.cancel_was_asked = True
            self.child.stop() if self.kind == "checks" else self.ask_to_cancel()


class SiteJobs:
    """The running job and the latest finished ones. A Pi has memory for only one at a time."""

    def __init__(self) -> None:
        self._jobs: list[SiteJob] = []
        self._mutex = threading.Lock()

    @property
    def running(self) -> SiteJob | None:
        return next((job for job in self._jobs if not job.outcome), None)

    def find(self, job_id: str) -> SiteJob | None:
        now = time.monotonic()
        recent = (job for job in self._jobs if not job.outcome or now - job.ended_at < KEPT_SECONDS)
        return next((job for job in recent if job.id == job_id), None)

    def forget_outcomes(self) -> None:
        with self._mutex:
            self._jobs = [job for job in self._jobs if not job.outcome]

    def start(
        self,
        job: SiteJob,
        spawn: Callable[[], Child],
        may_go_on: Callable[[], bool],
        held: ExitStack,
    ) -> None:
        """The job is cancelled once `may_go_on` is false. `held` is closed when the job ends."""
        with self._mutex:
            if self.running:
                raise EdgefaceError(
                    "The door is busy with an enrolment or its checks. Try again in a moment."
                )
            job.child = spawn()
            self._jobs = [*self._jobs, job][-MOST_KEPT:]
        threading.Thread(target=_follow, args=(job, may_go_on, held.pop_all()), daemon=True).start()


def _follow(job: SiteJob, may_go_on: Callable[[], bool], held: ExitStack) -> None:
    def on_step(step: JobStep) -> None:
        job.step = step
        if not may_go_on():
            job.cancel()

    assert job.child
    deadline = threading.Timer(LONGEST_SECONDS, job.child.stop)
    deadline.daemon = True
    deadline.start()
    outcome = JobOutcome("Something went wrong in the site. See whether it was done, or try again.")
    try:
        with held:
            outcome = job.child.result(on_step)
    except EdgefaceError as error:
        was_stopped = job.kind == "checks" and job.cancel_was_asked
        is_cancelled = was_stopped or isinstance(error, CancelledError)
        problem = "It was cancelled." if is_cancelled else in_words(error)
        outcome = JobOutcome(problem, is_cancelled, technical_cause(error))
    finally:
        deadline.cancel()
        job.ended_at, job.outcome = time.monotonic(), outcome
