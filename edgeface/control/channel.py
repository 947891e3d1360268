"""The protocol of the daemon's socket and of ssh: a JSON line, then any bytes that it announces.

A conversation is one request, and answers until `end` or `error`. Those two keys are the
protocol's own, as are `size` and `sha256`.
"""

import base64
import hashlib
import json
from collections.abc import Iterator
from typing import IO, Any

from edgeface.errors import EdgefaceError

type Message = dict[str, Any]

VERSION = 3
GREETING = b"edgeface remote, version "
LONGEST_LINE = 1 << 20
LARGEST_FILE = 256 << 20
MOST_BANNER_LINES = 1000


class HungUpError(EdgefaceError):
    """The other end has gone."""

    def __init__(self) -> None:
        super().__init__("The connection ended early.")


class PassedOSError(EdgefaceError):
    """An OSError of another process. Its number is kept, so that the site can explain it."""

    def __init__(self, error: OSError) -> None:
        super().__init__(str(error))
        self.errno = error.errno


def sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def pack(value: Any) -> bytes:
    """JSON that may hold bytes. Anything else that JSON lacks, such as a path, becomes text."""

    def plain(each: object) -> object:
        return {"base64": base64.b64encode(each).decode()} if isinstance(each, bytes) else str(each)

    return json.dumps(value, default=plain).encode()


def unpack(content: bytes) -> Any:
    def restore(table: Message) -> object:
        return base64.b64decode(table["base64"]) if table.keys() == {"base64"} else table

    return json.loads(content, object_hook=restore)


def pack_error(error: Exception) -> bytes:
    if isinstance(error, OSError):
        error = PassedOSError(error)
    kinds = [kind.__name__ for kind in type(error).__mro__]
    return pack({"text": str(error), "kinds": kinds, "attributes": vars(error)})


def unpack_error(content: bytes) -> EdgefaceError:
    """Rebuild an error with its attributes. An unknown type becomes its nearest known parent."""
    known = [EdgefaceError]
    for kind in known:
        known += kind.__subclasses__()
    by_name = {kind.__name__: kind for kind in known if kind is not HungUpError}
    try:
        said = unpack(content)
        kind = next(filter(None, map(by_name.get, said["kinds"])), EdgefaceError)
        error = kind.__new__(kind, str(said["text"]))
        vars(error).update(said["attributes"])
    except (ValueError, LookupError, TypeError, RecursionError):
        return EdgefaceError("The other end failed, and sent something that is not edgeface's.")
    return error


class Channel:
    def __init__(self, incoming: IO[bytes], outgoing: IO[bytes]) -> None:
        self._incoming, self._outgoing = incoming, outgoing

    def greet(self) -> None:
        self._write(b"\n%s%d\n" % (GREETING, VERSION))

    def await_greeting(self) -> None:
        """Skips whatever the remote user's shell prints first."""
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
        self._write(json.dumps(message, default=str).encode() + b"\n")
        if content:
            self._write(content)

    def send_end(self) -> None:
        self.send({"end": True})

    def send_error(self, error: Exception) -> None:
        self.send({"error": True}, pack_error(error))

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
            raise unpack_error(content)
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
    return "The door runs a later release of edgeface than this machine. Upgrade it here too."
