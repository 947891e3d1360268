"""From a folder of photos to a model file."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from edgeface.common.arrays import Array
from edgeface.common.files import write_private
from edgeface.common.progress import Progress, silent
from edgeface.errors import InputError
from edgeface.model import artifact
from edgeface.model.model import Condition, Method, Model, Preset
from edgeface.networks.catalogue import SFACE
from edgeface.networks.downloads import identify_verifier
from edgeface.recognition import thresholds
from edgeface.recognition.curation import cutoffs_for
from edgeface.recognition.enrolment import (
    MIN_FACES,
    Enrolment,
    EnrolmentError,
    check_distinct,
    enrol,
    too_few,
)
from edgeface.recognition.samples import (
    LBP,
    FaceReader,
    Reader,
    Sample,
    default_reader,
    embeddings_of,
    read_cropped,
)
from edgeface.recognition.templates import door_model
from edgeface.recognition.verdicts import PersonSummary, read_files, resident_of
from edgeface.recognition.verifier import Verifier
from edgeface.training.conditions import either_side, find_conditions
from edgeface.training.contact_sheet import candidates_sheet, contact_sheet
from edgeface.training.fisher import train_fisher
from edgeface.training.folders import find_people
from edgeface.vision.cascade import Cascade
from edgeface.vision.pictures import list_media


@dataclass(frozen=True)
class Training:
    model: Model
    residents: list[PersonSummary]
    warnings: list[str]
    contact_sheet: Path | None = None


def train(
    photos: str | Path,
    output: str | Path,
    *,
    method: Method = "fisher",
    preset: Preset = "door",
    cropped: bool = False,
    lbp_only: bool = False,
    verifier: str | Path | None = None,
    strangers: str | Path | None = None,
    window: tuple[int, int] | None = None,
    ranks: tuple[int, int] | None = None,
    progress: Progress = silent,
) -> Training:
    """Train on `photos/<person>/` and write the model. On any error, `output` is left as it was."""
    for_door = preset == "door" and not cropped
    if method not in ("fisher", "tensor") or preset not in ("door", "paper"):
        raise InputError("the method must be fisher or tensor, and the preset door or paper")
    if verifier and (lbp_only or not for_door):
        raise InputError("--verifier cannot be used with --lbp-only, --cropped or --preset paper")
    if strangers and not for_door:
        raise InputError("--strangers cannot be used with --cropped or --preset paper")
    if (ranks and method != "tensor") or (window and (method != "tensor" or for_door)):
        raise InputError(
            "--ranks and --window need --method tensor; --window also needs --cropped or "
            "--preset paper"
        )
    _check_output(output := Path(output))
    people = find_people(Path(photos))
    stranger_files = list_media(Path(strangers)) if strangers else []

    warnings: list[str] = []
    sheet, templates = None, {}
    if cropped:
        read: Reader = read_cropped
        residents, samples = _read_cropped_faces(people, progress)
    else:
        read = reader = FaceReader(Cascade())
        if for_door and not lbp_only:
            read = reader = reader_with_networks(verifier, bool(strangers), progress)
        sheet = output.with_name(f"{output.stem}-faces.html")
        enrolments = _enrol_all(people, reader, sheet, warnings, progress)
        residents, samples = [e.resident for e in enrolments], [e.samples for e in enrolments]
        templates = {enrolment.name: enrolment.templates for enrolment in enrolments}
    names, everyone = list(people), [sample for own in samples for sample in own]
    others = _read_strangers(stranger_files, read, progress)
    if strangers and not others:
        raise InputError(f"no face was found in {strangers}; give a folder of strangers' pictures")

    crops = [sample.crop for sample in everyone]
    labels = np.repeat(np.arange(len(names)), [len(own) for own in samples])
    if method == "tensor":
        from edgeface.training import tensor  # tensorly is slow to import

        conditions = _conditions(everyone, labels, names, cropped, warnings)
        ranks = ranks or tensor.RANKS
        if for_door:
            cells = tensor.cell_templates(embeddings_of(everyone, LBP), labels, conditions, ranks)
            cells = replace(cells, conditions=tuple(map(either_side, cells.conditions)))
            model = door_model(templates, others, cells)
        else:
            model = tensor.train_tensor(
                crops,
                labels,
                names,
                conditions,
                preset,
                cropped=cropped,
                window=window,
                ranks=ranks,
            )
    elif for_door:
        model = door_model(templates, others)
    else:
        model = train_fisher(crops, labels, names, preset, cropped=cropped)
    if sheet:
        write_private(sheet, contact_sheet(enrolments))
    artifact.save(model, output)
    return Training(model, residents, warnings, sheet)


def _enrol_all(
    people: dict[str, list[Path]],
    reader: FaceReader,
    sheet: Path,
    warnings: list[str],
    progress: Progress,
) -> list[Enrolment]:
    enrolments, means = [], dict[str, Array]()
    if reader.warning:
        warnings.append(reader.warning)
    for name, own in _with_progress(people, progress):
        try:
            enrolments.append(enrol(name, people[name], reader, progress=own))
        except EnrolmentError as error:
            if not error.candidates:
                raise
            write_private(sheet, candidates_sheet(name, error.samples))
            raise InputError(f"{error}\n  See their faces in {sheet}") from error
        mean = enrolments[-1].templates.deciding[0]
        warnings += check_distinct(name, mean, means, cutoffs_for(reader.network))
        means[name] = mean
    return enrolments


def _read_cropped_faces(
    people: dict[str, list[Path]], progress: Progress
) -> tuple[list[PersonSummary], list[list[Sample]]]:
    """Cropped faces are all used, with no check that they show one person."""
    residents, samples = [], []
    for name, own in _with_progress(people, progress):
        found, skipped = read_files(people[name], read_cropped, own)
        if len(found) < MIN_FACES:
            raise EnrolmentError(too_few(name, len(found), MIN_FACES), list(skipped.values()))
        residents.append(resident_of(name, found, skipped.values()))
        samples.append(found)
    return residents, samples


def _with_progress(
    people: dict[str, list[Path]], progress: Progress
) -> Iterator[tuple[str, Progress]]:
    """Each name, with a progress that moves one bar for everybody."""
    before, total = 0, sum(map(len, people.values()))
    for name, files in people.items():
        yield name, lambda task, done, _: progress(task, before + done, total)  # noqa: B023
        before += len(files)


def _check_output(output: Path) -> None:
    """Fail before the slow work begins, and never overwrite a file that is not a model."""
    if output.is_dir() or not output.parent.is_dir() or not os.access(output.parent, os.W_OK):
        raise InputError(f"cannot write the model to {output}; name a file in a writable folder")
    if output.suffix.lower() != ".onnx" and output.exists() and output.stat().st_size:
        try:
            artifact.load(output)
        except InputError:
            raise InputError(f"{output} exists and is not a model; choose another name") from None


def reader_with_networks(
    verifier: str | Path | None, has_strangers: bool = False, progress: Progress = silent
) -> FaceReader:
    network, beside = SFACE, None
    if verifier:
        network, beside = identify_verifier(Path(verifier)), Path(verifier)
        if not thresholds.is_known(network) and not has_strangers:
            Verifier(beside)  # if it is no network at all, say that instead
            raise InputError(
                f"{verifier} is not a verifier that edgeface has a threshold for; calibrate it "
                f"with --strangers DIR, a folder of {thresholds.MIN_STRANGERS} or more faces"
            )
    return default_reader(progress, network, beside)


def _read_strangers(files: list[Path], read: Reader, progress: Progress) -> list[Sample]:
    samples = []
    for done, file in enumerate(files, 1):
        progress("Reading strangers", done, len(files))
        with suppress(InputError):  # neither a damaged picture nor a blurred face can get in
            samples += [sample for sample in read(file) if not sample.flaw]
    return samples


def _conditions(
    samples: list[Sample], labels: Array, names: list[str], cropped: bool, warnings: list[str]
) -> list[Condition]:
    files, crops = [s.file for s in samples], [s.crop for s in samples]
    yaws = None if cropped else [sample.yaw for sample in samples]
    conditions, advice = find_conditions(files, crops, yaws, labels, names)
    warnings += advice
    return conditions
