"""A phone trusts the door once, and that trust is good for nothing else."""

import socket
import ssl
import threading
from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509
from cryptography.hazmat.primitives.serialization import load_pem_private_key

from edgeface.config.web import WebSettings
from edgeface.demo.live import free_port
from edgeface.web import certificate
from edgeface.web.authority import sign_series
from edgeface.web.server import listen
from edgeface.web.site import Site
from tests.houses import House


def set_date(monkeypatch, now):
    monkeypatch.setattr(certificate, "datetime", type("Clock", (), {"now": lambda _: now}))


def test_each_day_has_a_certificate_that_a_phone_accepts(monkeypatch):
    series = sign_series(WebSettings(host="127.0.0.1"))
    for days in range(0, 365 * certificate.YEARS, 29):
        set_date(monkeypatch, now := certificate.FIRST_DAY + timedelta(days))
        shown = x509.load_pem_x509_certificate(
            series.certificates[certificate.year_in_use()].encode()
        )
        first, last = shown.not_valid_before_utc, shown.not_valid_after_utc
        assert first <= now < last - timedelta(365) and last - first < timedelta(825)


@pytest.mark.parametrize("names", [(), ("door.example",)])
def test_the_authority_is_limited_to_the_door_and_its_key_is_not_kept(names):
    series = sign_series(WebSettings(host="127.0.0.1", names=names))
    authority = x509.load_pem_x509_certificate(series.authority.encode())
    limits = authority.extensions.get_extension_for_class(x509.NameConstraints)
    permitted = {str(name.value) for name in limits.value.permitted_subtrees}
    assert permitted == {f"{socket.gethostname()}.local", *(names or ["127.0.0.1/32"])}
    assert limits.critical and bool(limits.value.excluded_subtrees) == bool(names)
    assert load_pem_private_key(series.key.encode(), None).public_key() != authority.public_key()


def test_a_running_site_renews_and_stays_trusted(tmp_path, monkeypatch):
    port = free_port()
    config = House(tmp_path, config=f'[web]\nhost = "127.0.0.1"\nport = {port}').owner.config
    certificate.certificate_files(config)[0].write_text("that of an earlier release")
    set_date(monkeypatch, datetime.now(UTC) - certificate.YEAR)
    assert certificate.needs_making(config)
    certificate.make_certificate(config)
    phone = ssl.create_default_context(cadata=certificate.authority(config))

    def shown():
        with socket.create_connection(("127.0.0.1", port)) as plain:
            secure = phone.wrap_socket(plain, server_hostname="127.0.0.1")
        with secure:
            return certificate.fingerprint_of(secure.getpeercert(binary_form=True))

    server = listen(Site(config))
    threading.Thread(target=server.serve, daemon=True).start()
    try:
        last_year = shown()
        set_date(monkeypatch, datetime.now(UTC))
        assert last_year != shown() == certificate.fingerprint(config)
    finally:
        server.stop()


def test_any_phone_is_shown_how_to_trust_the_door(house, pair):
    guest, authority = pair(person="s5", role="guest"), certificate.authority(house.owner.config)
    assert '"/trust"' in guest.get("/").text
    assert certificate.fingerprint_of(authority) in guest.get("/trust").text
    assert guest.get("/trust/edgeface-door.crt").data == authority
