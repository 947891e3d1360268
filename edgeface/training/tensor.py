"""LBP + TensorFaces (Lu, Chen and Chen, "Multilinear Analysis based on Image Texture").

Tensors here are people x views x lights x features.
"""

from collections.abc import Sequence

import cv2
import numpy as np
from tensorly.decomposition import partial_tucker
from tensorly.tenalg import multi_mode_dot

from edgeface.common.arrays import Array, Image
from edgeface.errors import InputError
from edgeface.kernels.lbp import Lbp, LbpParams
from edgeface.kernels.resize import fit_crop
from edgeface.model.artifact import MAX_BYTES
from edgeface.model.model import Condition, Model, Preset, Projection, Templates
from edgeface.training.fisher import metric_for, ridge_axes

SIDE = 64
WINDOW = (8, 16)  # width and height in pixels
SMALLEST_WINDOW = 4
RANKS = (2, 2)  # of the view and the light mode
COMPLETION_ROUNDS = 5

TURN = 0.04  # how far a simulated turn moves the nose, in face widths: about 10 degrees
CONDITION_AXES = 8
CONDITION_WEIGHT = 0.3  # enough to tell a person's templates apart, yet small beside identity


def train_tensor(
    crops: Sequence[Image],
    labels: Array,
    names: Sequence[str],
    conditions: Sequence[Condition],
    preset: Preset,
    *,
    cropped: bool,
    window: tuple[int, int] | None = None,
    ranks: tuple[int, int] = RANKS,
) -> Model:
    """A model with no threshold, fitted on the household alone. `labels` index `names`."""
    grid = window_grid(window or WINDOW)
    if preset == "paper":
        lbp = LbpParams((SIDE, SIDE), interpolate=True, uniform=True, grid=grid)
        _check_size(len(names) * len(_cells(conditions)) * (lbp.length + 4 * len(names)))
        projection, templates = tensorfaces(Lbp(lbp).feature_rows(crops), labels, conditions, ranks)
    else:
        lbp = LbpParams((SIDE, SIDE), gamma=0.0, radii=(3,), uniform=True, grid=grid, rooted=True)
        _check_size(len(names) * (lbp.length + 4 * len(names) * len(_cells(conditions))))
        faces = [fit_crop(crop, lbp.size) for crop in crops]
        features = Lbp(lbp).feature_rows(faces)
        identity = _identity_axes(Lbp(lbp), faces, labels)
        axes = np.vstack([identity, _condition_axes(features, conditions)])
        projection = Projection.of(axes, features.mean(axis=0))
        templates = cell_templates(projection.apply_to_rows(features), labels, conditions, ranks)
    metric = "euclidean" if preset == "paper" else metric_for(len(names))
    return Model(tuple(names), lbp, projection, templates, metric, "tensor", preset, cropped)


def window_grid(window: tuple[int, int]) -> tuple[int, int]:
    """The columns and rows that give windows nearest to this width and height."""
    if not all(SMALLEST_WINDOW <= side <= SIDE for side in window):
        raise InputError(f"a window's sides must be {SMALLEST_WINDOW} to {SIDE} pixels")
    return round(SIDE / window[0]), round(SIDE / window[1])


def tensorfaces(
    features: Array, labels: Array, conditions: Sequence[Condition], ranks: tuple[int, int] = RANKS
) -> tuple[Projection, Templates]:
    """The paper's recognizer: a block of the projection for each view and light.

    A block is the pseudo-inverse of that slice of the basis tensor B, and the coefficients that
    it gives are compared with the rows of U_people.
    """
    common, personal = _complete(features, labels, conditions, ranks)
    tensor = truncate(common + personal, ranks)
    people, cells = len(tensor), _cells(conditions)
    unfolded = tensor.reshape(people, -1)
    u_people = np.linalg.eigh((unfolded @ unfolded.T).astype(np.float64))[1][:, ::-1]
    basis = (u_people.T @ unfolded).reshape(people, len(cells), -1)
    # The tolerance drops what is only float32 rounding, as when two people share a photo.
    inverses = np.linalg.pinv(basis.transpose(1, 2, 0), 1e-5).reshape(-1, features.shape[1])
    return Projection.of(inverses, np.zeros(features.shape[1])), Templates.of(
        np.repeat(u_people, len(cells), axis=0),
        owners=np.repeat(np.arange(people), len(cells)),
        blocks=np.tile(np.arange(len(cells)), people),
        conditions=cells * people,
    )


