"""Each sample's view and light: the cell that it fills in the tensor method's grid."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from edgeface.common.arrays import Array, Image
from edgeface.model.model import Condition

MAX_CELLS = 100  # views times lights
TURNED = 12.0  # degrees of yaw
SIDE_LIT = 1.3  # one cheek this many times as bright as the other

# Left and right are the picture's.
VIEWS = ("left", "front", "right")
LIGHTS = ("left", "even", "right")
UNKNOWN_VIEW = "any"


def find_conditions(
    files: Sequence[Path],
    crops: Sequence[Image],
    yaws: Sequence[float] | None,
    labels: Array,
    names: Sequence[str],
) -> tuple[list[Condition], list[str]]:
    """A condition for each sample, and sentences for the user on what the photos lack.

    File names decide if they form a grid. `yaws` is None for faces that came cropped.
    """
    named = [_parse(file) for file in files]
    grid = [condition for condition in named if condition]
    advice = []
    if 2 * len(grid) > len(files) and _is_grid(grid, labels[[bool(c) for c in named]]):
        views, lights = map(set, zip(*grid, strict=True))
        if len(grid) < len(files):
            advice.append(f"{files[named.index(None)]} is not named <view>_<light> like the rest")
        elif len(views) * len(lights) > MAX_CELLS:
            advice.append(
                f"{len(views)} views and {len(lights)} lights make over {MAX_CELLS} combinations"
            )
        else:
            return grid, _gaps(grid, labels, names, sorted(views), sorted(lights))
        advice[0] += ", so views and lights were estimated from the pictures instead."

    seen = [UNKNOWN_VIEW] * len(crops) if yaws is None else map(view_of, yaws)
    grid = [Condition(view, light_of(crop)) for view, crop in zip(seen, crops, strict=True)]
    if yaws is None:
        advice.append("Cropped faces have no landmarks to tell the view; name them <view>_<light>.")
    return grid, advice + _gaps(grid, labels, names, () if yaws is None else VIEWS, LIGHTS)


def view_of(yaw: float) -> str:
    return VIEWS[1 + int(yaw > TURNED) - int(yaw < -TURNED)]


def light_of(crop: Image) -> str:
    """Compares the cheeks, and leaves out the edges, where the background shows."""
    height, width = crop.shape
    middle = crop[height // 4 : height - height // 4, width // 8 : width - width // 8]
    half = (middle.shape[1] + 1) // 2
    left, right = middle[:, :half].mean() + 1, middle[:, -half:].mean() + 1
    return LIGHTS[1 + int(right > SIDE_LIT * left) - int(left > SIDE_LIT * right)]


def either_side(condition: Condition) -> Condition:
    """For features that are the same for a face and its mirror image, and so cannot tell which."""
    return Condition(*("side" if label in ("left", "right") else label for label in condition))


def _parse(file: Path) -> Condition | None:
    parts = unicodedata.normalize("NFC", file.stem).split("_")
    return Condition(*parts) if len(parts) == 2 and all(parts) and file.stem.isprintable() else None


def _is_grid(conditions: Sequence[Condition], labels: Array) -> bool:
    """Whether the labels repeat, as real ones do. IMG_0042 and ada_1 only look like labels."""
    views, lights = map(set, zip(*conditions, strict=True))
    if len(views) == 1 and all(light[0].isdigit() for light in lights):
        return False
    if len(set(labels)) == 1:
        return 2 * len(set(conditions)) > len(views) * len(lights)
    for part in zip(*conditions, strict=True):
        users = Counter(label for label, _ in set(zip(part, labels, strict=True)))
        if 2 * sum(users[label] > 1 for label in part) <= len(part):
            return False
    return True


def _gaps(
    conditions: Sequence[Condition],
    labels: Array,
    names: Sequence[str],
    views: Sequence[str],
    lights: Sequence[str],
) -> list[str]:
    advice = []
    for person, name in enumerate(names):
        own = [conditions[sample] for sample in np.flatnonzero(labels == person).tolist()]
        lacking = {
            "view": [view for view in views if all(view != c.view for c in own)],
            "light": [light for light in lights if all(light != c.light for c in own)],
        }
        gaps = [f"the {kind} {' or '.join(map(repr, v))}" for kind, v in lacking.items() if v]
        if gaps:
            advice.append(f"{name} has no photo with {', nor with '.join(gaps)}; add some.")
    for kind, wanted in {"view": views, "light": lights}.items():
        if len(wanted) == 1:
            advice.append(f"Every photo has the {kind} {wanted[0]!r}; add another {kind}.")
    return advice
