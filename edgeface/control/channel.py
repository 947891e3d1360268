"""The protocol of the daemon's socket and of ssh: a JSON line, then any bytes that it announces.

A conversation is one request, and answers until `end` or `error`. Those two keys are the
protocol's own, as are `size` and `sha256`.
"""

import hashlib
import json
from collections.abc import Iterator
from typing import IO, Any

from edgeface.errors import EdgefaceError, InputError

type Message = dict[str, Any]

VERSION = 2
GREETING = b"edgeface remote, version "
LONGEST_LINE = 1 << 20
LARGEST_FILE = 256 << 20
MOST_BANNER_LINES = 1000


class HungUpError(EdgefaceError):
    """The other end has gone."""

    def __init__(self) -> None:
        super().__init__("The connection ended early.")


def sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


class Channel:
    def __init__(self, incoming: IO[bytes], outgoing: IO[bytes]) -> None:
        self._incoming, self._outgoing = incoming, outgoing

    def greet(self) -> None:
        self._write(b"\n%s%d\n" % (GREETING, VERSION))

    def await_greeting(self) -> None:
        """Passes over whatever the remote user's shell prints first."""
        for _ in range(MOST_BANNER_LINES):
            line = self._read_line()
            if line == b"%s%d\n" % (GREETING, VERSION):
                return
            if line.startswith(GREETING):
                raise EdgefaceError(_which_to_upgrade(line.removeprefix(GREETING).strip()))
        raise HungUpError

    def send(self, message: Message, content: bytes | None = None) -> None:
        if content is not None:
            message = message | {"size": len(content), "sha256": sha256(content)}
        self._write(json.dumps(message).encode() + b"\n")
        if content:
            self._write(content)

    def send_end(self) -> None:
        self.send({"end": True})

    def send_error(self, error: Exception) -> None:
        self.send({"error": str(error), "exit_status": getattr(error, "exit_status", 1)})

    def receive(self) -> tuple[Message, bytes]:
        """The next message with its bytes, verified. The other end's error is raised here."""
        try:
            message = json.loads(self._read_line())
            size = message.get("size", 0)
            if not 0 <= size <= LARGEST_FILE:
                raise EdgefaceError(f"A file is over the limit of {LARGEST_FILE >> 20} MB.")
            content = self._incoming.read(size)
        except (ValueError, TypeError, AttributeError, RecursionError) as error:
            raise EdgefaceError("The other end sent something that is not edgeface's.") from error
        if len(content) < size:
            raise HungUpError
        if "size" in message and sha256(content) != message.get("sha256"):
            raise EdgefaceError("A file was damaged on the way, and has not been used. Try again.")
        if "error" in message:
            kind = InputError if message.get("exit_status") == 2 else EdgefaceError
            raise kind(message["error"])
        return message, content

    def answers(self) -> Iterator[tuple[Message, bytes]]:
        """Each message until the other end says that it has finished."""
        while "end" not in (received := self.receive())[0]:
            yield received

    def _read_line(self) -> bytes:
        if line := self._incoming.readline(LONGEST_LINE):
            return line
        raise HungUpError

    def _write(self, content: bytes) -> None:
        try:
            self._outgoing.write(content)
            self._outgoing.flush()
        except ConnectionError as error:
            raise HungUpError from error


def _which_to_upgrade(version: bytes) -> str:
    if version.isdigit() and int(version) < VERSION:
        return (
            "The door runs an older release of edgeface than this machine, and nothing has "
            "changed on it. Upgrade it: in its checkout, `git pull && sudo deploy/install.sh`."
        )
    return "The door runs a later release of edgeface than this machine. Upgrade this machine's."
