"""Makes a damaged or unwritable Numba cache cost a recompile and no more.

Left to itself, Numba raises on a file that a power cut has emptied, on a full disk and on a
read-only one, and it runs machine code that an SD card has garbled.
"""

import zlib
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

SEAL = b"edgeface-crc32:"


@cache
def tolerate_damage() -> None:
    """Call this before importing a module that has kernels."""
    from numba.core import caching
    from numba.core.dispatcher import Dispatcher

    class SealedFiles(caching.IndexDataCacheFile):
        """Files end in a checksum. Pickle ignores it, so other processes share the cache."""

        def save(self, key: Any, data: Any) -> None:
            try:
                super().save(key, data)
            except OSError:
                with suppress(OSError):  # it may now point at an older kernel's code
                    Path(self._index_path).unlink()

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

    class OptionalCache(caching.FunctionCache):
        def save_overload(self, signature: Any, data: Any) -> None:
            with suppress(OSError):
                super().save_overload(signature, data)

    def enable_caching(kernel: Any) -> None:
        with suppress(RuntimeError):  # no folder can be written to
            kernel._cache = OptionalCache(kernel.py_func)

    caching.IndexDataCacheFile = SealedFiles  # type: ignore[misc]
    Dispatcher.enable_caching = enable_caching  # type: ignore[method-assign, assignment]


def _checksum(body: bytes) -> bytes:
    return b"%08x" % zlib.crc32(body)
