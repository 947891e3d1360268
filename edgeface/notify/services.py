"""Where notifications go: the URLs in the config, and those that were added on the site.

A URL is as good as a password. It is passed to the sender's standard input, and nowhere else.
"""

import hashlib
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

from pydantic import BaseModel, Field, ValidationError

from edgeface.common.files import locked, private_folder, write_private
from edgeface.config.file import Paths
from edgeface.config.notify import MOST_URLS
from edgeface.config.settings import Config
from edgeface.errors import EdgefaceError, InputError

FILE = "services.json"


class Service(BaseModel, frozen=True):
    id: str

    label: str
    """What pages and errors call it, such as "Telegram"."""

    url: str = Field(repr=False)
    is_in_config: bool = False


class _ServiceFile(BaseModel):
    version: Literal[1] = 1
    services: list[Service] = []


def all_services(config: Config) -> list[Service]:
    """Raises EdgefaceError if the file of the site's services is damaged."""
    return config_services(config) + _read(config.paths).services


def config_services(config: Config) -> list[Service]:
    return [
        Service(
            id=hashlib.sha256(url.encode()).hexdigest()[:12],
            label=f"{url.partition(':')[0].lower()} (number {number} in the config)",
            url=url,
            is_in_config=True,
        )
        for number, url in enumerate(dict.fromkeys(config.settings.notify.urls), 1)
    ]


def check_room_for(config: Config, url: str) -> None:
    services = all_services(config)
    if any(service.url == url for service in services):
        raise InputError("The door sends to that address already.")
    if len(services) >= MOST_URLS:
        raise InputError(f"The door sends to {MOST_URLS} services already. Remove one first.")


def add_service(config: Config, url: str, kind: str) -> Service:
    """`kind` is Apprise's name for the service. A second one of a kind gets a number."""
    with _editing(config.paths) as stored:
        check_room_for(config, url)
        taken = {service.label for service in stored.services}
        labels = (kind, *(f"{kind} {number}" for number in range(2, MOST_URLS + 2)))
        label = next(each for each in labels if each not in taken)
        stored.services.append(service := Service(id=secrets.token_hex(6), label=label, url=url))
    return service


def remove_service(paths: Paths, service_id: str) -> Service:
    with _editing(paths) as stored:
        for service in stored.services:
            if service.id == service_id:
                stored.services.remove(service)
                return service
        raise InputError("That service has been removed already.")


def _read(paths: Paths) -> _ServiceFile:
    try:
        return _ServiceFile.model_validate_json((paths.notify / FILE).read_bytes())
    except FileNotFoundError:
        return _ServiceFile()
    except (OSError, ValidationError):  # not chained: pydantic's error would quote the URLs
        raise EdgefaceError(
            f"{paths.notify / FILE} is damaged, or was written by a later edgeface. Delete it, "
            "and set up notifications again."
        ) from None


@contextmanager
def _editing(paths: Paths) -> Iterator[_ServiceFile]:
    with locked(private_folder(paths.notify)):
        yield (stored := _read(paths))
        write_private(paths.notify / FILE, stored.model_dump_json().encode())
