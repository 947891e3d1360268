"""The decorator of every kernel: a damaged or unwritable cache costs a recompile and no more.

Left to itself, Numba raises on a file that a power cut has emptied, on a full disk and on a
read-only one, and it runs machine code that an SD card has garbled. This is the only module that
touches Numba's private classes, so run its tests on each new release of Numba.
"""

import sys
import zlib
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any

from numba import njit
from numba.core import caching

SEAL = b"edgeface-crc32:"


def _avoid_loading_scipy() -> None:
    """Where it can, Numba loads SciPy's BLAS for `np.convolve`: 15 MB that no kernel uses."""
    if "scipy.linalg" not in sys.modules:
        sys.modules["scipy.linalg"] = None  # type: ignore[assignment]
        try:
            import_module("numba.np.arraymath")
        finally:
            del sys.modules["scipy.linalg"]


def kernel(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """`numba.njit` with these options, and a cache that tolerates damage."""

    def decorate(function: Callable[..., Any]) -> Any:
        compiled = njit(**options)(function)
        with suppress(RuntimeError):  # no folder can be written to
            compiled._cache = _OptionalCache(function)
        return compiled

    return decorate


class _SealedFiles(caching.IndexDataCacheFile):
    """Each file ends in a checksum, which pickle ignores, and says which kernel it holds."""

    def save(self, key: Any, data: Any) -> None:
        super().save(key, (self._source_stamp, key, data))

    def load(self, key: Any) -> Any:
        # While another process saves, the index can point at the code of a different kernel.
        match super().load(key):
            case stamp, saved_key, data if (stamp, saved_key) == (self._source_stamp, key):
                return data
        return None

    def _load_index(self) -> dict[Any, str]:
        try:
            return super()._load_index()
        except Exception:
            return {}

    def _load_data(self, name: str) -> Any:
        body, seal, digits = Path(self._data_path(name)).read_bytes().rpartition(SEAL)
        if seal and digits != _checksum(body):
            return None
        try:
            return super()._load_data(name)
        except Exception:
            return None

    def _dump(self, content: Any) -> bytes:
        body = super()._dump(content)
        return body + SEAL + _checksum(body)


class _OptionalCache(caching.FunctionCache):
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file.__class__ = _SealedFiles

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        _avoid_loading_scipy()  # not on import: it takes 6 MB, and a deploy runs no kernel
        return super().load_overload(signature, target_context)

    def save_overload(self, signature: Any, data: Any) -> None:
        with suppress(OSError):
            super().save_overload(signature, data)


def _checksum(body: bytes) -> bytes:
    return b"%08x" % zlib.crc32(body)
