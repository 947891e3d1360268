"""`train`: from folders of photos to a model."""

import re
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from edgeface.cli.door_options import say
from edgeface.cli.workstation import needs_extra, progress_bars
from edgeface.errors import InputError

if TYPE_CHECKING:
    from edgeface.training.pipeline import Training


class MethodChoice(StrEnum):
    fisher = "fisher"
    tensor = "tensor"


class PresetChoice(StrEnum):
    door = "door"
    paper = "paper"


def train(
    photos: Annotated[
        Path,
        typer.Argument(metavar="PHOTOS", help="A folder of pictures or clips for each person."),
    ],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="MODEL", help="The file to write.")
    ],
    method: Annotated[
        MethodChoice, typer.Option(help="The method: see docs/reference/methods.md.")
    ] = MethodChoice.fisher,
    preset: Annotated[
        PresetChoice, typer.Option(help="paper: the method as published, for comparison only.")
    ] = PresetChoice.door,
    cropped: Annotated[
        bool,
        typer.Option(
            "--cropped",
            help="The pictures are aligned faces already. Such a model cannot drive a real lock.",
        ),
    ] = False,
    lbp_only: Annotated[
        bool, typer.Option("--lbp-only", help="Use no neural network, and download nothing.")
    ] = False,
    verifier: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Use this face embedding network instead of SFace."),
    ] = None,
    strangers: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            help="Pictures of strangers. The model gets stricter if it would accept any.",
        ),
    ] = None,
    window: Annotated[
        str | None,
        typer.Option(metavar="WxH", help="The tensor method's histogram window, in pixels."),
    ] = None,
    ranks: Annotated[
        str | None,
        typer.Option(
            metavar="VxL", help="The tensor method's view and light ranks.  [default: 2x2]"
        ),
    ] = None,
) -> None:
    """Turn a household's photos into a model."""
    with needs_extra("train"):
        from edgeface.training import pipeline

    with progress_bars() as progress:
        training = pipeline.train(
            photos,
            output,
            method=method.value,
            preset=preset.value,
            cropped=cropped,
            lbp_only=lbp_only,
            verifier=verifier,
            strangers=strangers,
            window=_pair("--window", window),
            ranks=_pair("--ranks", ranks),
            progress=progress,
        )
    summarise(training, output)


def summarise(training: "Training", output: Path) -> None:
    for resident in training.residents:
        for line in resident.lines():
            say(line)
    for warning in training.warnings:
        say(f"Warning: {warning}")
    model, verification = training.model, training.model.verification
    kind = f"LBP and {verification.verifier.file}" if verification else "LBP-only"
    say(f"Wrote {output} ({output.stat().st_size / 1000:.0f} kB, {model.method}, {kind}).")
    if training.contact_sheet:
        say(f"See who was enrolled under each name, and who was left out: {training.contact_sheet}")
    if model.unfit_for_door:
        say(f"It cannot drive a real lock: {model.unfit_for_door}.")


def _pair(option: str, text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    if numbers := re.fullmatch(r"(\d{1,4})\s*[xX,]\s*(\d{1,4})", text.strip()):
        return int(numbers[1]), int(numbers[2])
    raise InputError(f"{option} takes two whole numbers, as in 8x16, not {text!r}")
