"""Runs one of `tasks` in a process of its own.

Whatever changes the model loads NumPy and Numba, and only a process that ends gives that memory
back.
"""

import logging
import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from edgeface.control.channel import pack_error, unpack_error
from edgeface.control.jobs import JobStep
from edgeface.errors import EdgefaceError
from edgeface.people.owner import Owner

type Task = Callable[..., Any]
"""Takes an `Owner` and its own arguments. What it returns must unpickle without NumPy."""


@dataclass(frozen=True)
class _End:
    value: Any = None
    error: bytes = b""


class Child:
    def __init__(self, owner: Owner, task: Task, *arguments: Any, **options: Any) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", f"import {__name__} as child; child.main()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={"OPENBLAS_NUM_THREADS": "1", **os.environ},
        )
        self._request = owner.config, owner.by, owner.job_id, task, arguments, options

    def result(self, on_step: Callable[[JobStep], None] = lambda step: None) -> Any:
        with self._process as process, suppress(EOFError, BrokenPipeError, pickle.PickleError):
            assert process.stdin and process.stdout
            with process.stdin:
                pickle.dump(self._request, process.stdin)
            while isinstance(said := pickle.load(process.stdout), JobStep):
                on_step(said)
            if said.error:
                raise unpack_error(said.error)
            return said.value
        raise EdgefaceError(
            "That was cut short, perhaps for lack of memory. See whether it was done, and if not, "
            "try again."
        )

    def stop(self) -> None:
        """Safe at any moment, because each change to the door's files is atomic."""
        self._process.kill()


def report(text: str, done: int = 0, total: int = 0) -> None:
    """A task calls this to tell the site of its progress."""
    _send(JobStep(text, done, total))


def main() -> None:
    logging.basicConfig(format="edgeface: %(message)s")
    sys.modules.setdefault("scipy", None)  # type: ignore[arg-type]  # or Numba would load it
    sys.stdout = sys.stderr  # the real stdout carries the pickled answers
    config, by, job_id, task, arguments, options = pickle.load(sys.stdin.buffer)
    (owner := Owner(config, by)).job_id = job_id
    try:
        _send(_End(task(owner, *arguments, **options)))
    except (EdgefaceError, OSError) as error:
        _send(_End(error=pack_error(error)))


def _send(message: JobStep | _End) -> None:
    assert sys.__stdout__
    pickle.dump(message, sys.__stdout__.buffer)
    sys.__stdout__.flush()
