"""The checks that every request must pass: its host, origin, phone, role and form token."""

import hmac
import sys
from contextlib import suppress
from typing import NoReturn
from urllib.parse import urlsplit

from flask import Response, abort, g, request

from edgeface.config.address import is_ours
from edgeface.config.web import WebSettings
from edgeface.errors import EdgefaceError
from edgeface.people.owner import Owner
from edgeface.web.child import Child
from edgeface.web.limits import LARGEST_FORM, LARGEST_UPLOAD
from edgeface.web.phones import UNUSED_SECONDS, Phones
from edgeface.web.roles import Role
from edgeface.web.site import Caller, Site

OPEN_TO_ALL = ("static", "pairing.pair")
TAKES_UPLOADS = ("enrolling.add", "enrolling.add_photos")
NOT_PAIRED = "This phone is not paired with the door."
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; "
        "connect-src 'self'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}


def admit(site: Site) -> None:
    """The order matters: an unpaired caller's upload is never read, and they cannot tell which
    pages exist."""
    web, changes = site.config.settings.web, request.method not in ("GET", "HEAD")
    if not is_ours(request.headers.get("Host", ""), web):
        abort(400, "The door does not go by that name. Use the address in its pairing link.")
    if changes and not _comes_from_our_page(web):
        abort(403, "That came from another site, so nothing was changed.")
    request.max_content_length = LARGEST_FORM
    if request.endpoint in OPEN_TO_ALL:
        return
    token, phones = own_token(site), Phones(Owner(site.config))
    if phones.knows(token):
        _import_in_a_child(site)
    if not (phone := phones.with_token(token)):
        turn_away(site, NOT_PAIRED)
    if not (site.limits.changing if changes else site.limits.reading).allows(phone.id):
        abort(429, retry_after=5)
    role = phones.role_of(phone)
    g.caller = Caller(site, phone, role, token, Owner(site.config, phone.actor))
    with suppress(OSError):  # a full card must not keep the owner out
        if phones.note_use(phone):
            g.token_to_set = token
    _require(role)
    if changes:
        if request.endpoint in TAKES_UPLOADS:
            request.max_content_length = LARGEST_UPLOAD
        given = request.form.get("csrf", "")
        if not hmac.compare_digest(given.encode(), csrf_token(token).encode()):
            abort(403, "That page was out of date, so nothing was changed. Load it again.")
        if not (phone := phones.with_token(token)):  # it may have been signed out during an upload
            turn_away(site, NOT_PAIRED)
        _require(phones.role_of(phone))


def own_token(site: Site) -> str:
    return request.cookies.get(_cookie_name(site.config.settings.web), "")


def turn_away(site: Site, why: str) -> NoReturn:
    g.pop("caller", None)
    if not site.limits.unpaired.allows(request.remote_addr or ""):
        abort(429, retry_after=30)
    abort(401, why)


def csrf_token(token: str) -> str:
    return hmac.new(token.encode(), b"csrf", "sha256").hexdigest()


def add_headers(site: Site, response: Response) -> Response:
    response.headers.update(HEADERS)
    response.headers.setdefault("Cache-Control", "no-store")
    if "token_to_set" in g:
        web = site.config.settings.web
        response.set_cookie(
            _cookie_name(web),
            g.token_to_set,
            max_age=UNUSED_SECONDS if g.token_to_set else 0,
            secure=_is_encrypted(web),
            httponly=True,
            samesite="Strict",
        )
    return response


def _require(role: Role) -> None:
    if not role.may(request.endpoint):
        abort(403, f"This is a {role}'s phone, so it cannot do that. Ask an owner of the door.")


def _comes_from_our_page(web: WebSettings) -> bool:
    """False if the browser's headers name another site. The form's token is checked as well."""
    if request.headers.get("Sec-Fetch-Site", "same-origin") not in ("same-origin", "none"):
        return False
    if (origin := request.headers.get("Origin")) is None:
        return True
    proxies = web.names if web.plain_http else ()  # a proxy may have changed the Host header
    with suppress(ValueError):
        return urlsplit(origin).netloc in (request.headers["Host"], *proxies)
    return False


def _import_in_a_child(site: Site) -> None:
    """Import a model file that was copied into place. That loads NumPy, whose memory the site could
    never give back, so a child process does it."""
    owner = Owner(site.config)
    with suppress(EdgefaceError):  # the page will say what is wrong
        if "numpy" not in sys.modules and owner.is_behind() and not owner.jobs():
            Child(owner, Owner.names_in_log).result()


def _is_encrypted(web: WebSettings) -> bool:
    return not web.plain_http or bool(web.names)


def _cookie_name(web: WebSettings) -> str:
    """The name includes the port, because a browser shares a host's cookies between its ports."""
    return f"{'__Host-' if _is_encrypted(web) else ''}edgeface-{web.port}"
