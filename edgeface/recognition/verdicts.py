"""What became of each file of an enrolment, in words for whoever gave it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

from edgeface.common.progress import Progress, silent
from edgeface.common.text import counted
from edgeface.errors import InputError
from edgeface.recognition.independence import FoundFaces
from edgeface.recognition.samples import Reader, Sample
from edgeface.vision.quality import Flaw

MAX_FACES = 2000  # for each person; more would only cost time


class FileOutcome(StrEnum):
    USED = "used"
    RESOLVED = "resolved"
    """Used, though it has other faces too."""

    COPY = "copy"
    SOMEONE_ELSE = "someone_else"
    BLURRY = "blurry"
    SMALL = "small"
    NO_FACE = "no_face"
    UNREADABLE = "unreadable"


@dataclass(frozen=True)
class FileVerdict:
    file: Path
    outcome: FileOutcome

    remark: str = ""
    """What follows the file's name in a sentence."""

    jpeg: bytes = field(default=b"", repr=False)
    """The face that it is about, if there is one."""

    @property
    def used(self) -> bool:
        return self.outcome in (FileOutcome.USED, FileOutcome.RESOLVED)

    def __str__(self) -> str:
        words = {
            FileOutcome.USED: "Used",
            FileOutcome.RESOLVED: "Resolved",
            FileOutcome.SOMEONE_ELSE: "Left out",
        }
        return f"{words.get(self.outcome, 'Skipped')}: {self.file} {self.remark}".rstrip()


@dataclass(frozen=True)
class PersonSummary:
    """One person's part of the summary."""

    name: str
    files: int
    faces: int
    remarks: list[str] = field(default_factory=list)
    """Files that were skipped or resolved, and what the enrolment lacks."""

    def lines(self) -> list[str]:
        heading = f"{self.name}: {counted(self.faces, 'face')} from {counted(self.files, 'file')}"
        return [heading, *(f"  {remark}" for remark in self.remarks)]


def read_files(
    files: Sequence[Path], read: Reader, progress: Progress = silent, limit: int = MAX_FACES
) -> tuple[list[Sample], dict[Path, FileVerdict]]:
    """The faces in these files, and a verdict on each file that gave none."""
    found, skipped = list[Sample](), {}
    for done, file in enumerate(files):
        progress("Reading photos", done, len(files))
        try:
            if len(found) >= limit:
                raise InputError(f"is past the limit of {limit} faces a person")
            found += (samples := read(file))
            if not samples:
                remark = "shows no face that is upright, clear and large enough"
                skipped[file] = FileVerdict(file, FileOutcome.NO_FACE, remark)
        except InputError as error:
            remark = str(error).removeprefix(f"{file} ")
            skipped[file] = FileVerdict(file, FileOutcome.UNREADABLE, remark)
    progress("Reading photos", len(files), len(files))
    return found, skipped


def resident_of(
    name: str, samples: list[Sample], verdicts: Iterable[FileVerdict], advice: Sequence[str] = ()
) -> PersonSummary:
    files = len({sample.file for sample in samples})
    return PersonSummary(name, files, len(samples), [*remarks_in(verdicts), *advice])


def verdicts_on(
    name: str,
    files: Sequence[Path],
    skipped: Mapping[Path, FileVerdict],
    evidence: FoundFaces,
    kept: set[Sample],
) -> list[FileVerdict]:
    faces: dict[Path, list[Sample]] = {}
    for sample in (*evidence.originals, *evidence.copies):
        faces.setdefault(sample.file, []).append(sample)

    def verdict(file: Path) -> FileVerdict:
        own = faces[file]
        if used := [sample for sample in own if sample in kept]:
            if len(own) == len({sample.frame for sample in own}):
                return FileVerdict(file, FileOutcome.USED, "", used[0].jpeg)
            remark = f"has other faces too; only {name}'s was used"
            return FileVerdict(file, FileOutcome.RESOLVED, remark, used[0].jpeg)
        if copies := [sample for sample in own if evidence.copies.get(sample) in kept]:
            remark = (
                f"seems to be a copy of {evidence.copies[copies[0]].file.name}, and counts once"
            )
            return FileVerdict(file, FileOutcome.COPY, remark, copies[0].jpeg)
        if sharp := [sample for sample in own if not sample.flaw]:
            remark = f"does not look like the rest of {name}'s photos"
            return FileVerdict(file, FileOutcome.SOMEONE_ELSE, remark, sharp[0].jpeg)
        if own[0].flaw is Flaw.BLURRY:
            return FileVerdict(file, FileOutcome.BLURRY, "is too blurry to enrol", own[0].jpeg)
        remark = "has too few real pixels in the face to enrol; use the original, or stand closer"
        return FileVerdict(file, FileOutcome.SMALL, remark, own[0].jpeg)

    return [skipped.get(file) or verdict(file) for file in files]


def remarks_in(verdicts: Iterable[FileVerdict]) -> list[str]:
    return [str(verdict) for verdict in verdicts if verdict.outcome is not FileOutcome.USED]
