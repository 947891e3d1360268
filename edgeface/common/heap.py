"""Keeps the process from holding on to memory that it no longer needs."""

import ctypes
import mmap
from contextlib import suppress
from pathlib import Path

_M_ARENA_MAX = -8


def share_one_heap() -> None:
    """Or glibc gives each thread its own, and what one frees is of no use to the others."""
    with suppress(AttributeError):  # another C library
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)


def return_memory() -> None:
    """Or glibc keeps what pictures and networks took, tens of MB, while the daemon runs."""
    with suppress(AttributeError):
        ctypes.CDLL(None).malloc_trim(0)
    _release_compiler()


def _release_compiler() -> None:
    """Let go of the pages of LLVM's code, which is idle once the kernels have loaded.

    They come back from its file if it is used again.
    """
    with suppress(OSError):  # not Linux
        for mapping in Path("/proc/self/maps").read_text(errors="replace").splitlines():
            span, rights, *_ = mapping.split()
            if rights == "r-xp" and mapping.endswith("/libllvmlite.so"):
                start, end = (int(address, 16) for address in span.split("-"))
                size = ctypes.c_size_t(end - start)
                ctypes.CDLL(None).madvise(ctypes.c_void_p(start), size, mmap.MADV_DONTNEED)
