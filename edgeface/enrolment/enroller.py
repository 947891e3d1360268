"""Adding a person's photos to the household, and taking one out again."""

from __future__ import annotations

import secrets
import time
from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from edgeface.audit.snapshots import Snapshots
from edgeface.audit.store import record_change
from edgeface.audit.visits import read_visit
from edgeface.common.files import draft_folder
from edgeface.common.names import check_name, name_key
from edgeface.common.text import counted
from edgeface.control.channel import Message
from edgeface.control.jobs import Job
from edgeface.enrolment.camera import EnrolmentCamera, fit_min_face, learn_mirror, take_poses
from edgeface.enrolment.outcome import PhotoVerdict, RefusedFacesError
from edgeface.errors import EdgefaceError, InputError
from edgeface.rules import decisions
from edgeface.rules.errors import ErasedMeanwhileError
from edgeface.rules.history import Change, ChangeKind, History, new_id
from edgeface.rules.household import AT_DOOR, Record
from edgeface.rules.schedule import Schedule
from edgeface.store.draft import BaseOfModel, Draft
from edgeface.store.opening import changing, check_model_file, current
from edgeface.store.saving import install_networks, save

if TYPE_CHECKING:
    from edgeface.config.settings import Config
    from edgeface.recognition.enrolment import Enrolment
    from edgeface.recognition.templates import PersonTemplates
    from edgeface.recognition.verdicts import FileVerdict


class Enroller:
    """One person's enrolment. Making it loads the networks, so do that before anyone poses.

    Each `from_` method returns the fields of an `Enrolled`.
    """

    def __init__(
        self, config: Config, job: Job, name: str, by: str, limits: Schedule | None, replace: bool
    ) -> None:
        from edgeface.recognition.samples import reader_for

        self._config, self._paths, self._job = config, config.file.paths(), job
        self._by, self._limits, self._replace = by, limits, replace
        self._contents_at_start = contents = current(self._paths)
        check_model_file(self._paths, contents)
        self._known = known = contents.household.named(name)
        self._name = known.name if known else check_name(name)
        model = Draft(self._paths, contents).model
        self._reader = reader_for(model, self._paths.model.parent, job.step)

    def from_visit(self, number: int) -> Message:
        visit = read_visit(self._paths, self._contents_at_start.names_in_log, number)
        if visit.person and name_key(visit.person) != name_key(self._name):
            raise InputError(
                f"The door recognised visit {number} as {visit.person!r}. Adding it to the photos "
                f"of {self._name!r} could let one of them in as the other."
            )
        if not visit.pictures:
            raise InputError(
                f"Visit {number} has no snapshots: they were switched off, have expired, or have "
                "been used already."
            )
        if not visit.can_teach:
            raise InputError(f"Visit {number} may show more than one person. Choose another.")
        enrolled = self.from_files(visit.pictures, f"visit {number}", one_burst=True)
        # They are among the person's photos now, where an erasure finds them.
        Snapshots(self._paths.snapshots).drop(visit.pictures[0].parent.name)
        return enrolled

    def from_camera(self, camera: EnrolmentCamera) -> Message:
        from edgeface.vision.portraits import encode

        # Keep the camera until the door knows the face. Otherwise the door would see a stranger in
        # the meantime, and keep snapshots of them.
        with camera.borrow() as frames, draft_folder(self._paths.state) as folder:
            detector = self._reader.detector
            rotation = self._config.current().settings.camera.rotation
            guide = take_poses(frames, detector, camera.prompt, self._job.step, rotation)
            for number, shot in enumerate(guide.shots, 1):
                (folder / f"pose-{number:02}.jpg").write_bytes(encode(shot.picture))
            try:
                done = self.from_files(sorted(folder.iterdir()), "the camera", one_burst=True)
            except RefusedFacesError as error:
                error.args = (str(error).replace(f"{folder}/", ""),)  # a temporary folder
                raise
        if camera.is_the_doors:
            done["lines"] += fit_min_face(self._config, guide.shots)
            done["lines"] += learn_mirror(self._config, guide.is_mirrored)
        return done

    def from_files(self, files: Sequence[Path], source: str, one_burst: bool = False) -> Message:
        with changing(self._paths, self._job) as draft:
            record = self._record(draft)
            name = record.name if record else self._name
            found = self._read(draft, name, files, one_burst)
            person = self._add(draft, record, found)
            problems = save(draft)
            detail = f"{counted(found.faces, 'face')} from {source}"
            detail += f"; {self._limits}" if self._limits else ""
            record_change(self._paths.audit_log, self._by, "enrolled", name, person, detail)
        # The owner need not hear which pictures of a burst were left out.
        lines = found.lines()[:1] + found.warnings if one_burst else found.lines()
        lines += [*filter(None, [self._reader.warning]), *problems]
        verdicts = _as_plain_data(found.verdicts)
        return {"name": name, "faces": found.faces, "lines": lines, "verdicts": verdicts}

    def _record(self, draft: Draft) -> Record | None:
        """The person to add to. None for a new person, even if someone else once had the name."""
        household = draft.household
        record = household.by_id[self._known.id] if self._known else household.named(self._name)
        if record and record.erased:
            raise ErasedMeanwhileError(self._name)
        return record if record and (record.is_listed or not record.faces) else None

    def _read(self, draft: Draft, name: str, files: Sequence[Path], one_burst: bool) -> Enrolment:
        from edgeface.recognition.enrolment import AnotherFaceError, EnrolmentError, enrol

        if (
            draft.before.model.get("takes") != self._contents_at_start.model.get("takes")
            and draft.wanted
        ):
            raise EdgefaceError("The door was given another model meanwhile. Try again.")
        options = {"replace": self._replace, "one_burst": one_burst}
        try:
            return enrol(name, files, self._reader, draft.model, progress=self._job.step, **options)
        except EnrolmentError as error:
            is_another_face, verdicts = (
                isinstance(error, AnotherFaceError),
                _as_plain_data(error.verdicts),
            )
            raise RefusedFacesError(
                str(error), error.problem, is_another_face, verdicts, error.candidates
            ) from None

    def _add(self, draft: Draft, record: Record | None, found: Enrolment) -> str:
        from edgeface.recognition.templates import door_model, same_face

        person = record.id if record else new_id()
        in_use = draft.in_use(record) if record and record.is_resident else None
        if not record:
            draft.add(
                History.of(Change.new(person, ChangeKind.NAME, name=self._name, by_owner=True))
            )
        if record and in_use and not self._replace:
            face = in_use.value["face"]
            draft.add(_replace_templates(draft, record, in_use, found.templates))
        else:
            new = decisions.new_face(person, record, AT_DOOR, delete_old=self._replace)
            face = new.id
            old = (
                record.standing(ChangeKind.REMOVAL, *[ChangeKind.PHOTO] * self._replace)
                if record
                else []
            )
            if (
                record
                and in_use
                and not same_face(found.templates, draft.decode(in_use.value["blob"]))
            ):
                draft.add(decisions.remove_until_sync(record))
            templates = draft.templates_change(person, face, found.templates, trained=None)
            draft.add(History.of(new, templates, replacing=old))
        record = draft.household.by_id[person]
        draft.add(History.of(*_photos(draft, record, face, found.bursts)))
        if self._limits is not None:
            draft.add(decisions.schedule(draft.household, record, self._limits))
        if not (model := draft.model):
            draft.new_base = BaseOfModel(model := door_model({found.name: found.templates}))
        install_networks(self._paths, model.networks)
        return person


