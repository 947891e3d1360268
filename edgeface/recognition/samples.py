"""Reads files into the faces that they show, each as the door would see it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from edgeface.common.arrays import Array, Image
from edgeface.common.progress import Progress, silent
from edgeface.kernels.lbp import Lbp
from edgeface.model.model import Model
from edgeface.model.recognizer import unit_rows
from edgeface.networks.catalogue import MINIFASNET, SFACE, YUNET, Network
from edgeface.networks.files import find, locate, search_folders
from edgeface.recognition.cohort import TEMPLATE_CROPS, steady_embedding
from edgeface.recognition.prior import DOOR_LBP, prior_projection
from edgeface.recognition.verifier import Verifier
from edgeface.vision import portraits, quality
from edgeface.vision.cascade import Cascade
from edgeface.vision.face import Face
from edgeface.vision.finder import Detector, find_everyone
from edgeface.vision.fingerprint import Fingerprint
from edgeface.vision.yunet import YuNet

FRAMES_A_CLIP = 20
LBP, VERIFIER = 0, 1  # the stages, as indices into a sample's embeddings

_WITHOUT_NETWORKS = (
    "This is an LBP-only model, as {cause}. It is as strict with strangers, but refuses residents "
    "more often on another day or in hard light, and asks for a turn of the head. To get the "
    "networks, start again online, or name a folder that holds them in EDGEFACE_MODELS."
)


@dataclass(frozen=True, eq=False)
class Sample:
    file: Path
    crop: Image

    frame: int = 0
    """Which of a clip's sampled frames; faces with the same file and frame are different people."""

    yaw: float = 0.0

    embeddings: tuple[Array, ...] = ()
    """LBP's embedding and then the verifier's, if any, at unit length. Empty for `--cropped`."""

    flaw: quality.Flaw | None = None

    fingerprint: Fingerprint | None = None

    jpeg: bytes = b""
    """The face for people to look at: on a door a portrait to keep, elsewhere a thumbnail."""

    width: float = 0.0
    """The face's width, in the picture's pixels."""


type Reader = Callable[[Path], list[Sample]]


class FaceReader:
    """Call it with a file to get every face in it. An unreadable file raises InputError."""

    def __init__(
        self,
        detector: Detector,
        verifier: Verifier | None = None,
        network: Network | None = None,
        *,
        on_door: bool = False,
        warning: str | None = None,
    ) -> None:
        self.network, self.warning, self.on_door = network, warning, on_door
        self.detector, self._verifier = detector, verifier
        self._lbp, self._prior = Lbp(DOOR_LBP), prior_projection()

    def __call__(self, file: Path) -> list[Sample]:
        samples = [
            self._sample(file, frame, picture, face)
            for frame, picture in enumerate(pictures_in(file, on_door=self.on_door))
            for face in find_everyone(picture, self.detector)
        ]
        return [each for each in samples if np.isfinite(np.concatenate(each.embeddings)).all()]

    def _embed(self, crop: Image) -> Array:
        return self._prior.apply(self._lbp.features(crop))

    def _sample(self, file: Path, frame: int, picture: Image, face: Face) -> Sample:
        embeddings = [steady_embedding(self._embed, face, TEMPLATE_CROPS)]
        if self._verifier:
            embeddings.append(self._verifier.embed_with_mirror(picture, face))
        cut = portraits.portrait if self.on_door else portraits.thumbnail
        return Sample(
            file,
            face.crop(),
            frame,
            face.yaw,
            tuple(map(unit_rows, embeddings)),
            quality.flaw(face),
            Fingerprint.of(picture, face),
            portraits.encode(cut(picture, face)),
            face.box[2],
        )


def reader_for(model: Model | None, model_folder: Path, progress: Progress = silent) -> FaceReader:
    """A door's reader, whose samples fit `model`. With no model, it uses the default networks."""
    if model is None:
        return default_reader(progress, model_folder=model_folder)
    if not (verification := model.verification):
        return FaceReader(Cascade(), on_door=True)
    detector, verifier = (
        locate(each, model_folder) for each in (verification.detector, verification.verifier)
    )
    return FaceReader(YuNet(detector), Verifier(verifier), verification.verifier, on_door=True)


def default_reader(
    progress: Progress = silent,
    network: Network = SFACE,
    own_file: Path | None = None,
    model_folder: Path | None = None,
) -> FaceReader:
    """It downloads missing networks. `model_folder` is given on a door, and `own_file` is the file
    of a verifier that the user chose."""
    folders, on_door = search_folders(model_folder), model_folder is not None
    paths = {each: find(each, folders) for each in (network, YUNET, MINIFASNET)}
    found = {each: path for each, path in paths.items() if path}
    if len(found) < len(paths):
        from edgeface.networks.downloads import UnavailableError, obtain  # slow to import

        try:
            found = {each: path or obtain(each, progress, own_file) for each, path in paths.items()}
        except UnavailableError as error:
            if own_file:  # it was asked for by name, so a model without it would be a surprise
                remedy = "name a folder with it in EDGEFACE_MODELS"
                raise UnavailableError(f"{error}; {remedy}") from error
            warning = _WITHOUT_NETWORKS.format(cause=error)
            return FaceReader(Cascade(), on_door=on_door, warning=warning)
    return FaceReader(YuNet(found[YUNET]), Verifier(found[network]), network, on_door=on_door)


def read_cropped(file: Path) -> list[Sample]:
    return [Sample(file, crop, frame) for frame, crop in enumerate(pictures_in(file, grey=True))]


def pictures_in(file: Path, *, grey: bool = False, on_door: bool = False) -> list[Image]:
    """A picture, or frames from all over a clip."""
    # Imported only here, so that the daemon can compare templates without loading Pillow.
    from edgeface.vision.pictures import FACE_SEARCH_SIDE, is_clip, read_clip, read_picture

    if is_clip(file):
        return read_clip(file, FRAMES_A_CLIP, FACE_SEARCH_SIDE, grey=grey, on_door=on_door)
    return [read_picture(file, FACE_SEARCH_SIDE, grey=grey, on_door=on_door)]


def embeddings_of(samples: Iterable[Sample], stage: int = -1) -> Array:
    """By default they are those of the last stage, which tells people apart best."""
    return np.array([sample.embeddings[stage] for sample in samples])
