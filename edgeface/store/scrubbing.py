"""Deleting a face from the door's other files, once it has been deleted from the database."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from edgeface.audit.search import VISITS, Search
from edgeface.audit.snapshots import Snapshots
from edgeface.common.files import remove
from edgeface.common.names import name_key
from edgeface.config.file import Paths
from edgeface.control.channel import sha256
from edgeface.control.jobs import Job
from edgeface.errors import EdgefaceError, InputError
from edgeface.model import artifact
from edgeface.model.model import Model
from edgeface.notify.send_queue import forget_erased
from edgeface.recognition.curation import cutoffs_for
from edgeface.recognition.samples import reader_for
from edgeface.recognition.templates import (
    PersonTemplates,
    door_model,
    same_face,
    same_person,
    templates_of,
    without_person,
)
from edgeface.rules.household import Record
from edgeface.store.copies import DeletedFaces, checksum_of
from edgeface.store.database import Contents
from edgeface.store.draft import Draft
from edgeface.store.matching import digests_of

PICTURES_A_VISIT = 3  # how many are examined, if a visit's pictures all show one face


def scrub(
    paths: Paths,
    contents: Contents,
    job: Job,
    people: Mapping[str, float | None],
    faces: DeletedFaces,
) -> list[str]:
    """Returns a message for each file that may still hold a face, and that no retry would fix.

    `people` gives the time at which each person's templates were deleted, or None if this door had
    none.
    """
    household = contents.household
    records = [household.by_id[person] for person in people]
    for record in (record for record in records if record.erased):
        for sheet in paths.state.glob("*-faces.html"):  # from a training that wrote its model here
            sheet.unlink()
        for folder in list(paths.photos.glob("[!.]*/")):
            if name_key(folder.name) in record.all_names and not household.named(folder.name):
                remove(folder)  # a link is removed but not followed: it may lead to an album
        if erased_at := people.get(record.id):
            _delete_unnamed_snapshots(paths, job, faces.get(record.id, []), erased_at)
        _delete_named_snapshots(paths, contents, record)
        forget_erased(paths, record.ids)
    models = [paths.previous_model, *filter(_is_a_model, paths.state.glob("*.onnx"))]
    models += map(Path, contents.local["chores"].get("other_models", ()))
    if checksum_of(paths.model) == contents.model.get("checksum"):
        models = [path for path in models if path != paths.model]
    else:
        models.append(paths.model)
    draft, problems = Draft(paths, contents), []
    for path in filter(Path.exists, dict.fromkeys(models)):
        try:
            _scrub_model(path, draft, records, faces)
        except InputError as error:
            if path == paths.previous_model:
                path.unlink()  # nobody could roll back to it
            else:
                problems.append(f"Templates may remain in {path}. Delete it. ({error})")
    return problems


def _scrub_model(path: Path, draft: Draft, records: list[Record], faces: DeletedFaces) -> None:
    model = artifact.load(path)

    def is_deleted(name: str, record: Record) -> bool:
        face = templates_of(model, name)
        if sha256(face.encode()) in digests_of(record, record.deleted_faces):
            return True
        is_theirs = name_key(name) in record.all_names or (
            not model.unfit_for_door
            and any(same_person(face, known) for known in faces.get(record.id, ()))
        )
        # Keep it if it is a present resident's face. They may have been given the name since, or be
        # a relative who looks alike.
        namesakes = (r for r in draft.household.living if name_key(name) in r.all_names)
        return is_theirs and not any(
            same_face(face, own) for other in namesakes for own in draft.faces_of(other)
        )

    names = [name for name in model.names if any(is_deleted(name, each) for each in records)]
    if len(names) == len(model.names):
        path.resolve().unlink()
        path.unlink(missing_ok=True)
    elif names:
        remaining: Model = model
        for name in names:
            remaining = without_person(remaining, name)
        artifact.save(remaining, path.resolve())


def _delete_named_snapshots(paths: Paths, contents: Contents, record: Record) -> None:
    snapshots, names = Snapshots(paths.snapshots), contents.names_in_log
    visits = snapshots.visits_of(record.ids, names.old_names_of(record.ids))
    if paths.snapshots.exists():
        with suppress(EdgefaceError):  # without a log, no snapshot is known to resemble them
            pages = Search(paths.audit_log, record.id, VISITS, names=names).pages()
            rows = (row for page in pages for row in page)
            visits += [r.snapshot for r in rows if r.snapshot and snapshots.pictures(r.snapshot)]
    for visit in visits:
        snapshots.drop(visit)


def _delete_unnamed_snapshots(
    paths: Paths, job: Job, faces: list[PersonTemplates], erased_at: float
) -> None:
    """Delete the snapshots of unrecognised visits that may show this person, such as those from
    before their enrolment. If the templates are gone, as after a kill, all of them are deleted."""
    snapshots = Snapshots(paths.snapshots)
    visits = snapshots.unnamed_visits(before=erased_at)
    with suppress(EdgefaceError):  # the verifier's file is missing
        if visits and faces:
            face = max(faces, key=lambda each: each.network is not None)
            visits = list(_showing(face, visits, paths, job))
    for visit in visits:
        snapshots.drop(visit)


def _showing(face: PersonTemplates, visits: Iterable[str], paths: Paths, job: Job) -> Iterator[str]:
    read = reader_for(door_model({"erased": face}), paths.model.parent)
    snapshots, visits, cutoffs = Snapshots(paths.snapshots), list(visits), cutoffs_for(face.network)

    def shows(picture: Path) -> bool:
        with suppress(InputError):
            scores = (face.deciding @ each.embeddings[-1] for each in read(picture))
            return any(each.max() >= cutoffs.maybe_same for each in scores)
        return False

    for done, visit in enumerate(visits):
        job.step("Looking through the snapshots", done, len(visits))
        one_face = snapshots.faces(visit)
        spread = one_face[:: -(len(one_face) // PICTURES_A_VISIT + 1)]
        if any(map(shows, spread or snapshots.pictures(visit))):
            yield visit


def _is_a_model(path: Path) -> bool:
    """Networks are `.onnx` files too, but have another producer."""
    with suppress(OSError), path.open("rb") as file:
        return artifact.PRODUCER.encode() in file.read(16)
    return False
