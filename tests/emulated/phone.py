"""A phone that reaches the emulated door's site through a tunnel on loopback."""

import http.client
import ssl
from contextlib import closing
from urllib.parse import urlencode

from edgeface.demo.live import free_port
from edgeface.web.guards import csrf_token
from tests.emulated.machine import PATIENCE

SITE_PORT = 8443


class EmulatedPhone:
    def __init__(self, vm, token=""):
        self._vm, self._token = vm, token

    def get(self, path):
        """The status and the text of the answer."""
        return self._ask("GET", path)

    def post(self, path, **fields):
        return self._ask("POST", path, urlencode(fields | {"csrf": csrf_token(self._token)}))

    def _ask(self, method, path, body=None):
        vm, port = self._vm, free_port()
        vm.wait_until(lambda: vm.succeeds(f"exec 3<>/dev/tcp/127.0.0.1/{SITE_PORT}"))
        trust = ssl.create_default_context(cadata=self._authority())
        trust.check_hostname = False  # the certificate names the guest's own address
        site = http.client.HTTPSConnection("127.0.0.1", port, context=trust, timeout=PATIENCE)
        headers = {
            "Cookie": f"__Host-edgeface-{SITE_PORT}={self._token}",
            "Content-Type": "application/x-www-form-urlencoded",
        }
        with vm.reached_at(port, SITE_PORT), closing(site):
            site.request(method, path, body, headers)
            answer = site.getresponse()
            if cookie := answer.headers["Set-Cookie"]:
                self._token = cookie.partition(";")[0].partition("=")[2]
            return answer.status, answer.read().decode()

    def _authority(self):
        return self._vm.sh("sed '/BEGIN.*KEY/,$d' /var/lib/edgeface/web/tls.pem")