def cell_templates(
    embeddings: Array,
    labels: Array,
    conditions: Sequence[Condition],
    ranks: tuple[int, int] = RANKS,
) -> Templates:
    """A template for every person in every view and light, photographed that way or not.

    What a view and a light do to everybody is kept in full. What they do to one person rests on
    few photos, so it is cut to `ranks`.
    """
    common, personal = _complete(embeddings, labels, conditions, ranks)
    tensor, cells = common + truncate(personal, ranks), _cells(conditions)
    return Templates.of(
        tensor.reshape(-1, embeddings.shape[1]),
        owners=np.repeat(np.arange(len(tensor)), len(cells)),
        conditions=cells * len(tensor),
    )


def truncate(tensor: Array, ranks: tuple[int, int]) -> Array:
    """The nearest tensor with these view and light ranks, by HOOI from an HOSVD start.

    The people and feature modes keep their full rank, so their factors would change nothing.
    """
    if min(ranks) < 1:
        raise InputError("the view and light ranks must be at least 1")
    modes = [mode for mode in (1, 2) if ranks[mode - 1] < tensor.shape[mode]]
    if not modes or not tensor.any():
        return tensor
    kept = [ranks[mode - 1] for mode in modes]
    with np.errstate(invalid="ignore"):
        (core, factors), _ = partial_tucker(tensor, kept, modes, init="svd", tol=1e-4)
    return multi_mode_dot(core, factors, modes)


def _cells(conditions: Sequence[Condition]) -> tuple[Condition, ...]:
    views, lights = (sorted(set(part)) for part in zip(*conditions, strict=True))
    return tuple(Condition(view, light) for view in views for light in lights)


def _complete(
    samples: Array, labels: Array, conditions: Sequence[Condition], ranks: tuple[int, int]
) -> tuple[Array, Array]:
    """The tensor of cell means, with its empty cells filled in, as two terms.

    The first, views x lights x features, is common to all people; the second is the rest.
    """
    views, lights = (np.unique(part, return_inverse=True)[1] for part in np.array(conditions).T)
    shape = labels.max() + 1, views.max() + 1, lights.max() + 1
    sums, counts = np.zeros((*shape, samples.shape[1]), np.float32), np.zeros((*shape, 1), np.int32)
    for sample, *cell in zip(samples, labels, views, lights, strict=True):
        sums[*cell] += sample
        counts[*cell] += 1
    means, seen = sums / np.maximum(counts, 1).astype(np.float32), counts > 0
    rounds = 0 if seen.all() else COMPLETION_ROUNDS

    # A first guess at an empty cell: one term for its person, one for its view, one for its light.
    guess = np.zeros_like(means)
    for others in [(1, 2), (0, 2), (0, 1)] * rounds:
        errors = ((means - guess) * seen).sum(axis=others, keepdims=True)
        guess += errors / seen.sum(axis=others, keepdims=True)
    tensor = np.where(seen, means, guess)
    for _ in range(rounds):
        common = tensor.mean(axis=0)
        tensor = np.where(seen, means, common + truncate(tensor - common, ranks))
    common = tensor.mean(axis=0)
    return common, tensor - common


def _identity_axes(lbp: Lbp, faces: Sequence[Image], labels: Array) -> Array:
    """Axes that separate the people, and ignore small turns and mirroring."""
    samples = []
    for turn in (0, -TURN, TURN):
        turned = _turned(faces, turn)
        mirrored = [face[:, ::-1] for face in turned]
        samples.append(
            cv2.addWeighted(lbp.feature_rows(turned), 0.5, lbp.feature_rows(mirrored), 0.5, 0)
        )
    return ridge_axes(np.vstack(samples), np.tile(labels, len(samples)))


def _condition_axes(features: Array, conditions: Sequence[Condition]) -> Array:
    cells = np.unique(np.array(conditions), axis=0, return_inverse=True)[1].ravel()
    return CONDITION_WEIGHT * ridge_axes(features, cells)[: min(CONDITION_AXES, cells.max())]


def _turned(faces: Sequence[Image], turn: float) -> list[Array]:
    """As if painted on a cylinder: the middle of the face moves sideways and its edges stay."""
    y, x = np.indices((SIDE, SIDE), np.float32)
    x -= turn * SIDE * (1 - np.linspace(-1, 1, SIDE, dtype=np.float32) ** 2)
    return [cv2.remap(face, x, y, cv2.INTER_LINEAR) for face in faces]


def _check_size(model_bytes: int) -> None:
    if model_bytes > MAX_BYTES:
        raise InputError(
            f"a tensor model of so many people, views and lights would take {model_bytes >> 20} "
            f"MB and the limit is {MAX_BYTES >> 20} MB; use fewer, or --method fisher"
        )
