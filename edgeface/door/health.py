"""Checks that the daemon is healthy, and tells systemd so."""

import os
import resource
import socket
import time
from contextlib import suppress

from edgeface.errors import EdgefaceError

SPARE_DESCRIPTORS = 16  # enough for the audit log to record the end
COUNTING_SECONDS = 2.0


def notify(message: str) -> None:
    """Send `READY=1`, `WATCHDOG=1` or the like, without ever waiting, if there is a systemd."""
    address = os.environ.get("NOTIFY_SOCKET")
    if not address:
        return
    if address.startswith("@"):
        address = "\0" + address[1:]
    # A message that is lost is a missed heartbeat, which systemd deals with.
    with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
        channel.setblocking(False)
        channel.sendto(message.encode(), address)


def check_descriptors() -> None:
    """Raise if file descriptors run out. The lock would still open, but nothing be logged."""
    limit, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    try:
        used = len(os.listdir("/dev/fd"))  # noqa: PTH208
    except OSError:
        used = limit
    if 0 <= limit < used + SPARE_DESCRIPTORS:
        raise EdgefaceError(
            f"This process has run out of file descriptors ({used} of {limit}). Start edgeface "
            "again; the service does so by itself."
        )


class FrameRate:
    def __init__(self) -> None:
        self.per_second = 0.0
        self.frames = self._skipped = 0
        self._since = time.monotonic()

    def update(self, skipped: int) -> None:
        """`skipped` counts all the frames so far that the feed did not hand over."""
        self.frames, self._skipped = self.frames + skipped - self._skipped, skipped
        elapsed = time.monotonic() - self._since
        if elapsed >= COUNTING_SECONDS or (self.frames and not self.per_second):
            self.per_second = self.frames / elapsed
            self.frames, self._since = 0, self._since + elapsed
