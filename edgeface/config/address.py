"""The names under which the site can be reached, and the address that goes into links."""

import socket
from urllib.parse import urlsplit

import ifaddr

from edgeface.config.web import WebSettings, is_loopback

EVERYWHERE = ("0.0.0.0", "::")


def site_url(settings: WebSettings) -> str:
    if settings.plain_http and settings.names:  # the name of a proxy, which has its own port
        return f"https://{_bracketed(settings.names[0])}"
    host = settings.names[0] if settings.names else settings.host
    if host in EVERYWHERE:
        host = next(filter(_reaches_a_phone, _own_addresses()), "127.0.0.1")
    return f"{'http' if settings.plain_http else 'https'}://{_bracketed(host)}:{settings.port}"


def is_ours(host_header: str, settings: WebSettings) -> bool:
    """True for this door's own names. Any other could be a stranger's domain that points at this
    door."""
    try:
        host = (urlsplit(f"//{host_header}").hostname or "").removesuffix(".")
    except ValueError:
        return False
    machine = socket.gethostname()
    names = (settings.host, *settings.names, "localhost", machine, f"{machine}.local")
    return host in map(str.lower, names) or host in _own_addresses()


def _own_addresses() -> list[str]:
    found = (each.ip for adapter in ifaddr.get_adapters() for each in adapter.ips)
    return [address if isinstance(address, str) else address[0] for address in found]


def _reaches_a_phone(address: str) -> bool:
    return not (":" in address or is_loopback(address) or address.startswith("169.254."))


def _bracketed(host: str) -> str:
    return f"[{host}]" if ":" in host else host
