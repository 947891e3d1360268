"""The daemon's end of its socket, which only its own user can open."""

import logging
import socket
import socketserver
import threading
import time
from collections.abc import Callable, Generator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from edgeface.control.channel import Channel, HungUpError, Message

log = logging.getLogger(__name__)

type Reply = Message | tuple[Message, bytes] | Callable[[Channel], None]
"""A function sends its own replies, as it works."""

type Answerer = Callable[[Message], Generator[Reply]]

CALLER_SECONDS = 2.0  # for a caller to send its request, or to take an answer
POLL_SECONDS = 0.5  # a pause after a failed accept(), which would otherwise spin
MOST_CALLERS = 16  # a flood of callers must not use up the daemon's threads or descriptors


class ControlServer(socketserver.ThreadingUnixStreamServer):
    """It starts serving at once. The caller must be the state folder's only daemon."""

    daemon_threads = True
    request_queue_size = 64

    def __init__(self, path: Path, answer: Answerer) -> None:
        self.answer = answer
        self._path = path
        self._callers = threading.BoundedSemaphore(MOST_CALLERS)
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.unlink(missing_ok=True)  # left by a crash
        super().__init__(str(path), _Conversation)
        self._closing = False
        threading.Thread(target=self._keep_serving, name="control", daemon=True).start()

    def server_activate(self) -> None:
        self._path.chmod(0o600)  # before listen(), so that nobody can connect in between
        super().server_activate()

    def get_request(self) -> tuple[socket.socket, Any]:
        self._callers.acquire()
        try:
            return super().get_request()
        except OSError as error:  # socketserver tries again
            self._callers.release()
            if not self._closing:
                log.error("the control socket cannot take a caller: %s", error)
                time.sleep(POLL_SECONDS)
            raise

    def close_request(self, request: Any) -> None:
        super().close_request(request)
        self._callers.release()

    def close(self) -> None:
        self._closing = True
        self._path.unlink(missing_ok=True)
        self.socket.shutdown(socket.SHUT_RDWR)  # wakes the thread, which closes the socket

    def _keep_serving(self) -> None:
        with self:
            while not self._closing:
                self.handle_request()


class _Conversation(socketserver.StreamRequestHandler):
    server: ControlServer
    timeout = CALLER_SECONDS

    def handle(self) -> None:
        channel = Channel(self.rfile, self.wfile)  # type: ignore[arg-type]
        with suppress(HungUpError, TimeoutError):
            try:
                with closing(self.server.answer(channel.receive()[0])) as replies:
                    for reply in replies:
                        if callable(reply):
                            reply(channel)
                        else:
                            channel.send(*reply if isinstance(reply, tuple) else [reply])
                channel.send_end()
            except Exception as error:
                channel.send_error(error)
