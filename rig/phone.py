"""A paired phone without a browser, which reaches the site's real process over TLS."""

import http.client
import json
import secrets
import ssl
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlencode, urlsplit

from edgeface.web.guards import csrf_token
from rig.door import PATIENCE, wait_until
from rig.site import pairing


class Page(NamedTuple):
    status: int
    location: str | None
    content: bytes

    @property
    def text(self):
        return self.content.decode()


class Phone:
    def __init__(self, door, *options):
        """`options` are those of `edgeface pair`."""
        link = urlsplit(pairing(door.config, *options)["url"])
        self._port, self._cookie = link.port, ""
        self._trust = ssl.create_default_context(cafile=door.state / "web" / "tls.pem")
        assert self._ask("POST", link.path).status == 303

    def get(self, path):
        return self._ask("GET", path)

    def post(self, path, **fields):
        body = urlencode(fields | {"csrf": self._csrf}, doseq=True)
        return self._ask("POST", path, body, "application/x-www-form-urlencoded")

    def upload(self, path, files: list[Path], **fields):
        boundary = secrets.token_hex(16)
        parts = [(f'name="{key}"', text.encode()) for key, text in fields.items()]
        parts.insert(0, ('name="csrf"', self._csrf.encode()))
        parts += [(f'name="photos"; filename="{f.name}"', f.read_bytes()) for f in files]
        body = b"".join(
            f"--{boundary}\r\nContent-Disposition: form-data; {label}\r\n\r\n".encode()
            + content
            + b"\r\n"
            for label, content in parts
        )
        body += f"--{boundary}--\r\n".encode()
        return self._ask("POST", path, body, f"multipart/form-data; boundary={boundary}")

    def wait_for_job(self, started):
        """The text of the job's page, once the job has ended."""
        assert started.status == 303, started.text
        wait_until(lambda: json.loads(self.get(f"{started.location}/step").text).get("ended"))
        return self.get(started.location).text

    @property
    def _csrf(self):
        return csrf_token(self._cookie.partition("=")[2])

    def _ask(self, method, path, body=None, kind="text/plain"):
        """Asks again while the site says that this phone is asking too often."""

        def ask():
            site = http.client.HTTPSConnection(
                "127.0.0.1", self._port, context=self._trust, timeout=PATIENCE
            )
            try:
                site.request(method, path, body, {"Cookie": self._cookie, "Content-Type": kind})
                answer = site.getresponse()
                self._cookie = self._cookie or answer.headers["Set-Cookie"].partition(";")[0]
                page = Page(answer.status, answer.headers["Location"], answer.read())
            finally:
                site.close()
            return page if page.status != http.HTTPStatus.TOO_MANY_REQUESTS else None

        return wait_until(ask)
