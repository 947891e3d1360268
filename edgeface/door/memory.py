"""Keeps what a live door learns in its state folder, on a thread that nobody waits for."""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from edgeface.common.files import fingerprint, private_folder
from edgeface.config.file import Paths
from edgeface.door.scenes import load_scenes, save_scenes
from edgeface.door.worker import Worker
from edgeface.errors import EdgefaceError
from edgeface.recognition import adaptation, learning
from edgeface.recognition.identity import Identifier, Probe
from edgeface.recognition.learning import LearnedFace
from edgeface.store import learned
from edgeface.vision.scene import View

log = logging.getLogger(__name__)


class Memory:
    def __init__(self, state: Path, refusal: Callable[[str], str | None]) -> None:
        self._state, self._refusal = state, refusal
        self._paths = Paths(state, state / "model.onnx")
        self._writer = Worker("memory", live=True)
        self._teaching = threading.Lock()
        self._taught: tuple[object, ...] = ()

    def scenes(self) -> list[View]:
        return load_scenes(self._state / "scenes.npz")

    def keep_scenes(self, scenes: Sequence[View]) -> None:
        self._later(lambda: save_scenes(private_folder(self._state) / "scenes.npz", scenes))

    def learn(self, identifier: Identifier, person: str, probes: Sequence[Probe]) -> None:
        self._later(partial(self._learn, identifier, person, probes))
        # Rebuild the templates now, so that the next visitor need not wait. Expired faces go.
        self._later(partial(self.teach, identifier, is_on=True, force=True))

    def teach(self, identifier: Identifier, is_on: bool, force: bool = False) -> None:
        """Bring `identifier` up to date with the store, which the owner may have reset."""
        if not identifier.networks or not self._teaching.acquire(blocking=force):
            return
        try:
            now = identifier, is_on, fingerprint(self._paths.database)
            if force or now != self._taught:
                adaptation.teach(identifier, self._read(identifier) if is_on else {})
                self._taught = now
        finally:
            self._teaching.release()

    def close(self) -> None:
        self._writer.close()

    def _learn(self, identifier: Identifier, person: str, probes: Sequence[Probe]) -> None:
        assert identifier.model.verification
        if not (face := adaptation.lesson(identifier, person, probes, time.time())):
            return
        faces = adaptation.with_lesson(self._read(identifier).get(person, []), face)
        if faces and not self._refusal(person):
            content = learning.encode(faces, identifier.model.verification.verifier.sha256)
            learned.write(self._paths, identifier.model, person, len(faces), content)

    def _read(self, identifier: Identifier) -> dict[str, list[LearnedFace]]:
        assert identifier.model.verification
        verifier, now = identifier.model.verification.verifier.sha256, time.time()
        try:
            stored = learned.read(self._paths, identifier.model)
        except EdgefaceError:  # the enrolled templates still work
            return {}
        return {
            name: adaptation.still_valid(identifier, name, learning.decode(content, verifier), now)
            for name, content in stored.items()
        }

    def _later(self, work: Callable[[], None]) -> None:
        def attempt() -> None:
            try:
                work()
            except Exception as error:  # a full disk must not keep anyone out
                log.warning("What the door learned could not be kept: %s", error)

        self._writer.submit(attempt)
