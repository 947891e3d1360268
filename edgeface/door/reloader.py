"""The model that the door runs, and its replacement when the file changes."""

from __future__ import annotations

import os
import queue
import threading
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from edgeface.common.files import fingerprint
from edgeface.errors import EdgefaceError, InputError
from edgeface.people.admission import Admission

if TYPE_CHECKING:
    from edgeface.door.pipeline import Pipeline
    from edgeface.model.model import Model
    from edgeface.recognition.networks import Networks

NOBODY_ENROLLED = (
    "Nobody is enrolled: there is no model at {}. `sudo edgeface enrol NAME` makes one."
)

type Switch = Callable[[], None]


class Reloader:
    """Loads replacements in the background, while the door goes on with the model it has.

    Only `request` and `try_model` may be called from another thread than the frames'.
    """

    def __init__(
        self,
        path: Path,
        real_lock: bool,
        admission: Admission | None,
        make_pipeline: Callable[[Model, Networks | None], Pipeline],
    ) -> None:
        self.path = path
        self.model: Model | None = None
        self.pipeline: Pipeline | None = None
        self.problem: str | None = None
        self.attempts = 0
        self._real_lock, self._admission = real_lock, admission
        self._make_pipeline = make_pipeline
        self._tried = self._seen = fingerprint(self.path)
        self._requests: queue.SimpleQueue[Future[None]] = queue.SimpleQueue()
        self._waiting: list[Future[None]] = []
        self._loading: Future[Switch] | None = None

    def load(self) -> None:
        """Load the model on the calling thread. Raises if the door then has none."""
        self.load_or_wait()
        if self.problem:
            raise InputError(self.problem)

    def load_or_wait(self) -> None:
        self._begin()
        self._fulfil()
        self.adopt()

    def request(self) -> Future[None]:
        """Done when the file, as it is from now on, has been adopted or refused."""
        self._requests.put(outcome := Future[None]())
        return outcome

    def try_model(self, path: Path) -> None:
        """Raises if the door could not run that file. It changes nothing."""
        try:
            self._try(*self._load(path))
        except Exception as error:
            raise EdgefaceError(explain(error)) from error

    def watch_file(self) -> None:
        before, self._seen = self._seen, fingerprint(self.path)
        # A file that is still being copied is left alone.
        if before == self._seen != self._tried and not self._loading:
            self.request()

    def poll(self) -> bool:
        """Whether there is an outcome to `adopt`. Cheap enough for every frame."""
        if not self._loading and not self._requests.empty():
            self._begin()
            threading.Thread(target=self._fulfil, name="reload", daemon=True).start()
        return self._loading is not None and self._loading.done()

    @property
    def has_replacement(self) -> bool:
        return self._loading is not None and not self._loading.exception()

    def adopt(self) -> None:
        assert self._loading
        loading, self._loading = self._loading, None
        refusal = None
        if error := loading.exception():
            self.problem = explain(error)
            refusal = EdgefaceError(self.problem)
        else:
            loading.result()()
        self.attempts += 1
        for outcome in self._waiting:
            outcome.set_exception(refusal) if refusal else outcome.set_result(None)

    def close(self) -> None:
        if self.pipeline:
            self.pipeline.close()
        self.model = self.pipeline = None

    def _begin(self) -> None:
        self._waiting = [self._requests.get() for _ in range(self._requests.qsize())]
        self._tried = self._seen = fingerprint(self.path)
        self._loading = Future()

    def _fulfil(self) -> None:
        assert self._loading
        try:
            self._loading.set_result(self._prepare())
        except Exception as error:  # such as OpenCV's own, for a network that it cannot run
            self._loading.set_exception(error)

    def _prepare(self) -> Switch:
        """Do the slow part of a reload. Returns the quick rest, for the frames' thread."""
        from edgeface.model import artifact

        admission = self._admission
        is_own = bool(admission and admission.is_own(self.path))
        if admission and is_own:
            # A running door leaves a damaged file alone, as someone may still be copying it.
            is_damaged = not self.model and self.path.is_file() and not artifact.is_whole(self.path)
            admission.repair_model_file(is_damaged)
        self._tried = self._seen = fingerprint(self.path)
        if not os.path.lexists(self.path):  # its last person was erased, so no template may stay
            return partial(self._use, None, None)
        model, networks = self._load(self.path)
        if admission:
            if is_own and not admission.has_stored(model):
                self._try(model, networks)  # before it is imported
            admission.prepare(model, is_own)
            if is_own and fingerprint(self.path) != self._tried:  # the import has rewritten it
                return self._prepare()
        if not (pipeline := self.pipeline):
            return partial(self._use, model, self._make_pipeline(model, networks))
        ready = pipeline.prepare(model, networks)

        def switch() -> None:
            pipeline.switch(ready)  # which keeps the pauses and the scene
            self._use(model, pipeline)

        return switch

    def _load(self, path: Path) -> tuple[Model, Networks | None]:
        from edgeface.model import artifact
        from edgeface.recognition.networks import load_networks

        model = artifact.load_for_door(path) if self._real_lock else artifact.load(path)
        return model, load_networks(model, self.path.parent)

    def _try(self, model: Model, networks: Networks | None) -> None:
        if pipeline := self.pipeline:
            pipeline.prepare(model, networks)
        else:
            self._make_pipeline(model, networks).close()

    def _use(self, model: Model | None, pipeline: Pipeline | None) -> None:
        if not pipeline:
            self.close()
        if self._admission:
            self._admission.use(model)
        self.model, self.pipeline = model, pipeline
        self.problem = None if model else NOBODY_ENROLLED.format(self.path)


def explain(error: BaseException) -> str:
    if isinstance(error, EdgefaceError):
        return str(error)
    return f"{type(error).__name__}: {' '.join(str(error).split())}"
