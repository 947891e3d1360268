"""The callback through which a long job reports its progress."""

from collections.abc import Callable

type Progress = Callable[[str, int, int], None]
"""Called with the task, the steps done and the steps in all."""


def silent(task: str, done: int, total: int) -> None:
    """A `Progress` that shows nothing."""
