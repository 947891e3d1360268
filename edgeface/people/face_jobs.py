"""The jobs that change a person in the model: enrolling, removing a photo, and renaming.

A running daemon does them, as a Pi has no room for a second copy of Numba and the networks. So each
is a request and a stream of messages, whichever process does it.
"""

from __future__ import annotations

import queue
import threading
from collections import defaultdict
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from edgeface.audit.store import record_change
from edgeface.common.heap import return_memory
from edgeface.common.progress import Progress
from edgeface.common.text import counted
from edgeface.config.settings import Config
from edgeface.control.channel import HungUpError, Message
from edgeface.errors import InputError
from edgeface.people.camera_enrolment import Camera, enrol_at_camera
from edgeface.people.enrolment import Enroller, remove_photo
from edgeface.people.household import read_roster
from edgeface.people.renaming import rename
from edgeface.people.rulebook import decode_schedule
from edgeface.people.store import ModelStore

if TYPE_CHECKING:
    from edgeface.recognition.verdicts import FileVerdict

type Answer = tuple[Message, bytes]
type Send = Callable[..., None]


class Verdict(NamedTuple):
    """What became of one file. See `recognition.verdicts`, which loads Numba."""

    file: Path
    outcome: str
    remark: str
    used: bool
    jpeg: bytes


@dataclass(frozen=True)
class Outcome:
    lines: list[str]
    """What to tell the owner."""

    verdicts: list[Verdict]
    name: str = ""
    faces: int = 0


class RefusedFacesError(InputError):
    def __init__(self, said: Message, verdicts: list[Verdict], candidates: list[list[bytes]]):
        super().__init__(said["text"])
        self.problem: str = said["problem"]
        self.is_another_face: bool = said["is_another_face"]
        self.verdicts, self.candidates = verdicts, candidates


def perform(request: Message, config: Config, camera: Camera) -> Generator[Answer]:
    """Do a job on a thread of its own. Closing this cancels it at its next message."""
    answers: queue.SimpleQueue[Answer | Exception | None] = queue.SimpleQueue()
    is_abandoned = threading.Event()

    def send(message: Message, content: bytes = b"") -> None:
        if is_abandoned.is_set():
            raise HungUpError
        answers.put((message, content))

    def work() -> None:
        try:
            _do(request, config, camera, send)
        except Exception as error:
            answers.put(error)
        finally:
            return_memory()
            answers.put(None)

    (worker := threading.Thread(target=work, name="faces", daemon=True)).start()
    try:
        while answer := answers.get():
            if isinstance(answer, Exception):
                raise answer
            yield answer
    finally:
        is_abandoned.set()
        worker.join()


def follow(
    answers: Iterable[Answer],
    progress: Progress,
    on_advice: Callable[[str], None],
    restore_paths: Callable[[str], str],
) -> Outcome:
    """The asking end. `restore_paths` turns the names of staged copies back into the user's."""
    verdicts, candidates, outcome = [], defaultdict(list), Outcome([], [])
    for message, jpeg in answers:
        match message:
            case {"progress": [task, done, total]}:
                progress(task, done, total)
            case {"advice": advice}:
                on_advice(advice)
            case {"verdict": [file, kind, remark, used]}:
                verdicts.append(Verdict(Path(restore_paths(file)), kind, remark, used, jpeg))
            case {"candidate": number}:
                candidates[number].append(jpeg)
            case {"refused": said}:
                said |= {key: restore_paths(said[key]) for key in ("text", "problem")}
                raise RefusedFacesError(said, verdicts, list(candidates.values()))
            case {"lines": lines, **rest}:
                name, faces = rest.get("name", ""), rest.get("faces", 0)
                outcome = Outcome(list(map(restore_paths, lines)), verdicts, name, faces)
    return outcome


def _do(request: Message, config: Config, camera: Camera, send: Send) -> None:
    store, name = ModelStore(config.paths), request["name"]
    match request:
        case {"remove": photo}:
            said = remove_photo(store, name, photo)
            _record(config, request, "photo_removed", photo)
            send({"lines": [said]})
        case {"was": old}:
            with store.claim():
                rename(store, old, name)
                _record(config, request, "renamed", f"was {old}")
                store.activate()
        case _:
            _enrol(request, config, camera, send)


def _enrol(request: Message, config: Config, camera: Camera, send: Send) -> None:
    from edgeface.recognition.enrolment import AnotherFaceError, EnrolmentError

    def progress(task: str, done: int, total: int) -> None:
        send({"progress": [task, done, total]})

    schedule = request["schedule"] and decode_schedule(**request["schedule"])
    store, name, by = ModelStore(config.paths), request["name"], request["by"]
    enroller = Enroller(store, name, by, schedule, request["replace"], progress)
    try:
        if "files" in request:
            source, done = "photos", enroller.from_files(list(map(Path, request["files"])))
        elif "visit" in request:
            source, done = f"visit {request['visit']}", enroller.from_visit(request["visit"])
        else:
            source = "the camera"
            done = enrol_at_camera(enroller, camera, config, lambda text: send({"advice": text}))
    except EnrolmentError as error:
        _send_verdicts(error.verdicts, send)
        for number, jpegs in enumerate(error.candidates):
            for jpeg in jpegs:
                send({"candidate": number}, jpeg)
        said = {"text": str(error), "problem": error.problem}
        send({"refused": said | {"is_another_face": isinstance(error, AnotherFaceError)}})
    else:
        limits = f"; {schedule}" if schedule else ""
        _record(config, request, "enrolled", f"{counted(done.faces, 'face')} from {source}{limits}")
        _send_verdicts(done.verdicts, send)
        send({"lines": done.lines, "name": enroller.name, "faces": done.faces})


def _send_verdicts(verdicts: Sequence[FileVerdict], send: Send) -> None:
    for each in verdicts:
        send({"verdict": [str(each.file), each.outcome, each.remark, each.used]}, each.jpeg)


def _record(config: Config, request: Message, what: str, detail: str) -> None:
    """Here, since the asking end may be gone by now."""
    record_change(config.paths.audit_log, request["by"], what, request["name"], detail)
    with suppress(InputError):
        read_roster(config.paths)  # cached, so that no reader has to load the model
