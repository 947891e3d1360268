"""Thresholds: the shipped ones, how they grow with a household, and raising them on strangers."""

import math
from typing import NamedTuple

import numpy as np

from edgeface.common.arrays import Array
from edgeface.errors import InputError
from edgeface.networks.catalogue import MOBILEFACENET, SFACE, SFACE_FLOAT, Network


class Scale(NamedTuple):
    """What one stage's cosines mean. docs/reference/accuracy.md says how each was chosen."""

    threshold: float
    """The threshold for a household of up to five."""

    tail: float
    """Strangers' scores get e times rarer for each step of this size."""

    def threshold_for(self, residents: int) -> float:
        """A stranger has a chance against each resident, so each chance must shrink."""
        return self.threshold + self.tail * math.log(max(residents / 5, 1))


LBP = Scale(threshold=0.6, tail=0.04)
_SFACE = Scale(threshold=0.65, tail=0.035)
_VERIFIERS = {
    MOBILEFACENET.sha256: Scale(threshold=0.6, tail=0.035),
    SFACE.sha256: _SFACE,
    SFACE_FLOAT.sha256: _SFACE,
}
FLOOR_BELOW = 0.1  # how much lower the verifier's threshold is when LBP is sure too

MIN_STRANGERS = 30  # faces, to calibrate a verifier that we do not know
_MARGIN = 0.05  # over the best of the user's strangers
_SPREADS = 5.0  # for an unknown verifier, standard deviations over the strangers' mean
_HIGHEST = 0.9  # no resident would get in above this


def is_known(verifier: Network) -> bool:
    return verifier.sha256 in _VERIFIERS


def scale_of(verifier: Network) -> Scale:
    """An unknown verifier gets the strictest of the known scales."""
    return _VERIFIERS.get(verifier.sha256, _SFACE)


def raised(threshold: float, stranger_scores: Array, *, known: bool = True) -> float:
    """A threshold above the strangers' scores, and never below `threshold`. `stranger_scores` has a
    row for each stranger's face and a column for each resident."""
    if not stranger_scores.size:
        return threshold
    needed = stranger_scores.max() + _MARGIN
    if not known:
        if len(stranger_scores) < MIN_STRANGERS:
            raise InputError(
                f"an unknown verifier needs at least {MIN_STRANGERS} strangers' faces, "
                f"not {len(stranger_scores)}; add more"
            )
        needed = max(needed, np.mean(stranger_scores) + _SPREADS * np.std(stranger_scores))
        if needed > _HIGHEST:
            raise InputError(
                "this verifier cannot tell the strangers from the residents; use another"
            )
    return max(threshold, float(needed))
