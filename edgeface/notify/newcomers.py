"""Finds new faces and phones, by comparing those that the door has with those that it had.

So it makes no difference how they came: by enrolment, deploy, restore, sync or a copied model,
and even while the daemon was stopped.
"""

import json
from collections.abc import Iterator
from typing import NamedTuple

from edgeface.config.file import Paths
from edgeface.config.notify import Occasion
from edgeface.notify.notification import NEW_PHOTOS, Notification
from edgeface.rules.history import ChangeKind
from edgeface.rules.household import Household

type KnownFaces = dict[str, tuple[str, int]]
"""For each resident's id: the id of their face, and how many photos they have ever had."""


class PairedPhone(NamedTuple):
    name: str
    invited_by: str
    person: str | None


def known_faces(household: Household) -> KnownFaces:
    return {
        record.id: (record.faces[0].id, len(record.all(ChangeKind.PHOTO)))
        for record in household.living
        if record.is_resident
    }


def new_faces(before: KnownFaces, after: KnownFaces, time: float) -> Iterator[Notification]:
    for person, (face, photos) in after.items():
        old_face, old_photos = before.get(person, (None, 0))
        if face != old_face:
            yield Notification(Occasion.NEW_FACE, time, None, (person,))
        elif photos > old_photos:  # the door now also opens for whoever is in those photos
            yield Notification(Occasion.NEW_FACE, time, NEW_PHOTOS, (person,))


def paired_phones(paths: Paths) -> dict[str, PairedPhone] | None:
    """By id, from the file that `web/phones.py` writes. None if that cannot be read."""
    try:
        return {
            each["id"]: PairedPhone(
                each["name"], each["paired_by"], each["tie"] and each["tie"]["person"]
            )
            for each in json.loads(paths.phones.read_bytes())["phones"]
        }
    except FileNotFoundError:
        return {}
    except (OSError, ValueError, LookupError, TypeError):
        return None


def new_phones(
    before: list[str], after: dict[str, PairedPhone], time: float
) -> Iterator[Notification]:
    for phone_id, phone in after.items():
        if phone_id not in before:
            people = (phone.person,) if phone.person else ()
            yield Notification(Occasion.NEW_PHONE, time, None, people, phone_id)
