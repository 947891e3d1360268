"""8-bit linear maps: the one matrix product behind recognition and the landmark regressor."""

import numpy as np
from numba import int32, njit

from edgeface.arrays import Array


def quantise(rows: Array) -> tuple[Array, Array]:
    """int8 rows and a float32 scale for each, so that rows ~ scales[:, None] * int8 rows."""
    peaks = np.abs(rows).max(axis=1, initial=0)
    scales = np.where(peaks > 0, peaks / 127, 1).astype(np.float32)
    return np.ascontiguousarray(np.round(rows / scales[:, None]), np.int8), scales


@njit(cache=True, locals={"total": int32})
def project(weights: Array, scales: Array, offsets: Array, features: Array) -> Array:
    """scales * (weights @ features) + offsets, for int8 weights and up to 65,000 uint8 features."""
    projected = np.empty(len(weights), np.float32)
    for row in range(len(weights)):
        total = 0
        for k in range(len(features)):
            total += np.int32(weights[row, k]) * np.int32(features[k])
        projected[row] = scales[row] * np.float32(total) + offsets[row]
    return projected
