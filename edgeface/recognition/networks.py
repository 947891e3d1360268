"""The networks that a model names, loaded and checked against it."""

from pathlib import Path
from typing import NamedTuple

from edgeface.common.heap import return_memory
from edgeface.errors import InputError
from edgeface.model.model import Model
from edgeface.networks.files import locate
from edgeface.recognition.antispoof import AntiSpoof
from edgeface.recognition.verifier import Verifier
from edgeface.vision.yunet import YuNet


class Networks(NamedTuple):
    detector: YuNet
    verifier: Verifier
    antispoof: AntiSpoof


def load_networks(model: Model, model_folder: Path | None = None) -> Networks | None:
    """None for an LBP-only model. If a network is missing or does not fit, the model is refused now
    and not at the first face. The door never falls back on a weaker rule."""
    if not (verification := model.verification):
        return None
    verifier = Verifier(locate(verification.verifier, model_folder))
    if (width := verification.templates.vectors.shape[1]) != verifier.width:
        raise InputError(
            f"the model's templates have {width} numbers each, but its verifier, "
            f"{verification.verifier.file}, gives {verifier.width}; train it again"
        )
    return_memory()
    return Networks(
        YuNet(locate(verification.detector, model_folder)),
        verifier,
        AntiSpoof(locate(verification.liveness, model_folder)),
    )
