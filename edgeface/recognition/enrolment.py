"""From one person's files to their templates, for `train` and for the door alike."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from edgeface.common.arrays import Array
from edgeface.common.progress import Progress, silent
from edgeface.common.text import counted
from edgeface.errors import InputError
from edgeface.model.model import Model
from edgeface.model.recognizer import unit_rows
from edgeface.recognition.curation import (
    MIN_FACES,
    Candidate,
    Cutoffs,
    candidates_in,
    cutoffs_for,
    matching,
    rivals_of,
)
from edgeface.recognition.independence import FoundFaces, bursts_of
from edgeface.recognition.samples import FaceReader, Sample, embeddings_of
from edgeface.recognition.templates import PersonTemplates, templates_from, templates_of
from edgeface.recognition.verdicts import (
    MAX_FACES,
    FileVerdict,
    PersonSummary,
    read_files,
    remarks_in,
    resident_of,
    verdicts_on,
)

MAX_FACES_ON_DOOR = 300  # each holds a portrait in memory
_FEW_FACES = 8
_DARK = 45  # a face with a lower median grey level is too dark
_ONE_POSE = 10.0  # faces whose turns all lie within this many degrees show one pose


@dataclass(frozen=True)
class Enrolment:
    name: str
    templates: PersonTemplates
    samples: list[Sample]

    left_out: list[Sample]
    """Other people's faces, and those too poor to use."""

    bursts: list[list[bytes]]
    """The samples' JPEGs, those of one occasion together."""

    verdicts: list[FileVerdict]
    warnings: list[str]

    @property
    def faces(self) -> int:
        return len(self.samples)

    @property
    def resident(self) -> PersonSummary:
        return resident_of(self.name, self.samples, self.verdicts, self.warnings)

    def lines(self) -> list[str]:
        return self.resident.lines()


class EnrolmentError(InputError):
    def __init__(
        self,
        problem: str,
        verdicts: Sequence[FileVerdict] = (),
        candidates: Sequence[Candidate] = (),
    ) -> None:
        super().__init__("\n  ".join([problem, *remarks_in(verdicts)]))
        self.problem, self.verdicts = problem, list(verdicts)
        self.samples = [candidate.samples for candidate in candidates]
        self.candidates = [[sample.jpeg for sample in own] for own in self.samples]


class AnotherFaceError(EnrolmentError):
    """The faces are not those of the person whom the door knows by that name."""


def enrol(
    name: str,
    files: Sequence[Path],
    reader: FaceReader,
    model: Model | None = None,
    *,
    replace: bool = False,
    one_burst: bool = False,
    progress: Progress = silent,
) -> Enrolment:
    """Make a person's templates from their files, and write nothing.

    If the person is in `model`, the faces that match theirs are added to their templates, unless
    `replace` is set. `one_burst` says that the files are portraits of one face that the door
    followed, so only the largest face in each is used.
    """
    cutoffs = cutoffs_for(reader.network)
    limit = MAX_FACES_ON_DOOR if reader.on_door else MAX_FACES
    read = (lambda file: reader(file)[:1]) if one_burst else reader
    found, skipped = read_files(files, read, progress, limit)
    faces = FoundFaces(found, dict.fromkeys(files, name) if one_burst else bursts_of(files))
    candidates = candidates_in(faces, cutoffs)
    known = templates_of(model, name) if model and name in model.names and not replace else None
    others = _means_of_others(model, name)

    def verdicts(kept: Iterable[Sample]) -> list[FileVerdict]:
        return verdicts_on(name, files, skipped, faces, set(kept))

    usable = [sample for candidate in candidates for sample in candidate.samples]
    if known and candidates:
        rivals = np.reshape(list(others.values()), (len(others), known.deciding.shape[1]))
        if not (kept := matching(candidates, known.deciding, rivals, cutoffs)):
            problem = _not_them(name, candidates[0], others, cutoffs)
            raise AnotherFaceError(problem, verdicts([]), candidates[:1])
    else:
        kept = candidates[0].to_enrol if candidates else []
        # LBP takes a turned head for someone else, but here the camera followed one face.
        followed = one_burst and not reader.network
        if (
            candidates
            and not followed
            and (split := rivals_of(candidates[0], candidates[1:], faces, cutoffs))
        ):
            split = [candidates[0], *split]
            unusable = [verdict for verdict in verdicts(usable) if not verdict.used]
            raise EnrolmentError(_two_people(name, split, cutoffs), unusable, split)
    # With just three photos from different days, LBP may leave one out. Two are then enough.
    doubted = not reader.network and len(usable) == MIN_FACES
    if len(kept) < (1 if known else MIN_FACES - doubted):
        raise EnrolmentError(too_few(name, len(kept), 1 if known else MIN_FACES), verdicts(kept))

    templates = templates_from(kept, reader.network, known)
    warnings = [] if known else _advice(kept)
    warnings += check_distinct(name, templates.deciding[0], others, cutoffs)
    bursts: dict[object, list[bytes]] = {}
    for sample in kept:
        bursts.setdefault(faces.occasion(sample), []).append(sample.jpeg)
    chosen = set(kept)
    left_out = [sample for sample in faces.originals if sample not in chosen]
    return Enrolment(name, templates, kept, left_out, [*bursts.values()], verdicts(kept), warnings)


