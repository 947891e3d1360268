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
from edgeface.people.store import load_for_door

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

    Only `request` may be called from another thread than the frames'.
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
        """On this thread. Raises if that leaves no model."""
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
        """All that is slow. What it returns is quick, and belongs on the frames' thread."""
        if not os.path.lexists(self.path):  # its last person was erased, so no template may stay
            return partial(self._use, None, None)
        from edgeface.recognition.networks import load_networks

        model = load_for_door(self.path, self._real_lock)
        networks = load_networks(model, self.path.parent)
        if self._admission:
            self._admission.prepare(model)
        if not (pipeline := self.pipeline):
            return partial(self._use, model, self._make_pipeline(model, networks))
        ready = pipeline.prepare(model, networks)

        def switch() -> None:
            pipeline.switch(ready)  # which keeps the pauses and the scene
            self._use(model, pipeline)

        return switch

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
