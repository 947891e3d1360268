"""From the detector's proposals to faces with landmarks."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Protocol

from edgeface.common.arrays import Image
from edgeface.vision.cascade import Cascade
from edgeface.vision.face import Face
from edgeface.vision.geometry import Placement

MIN_FACE_PIXELS = 40
_SMALLEST_IN_PICTURE = 0.08  # of the shorter side
_WORTH_REFITTING = -6.0
_MAX_PROPOSALS = 24  # at a time; a crowd or a patterned wall must not stall the door
_MAX_PROPOSALS_IN_GROUP = 100  # in each round of the search of a photo


class Detector(Protocol):
    found: float
    """The landmark confidence at which one of its proposals becomes a face."""

    steps: int
    """How many calls of `step` it takes to try each kind of view."""

    settling_steps: int
    """How many calls of `step` it takes to find every face in a still scene."""

    def step(self, frame: Image, smallest: float) -> list[Placement]:
        """Do one frame's part of the search for faces that are `smallest` pixels wide or more."""

    def between(self, frame: Image, smallest: float, largest: float) -> list[Placement]:
        """Proposals for all the upright faces of those widths at once, however long it takes."""

    def sweep(self, picture: Image, smallest: float) -> Iterator[Iterable[Placement]]:
        """Rounds of proposals, each more thorough than the last, with the largest faces first."""


def confirm(
    picture: Image, proposals: Iterable[Placement], found: float, known: Iterable[Face] = ()
) -> list[Face]:
    """The faces, other than the `known` ones and bystanders, that the proposals lead to."""
    known, new, tried = list(known), list[Face](), 0
    for proposal in proposals:
        if tried == _MAX_PROPOSALS or (new and proposal.width < new[0].placement.width / 2):
            break  # only bystanders are left
        if not any(face.covers(proposal) for face in known + new):
            tried += 1
            if face := _new_face(picture, proposal, found, known + new):
                new.append(face)
    return new


def find_faces(picture: Image, detector: Detector | None = None) -> list[Face]:
    """The faces in a still picture, largest first, except any under half the largest's size."""
    detector = detector or Cascade()
    for proposals in _rounds(picture, detector, _SMALLEST_IN_PICTURE):
        if faces := confirm(picture, proposals, detector.found):
            return _largest_first(faces)
    return []


def find_everyone(picture: Image, detector: Detector) -> list[Face]:
    """Every face, largest first. In a selfie, the person who matters may have a small one."""
    faces: list[Face] = []
    for proposals in _rounds(picture, detector, 0):
        untried = (each for each in proposals if not any(face.covers(each) for face in faces))
        for proposal in islice(untried, _MAX_PROPOSALS_IN_GROUP):
            if face := _new_face(picture, proposal, detector.found, faces):
                faces.append(face)
    return _largest_first(faces)


def _largest_first(faces: list[Face]) -> list[Face]:
    """Also drops any that overlaps a far more certain face, as it is that head's hair or ear."""

    def is_part_of(face: Face, other: Face) -> bool:
        overlaps = abs(face.placement.centre - other.placement.centre) < other.placement.width
        return overlaps and other.confidence > 2 * face.confidence

    whole = [face for face in faces if not any(is_part_of(face, other) for other in faces)]
    return sorted(whole, key=lambda face: -face.placement.width)


def _rounds(picture: Image, detector: Detector, share: float) -> Iterable[Iterable[Placement]]:
    side = min(picture.shape[:2])
    if side < MIN_FACE_PIXELS:
        return ()
    return detector.sweep(picture, max(side * share, MIN_FACE_PIXELS))


def _new_face(picture: Image, proposal: Placement, found: float, known: list[Face]) -> Face | None:
    face = Face.near(picture, proposal)
    for _ in range(2):
        if face.confidence > _WORTH_REFITTING:
            face = Face.near(picture, face.placement)
    is_new = not any(other.covers(face.placement) for other in known)
    return face if is_new and face.is_within(picture, found) else None
