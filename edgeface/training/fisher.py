"""LBP + Fisherface (Yeh, Chen and Lin, Sensors and Materials, 2019), for aligned crops.

Scatter matrices are never formed. Everything goes through the samples' Gram matrix, whose side is
the number of pictures and not the number of pixels.
"""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from edgeface.common.arrays import Array, Image
from edgeface.errors import InputError
from edgeface.kernels.lbp import MAX_FEATURES, Lbp, LbpParams
from edgeface.model.model import Metric, Model, Preset, Projection, Templates
from edgeface.model.recognizer import unit_rows

# The logarithm turns light into a sum, and the band-pass then takes the smooth part of it away.
CODE_IMAGE = LbpParams((48, 48), gamma=0.0, background=(2,))
# A code image needs every pixel in its place. Histograms forgive a shift, but not a deep shadow.
HISTOGRAMS = LbpParams(
    (48, 48), gamma=0.0, radii=(1, 3), uniform=True, grid=(4, 6), rooted=True, folded=True
)
CLEARLY_BETTER = (
    1.25  # on easy pictures the two tie, and then the code image is the safer in shadow
)
TRIAL_PEOPLE, TRIAL_CROPS_EACH = 40, 15

RIDGE = 1.0  # in units of a sample's mean squared distance from its class mean
EVENING = 0.75  # 1 would set all class means equally far apart, and 0.5 leave them as they are
MAX_SCATTER_SAMPLES = 2000  # time grows with the cube of this; class means still use every sample
MAX_PAPER_SAMPLES = 4000
RANK_TOLERANCE = 1e-6  # eigenvalues below this share of the largest are float32 rounding


def train_fisher(
    crops: Sequence[Image], labels: Array, names: Sequence[str], preset: Preset, *, cropped: bool
) -> Model:
    """A model with no threshold, fitted on the household alone.

    `labels` index `names`, and every name has a crop.
    """
    if preset == "paper" and len(crops) > MAX_PAPER_SAMPLES:
        raise InputError(
            f"--preset paper takes up to {MAX_PAPER_SAMPLES} pictures, not {len(crops)}; "
            "use fewer, or the default preset"
        )
    lbp = LbpParams(_usual_size(crops)) if preset == "paper" else _choose_lbp(crops, labels)
    features = Lbp(lbp).feature_rows(crops)
    axes = fisher_axes(features, labels) if preset == "paper" else ridge_axes(features, labels)
    means = class_means(features, labels)
    projection = Projection.of(axes, means.mean(axis=0))
    vectors = means @ projection.matrix.T + projection.offsets
    return Model(
        tuple(names),
        lbp,
        projection,
        Templates.of(vectors, np.arange(len(names))),
        metric="euclidean" if preset == "paper" else metric_for(len(names)),
        method="fisher",
        preset=preset,
        cropped=cropped,
    )


def fisher_axes(features: Array, labels: Array) -> Array:
    """The paper's W_opt, transposed: PCA to N - C, LDA to at most C - 1, rows of unit length.

    `features` is (N, n) and `labels` counts from 0 to C - 1.
    """
    counts = np.bincount(labels)
    centred = features.astype(np.float32)
    centred -= centred.mean(axis=0)
    variances, samples = _leading(centred @ centred.T, max(len(labels) - len(counts), 1))
    if len(counts) == 1 or not variances.size:
        return _lone_axis(features)
    # `samples` are the whitened principal components, so S_t is the identity there. S_t = S_b + S_w
    # makes S_b's eigenvectors those of the paper's pair (S_b, S_w), even where S_w is singular.
    between = class_means(samples, labels) * np.sqrt(counts)[:, None]
    _, mixtures = _leading(between @ between.T, len(counts) - 1)
    lda = mixtures.T @ between
    axes = ((lda / variances) @ samples.T).astype(np.float32) @ centred
    return axes / np.linalg.norm(axes, axis=1, keepdims=True)


def ridge_axes(features: Array, labels: Array) -> Array:
    """Fisher's discriminant with a ridge on S_w in place of the PCA: at most C - 1 rows.

    The strongest come first, scaled so that the class means lie about 1 from their centre.
    """
    means = class_means(features, labels)
    chosen = np.random.default_rng(0).permutation(len(labels))[:MAX_SCATTER_SAMPLES]
    within = features[chosen] - means[labels[chosen]]
    means -= means.mean(axis=0)

    # (S_w + ridge)^-1 means, by the Woodbury identity
    gram = within @ within.T
    gram[np.diag_indices_from(gram)] += RIDGE * gram.diagonal().mean() or 1
    directions = means - cho_solve(cho_factor(gram), within @ means.T).T @ within

    spreads, mixtures = _leading(directions @ means.T, len(means) - 1)
    if not spreads.size:
        return _lone_axis(features)
    axes = (mixtures / spreads**EVENING).T.astype(np.float32) @ directions
    return axes * np.sqrt(len(means)) / np.linalg.norm(means @ axes.T)


def class_means(samples: Array, labels: Array) -> Array:
    classes = range(labels.max() + 1)
    return np.array([samples[labels == label].mean(axis=0) for label in classes], np.float32)


def metric_for(people: int) -> Metric:
    """The cosine discounts a face's contrast, but on the one axis of two people it is only ±1."""
    return "cosine" if people > 2 else "euclidean"


def _choose_lbp(crops: Sequence[Image], labels: Array) -> LbpParams:
    """The code image, unless histograms separate these people much better, as on loose crops."""
    trial = []
    for person in range(min(labels.max() + 1, TRIAL_PEOPLE)):
        own = np.random.default_rng(0).permutation(np.flatnonzero(labels == person))
        trial += own[:TRIAL_CROPS_EACH].tolist()
    codes, histograms = (
        _separation(Lbp(lbp).feature_rows([crops[i] for i in trial]), labels[trial])
        for lbp in (CODE_IMAGE, HISTOGRAMS)
    )
    return HISTOGRAMS if histograms > CLEARLY_BETTER * codes else CODE_IMAGE


def _separation(features: Array, labels: Array) -> float:
    """How many standard deviations more alike two pictures are when they show the same person."""
    directions = unit_rows(features - features.mean(axis=0, dtype=np.float32))
    first, second = np.triu_indices(len(labels), 1)
    cosines, same = (directions @ directions.T)[first, second], labels[first] == labels[second]
    if same.all() or not same.any():
        return 0.0
    spread = np.sqrt(cosines[same].var() + cosines[~same].var())
    return float((cosines[same].mean() - cosines[~same].mean()) / (spread or 1))


def _leading(symmetric: Array, count: int) -> tuple[Array, Array]:
    """Up to `count` of the largest eigenvalues that are not zero, and their vectors as columns."""
    values, vectors = np.linalg.eigh(symmetric.astype(np.float64))
    kept = np.flatnonzero(values > RANK_TOLERANCE * max(values[-1], 0))[::-1][:count]
    return values[kept], vectors[:, kept]


def _lone_axis(features: Array) -> Array:
    """The axis for a model of one person: from a blank picture to their mean."""
    axis = features.mean(axis=0, keepdims=True) - features.mean()
    return axis / (np.linalg.norm(axis) or 1)


def _usual_size(crops: Sequence[Image]) -> tuple[int, int]:
    """The paper does not resize, so take the median size, as far as a model can hold it."""
    sides = np.median([crop.shape[::-1] for crop in crops], axis=0)
    sides *= min(1, np.sqrt(MAX_FEATURES / sides.prod()), 512 / sides.max())
    return max(1, int(sides[0])), max(1, int(sides[1]))
