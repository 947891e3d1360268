"""The jobs that change a person in the model: enrolling, removing a photo, renaming and erasing.

If a daemon is running it does them, because a Pi has no memory for a second copy of Numba and the
networks. So each job takes a request and returns a reply, both of plain data that a socket can
carry.
"""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from edgeface.audit.store import record_change
from edgeface.common.heap import return_memory
from edgeface.control.channel import Message
from edgeface.control.jobs import Job, JobStep, running
from edgeface.enrolment.camera import EnrolmentCamera
from edgeface.enrolment.enroller import Enroller, remove_photo
from edgeface.errors import EdgefaceError
from edgeface.rules import decisions
from edgeface.rules.errors import ErasedMeanwhileError
from edgeface.rules.history import ChangeKind, History
from edgeface.rules.household import Record
from edgeface.rules.schedule import Schedule
from edgeface.store.draft import Draft
from edgeface.store.opening import changing
from edgeface.store.saving import save

if TYPE_CHECKING:
    from edgeface.config.settings import Config


def perform(
    request: Message, config: Config, camera: EnrolmentCamera, on_step: Callable[[JobStep], None]
) -> Message:
    """Do the job. The reply's `lines` are what to tell the owner."""
    paths, kind = config.file.paths(), request["kind"]
    try:
        with running(
            paths.state, request["id"], kind, request["name"], request["by"], on_step
        ) as job:
            if kind == "enrol":
                return _enrol(request, config, camera, job)
            with changing(paths, job) as draft:
                record = draft.household.by_id[request["person"]]
                if record.erased and kind != "erase":
                    raise ErasedMeanwhileError(record.name)
                change = {"remove_photo": _remove_photo, "rename": _rename, "erase": _erase}[kind]
                return {"lines": change(draft, record, request)}
    finally:
        return_memory()


def _enrol(request: Message, config: Config, camera: EnrolmentCamera, job: Job) -> Message:
    limits = request["schedule"] and Schedule.decode(**request["schedule"])
    enroller = Enroller(config, job, request["name"], request["by"], limits, request["replace"])
    if "files" in request:
        return enroller.from_files(list(map(Path, request["files"])), "photos")
    if "visit" in request:
        return enroller.from_visit(request["visit"])
    return enroller.from_camera(camera)


def _remove_photo(draft: Draft, record: Record, request: Message) -> list[str]:
    said = remove_photo(draft, record, request["photo"])
    problems = save(draft)
    _log(draft, request, "photo_removed", record, request["photo"])
    return [said, *problems]


def _rename(draft: Draft, record: Record, request: Message) -> list[str]:
    draft.add(decisions.rename(draft.household, record, request["new"]))
    problems = save(draft)
    _log(draft, request, "renamed", draft.household.by_id[record.id], f"was {record.name}")
    return problems


def _erase(draft: Draft, record: Record, request: Message) -> list[str]:
    from edgeface.recognition.templates import same_person

    household, faces = draft.household, draft.faces_of(record)
    # The same face may also be stored under a name that a model has left out. Erase that too.
    records = [record] + [
        other
        for other in household.living
        if other is not record
        and not (other.is_resident and record.is_resident)
        and any(same_person(face, theirs) for face in faces for theirs in draft.faces_of(other))
    ]
    ids = {person for each in records for person in each.ids}
    bindings = [
        binding
        for other in household.living
        for binding in other.standing(ChangeKind.LIKENESS)
        if binding.value["face"] and binding.value["to"] in ids
    ]
    erasures = (decisions.erase(household, each, request["by"]) for each in records)
    draft.add(*erasures, History.of(replacing=bindings))
    draft.chores["other_models"] = request["other_models"]
    problems = save(draft)
    for each in records:
        _log(draft, request, "erased", each, "not complete" if problems else None)
    names = " and ".join(each.name for each in records)
    if problems:
        raise EdgefaceError(f"{names} is erased, but some copies may remain. {' '.join(problems)}")
    return [f"Erased {names}: the templates, the photos, and the snapshots that show them."]


def _log(draft: Draft, request: Message, what: str, record: Record, detail: str | None) -> None:
    """The job writes the row itself, since the command that asked for it may have ended."""
    record_change(draft.paths.audit_log, request["by"], what, record.name, record.id, detail)
