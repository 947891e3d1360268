"""What the commands that work on photos have in common."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from edgeface.errors import EdgefaceError

if TYPE_CHECKING:
    from edgeface.common.progress import Progress


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Put this around imports of optional packages. If one is missing, the error says how to
    install it."""

    try:
        yield
    except ModuleNotFoundError as error:
        raise EdgefaceError(
            f"this command needs {error.name}; in the checkout, run: pip install '.[{extra}]'"
        ) from error


@contextmanager
def progress_bars() -> Iterator["Progress"]:
    """A bar for each task, on standard error."""
    from rich.console import Console
    from rich.progress import Progress as Bars
    from rich.progress import TaskID

    tasks: dict[str, TaskID] = {}
    with Bars(console=Console(stderr=True), redirect_stdout=False) as bars:

        def report(task: str, done: int, total: int) -> None:
            if task not in tasks:
                tasks[task] = bars.add_task(task)
            bars.update(tasks[task], completed=done, total=total or None)

        yield report
