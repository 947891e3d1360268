"""What can go wrong with a household. Each message is worded for a terminal. Other interfaces can
write their own from the error's type and attributes."""

from pathlib import Path

from edgeface.errors import EdgefaceError, InputError


class UnknownPersonError(InputError):
    def __init__(self, name: str, suggestion: str | None = None) -> None:
        hint = f"Did you mean {suggestion!r}?" if suggestion else "`edgeface people` lists them."
        super().__init__(f"Nobody here is called {name[:200]!r}. {hint}")
        self.name, self.suggestion = name[:200], suggestion


class NameTakenError(InputError):
    def __init__(self, name: str) -> None:
        super().__init__(f"There is already someone called {name!r}.")
        self.name = name


class ErasedMeanwhileError(EdgefaceError):
    def __init__(self, name: str) -> None:
        super().__init__(f"{name} was erased meanwhile, so nothing was kept.")
        self.name = name


class NotYoursError(InputError):
    """Someone tried to give back access that another party had taken away."""


class BusyError(EdgefaceError):
    def __init__(self) -> None:
        super().__init__("Another job is under way. `edgeface jobs` shows it, and can cancel it.")


class NotSavedError(EdgefaceError):
    """The disk is full, or cannot be written."""

    def __init__(self, path: Path, cause: object) -> None:
        super().__init__(
            f"Nothing has changed: cannot write {path} ({cause}). Until that is fixed, you can "
            "keep every face out with `edgeface suspend`, which needs no disk space."
        )
        self.cause = str(cause)


class ModelRefusedError(EdgefaceError):
    def __init__(self, cause: object) -> None:
        super().__init__(f"Nothing has changed, and the door keeps the model it had: {cause}")
        self.cause = str(cause)


class DamagedStoreError(EdgefaceError):
    def __init__(self, path: Path, cause: object) -> None:
        super().__init__(
            f"{path} is damaged ({cause}). `edgeface restore` repairs it from a "
            "backup. If you have no backup, see Damage in docs/reference/people.md."
        )
        self.cause = str(cause)
