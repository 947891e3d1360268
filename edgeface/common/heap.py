"""Keeps the process from holding on to memory that it no longer needs."""

import ctypes
import mmap
from contextlib import suppress
from pathlib import Path

_M_ARENA_MAX = -8


def share_one_heap() -> None:
    """Make all threads share one heap. Otherwise memory that one thread frees is of no use to the
    others."""
    with suppress(AttributeError):  # the C library is not glibc
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)


def return_memory() -> None:
    """Give freed memory back to the system. Otherwise glibc keeps the tens of MB that a job
    used."""
    with suppress(AttributeError):
        ctypes.CDLL(None).malloc_trim(0)
    _release_compiler()


def _release_compiler() -> None:
    """Drop LLVM's code from memory, as it is not used once the kernels have loaded.

    If it is needed again, the system reads it back from its file.
    """
    with suppress(OSError):  # not Linux
        for mapping in Path("/proc/self/maps").read_text(errors="replace").splitlines():
            span, rights, *_ = mapping.split()
            if rights == "r-xp" and mapping.endswith("/libllvmlite.so"):
                start, end = (int(address, 16) for address in span.split("-"))
                size = ctypes.c_size_t(end - start)
                ctypes.CDLL(None).madvise(ctypes.c_void_p(start), size, mmap.MADV_DONTNEED)
