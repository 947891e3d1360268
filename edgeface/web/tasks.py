"""The work that a child process does for the site, because it loads large libraries."""

from __future__ import annotations

import io
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from edgeface.enrolment import outcome as enrolment
from edgeface.people.owner import Owner
from edgeface.web import certificate
from edgeface.web.child import report

if TYPE_CHECKING:
    from edgeface.provision.findings import Finding

THUMBNAIL_SIZE = (200, 200)
FACES_PER_CANDIDATE = 4


class ShownVerdict(NamedTuple):
    file: str
    used: bool
    remark: str
    face: int | None
    """An index into the outcome's `faces`."""


@dataclass
class JobOutcome:
    """What a finished job's page shows. It is plain data, which the site reads without NumPy."""

    problem: str | None = None
    is_cancelled: bool = False
    technical_cause: str | None = None
    notes: list[str] = field(default_factory=list)
    verdicts: list[ShownVerdict] = field(default_factory=list)
    candidates: list[list[int]] = field(default_factory=list)
    faces: list[bytes] = field(default_factory=list, repr=False)
    findings: list[Finding] = field(default_factory=list)

    def add_face(self, jpeg: bytes) -> int:
        from PIL import Image as Pillow

        with Pillow.open(io.BytesIO(jpeg)) as face:
            face.thumbnail(THUMBNAIL_SIZE)
            face.save(small := io.BytesIO(), "JPEG")
        self.faces.append(small.getvalue())
        return len(self.faces) - 1

    def add_verdicts(self, verdicts: list[enrolment.PhotoVerdict]) -> None:
        for each in verdicts:
            face = self.add_face(each.jpeg) if each.jpeg else None
            self.verdicts.append(ShownVerdict(each.file.name, each.used, each.remark, face))


def enrol_photos(owner: Owner, name: str, files: list[Path], **options: Any) -> JobOutcome:
    report("Getting ready")
    return _outcome_of(name, lambda: owner.enrol_photos(name, files, progress=report, **options))


def enrol_visit(owner: Owner, name: str, visit: int) -> JobOutcome:
    report("Comparing the faces")
    try:
        done = owner.enrol_visit(name, visit)
    except enrolment.RefusedFacesError as error:  # its own message is about uploaded photos
        why = f"Its snapshots were too unclear, or too like someone other than {name}."
        if error.is_another_face:
            why = f"The face in it does not look like {name}."
        return JobOutcome(f"The door learned nothing from this visit. {why}")
    learned = f"The door learned from this visit. Its snapshots are now among the photos of {name}."
    return JobOutcome(notes=[learned, *_notes(done)])


def enrol_camera(owner: Owner, name: str, **options: Any) -> JobOutcome:
    report("Getting ready")
    return replace(
        _outcome_of(name, lambda: owner.enrol_camera(name, progress=report, **options)),
        verdicts=[],
    )


def check_up(owner: Owner) -> JobOutcome:
    report("Checking")
    from edgeface.provision.checks import Checkup

    return JobOutcome(findings=list(Checkup(owner.config, has_devices=False).findings()))


def back_up(owner: Owner, path: Path) -> None:
    with path.open("w+b") as file:
        owner.backup(file)


def make_certificate(owner: Owner) -> None:
    certificate.make_certificate(owner.config)


def _outcome_of(name: str, enrol: Callable[[], enrolment.Enrolled]) -> JobOutcome:
    outcome = JobOutcome()
    try:
        done = enrol()
    except enrolment.RefusedFacesError as error:
        outcome.problem = error.problem.partition("\n")[0]
        if error.is_another_face:
            outcome.problem = (
                f"This face does not look like {name}, so nothing was changed. If it is someone "
                f"else, add them under their own name. If it should open the door in place of "
                f"{name}'s present face, choose \u201cReplace the face\u201d."
            )
        outcome.add_verdicts([] if len(error.candidates) > 1 else error.verdicts)
        if len(error.candidates) > 1:
            for jpegs in error.candidates[:FACES_PER_CANDIDATE]:
                outcome.candidates.append([*map(outcome.add_face, jpegs[:FACES_PER_CANDIDATE])])
    else:
        outcome.notes = _notes(done)
        outcome.add_verdicts(done.verdicts)
    return outcome


def _notes(done: enrolment.Enrolled) -> list[str]:
    """The enrolment's advice. The page shows its heading and each file's verdict separately."""
    lines = (line.strip() for line in done.lines[1:])
    return [line for line in lines if not line.startswith(("Skipped:", "Resolved:", "Left out:"))]
