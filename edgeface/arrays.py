"""Names for the arrays that pass between modules."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Image = NDArray[np.uint8]
"""Grey (height, width), or colour (height, width, 3) in OpenCV's B, G, R order."""

Array = NDArray[Any]
