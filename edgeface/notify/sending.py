"""Starts the sender's process, and reads what became of each message."""

import json
import subprocess
import sys
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from edgeface.config.settings import Config
from edgeface.notify.services import Service
from edgeface.notify.wording import TEST, OutgoingMessage, link_to, title

LONGEST_SECONDS = 45.0  # for one process, in which a small Pi must also load Apprise
POLL_SECONDS = 0.05
TESTED = "tested"  # a file that is touched after a test arrives, so that the daemon retries at once


class Attempt(NamedTuple):
    failure: str | None
    """Why the message did not arrive, in words that never quote the URL."""

    kind: str = ""
    """Apprise's name for the service."""


def send(
    batches: Mapping[Service, Sequence[OutgoingMessage]], stop: threading.Event | None = None
) -> dict[Service, list[Attempt]]:
    """Each service's attempts end with its last message, or with the first that failed."""
    request = [
        {"url": service.url, "messages": [message._asdict() for message in messages]}
        for service, messages in batches.items()
    ]
    try:
        printed, unfinished = _run_sender(json.dumps(request).encode(), stop or threading.Event())
    except OSError as error:
        printed, unfinished = b"", f"the door could not start its sender ({error.strerror})"
    attempts: dict[Service, list[Attempt]] = {service: [] for service in batches}
    for line in printed.splitlines():
        with suppress(ValueError):  # a plugin may print something of its own
            index, attempt = json.loads(line)
            attempts[list(batches)[index]].append(Attempt(**attempt))
    for service, made in attempts.items():
        if len(made) < len(batches[service]) and not (made and made[-1].failure):
            made.append(Attempt(unfinished))
    return attempts


def send_test(config: Config, services: Sequence[Service]) -> dict[Service, Attempt]:
    """It needs no daemon, and ignores quiet hours."""
    message = OutgoingMessage(title(config), TEST, link_to(config, "/"))
    attempts = {
        service: made[0] for service, made in send(dict.fromkeys(services, (message,))).items()
    }
    if not all(attempt.failure for attempt in attempts.values()):
        with suppress(OSError):
            (config.paths.notify / TESTED).touch(mode=0o600)
    return attempts


def describe_failures(tests: Mapping[Service, Attempt]) -> str:
    return " ".join(
        f"{service.label} did not get the test, because {attempt.failure}."
        for service, attempt in tests.items()
        if attempt.failure
    )


def _run_sender(request: bytes, stop: threading.Event) -> tuple[bytes, str]:
    """Returns what it printed, and the reason to give for any message that it did not finish."""
    deadline = time.monotonic() + LONGEST_SECONDS
    with subprocess.Popen(
        [sys.executable, "-P", "-m", "edgeface.notify.sender"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,  # a traceback could quote a URL
    ) as sender:
        assert sender.stdin and sender.stdout
        with sender.stdin:
            sender.stdin.write(request)
        while sender.poll() is None:
            if stop.wait(POLL_SECONDS) or time.monotonic() > deadline:
                sender.kill()
                return sender.stdout.read(), "it did not answer in time"
        return sender.stdout.read(), "the door's sender stopped, perhaps for lack of memory"
