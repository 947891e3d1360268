"""Who lives behind the demo's door, and who comes to it."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from edgeface.common.arrays import Image
from edgeface.demo import stage
from edgeface.demo.orl import copy_photos, orl_face

# Each subject's pictures that face the camera and turn away. They are never enrolled.
POSES = {"s5": (2, 4), "s18": (7, 10), "s28": (6, 10), "s30": (9, 1), "s35": (2, 10), "s26": (9, 2)}
RESIDENTS = ("s5", "s18", "s28", "s30", "s35")
STRANGER = "s26"


class Scene(NamedTuple):
    caption: str
    frames: list[Image]
    admits: str | None
    is_screen: bool = False
    """The visitor is a picture on a screen, which the lamp does not brighten."""


def write_photos(folder: Path) -> None:
    for subject in RESIDENTS:
        copy_photos(subject, (n for n in range(1, 11) if n not in POSES[subject]), folder / subject)


def poses(subject: str) -> list[Image]:
    return [orl_face(subject, number) for number in POSES[subject]]


def scenes() -> Iterator[Scene]:
    def with_pauses(frames: Iterator[Image], after: float) -> list[Image]:
        return [*stage.empty(0.8), *frames, *stage.empty(after)]

    yield Scene("Resident s28 turns their head", with_pauses(stage.visit(poses("s28")), 5), "s28")
    yield Scene(
        "A stranger does the same", with_pauses(stage.visit(poses(STRANGER), 2.4), 2.2), None
    )
    yield Scene("A photo of resident s5", with_pauses(stage.held_photo(poses("s5")[0]), 2.2), None)
    yield Scene("Resident s5 in person", with_pauses(stage.visit(poses("s5")), 5), "s5")
