"""A face-recognition door lock for the Raspberry Pi. See docs/reference/api.md for these names."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from edgeface.errors import EdgefaceError, InputError

if TYPE_CHECKING:
    from edgeface.api import identify, load
    from edgeface.recognition.identity import Identifier, Verdict
    from edgeface.training.pipeline import Training, train

__all__ = [
    "EdgefaceError",
    "Identifier",
    "InputError",
    "Training",
    "Verdict",
    "identify",
    "load",
    "train",
]

# Imported on first use, so that `edgeface lock` does not wait for Numba.
_HOMES = {
    "identify": "api",
    "load": "api",
    "Identifier": "recognition.identity",
    "Verdict": "recognition.identity",
    "Training": "training.pipeline",
    "train": "training.pipeline",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