def remove_photo(draft: Draft, record: Record, file: str) -> str:
    """Remove the photo, and make the person's templates again without it. Returns a message."""
    from edgeface.recognition.enrolment import rebuild
    from edgeface.recognition.samples import reader_for

    if not (photo := record.photos.get(file)):
        raise InputError(
            f"{record.name} has no photo {file[:200]!r}. `edgeface photos NAME` lists them."
        )
    draft.add(History.of(replacing=[photo]))
    in_use, model = draft.in_use(record), draft.model
    if not (
        model and in_use and record.is_resident and photo.value["face"] == in_use.value["face"]
    ):
        return f"Deleted {file}."
    if (trained := in_use.value["trained"]) == in_use.value["blob"]:
        return f"Deleted {file}. Their templates came from a trained model, and stay as they are."
    with draft.photo_files(record, in_use.value["face"], without=file) as others:
        if not others and not trained:
            raise InputError(
                f"That is the last photo of {record.name}. Add another first, or erase them."
            )
        reader = reader_for(model, draft.paths.model.parent)
        templates = rebuild(record.name, others, reader, model, trained and draft.decode(trained))
    draft.add(_replace_templates(draft, record, in_use, templates, without=file))
    return f"Deleted {file}. The door no longer uses it."


def _replace_templates(
    draft: Draft, record: Record, old: Change, templates: PersonTemplates, **details: str
) -> History:
    """Templates for another verifier are dropped too, if they can be made again from the photos."""
    new = draft.templates_change(record.id, old.value["face"], templates, old.value["trained"])
    outdated = [
        each
        for each in record.templates(record.faces)
        if each.value["face"] == old.value["face"]
        and (each.value["verifier"] == new.value["verifier"] or not each.value["trained"])
    ]
    return History.of(new._replace(value=new.value | details), replacing=[old, *outdated])


def _photos(
    draft: Draft, record: Record, face: str, bursts: Iterable[Sequence[bytes]]
) -> Iterator[Change]:
    """A change for each photo that the person lacks. The photos of one burst get the same name but
    for a number, so that training counts the burst once."""
    known = {photo.value["blob"] for photo in record.photos.values() if photo.value["face"] == face}
    prefix, taken = time.strftime("enrolled-%Y%m%d-%H%M%S"), int(time.time())
    for burst, jpegs in zip(count(secrets.randbelow(1 << 31)), bursts):
        for number, jpeg in enumerate(jpegs, 1):
            if (digest := draft.put_blob(jpeg)) not in known:
                file = f"{prefix}-{burst:08x}-{number:02}.jpg"
                value = {"file": file, "blob": digest, "size": len(jpeg), "taken": taken}
                yield Change.new(record.id, ChangeKind.PHOTO, **value, face=face)


def _as_plain_data(verdicts: Iterable[FileVerdict]) -> list[PhotoVerdict]:
    return [PhotoVerdict(v.file, str(v.outcome), v.remark, v.used, v.jpeg) for v in verdicts]
