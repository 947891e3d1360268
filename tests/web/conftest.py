import re

import pytest

from edgeface.web.app import make_app
from edgeface.web.certificate import make_certificate
from edgeface.web.guards import csrf_token
from edgeface.web.limits import RateLimit
from edgeface.web.phones import Phones
from edgeface.web.site import Site
from rig.door import wait_until

ADDRESS = "https://localhost:8443"


class Client:
    """A browser without the browser."""

    def __init__(self, app):
        self.http = app.test_client()

    def get(self, path, **options):
        return self.http.get(path, base_url=ADDRESS, **options)

    def send(self, path, method="POST", **options):
        return self.http.open(path, method=method, base_url=ADDRESS, **options)

    def post(self, path, **fields):
        return self.send(path, data={"csrf": self.csrf, **fields})

    def finish(self, started):
        """The page of a job, once it has ended."""
        assert started.status_code == 303, started.text
        wait_until(lambda: self.get(f"{started.location}/step").json.get("ended"))
        return self.get(started.location).text

    @property
    def token(self):
        return self.http.get_cookie("__Host-edgeface-8443").value

    @property
    def csrf(self):
        return csrf_token(self.token)

    @property
    def is_paired(self):
        return self.get("/").status_code == 200

    def invitation(self, **fields):
        return re.search(r"/pair/[\w-]+", self.post("/phones/invite", **fields).text)[0]


@pytest.fixture
def site(house):
    make_certificate(house.owner.config)
    site = Site(house.owner.config)
    # Some tests walk every address, which is faster than a phone may.
    site.limits.changing = site.limits.unpaired = RateLimit(burst=10_000, per_second=0)
    return site


@pytest.fixture
def app(site):
    return make_app(site)


@pytest.fixture
def stranger(app):
    return Client(app)


@pytest.fixture
def pair(app, house):
    def pair(name="Hall phone", person=None, link=None, role=None):
        client = Client(app)
        link = link or f"/pair/{Phones(house.owner).invite(person, role=role)}"
        assert client.send(link, data={"name": name}).status_code == 303
        return client

    return pair


@pytest.fixture
def phone(pair):
    return pair()