def rebuild(
    name: str,
    photos: Sequence[Path],
    reader: FaceReader,
    model: Model,
    trained: PersonTemplates | None,
) -> PersonTemplates:
    """Make a person's templates again, from the door's portraits of them and any `trained`
    templates, whose photos the door does not have."""
    own, cutoffs, kept = templates_of(model, name).deciding, cutoffs_for(reader.network), []
    for photo in photos:
        # A portrait's margin may hold a neighbour's face.
        if faces := read_files([photo], reader)[0]:
            scores = (embeddings_of(faces) @ own.T).max(axis=1)
            if scores.max() >= cutoffs.known_person:
                kept.append(faces[scores.argmax()])
    if trained and reader.network and trained.verifier is None:
        trained = None
    if not trained and len(kept) < MIN_FACES:
        raise EnrolmentError(too_few(name, len(kept), MIN_FACES))
    return trained if trained and not kept else templates_from(kept, reader.network, trained)


def check_distinct(
    name: str, mean: Array, others: Mapping[str, Array], cutoffs: Cutoffs
) -> list[str]:
    """Warnings about residents who are too alike. One person under two names is an error."""
    warnings = []
    for other, their_mean in others.items():
        likeness = float(mean @ their_mean)
        if likeness >= cutoffs.same_person:
            raise EnrolmentError(
                f"{other} and {name} seem to be the same person (likeness {likeness:.2f}); give "
                "their pictures one name, as identical twins must"
            )
        if likeness >= cutoffs.look_alike:
            warnings.append(
                f"{other} and {name} look very alike (likeness {likeness:.2f}). The door stays "
                "shut when it cannot tell them apart; add varied photos of both."
            )
    return warnings


def too_few(name: str, count: int, least: int) -> str:
    return (
        f"{name} has too few usable photos: {count}, and at least {least} "
        f"{'is' if least == 1 else 'are'} needed; add clear, different photos of {name} alone"
    )


def _means_of_others(model: Model | None, name: str) -> dict[str, Array]:
    if model is None:
        return {}
    templates = (model.verification or model).templates
    sums = np.zeros((len(model.names), templates.vectors.shape[1]), np.float32)
    np.add.at(sums, templates.owners, unit_rows(templates.vectors))
    return {
        other: mean
        for other, mean in zip(model.names, unit_rows(sums), strict=True)
        if other != name
    }


def _not_them(name: str, seen: Candidate, others: Mapping[str, Array], cutoffs: Cutoffs) -> str:
    mean = seen.mean
    if like := [other for other, theirs in others.items() if mean @ theirs >= cutoffs.look_alike]:
        return f"this looks like {like[0]}, not like {name}, so nothing was changed"
    return (
        f"this does not look like the {name} whom the door knows, so nothing was changed. For "
        f"someone else, use another name. To give {name}'s key to this face, use --replace"
    )


def _two_people(name: str, candidates: Sequence[Candidate], cutoffs: Cutoffs) -> str:
    lines = [
        f"{name}'s photos seem to show two people about equally often, or too often to tell whose "
        f"they are; remove the other person's pictures, or add more of {name} alone"
    ]
    for number, candidate in enumerate(candidates, 1):
        files = list(dict.fromkeys(str(sample.file) for sample in candidate.seen))
        more = f" and {len(files) - 5} more" if len(files) > 5 else ""
        occasions = counted(candidate.votes, "occasion")
        lines.append(f"Person {number}, on {occasions}: {', '.join(files[:5])}{more}")
    if cutoffs.is_misled_by_light:
        lines.append(
            "Without the networks, one face in different light can look like two people. If all "
            f"of these are {name}, use only the files of Person 1."
        )
    return "\n  ".join(lines)


def _advice(samples: list[Sample]) -> list[str]:
    advice = []
    if len(samples) < _FEW_FACES:
        advice.append(f"Few photos: {_FEW_FACES} or more, from different days, work better.")
    if np.median([np.median(sample.crop) for sample in samples]) < _DARK:
        advice.append("Too dark: add photos with light on the face.")
    if np.ptp([sample.yaw for sample in samples]) < _ONE_POSE:
        advice.append("One pose only: add photos with the head turned a little to each side.")
    return advice
