"""A notification service on loopback. It takes JSON, as Apprise's `json://` and ntfy send it."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from rig.door import PATIENCE, wait_until

SECRET = "s3cret-t0ken"


class Inbox:
    def __init__(self):
        self.messages = []
        self.attempts = 0
        self.status = 200
        self.takes_pictures = True
        self.answering = threading.Event()
        """While this is clear, each request hangs."""

        self.answering.set()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _handler_for(self))
        self.port = self._server.server_port
        self.url = f"json://127.0.0.1:{self.port}/{SECRET}?rto={PATIENCE}"
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()

    @property
    def texts(self):
        return [message["message"] for message in self.messages]

    def expect(self, words):
        """The first message that has these words."""
        return wait_until(lambda: next((m for m in self.messages if words in m["message"]), None))

    def close(self):
        self.answering.set()
        self._server.shutdown()
        self._server.server_close()


def _handler_for(inbox):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            inbox.attempts += 1
            inbox.answering.wait(PATIENCE)
            is_too_large = message.get("attachments") and not inbox.takes_pictures
            if (status := 413 if is_too_large else inbox.status) == 200:
                inbox.messages.append(message)
            with suppress(OSError):  # the sender may have been ended meanwhile
                self.send_response(status)
                self.send_header("Content-Length", "0")
                self.end_headers()

        def log_message(self, *_):
            pass

    return Handler
