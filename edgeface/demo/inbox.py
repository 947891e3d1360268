"""A notification service on this machine, which prints each message that the demo's door sends."""

import json
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@contextmanager
def printing_notifications(say: Callable[[str], None]) -> Iterator[str]:
    """Yields the service's URL, as Apprise writes it."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            sent = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            say(f"Notification: {' '.join(sent['message'].split())}")
            self.send_response(200)
            self.end_headers()

        def log_message(self, *_: object) -> None:
            """The message itself is printed instead."""

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"json://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
