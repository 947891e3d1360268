"""`edgeface web` as a process, over TLS, beside the real daemon."""

import hashlib
import http.client
import socket
import ssl
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from edgeface.config.address import is_ours, site_url
from edgeface.config.web import WebSettings
from edgeface.demo.live import free_port
from edgeface.web.server import SILENT_SECONDS, THREADS
from rig.site import pairing, serving


def connect(door, port):
    trusting = ssl.create_default_context(cafile=door.state / "web" / "tls.pem")
    return http.client.HTTPSConnection("127.0.0.1", port, context=trusting, timeout=SILENT_SECONDS)


def ask(connection, method, path, **headers):
    connection.request(method, path, headers=headers)
    answer = connection.getresponse()
    return answer, answer.read().decode()


def test_the_site_serves_over_tls_and_the_lock_does_not_need_it(door):
    door.configure(tables=f'[web]\nhost = "127.0.0.1"\nport = {(port := free_port())}')
    door.start()
    with serving(door.config) as site, ExitStack() as held:
        link = pairing(door.config)
        assert link["url"].startswith(f"https://127.0.0.1:{port}/pair/")
        for _ in range(2 * THREADS):  # as browsers open them, ahead of need
            held.enter_context(socket.create_connection(("127.0.0.1", port)))
        phone = connect(door, port)
        paired, _ = ask(phone, "POST", urlsplit(link["url"]).path)
        shown = hashlib.sha256(phone.sock.getpeercert(binary_form=True)).digest()
        assert shown.hex(":").upper() == link["fingerprint"]

        cookie = paired.headers["Set-Cookie"].partition(";")[0]
        assert "Locked and watching" in ask(phone, "GET", "/", Cookie=cookie)[1]
        for path in ("/people", "/visits", "/door", "/phones"):
            assert ask(phone, "GET", path, Cookie=cookie)[0].status == 200
        assert "numpy" not in Path(f"/proc/{site.pid}/maps").read_text()

        plain = http.client.HTTPConnection("127.0.0.1", port)
        assert "Put https://" in ask(plain, "GET", "/", Cookie=cookie)[1]

        # The answer comes though the body never does.
        huge = {"Content-Length": str(1 << 30)}
        assert ask(connect(door, port), "POST", "/people/add", **huge)[0].status == 401

        flood = connect(door, port)
        assert 429 in {ask(flood, "GET", "/")[0].status for _ in range(400)}
        site.kill()
        assert door.visit("Ana")["event"] == "granted"


def test_a_port_in_use_or_a_bad_certificate_is_named(cli, house):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        web = (
            f'state_folder = "state"\n[web]\nhost = "127.0.0.1"\nport = {taken.getsockname()[1]}\n'
        )
        house.config.write_text(web + "plain_http = true")
        assert "cannot listen" in cli("web", "--config", house.config).err
    house.config.write_text(web + 'certificate = "edgeface.toml"\nkey = "edgeface.toml"')
    assert "cannot be used" in cli("web", "--config", house.config).err
    assert "holds no certificate" in cli("pair", "--config", house.config).err


def test_plain_http_is_for_loopback_alone(cli, house):
    house.config.write_text('state_folder = "state"\n[web]\nplain_http = true')
    for command in ("web", "pair"):
        assert "plain_http needs host" in cli(command, "--config", house.config).err


@pytest.mark.parametrize(
    ("settings", "url"),
    [
        ({"host": "::1"}, "https://[::1]:8443"),
        ({"names": ["Door.home.arpa"], "port": 9000}, "https://Door.home.arpa:9000"),
        ({"host": "localhost", "plain_http": True}, "http://localhost:8443"),
        ({"host": "localhost", "plain_http": True, "names": ["a.example"]}, "https://a.example"),
    ],
)
def test_the_link_leads_to_a_name_that_the_site_answers_to(settings, url):
    assert site_url(WebSettings(**settings)) == url
    assert is_ours(urlsplit(url).netloc, WebSettings(**settings))


def test_by_default_the_link_has_one_of_this_machine_s_addresses():
    address = urlsplit(site_url(WebSettings()))
    assert address.hostname != "0.0.0.0" and is_ours(address.netloc, WebSettings())
