"""A household that is being changed, in memory. `saving.py` stores it.

NumPy and Numba are imported only when faces have to be compared.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from edgeface.common.files import draft_folder
from edgeface.config.file import Paths
from edgeface.control.channel import sha256
from edgeface.control.jobs import Job
from edgeface.errors import InputError
from edgeface.rules.history import Change, ChangeKind, History, merge
from edgeface.rules.household import Household, Record
from edgeface.store.database import Contents, RosterEntry, read_blob, stored_digests

if TYPE_CHECKING:
    from edgeface.model.model import Model
    from edgeface.recognition.templates import PersonTemplates

type Blobs = dict[str, Callable[[], bytes]]
"""For each digest, a function that returns that template or photo."""


class BaseOfModel(NamedTuple):
    """A model that supplies the projection, networks and thresholds for the household's own."""

    model: Model
    content: bytes = b""
    """Its file's bytes, if it has a file. They are used unchanged if its people are the same."""


def fits_model(templates: Change, takes: tuple[int, str | None]) -> bool:
    """Whether these templates suit a model that takes this size and this verifier, if any."""
    size, verifier = takes
    return templates.value["size"] == size and verifier in (None, templates.value["verifier"])


class Draft:
    def __init__(self, paths: Paths, before: Contents, job: Job | None = None) -> None:
        self.paths, self.before, self.job = paths, before, job or Job()
        self.history, self.household = before.history, before.household
        self.new_blobs: Blobs = {}
        self.new_base: BaseOfModel | None = None
        self.local: dict[str, Any] = {}
        self.learned: dict[str, tuple[int, bytes]] = {}
        self.chores: dict[str, Any] = {}
        """What `copies.py` must do once this is saved."""

        self.stored = stored_digests(paths) if before.local else set()
        self._decoded: dict[str, PersonTemplates] = {}
        self._tried: set[tuple[str, object]] = set()

    def add(self, *histories: History) -> None:
        if any(each.changes or each.replaced for each in histories):
            self.history = merge(self.history, *histories)
            self.household = Household(self.history)

    def put_blob(self, content: bytes) -> str:
        self.new_blobs[digest := sha256(content)] = lambda: content
        return digest

    def blob(self, digest: str) -> bytes:
        if digest in self.new_blobs:
            return self.new_blobs[digest]()
        return read_blob(self.paths, digest)

    @property
    def model(self) -> Model | None:
        return self.new_base.model if self.new_base else self._stored_model

    @property
    def wanted(self) -> tuple[int, str | None] | None:
        """The size and the verifier that templates must have to go into the model."""
        if self.new_base:
            from edgeface.recognition.templates import takes

            return takes(self.new_base.model)
        return tuple(self.before.model["takes"]) if self.before.model else None

    def templates_change(
        self, person: str, face: str, templates: PersonTemplates, trained: str | bool | None
    ) -> Change:
        """A change that gives this face these templates.

        Templates from `edgeface train` cannot be made again from the door's photos. `trained` is
        the digest of that part of them, True if they are all trained, or None if none are.
        """
        self._decoded[digest := self.put_blob(templates.encode())] = templates
        size, verifier = templates.kind
        value = {"face": face, "blob": digest, "size": size, "verifier": verifier}
        return Change.new(
            person, ChangeKind.TEMPLATES, **value, trained=digest if trained is True else trained
        )

    def decode(self, digest: str) -> PersonTemplates:
        from edgeface.recognition.templates import PersonTemplates

        if digest not in self._decoded:
            self._decoded[digest] = PersonTemplates.decode(self.blob(digest))
        return self._decoded[digest]

    def templates(self, record: Record, faces: Iterable[Change] | None = None) -> list[Change]:
        """The person's templates that this door has, with those that fit the model first."""
        available = [
            change
            for change in record.templates(record.faces if faces is None else faces)
            if change.value["blob"] in self.stored or change.value["blob"] in self.new_blobs
        ]
        return sorted(available, key=lambda change: not self._fits(change))

    def in_use(self, record: Record) -> Change | None:
        """The templates that the model has for this person, or would have if they were in it."""
        return next(filter(self._fits, self.templates(record)), None)

    def faces_of(self, record: Record, faces: list[Change] | None = None) -> list[PersonTemplates]:
        """The person's templates, decoded so that they can be compared."""
        return [self.decode(change.value["blob"]) for change in self.templates(record, faces)]

    def roster(self) -> dict[str, RosterEntry]:
        """Who belongs in the model."""
        residents = (record for record in self.household.living if record.is_resident)
        return {
            record.name: RosterEntry(record.id, change.value["blob"])
            for record in residents
            if (change := self.in_use(record))
        }

    def remake(self, records: Iterable[Record]) -> None:
        """Make new templates from the photos of anyone whose own do not fit the model."""
        made = []
        for record in records:
            if self.in_use(record) or (record.id, self.wanted) in self._tried or not self.wanted:
                continue
            self._tried.add((record.id, self.wanted))
            with suppress(InputError):  # they stay out of the model, and the owner is told
                if self.templates(record) and (templates := self._from_photos(record)):
                    made.append(
                        self.templates_change(record.id, record.faces[0].id, templates, None)
                    )
        if made:
            self.add(History.of(*made))

    @contextmanager
    def photo_files(self, record: Record, face: str, without: str = "") -> Iterator[list[Path]]:
        with draft_folder(self.paths.state) as folder:
            for file, photo in record.photos.items():
                if photo.value["face"] == face and file != without:
                    (folder / file).write_bytes(self.blob(photo.value["blob"]))
            yield sorted(folder.iterdir())

    def _from_photos(self, record: Record) -> PersonTemplates | None:
        from edgeface.recognition.enrolment import enrol
        from edgeface.recognition.samples import reader_for
        from edgeface.recognition.templates import same_face

        with self.photo_files(record, record.faces[0].id) as files:
            if not files:
                return None
            self.job.step(f"Reading the photos of {record.name}")
            made = enrol(record.name, files, reader_for(self.model, self.paths.model.parent))
        # The margin of a portrait may show a friend, who must not get this person's key.
        is_them = any(same_face(made.templates, known) for known in self.faces_of(record))
        return made.templates if is_them else None

    def _fits(self, templates: Change) -> bool:
        return bool(self.wanted and fits_model(templates, self.wanted))

    @cached_property
    def _stored_model(self) -> Model | None:
        from edgeface.model import artifact

        stored = self.before.model
        return artifact.decode(self.blob(stored["blob"]), "The stored model") if stored else None
