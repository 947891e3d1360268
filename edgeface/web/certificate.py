"""The certificate that is made on the door, and the fingerprint by which a phone can know it.

A phone trusts the door's authority once. Apple's phones refuse a site's certificate that lasts over
825 days, so the authority signs one for each year ahead, and its key is then thrown away. It can
never vouch for anything else. Renewing only moves on to the next certificate of the series.
"""

import hashlib
import re
import ssl
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from edgeface.common.files import locked, write_private
from edgeface.config.settings import Config
from edgeface.errors import InputError
from edgeface.web.phones import web_folder

# Fixed, as a Pi may not know the date yet.
FIRST_DAY, YEARS = datetime(2025, 1, 1, tzinfo=UTC), 40
YEAR, LIFETIME = timedelta(days=365), timedelta(days=820)
MARGIN = timedelta(days=30)  # after its first day, for a phone whose clock is behind the door's


class Series(BaseModel):
    """Each part is in PEM form."""

    version: Literal[1] = 1
    authority: str
    certificates: list[str]

    key: str
    """The site's private key. The authority's key is never stored."""


def is_made_here(config: Config) -> bool:
    return not (config.settings.web.plain_http or config.settings.web.certificate)


def certificate_files(config: Config) -> tuple[Path, Path]:
    """The certificate and its key. The door's own are in one file, which may not exist yet."""
    web = config.settings.web
    if web.certificate and web.key:
        return config.file.resolve(str(web.certificate)), config.file.resolve(str(web.key))
    own = web_folder(config.paths) / "tls.pem"
    return own, own


def needs_making(config: Config) -> bool:
    return is_made_here(config) and not (
        certificate_files(config)[0].exists() and _series_file(config).exists()
    )


def make_certificate(config: Config) -> None:
    from edgeface.web.authority import sign_series  # which loads a large library

    series = sign_series(config.settings.web)
    with locked(web_folder(config.paths)):  # `pair` and the site may both be making one
        if needs_making(config):
            write_private(_series_file(config), series.model_dump_json().encode())
            write_private(certificate_files(config)[0], _in_use(series))


def year_in_use() -> int:
    """An index into the series."""
    return min(max((datetime.now(UTC) - MARGIN - FIRST_DAY) // YEAR, 0), YEARS - 1)


def renew(config: Config) -> None:
    """Put this year's certificate in place, if it is not there already."""
    with locked(web_folder(config.paths)):
        file, wanted = certificate_files(config)[0], _in_use(_read_series(config))
        if file.read_bytes() != wanted:
            write_private(file, wanted)


def authority(config: Config) -> bytes:
    """What a phone is asked to trust, in DER form."""
    return ssl.PEM_cert_to_DER_cert(_read_series(config).authority)


def fingerprint(config: Config) -> str | None:
    """Of the site's certificate. None for plain HTTP."""
    if config.settings.web.plain_http:
        return None
    path = certificate_files(config)[0]
    first = re.search(f"(?s){ssl.PEM_HEADER}.*?{ssl.PEM_FOOTER}", path.read_text("latin-1"))
    if not first:
        raise InputError(f"{path} holds no certificate in PEM form.")
    return fingerprint_of(ssl.PEM_cert_to_DER_cert(first[0]))


def fingerprint_of(der: bytes) -> str:
    """SHA-256, as browsers show it."""
    return hashlib.sha256(der).digest().hex(":").upper()


def _in_use(series: Series) -> bytes:
    return (series.certificates[year_in_use()] + series.authority + series.key).encode()


def _series_file(config: Config) -> Path:
    return web_folder(config.paths) / "certificates.json"


def _read_series(config: Config) -> Series:
    try:
        return Series.model_validate_json(_series_file(config).read_bytes())
    except ValidationError:
        raise InputError(  # not chained, as the cause would quote the key
            f"{_series_file(config)} is damaged, or was written by a later edgeface. Delete it, "
            "and start the site again."
        ) from None
