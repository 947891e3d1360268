"""The templates that the door has learned from visits. They stay on this door."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from edgeface.config.file import Paths
from edgeface.store import database as stored
from edgeface.store.database import Contents, transaction

if TYPE_CHECKING:
    from edgeface.model.model import Model


def read(paths: Paths, model: Model) -> dict[str, bytes]:
    """Each person's learned faces, as `recognition.learning` encodes them, by the model's names."""
    rows, contents = _column(paths, "content"), stored.read(paths)
    ids = {name: _id_of(contents, model, name) for name in model.names if rows}
    return {name: rows[person] for name, person in ids.items() if person in rows}


def counts(paths: Paths) -> dict[str, int]:
    """How many templates have been learned, by the person's id."""
    return _column(paths, "count")


def write(paths: Paths, model: Model, name: str, count: int, content: bytes) -> None:
    with transaction(paths) as database:
        person = _id_of(contents := database.contents(), model, name)
        record = contents.household.by_id.get(person)
        if not (record and record.erased):  # they may have been erased since the visit
            database.put_learned(person, count, content)


def forget(paths: Paths, people: Iterable[str]) -> None:
    with transaction(paths) as database:
        database.delete_learned(people)


def _id_of(contents: Contents, model: Model, name: str) -> str:
    """The id behind a name in a model, which may be a model that is only being tried."""
    if contents.model.get("checksum") == model.checksum:
        return contents.roster[name].person
    from edgeface.control.channel import sha256
    from edgeface.recognition.templates import templates_of
    from edgeface.store.importing import first_id
    from edgeface.store.matching import digests_of

    digest = sha256((templates := templates_of(model, name)).encode())
    known = (record.id for record in contents.household if digest in digests_of(record))
    return next(known, first_id(name, templates))


def _column(paths: Paths, column: str) -> dict[str, Any]:
    if not paths.database.exists():
        return {}
    with transaction(paths, writing=False) as database:
        return dict(database.execute(f"SELECT person, {column} FROM learned"))
