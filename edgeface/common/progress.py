"""How long jobs say where they are."""

from collections.abc import Callable

type Progress = Callable[[str, int, int], None]
"""Called with the task, the steps done and the steps in all."""


def silent(task: str, done: int, total: int) -> None:
    """Progress that nobody watches."""
