"""Which faces count as separate evidence. A copy does not count, and a burst or a clip counts
once."""

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from datetime import timedelta
from itertools import pairwise
from pathlib import Path

import numpy as np

from edgeface.recognition.samples import LBP, Sample, embeddings_of
from edgeface.vision.fingerprint import Kinship

_BURST_GAP = timedelta(seconds=3)  # between two photos, by the camera's clock
_CANDIDATES = 3  # this many of the most alike earlier faces are compared pixel by pixel
_WORTH_COMPARING = 0.5  # LBP's cosine; copies are above it, even with their highlights burnt out
# The door's own photos of one enrolment, a visit's snapshots, and a phone's burst.
_BURST_NAME = re.compile(
    r"((?:door|enrolled)-\d{8}-\d{6}-[0-9a-f]+)-\d+|(face|group)-\d+|.*?(BURST\d{14,}).*"
)


def bursts_of(files: Iterable[Path]) -> dict[Path, Hashable]:
    """A label for each file, which the files of a burst share."""
    from edgeface.vision.pictures import taken_at  # which loads Pillow

    bursts: dict[Path, Hashable] = {}
    for file in files:
        named = _BURST_NAME.fullmatch(file.stem)
        bursts[file] = (file.parent, named.groups()) if named else file
    timed = sorted((time, file) for file in bursts if (time := taken_at(file)))
    for (before, first), (after, second) in pairwise(timed):
        if after - before <= _BURST_GAP:
            bursts[second] = bursts[first]
    return bursts


class FoundFaces:
    """The faces in a folder, sorted into originals and copies, and the occasion of each file."""

    def __init__(self, samples: Sequence[Sample], bursts: dict[Path, Hashable]) -> None:
        self.bursts = bursts
        self.originals: list[Sample] = []
        self.copies: dict[Sample, Sample] = {}
        """Maps each copy to its original."""

        self._merged: dict[Hashable, Hashable] = {}
        vectors, is_original = embeddings_of(samples, LBP), np.zeros(len(samples), bool)
        for number, sample in enumerate(samples):
            likeness = np.where(is_original, vectors @ vectors[number], -1)
            nearest = np.argsort(-likeness)[:_CANDIDATES]
            alike = [samples[i] for i in nearest if likeness[i] > _WORTH_COMPARING]
            is_original[number] = self._admit(sample, alike)

    def occasion(self, sample: Sample) -> Hashable:
        """A label that is the same for all the files of one burst, clip or original photo."""
        label = self.bursts[sample.file]
        while label in self._merged:
            label = self._merged[label]
        return label

    def votes(self, samples: Iterable[Sample]) -> int:
        return len(set(map(self.occasion, samples)))

    def weights(self, samples: Sequence[Sample]) -> list[float]:
        """Each face's share of its occasion's one vote."""
        pictures = {(sample.file, sample.frame): self.occasion(sample) for sample in samples}
        sizes = Counter(pictures.values())
        return [1 / sizes[pictures[sample.file, sample.frame]] for sample in samples]

    def _one_take(self, first: Sample, second: Sample) -> bool:
        """Whether both are frames of one clip or of one enrolment at the door. A shared EXIF time
        does not count, because a copy shares that too."""
        burst = self.bursts[first.file]
        is_named = not isinstance(burst, Path) and burst == self.bursts[second.file]
        return is_named or first.file == second.file

    def _admit(self, sample: Sample, alike: list[Sample]) -> bool:
        """Record the sample as an original or a copy. Returns True for an original."""
        for other in alike:
            assert sample.fingerprint and other.fingerprint
            kinship = sample.fingerprint.kinship(other.fingerprint, self._one_take(sample, other))
            if kinship is not Kinship.NONE and self.occasion(sample) != self.occasion(other):
                self._merged[self.occasion(sample)] = self.occasion(other)
            if kinship is Kinship.COPY:
                self.copies[sample] = other
                return False
        self.originals.append(sample)
        return True
