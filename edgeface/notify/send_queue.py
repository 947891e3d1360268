"""The notifications that each service has yet to get, and the file that keeps them over a restart.

The file also lists the faces and phones that the owner knows of, so that one write both notes a
newcomer and queues the message about them.
"""

import logging
from collections.abc import Collection
from typing import Literal

from pydantic import BaseModel, ValidationError

from edgeface.common.files import private_folder, write_private
from edgeface.config.file import Paths
from edgeface.notify.newcomers import KnownFaces
from edgeface.notify.notification import Notification

log = logging.getLogger(__name__)

FILE = "queue.json"
MOST_WAITING = 50  # for one service


class SendQueue(BaseModel):
    version: Literal[1] = 1

    waiting: dict[str, list[Notification]] = {}
    """By the service's id, oldest first."""

    faces: KnownFaces | None = None
    phones: list[str] | None = None
    """Both are None until the first look, at which nobody counts as new."""

    def add(self, service: str, new: Notification) -> None:
        """A full queue drops its oldest notification, and an alarm only if all are alarms."""
        queue = self.waiting.setdefault(service, [])
        for index, old in enumerate(queue):
            if old.subject == new.subject:
                queue[index] = old.followed_by(new)
                return
        queue.append(new)
        if len(queue) > MOST_WAITING:
            queue.remove(min(queue, key=lambda each: each.is_alarm))

    def forget(self, erased: Collection[str]) -> None:
        for queue in self.waiting.values():
            queue[:] = filter(None, (each.without(set(erased)) for each in queue))
        if self.faces:
            self.faces = {
                person: face for person, face in self.faces.items() if person not in erased
            }


def load_queue(paths: Paths) -> SendQueue:
    try:
        return SendQueue.model_validate_json((paths.notify / FILE).read_bytes())
    except FileNotFoundError:
        pass
    except (OSError, ValidationError):
        log.error("%s cannot be read, so the notifications in it are lost.", paths.notify / FILE)
    return SendQueue()


def save_queue(paths: Paths, queue: SendQueue) -> None:
    write_private(private_folder(paths.notify) / FILE, queue.model_dump_json().encode())


def forget_erased(paths: Paths, erased: Collection[str]) -> None:
    """For an erasure, which must be complete even if no daemon is running."""
    if (paths.notify / FILE).exists():
        (queue := load_queue(paths)).forget(erased)
        save_queue(paths, queue)
