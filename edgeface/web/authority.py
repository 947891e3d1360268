"""Making the door's authority, and all the certificates that it will ever sign."""

import secrets
import socket
from datetime import datetime
from ipaddress import ip_address, ip_network
from urllib.parse import urlsplit

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from edgeface.config.address import site_url
from edgeface.config.web import WebSettings
from edgeface.web.certificate import FIRST_DAY, LIFETIME, YEAR, YEARS, Series

EVERY_ADDRESS = [x509.IPAddress(ip_network(each)) for each in ("0.0.0.0/0", "::/0")]


def sign_series(web: WebSettings) -> Series:
    hosts = {urlsplit(site_url(web)).hostname or "", f"{socket.gethostname()}.local", *web.names}
    names = list(map(_alternative_name, sorted(hosts)))
    signing_key, site_key = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
    issuer = _name(f"edgeface door {secrets.token_hex(3)}")  # a phone may trust several doors

    def begin(
        subject: x509.Name, key: ec.EllipticCurvePrivateKey, first: datetime, last: datetime
    ) -> x509.CertificateBuilder:
        public, serial = key.public_key(), x509.random_serial_number()
        signer = x509.AuthorityKeyIdentifier.from_issuer_public_key(signing_key.public_key())
        is_authority = key is signing_key
        return (
            x509.CertificateBuilder(issuer, subject, public, serial, first, last)
            .add_extension(x509.BasicConstraints(is_authority, 0 if is_authority else None), True)
            .add_extension(_usage(is_authority), True)
            .add_extension(x509.ExtendedKeyUsage([x509.ExtendedKeyUsageOID.SERVER_AUTH]), False)
            .add_extension(x509.SubjectKeyIdentifier.from_public_key(public), False)
            .add_extension(signer, False)
        )

    def sign(builder: x509.CertificateBuilder) -> str:
        return builder.sign(signing_key, hashes.SHA256()).public_bytes(Encoding.PEM).decode()

    starts = [FIRST_DAY + year * YEAR for year in range(YEARS)]
    authority = begin(issuer, signing_key, FIRST_DAY, starts[-1] + LIFETIME)
    yearly = (begin(_name("edgeface door"), site_key, each, each + LIFETIME) for each in starts)
    return Series(
        authority=sign(authority.add_extension(_name_constraints(names), True)),
        certificates=[
            sign(each.add_extension(x509.SubjectAlternativeName(names), False)) for each in yearly
        ],
        key=site_key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()).decode(),
    )


def _name_constraints(names: list[x509.GeneralName]) -> x509.NameConstraints:
    """Limit the authority to these names. X.509 does not limit a kind of name that the constraints
    leave out, so if there is no IP address among them, all addresses are excluded."""
    permitted = [
        x509.IPAddress(ip_network(name.value)) if isinstance(name, x509.IPAddress) else name
        for name in names
    ]
    has_address = any(isinstance(name, x509.IPAddress) for name in names)
    return x509.NameConstraints(permitted, None if has_address else EVERY_ADDRESS)


def _usage(is_authority: bool) -> x509.KeyUsage:
    return x509.KeyUsage(
        digital_signature=not is_authority,
        key_cert_sign=is_authority,
        content_commitment=False,
        key_encipherment=False,
        data_encipherment=False,
        key_agreement=False,
        crl_sign=False,
        encipher_only=False,
        decipher_only=False,
    )


def _name(text: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, text)])


def _alternative_name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ip_address(host))
    except ValueError:
        return x509.DNSName(host)
