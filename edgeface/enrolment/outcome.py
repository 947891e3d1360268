"""How an enrolment ended, as plain data that needs neither NumPy nor Numba."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from edgeface.errors import InputError


class PhotoVerdict(NamedTuple):
    """What became of one file. See `recognition.verdicts`."""

    file: Path
    outcome: str
    remark: str
    used: bool
    jpeg: bytes


@dataclass(frozen=True)
class Enrolled:
    name: str
    faces: int

    lines: list[str]
    """What to tell the owner."""

    verdicts: list[PhotoVerdict]


class RefusedFacesError(InputError):
    def __init__(
        self,
        text: str,
        problem: str,
        is_another_face: bool,
        verdicts: list[PhotoVerdict],
        candidates: list[list[bytes]],
    ) -> None:
        super().__init__(text)
        self.problem, self.is_another_face = problem, is_another_face
        self.verdicts = verdicts
        self.candidates = candidates
        """For each person who was seen, the JPEGs of their face."""
