"""Keeps what a live door learns in its state folder, on a thread that nobody waits for."""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from edgeface.common.files import fingerprint, private_folder, write_private
from edgeface.config.file import Paths
from edgeface.door.failed_challenges import FailedChallenges, IdOfName, load_failed_challenges
from edgeface.door.lamp_trust import LampTrust, load_lamp_trust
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

    def lamp_trust(self) -> LampTrust:
        return load_lamp_trust(self._state / "lamp-tests.json")

    def keep_lamp_trust(self, trust: LampTrust, t: float) -> None:
        if text := trust.unsaved_json(t):
            self._keep_text("lamp-tests.json", text)

    def failed_challenges(self, id_of: IdOfName) -> FailedChallenges:
        return load_failed_challenges(self._state / "challenges.json", id_of)

    def keep_failed_challenges(self, failed: FailedChallenges, t: float) -> None:
        if failed.has_changed:
            failed.has_changed = False
            self._keep_text("challenges.json", failed.as_json(t))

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

    def _keep_text(self, name: str, text: str) -> None:
        self._later(lambda: write_private(private_folder(self._state) / name, text.encode()))

    def _later(self, work: Callable[[], None]) -> None:
        def attempt() -> None:
            try:
                work()
            except Exception as error:  # a full disk must not keep anyone out
                log.warning("What the door learned could not be kept: %s", error)

        self._writer.submit(attempt)
