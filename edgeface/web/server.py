"""`edgeface web`: the site in a small threaded server, which idle connections cannot block."""

import ctypes
import logging
import signal
import socket
import ssl
from contextlib import suppress
from typing import Any

from cheroot.server import HTTPConnection, HTTPRequest
from cheroot.ssl.builtin import BuiltinSSLAdapter
from cheroot.wsgi import Server

from edgeface.common.heap import return_memory, share_one_heap
from edgeface.config.address import site_url
from edgeface.config.settings import Config
from edgeface.errors import EdgefaceError, InputError
from edgeface.people.owner import Owner
from edgeface.web import tasks
from edgeface.web.app import make_app
from edgeface.web.certificate import (
    certificate_files,
    is_made_here,
    needs_making,
    renew,
    year_in_use,
)
from edgeface.web.child import Child
from edgeface.web.limits import LARGEST_FORM
from edgeface.web.site import Site

log = logging.getLogger(__name__)

THREADS = 8
SILENT_SECONDS = 10  # after which a connection is dropped
MOST_IDLE_CONNECTIONS = 64
LARGEST_HEADERS = 16 << 10
_NOT_PLAIN = b"HTTP/1.0 400 Bad Request\r\n\r\nPut https:// before this address.\n"
_M_MMAP_THRESHOLD = -3  # of glibc's malloc.h


class _Request(HTTPRequest):
    def send_headers(self) -> None:
        # Cheroot would read the body of a refused request into memory, however large.
        if self.chunked_read or getattr(self.rfile, "remaining", 0) > LARGEST_FORM:
            self.close_connection = True
        super().send_headers()


class _Connection(HTTPConnection):
    RequestHandlerClass = _Request
    is_new = True

    def communicate(self) -> bool:
        if isinstance(self.socket, ssl.SSLSocket) and not self.socket.version():
            try:
                if socket.socket.recv(self.socket, 1, socket.MSG_PEEK).isalpha():
                    socket.socket.recv(self.socket, LARGEST_HEADERS)
                    socket.socket.sendall(self.socket, _NOT_PLAIN)
                    return False
                self.socket.do_handshake()
            except OSError:  # as when a browser has not been told to trust the certificate yet
                return False
        return bool(super().communicate())

    def close(self) -> None:
        super().close()
        # If a phone left in the middle of an answer, Python would later log a traceback for it.
        with suppress(OSError):
            self.wfile.close()
        return_memory()  # the phone has gone, so the site may now be idle for a long time


class _Tls(BuiltinSSLAdapter):
    def __init__(self, config: Config) -> None:
        self._config, self._year = config, year_in_use()
        if is_made_here(config):
            try:
                renew(config)
            except OSError as error:  # last year's certificate is valid for another year
                log.error("The site's certificate could not be renewed: %s", error)
        certificate, key = certificate_files(config)
        super().__init__(str(certificate), str(key), private_key_password=b"")

    def wrap(self, sock: socket.socket) -> tuple[ssl.SSLSocket, dict[str, str]]:
        """A worker does the handshake later, so that a slow caller cannot block new connections."""
        if self._year != year_in_use():
            self._year = year_in_use()
            try:
                self.context = _Tls(self._config).context
            except (EdgefaceError, OSError) as error:
                log.error("The site keeps the certificate that it has: %s", error)
        return self.context.wrap_socket(sock, server_side=True, do_handshake_on_connect=False), {}


class WebServer(Server):
    ConnectionClass = _Connection
    max_request_header_size = LARGEST_HEADERS
    keep_alive_conn_limit = MOST_IDLE_CONNECTIONS

    def process_conn(self, conn: Any) -> None:
        if conn.is_new:  # it gets a worker only once it has sent something
            conn.is_new = False
            self.put_conn(conn)
        else:
            super().process_conn(conn)

    def error_log(self, msg: str = "", level: int = logging.INFO, traceback: bool = False) -> None:
        log.log(level if level >= logging.ERROR else logging.DEBUG, msg, exc_info=traceback)


def listen(site: Site) -> WebServer:
    """Returns a server that is bound to its port. Its `serve()` answers until `stop()`."""
    web = site.config.settings.web
    server = WebServer(
        (web.host, web.port),
        make_app(site),
        THREADS,
        server_name="edgeface",
        request_queue_size=MOST_IDLE_CONNECTIONS,
        timeout=SILENT_SECONDS,
    )
    if not web.plain_http:
        server.ssl_adapter = _tls(site.config)
    try:
        server.prepare()
    except OSError as error:
        raise EdgefaceError(
            f"The site cannot listen on {web.host}, port {web.port}. It may be running already; "
            f"if not, set another host or port under [web] in the config. ({error})"
        ) from error
    return server


def serve_until_stopped(config: Config) -> None:
    logging.basicConfig(format="edgeface: %(message)s")
    share_one_heap()
    with suppress(AttributeError):  # large blocks then go back to the system when they are freed
        ctypes.CDLL(None).mallopt(_M_MMAP_THRESHOLD, 128 << 10)
    server = listen(site := Site(config))
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        url = site_url(config.settings.web)
        print(f"The site is at {url}. `edgeface pair` pairs a phone.", flush=True)
        server.serve()
    except KeyboardInterrupt:
        pass
    finally:
        if job := site.jobs.running:
            job.cancel()
        server.stop()


def _tls(config: Config) -> _Tls:
    if needs_making(config):
        Child(Owner(config), tasks.make_certificate).result()
    certificate, key = certificate_files(config)
    try:
        return _Tls(config)
    except OSError as error:
        remedy = "Delete it" if certificate == key else "Give a PEM pair, with no passphrase,"
        raise InputError(
            f"The certificate {certificate} or its key cannot be used ({error}). {remedy} and "
            "start again."
        ) from error
