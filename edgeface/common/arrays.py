"""Names for the arrays that pass between modules."""

from typing import Any

from numpy.typing import NDArray

type Array = NDArray[Any]

type Image = NDArray[Any]  # OpenCV's type stubs do not keep a picture's dtype
"""uint8: grey (height, width), or colour (height, width, 3) in OpenCV's B, G, R order."""

type Arguments = tuple[Any, ...]
"""The arguments of a kernel that stay the same from call to call."""
