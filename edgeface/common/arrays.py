"""Names for the arrays that pass between modules, and a quick quantile."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[Any]

type Image = NDArray[Any]  # OpenCV's type stubs do not keep a picture's dtype
"""uint8: grey (height, width), or colour (height, width, 3) in OpenCV's B, G, R order."""

type Arguments = tuple[Any, ...]
"""The arguments of a kernel that stay the same from call to call."""


def quantile(values: Array, share: float) -> float:
    """Like `np.quantile` for finite values, but several times quicker on small arrays."""
    ordered = np.sort(values, axis=None)
    index, fraction = divmod(share * (len(ordered) - 1), 1)
    low, high = float(ordered[int(index)]), float(ordered[int(index) + (fraction > 0)])
    return low + fraction * (high - low)
