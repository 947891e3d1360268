"""A very small network that finds heads whose faces cannot be seen, and says what hides them.

It only chooses what the door says. Nothing that opens the door depends on it.
"""

from typing import NamedTuple

import cv2
import numpy as np

from edgeface.common.arrays import Array, Image
from edgeface.learned import learned
from edgeface.vision.geometry import Placement, cut, shrunk, to_grey

WINDOW, SPAN = 47, 1.6  # what it sees of one head: in pixels, and in face widths
STRIDES = (2, 2, 2, 1, 1, 1)  # of its convolutions
SIZE_STEP = 1.3  # between the face widths that are searched for
PLACE_UNIT = 0.1  # its corrections are in tenths of a face width, and of a log size
_FACE_PIXELS = WINDOW / SPAN
_WINDOW_STEP, _MARGIN = 8, 12  # pixels; a head may be partly outside the picture
_LARGEST = 0.7  # face width, as a share of the shorter side
_CANDIDATES = 3
_SIZE_TOLERANCE = 1.2  # it was fitted on faces that are this much smaller or larger
_LOG = np.log(np.arange(256, dtype=np.float32) + 10)


class FoundHead(NamedTuple):
    """The scores are log-odds."""

    placement: Placement
    confidence: float
    covered: float
    veiled: float


def find_head(picture: Image, smallest: float) -> FoundHead | None:
    """The likeliest head with a face `smallest` pixels wide or more, however unlikely it is."""
    shrink = smallest * _SIZE_TOLERANCE / _FACE_PIXELS
    grey, candidates = to_grey(shrunk(picture, shrink)), []
    while _LARGEST * min(grey.shape) * SIZE_STEP**0.5 >= _FACE_PIXELS:
        outputs = _run(np.pad(grey, _MARGIN, "edge"))
        row, column = divmod(int(outputs[..., 0].argmax()), outputs.shape[1])
        centre = complex(column, row) * _WINDOW_STEP + (WINDOW // 2 - _MARGIN) * (1 + 1j)
        window = Placement(_FACE_PIXELS, centre).enlarged(shrink)
        candidates.append(_head(window, outputs[row, column]))
        grey, shrink = shrunk(grey, SIZE_STEP), shrink * SIZE_STEP
    best = sorted(candidates, key=lambda head: head.confidence)[-_CANDIDATES:]
    heads = (head_at(picture, head.placement) for head in best)
    return max(heads, key=lambda head: head.confidence, default=None)


def head_at(picture: Image, placement: Placement) -> FoundHead:
    large = to_grey(cut(picture, placement.square(SPAN, 4 * WINDOW), 4 * WINDOW))
    window = cv2.resize(large, (WINDOW, WINDOW), interpolation=cv2.INTER_AREA)
    return _head(placement, _run(window)[0, 0])


def network_input(grey: Image) -> Array:
    """Two planes: the detail at an even contrast, whatever the light, and the plain grey level."""
    log = cv2.LUT(grey, _LOG)
    detail = log - cv2.blur(log, (9, 9))
    contrast = np.sqrt(np.abs(cv2.blur(detail * detail, (15, 15))))
    return np.dstack([detail / (contrast + 0.02), grey / np.float32(64) - 2])


def _head(window: Placement, outputs: Array) -> FoundHead:
    confidence, covered, veiled = outputs[:3].tolist()
    across, down, log_size = (PLACE_UNIT * outputs[3:]).clip(-0.3, 0.3).tolist()
    centre = window.centre + window.scale * complex(across, down)
    return FoundHead(
        Placement(window.scale * np.exp(log_size), centre), confidence, covered, veiled
    )


def _run(grey: Image) -> Array:
    """The six outputs for each window of the picture."""
    arrays, values = learned("heads"), network_input(grey)
    for layer, stride in enumerate(STRIDES):
        inputs = np.maximum(values, 0, out=values) if layer else values
        values = _convolve(inputs, arrays[f"weights{layer}"], stride) + arrays[f"offsets{layer}"]
    return values


def _convolve(inputs: Array, weights: Array, stride: int) -> Array:
    """As one matrix product, in which each row holds all the inputs of one window."""
    side, (down, across, _) = len(weights), inputs.strides
    rows, columns = ((length - side) // stride + 1 for length in inputs.shape[:2])
    shape, steps = (rows, columns, *weights.shape[:3]), (stride * down, stride * across)
    windows = np.ndarray(shape, inputs.dtype, inputs, strides=steps + inputs.strides)
    products = windows.reshape(rows * columns, -1) @ weights.reshape(-1, weights.shape[-1])
    return products.reshape(rows, columns, -1)
