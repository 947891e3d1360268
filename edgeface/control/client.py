"""Sending requests to the running daemon."""

import socket
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from edgeface.control.channel import Channel, HungUpError, Message, unpack
from edgeface.control.jobs import CancelledError, JobStep
from edgeface.control.status import FaceBox, Picture, Status
from edgeface.control.unlocking import LockAnswer, UnlockRequest
from edgeface.errors import EdgefaceError

ANSWER_SECONDS = 2.0
RULES_VALID_SECONDS = 1.8  # the daemon trusts its copy of the rules for this long
UNLOCK_SECONDS = 40.0  # the daemon waits for a smart lock before it answers
COMPILING_SECONDS = 900.0  # a first model makes the slowest Pi compile every kernel


class NotRunningError(EdgefaceError):
    """No daemon listens on the socket."""


class NoAnswerError(EdgefaceError):
    """The daemon took the request, and then hung up or did not answer in time."""


class DaemonClient:
    """Any thread may use one, the daemon's own among them: each request is a new connection."""

    def __init__(self, path: Path, timeout: float = ANSWER_SECONDS) -> None:
        self._path, self._timeout = path, timeout

    def status(self) -> Status:
        return Status.from_message(self._ask("status")[0])

    def status_if_running(self) -> Status | None:
        with suppress(NotRunningError):
            return self.status()
        return None

    def lock(self) -> bool:
        """Lock now. True if the daemon's lock is a real one."""
        return not self._ask("lock")[0]["simulated"]

    def unlock(self, request: UnlockRequest) -> LockAnswer:
        """Raises UnlockRefusedError unless `[web] allow_unlock` is on, and the rules allow it."""
        said = self._ask("unlock", UNLOCK_SECONDS, **asdict(request))[0]
        return LockAnswer(said["event"], said["detail"])

    def picture(self, whole: bool = False) -> Picture:
        """What the door watches or, with `whole`, the upright view that its region is cut from."""
        said, jpeg = self._ask("picture", whole=whole)
        faces = tuple(FaceBox(*face) for face in said["faces"])
        return Picture(
            jpeg, said["width"], said["height"], faces, tuple(said["region"]), said["min_face"]
        )

    def reload(self, timeout: float = COMPILING_SECONDS) -> Status:
        """Returns once the daemon runs the model file as it is now, or none if there is no file.

        Raises the reason if the daemon refuses it, and so keeps the model that it had.
        """
        return Status.from_message(self._ask("reload", timeout)[0])

    def try_model(self, candidate: Path) -> None:
        """Raises the reason if the daemon could not run the candidate."""
        self._ask("try_model", COMPILING_SECONDS, path=candidate.absolute())

    def refresh_rules(self) -> None:
        """When this returns, no daemon decides by the rules as they were before."""
        began = time.monotonic()
        try:
            self._ask("refresh_rules")
        except NotRunningError:
            pass
        except EdgefaceError:
            time.sleep(max(0, began + RULES_VALID_SECONDS - time.monotonic()))

    def run_job(
        self, request: Message, on_step: Callable[[JobStep], None], cancel: Callable[[], None]
    ) -> Message:
        """If `on_step` raises, the job is cancelled, unless it is too late for that."""
        result, interruption = {}, None
        try:
            for said, content in self.converse(request | {"command": "job"}, COMPILING_SECONDS):
                if content:
                    result = unpack(content)
                elif not interruption:
                    try:
                        on_step(JobStep(*said["step"]))
                    except Exception as error:
                        interruption = error
                        cancel()
        except CancelledError as cancelled:
            raise interruption or cancelled from None
        return result

    def speed(self, timeout: float = 60) -> dict[str, float]:
        """The milliseconds of each stage, timed in the daemon, to spare a Pi's memory."""
        return self._ask("speed", timeout)[0]["stages"]

    def try_part(self, part: str, timeout: float = 60) -> str | None:
        """Have the daemon try a part of the door, such as "lamp". Returns what is wrong with it."""
        return self._ask("try_part", timeout, part=part)[0]["trouble"]

    def confirm_scene(self) -> None:
        """The owner says that the camera was moved, so its present view is the true one."""
        self._ask("confirm_scene")

    def converse(
        self, request: Message, timeout: float | None = None
    ) -> Iterator[tuple[Message, bytes]]:
        with socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(timeout or self._timeout)
            try:
                self._connect(connection)
                with connection.makefile("rb") as heard, connection.makefile("wb") as said:
                    channel = Channel(heard, said)
                    channel.send(request)
                    yield from channel.answers()
            except (HungUpError, OSError) as error:
                raise NoAnswerError(
                    "The daemon does not answer. `sudo systemctl restart edgeface` locks the "
                    "door and starts it again."
                ) from error

    def _ask(
        self, command: str, timeout: float | None = None, **details: object
    ) -> tuple[Message, bytes]:
        [answer] = self.converse({"command": command, **details}, timeout)
        return answer

    def _connect(self, connection: socket.socket) -> None:
        try:
            connection.connect(str(self._path))
        except PermissionError as error:
            raise EdgefaceError(
                f"{self._path} belongs to another user. Run this with sudo."
            ) from error
        except BlockingIOError:  # the daemon is running, but its queue of callers is full
            raise
        except OSError as error:
            raise NotRunningError(
                f"The daemon is not running: nothing answers on {self._path}. Start it with "
                "`sudo systemctl start edgeface`, or give the --config that it was started with."
            ) from error
