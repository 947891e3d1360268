"""A timer that kills this process if it is frozen when the door should relock.

A frozen process cannot relock, and systemd's watchdog takes many seconds. The kernel's SIGKILL
reaches even a stopped process. Its death releases the pin, and systemd then runs `edgeface lock`.
"""

import ctypes
import math
import os
import signal
import time

GRACE_SECONDS = 0.6  # so that `edgeface lock` can still finish within a second
_SIGEV_SIGNAL = 0


class _SignalEvent(ctypes.Structure):
    """Linux's `struct sigevent`."""

    _fields_ = (
        ("value", ctypes.c_void_p),
        ("number", ctypes.c_int),
        ("kind", ctypes.c_int),
        ("unused", ctypes.c_byte * 64),
    )


class Deadman:
    def __init__(self, grace: float = GRACE_SECONDS) -> None:
        self._grace = grace
        self._system = ctypes.CDLL("librt.so.1", use_errno=True)
        self._timer = ctypes.c_void_p()
        kill = _SignalEvent(number=signal.SIGKILL, kind=_SIGEV_SIGNAL)
        self._call("create", time.CLOCK_MONOTONIC, ctypes.byref(kill), ctypes.byref(self._timer))

    def expect_within(self, seconds: float) -> None:
        """Kill the process unless this is called again within `seconds`. Infinity stops the
        timer."""
        delay = 0 if math.isinf(seconds) else max(0, seconds) + self._grace
        once = (ctypes.c_long * 4)(0, 0, *divmod(round(delay * 1e9), 10**9))  # struct itimerspec
        self._call("settime", self._timer, 0, once, None)

    def _call(self, function: str, *arguments: object) -> None:
        if getattr(self._system, f"timer_{function}")(*arguments):
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
