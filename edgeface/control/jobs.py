"""Long work that any process of the door's user can see, follow and cancel.

A job is a file in the state folder, which its process keeps locked and adds a line to at each step.
A second, empty file asks it to stop. It can stop only before it saves, so it is never half done.
"""

import fcntl
import json
import os
import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Literal, NamedTuple

from edgeface.common.files import private_folder
from edgeface.errors import EdgefaceError, InputError

PREFIX, CANCEL_PREFIX = ".job-", ".cancel-"
POLL_SECONDS = 0.1
SAVING = "Saving"

type Ending = Literal["done", "cancelled", "failed"]


class CancelledError(EdgefaceError):
    def __init__(self) -> None:
        super().__init__("It was cancelled, and nothing has changed.")


class NoSuchJobError(InputError):
    def __init__(self) -> None:
        super().__init__("No such job is running. If it has ended, the log says what it did.")


class JobStep(NamedTuple):
    text: str
    done: int = 0
    total: int = 0


@dataclass(frozen=True)
class JobStatus:
    id: str
    kind: str
    person: str | None
    by: str
    step: JobStep
    ending: Ending | None = None


class Job:
    """The work reports its steps to this. With no arguments, it reports to nobody."""

    def __init__(
        self,
        cancel_file: Path | None = None,
        note: Callable[[object], None] = lambda line: None,
        on_step: Callable[[JobStep], None] = lambda step: None,
    ) -> None:
        self._cancel_file, self._note, self._on_step = cancel_file, note, on_step
        self._last, self._is_saving = JobStep(""), False

    def step(self, text: str, done: int = 0, total: int = 0) -> None:
        """Say where the work is. Raises if it has been cancelled, or its caller has gone."""
        if (step := JobStep(text, done, total)) != self._last:
            self._last = step
            self._note({"step": step})
        if not self._is_saving:
            self._on_step(step)
            if self._cancel_file and self._cancel_file.exists():
                raise CancelledError

    def begin_saving(self) -> None:
        """The last moment at which it can be cancelled."""
        self.step(SAVING)
        self._is_saving = True


def new_job_id() -> str:
    return secrets.token_hex(4)


@contextmanager
def running(
    state: Path,
    job_id: str,
    kind: str,
    person: str | None,
    by: str,
    on_step: Callable[[JobStep], None] = lambda step: None,
) -> Iterator[Job]:
    path, cancel_file = state / f"{PREFIX}{job_id}", state / f"{CANCEL_PREFIX}{job_id}"
    with ExitStack() as held:
        descriptor = None
        with suppress(OSError):  # on a disk that cannot be written, the work says so itself
            private_folder(state)
            descriptor = os.open(path, os.O_CREAT | os.O_WRONLY | os.O_APPEND, 0o600)
            held.callback(os.close, descriptor)
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            for file in (path, cancel_file):
                held.callback(file.unlink, missing_ok=True)

        def note(line: object) -> None:
            with suppress(OSError):
                if descriptor is not None:
                    os.write(descriptor, json.dumps(line).encode() + b"\n")

        note({"id": job_id, "kind": kind, "person": person, "by": by, "step": JobStep("Starting")})
        try:
            yield Job(cancel_file, note, on_step)
        except BaseException as error:
            note({"ending": "cancelled" if isinstance(error, CancelledError) else "failed"})
            raise
        note({"ending": "done"})


def running_jobs(state: Path) -> list[JobStatus]:
    """It also deletes the files that killed jobs have left."""
    found = []
    for path in sorted(state.glob(f"{PREFIX}*")):
        with suppress(OSError), path.open("rb") as file:
            if (status := _read(file)) and not status.ending:
                found.append(status)
            elif status:
                path.unlink()
    return found


def ask_to_cancel(state: Path, job_id: str) -> None:
    """This works even if the job has not started yet."""
    (private_folder(state) / f"{CANCEL_PREFIX}{job_id}").touch(mode=0o600)


def follow(state: Path, job_id: str, cancel: bool = False) -> Iterator[JobStatus]:
    """The job's status at each step. The last status says how it ended."""
    last = None
    with ExitStack() as held:
        try:
            file = held.enter_context((state / f"{PREFIX}{job_id}").open("rb"))
        except (FileNotFoundError, ValueError):
            raise NoSuchJobError from None
        if cancel:
            ask_to_cancel(state, job_id)
        while not (last and last.ending):
            if not (status := _read(file)):
                raise NoSuchJobError
            if status != last:
                yield (last := status)
            else:
                time.sleep(POLL_SECONDS)


def _read(file: IO[bytes]) -> JobStatus | None:
    """None until the job has written its first line."""
    try:
        fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        fcntl.flock(file, fcntl.LOCK_UN)
        facts = {"ending": "failed"}  # it was killed, unless it says otherwise
    except BlockingIOError:
        facts = {}
    file.seek(0)
    if not (lines := file.read().split(b"\n")[:-1]):
        return None
    for line in [lines[0], *lines[-2:]]:
        with suppress(ValueError):  # cut short by a full disk
            facts |= json.loads(line)
    return JobStatus(**facts | {"step": JobStep(*facts["step"])})  # type: ignore[arg-type]
