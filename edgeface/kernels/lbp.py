"""Local binary patterns: from a grey crop to a vector of bytes, for training and the device.

Every step is exact integer arithmetic, so the model's ONNX graph gives the same bytes. The crop
is padded once and then treated as one long row, in which a neighbour is a fixed offset away: long
plain loops vectorise at any register width, where rows of 64 pixels would not.

The kernels stay in this one file, because Numba's cache does not notice an edit to a callee that
lives in another.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edgeface.common.arrays import Arguments, Array, Image
from edgeface.kernels.cache import kernel
from edgeface.kernels.resize import fit_crop

MAX_FEATURES = 1 << 16  # a projection's int32 sums cannot overflow below this
TONE_WHITE = 8191  # four of these still fit an int16, as a [1 2 1] smoothing needs
TONE_PEDESTAL = 2  # grey levels; keeps the curve from blowing up the noise in black
WEIGHT_ONE = 64  # fixed-point 1 of an interpolation weight along one axis

# (down, right) of each neighbour: clockwise from the top left, which gives the highest bit.
DIRECTIONS = np.array([(-1, -1), (-1, 0), (-1, 1), (0, 1), (1, 1), (1, 0), (1, -1), (0, -1)])


@dataclass(frozen=True)
class LbpParams:
    """How features are made. The defaults give the published 3x3 code image."""

    size: tuple[int, int]
    """The crop's width and height."""

    gamma: float = 1.0
    """Exponent of the tone curve: 1 changes nothing and 0 is the logarithm."""

    smooth: tuple[int, ...] = ()
    """One [1 2 1] blur for each entry, with its taps that many pixels apart."""

    background: tuple[int, ...] = ()
    """Further blurs of the same kind. Their result is subtracted, which makes a band-pass."""

    radii: tuple[int, ...] = (1,)
    """One code image for each, from eight points on a circle."""

    interpolate: bool = False
    """Sample the circle bilinearly. Otherwise take the nearest pixels: 3x3 at radius 1."""

    uniform: bool = False
    """Map the 256 codes to 58 uniform patterns and one label for the rest."""

    grid: tuple[int, int] | None = None
    """Columns and rows of histogram windows. Without it the code image is the feature vector."""

    rooted: bool = False
    """Take the square root of each count."""

    folded: bool = False
    """Count the right half, mirrored, into the left half's windows: half as many features."""

    def __post_init__(self) -> None:
        if not all(1 <= side <= 512 for side in self.size):
            raise ValueError("a crop's sides must be 1 to 512 pixels")
        if not 0 <= self.gamma <= 1:
            raise ValueError("gamma must be 0 to 1")
        steps = self.smooth + self.background + self.radii
        if not self.radii or len(steps) > 16 or not all(1 <= step <= 16 for step in steps):
            raise ValueError("there must be a radius, and at most 16 radii and blurs of 1 to 16")
        if self.grid is None:
            if self.rooted or self.folded:
                raise ValueError("only histograms can be rooted or folded")
        elif not all(1 <= count <= side for count, side in zip(self.grid, self.size, strict=True)):
            raise ValueError("a window must be between one pixel and the whole crop")
        elif self.folded and (self.grid[0] % 2 or self.size[0] % 2):
            raise ValueError("folding needs an even width and an even number of columns")
        if self.length > MAX_FEATURES:
            raise ValueError(f"{self.length} features are more than the limit of {MAX_FEATURES}")

    @property
    def bins(self) -> int:
        return 59 if self.uniform else 256

    @property
    def length(self) -> int:
        """The number of features, ordered by radius, row, column and, in a histogram, bin."""
        if self.grid is None:
            return len(self.radii) * self.size[0] * self.size[1]
        windows = self.grid[0] * self.grid[1] // (2 if self.folded else 1)
        return len(self.radii) * windows * self.bins

    @property
    def margin(self) -> int:
        """How far past the crop's edge the operator looks. The edge pixels are repeated there."""
        return sum(self.smooth) + sum(self.background) + max(self.radii)


class Lbp:
    """The operator that `params` describe, with its look-up tables. It keeps no other state."""

    def __init__(self, params: LbpParams) -> None:
        self.params = params
        self.tone = _tone_curve(params.gamma)
        self.taps = np.stack([_taps(radius, params.interpolate) for radius in params.radii])
        self.labels = _labels(params.uniform)
        self.first_bins, self.levels = _windows(params)
        self.mirrored_from = params.size[0] // 2 if params.folded else params.size[0]
        blurs = np.array(params.smooth, np.int64), np.array(params.background, np.int64)
        coding = params.margin, self.tone, *blurs, self.taps
        counting = self.mirrored_from, self.first_bins, self.levels, params.length
        labels = self.labels if params.uniform or params.grid else None
        self.arguments = coding, labels, counting if params.grid else None
        """What `crop_features` takes after the crop."""

    def features(self, crop: Image) -> Image:
        """A grey crop of any size to `params.length` bytes."""
        return crop_features(fit_crop(crop, self.params.size), *self.arguments)

    def feature_rows(self, crops: Sequence[Image] | Image) -> Image:
        """The features of many crops, as (crops, length)."""
        rows = np.empty((len(crops), self.params.length), np.uint8)
        for row, crop in zip(rows, crops, strict=True):
            row[:] = self.features(crop)
        return rows


def _tone_curve(gamma: float) -> Array:
    grey = np.arange(256.0)
    if gamma == 1:
        return (grey * (TONE_WHITE // 255)).astype(np.int16)  # equal steps, so that ties stay ties
    curve = (grey + TONE_PEDESTAL) ** gamma if gamma else np.log(grey + TONE_PEDESTAL)
    return np.rint((curve - curve[0]) / (curve[-1] - curve[0]) * TONE_WHITE).astype(np.int16)


def _taps(radius: int, interpolate: bool) -> Array:
    """The pixels that make each neighbour, as (8, 1 or 4, [down, right, weight])."""
    reach = radius / np.hypot(*DIRECTIONS.T)
    if not interpolate:
        nearest = DIRECTIONS * np.rint(reach).astype(np.int64)[:, None]
        return np.column_stack([nearest, np.ones(8, np.int64)])[:, None]
    taps = []
    for (down, right), distance in zip(DIRECTIONS, reach, strict=True):
        near, part = divmod(round(distance * WEIGHT_ONE), WEIGHT_ONE)
        axis = [(near, WEIGHT_ONE - part), (min(near + 1, radius), part)]
        taps.append([(down * y, right * x, wy * wx) for y, wy in axis for x, wx in axis])
    return np.array(taps, np.int64)


def _labels(uniform: bool) -> Image:
    """Each code's bin, and in a second row the bin of its mirror image."""
    codes = np.arange(256, dtype=np.uint8)
    bits = np.unpackbits(codes[:, None], axis=1)
    mirrored = np.packbits(bits[:, [2, 1, 0, 7, 6, 5, 4, 3]], axis=1).ravel()
    if uniform:
        is_uniform = (bits != np.roll(bits, 1, axis=1)).sum(axis=1) <= 2
        codes = np.where(is_uniform, np.cumsum(is_uniform) - 1, 58).astype(np.uint8)
    return np.stack([codes, codes[mirrored]])


def _windows(params: LbpParams) -> tuple[Array, Image]:
    """For each pixel, where its window's histogram starts; for each count, its feature."""
    (width, height), (columns, rows) = params.size, params.grid or (1, 1)
    x = np.arange(width)
    if params.folded:
        x = np.minimum(x, width - 1 - x)
    column = x * columns // width
    window = (np.arange(height) * rows // height)[:, None] * (column.max() + 1) + column
    most = int(np.bincount(window.ravel()).max())
    share = np.arange(most + 1) / most
    levels = np.sqrt(share) * 255 if params.rooted else share * min(most, 255)
    return (window * params.bins).astype(np.uint16), np.rint(levels).astype(np.uint8)


@kernel(nogil=True)
def crop_features(
    crop: Image, coding: Arguments, labels: Image | None, counting: Arguments | None
) -> Image:
    """The features of a crop that has the right size. Numba compiles only the steps in use."""
    codes = _code_images(crop, *coding)
    if labels is None:
        return codes
    if counting is None:
        return labels[0][codes]
    return _histograms(codes, labels, *counting)


@kernel(nogil=True)
def _code_images(
    crop: Image, margin: int, tone: Array, smooth: Array, background: Array, taps: Array
) -> Image:
    """The code images, one radius after another, as one vector."""
    height, width = crop.shape
    stride = width + 2 * margin
    smoothed, blurred = _total(smooth), _total(background)
    image = _blur(_tone_and_pad(crop, margin, tone), smooth, stride)
    if background.size:
        coarse = _blur(image, background, stride)
        fine = image[blurred * (stride + 1) :]
        image = np.empty(coarse.size, np.int16)
        for i in range(coarse.size):
            image[i] = fine[i] - coarse[i]

    centre = (margin - smoothed - blurred) * (stride + 1)
    codes = np.empty(len(taps) * crop.size, np.uint8)
    out = np.empty(height * stride - 2 * margin, np.uint8)  # with the margins between its rows
    for radius in range(len(taps)):
        if taps.shape[2] == 1:
            _compare_pixels(image, centre, stride, taps[radius], out)
        else:
            _compare_interpolated(image, centre, stride, taps[radius], out)
        for y in range(height):
            row, padded_row = codes[(radius * height + y) * width :], out[y * stride :]
            for x in range(width):
                row[x] = padded_row[x]
    return codes


@kernel(nogil=True)
def _total(steps: Array) -> int:
    """Numba's own `sum` takes several MB to compile."""
    total = 0
    for step in steps:
        total += step
    return total


@kernel(nogil=True)
def _tone_and_pad(crop: Image, margin: int, tone: Array) -> Array:
    height, width = crop.shape
    padded = np.empty((height + 2 * margin, width + 2 * margin), np.int16)
    for y in range(len(padded)):
        source, row = crop[min(max(y - margin, 0), height - 1)], padded[y]
        inside, after = row[margin:], row[margin + width :]
        for x in range(width):
            inside[x] = tone[source[x]]
        for x in range(margin):
            row[x], after[x] = inside[0], inside[width - 1]
    return padded.reshape(padded.size)


@kernel(nogil=True)
def _blur(image: Array, steps: Array, stride: int) -> Array:
    """[1 2 1] / 4 across, then down, rounded. Each pass moves the origin by its step."""
    for step in steps:
        for gap in (step, step * stride):
            middle, last = image[gap:], image[2 * gap :]
            blurred = np.empty(last.size, np.int16)
            for i in range(last.size):
                blurred[i] = np.int16(image[i] + 2 * middle[i] + last[i] + 2) >> 2
            image = blurred
    return image


@kernel(nogil=True)
def _compare_pixels(image: Array, centre: int, stride: int, taps: Array, out: Image) -> None:
    """Shift in one bit for each neighbour: 1 where it is at least as bright as the centre."""
    middle = image[centre:]
    for first in (0, 4):  # four at a time: more would be too many pointers for the vectoriser
        a = image[centre + taps[first, 0, 0] * stride + taps[first, 0, 1] :]
        b = image[centre + taps[first + 1, 0, 0] * stride + taps[first + 1, 0, 1] :]
        c = image[centre + taps[first + 2, 0, 0] * stride + taps[first + 2, 0, 1] :]
        d = image[centre + taps[first + 3, 0, 0] * stride + taps[first + 3, 0, 1] :]
        for i in range(out.size):
            m = middle[i]
            bits = 8 * (a[i] >= m) | 4 * (b[i] >= m) | 2 * (c[i] >= m) | (d[i] >= m)
            out[i] = out[i] << 4 | bits


@kernel(nogil=True)
def _compare_interpolated(image: Array, centre: int, stride: int, taps: Array, out: Image) -> None:
    """As `_compare_pixels`, with each neighbour a weighted sum of four pixels."""
    middle = image[centre:]
    for tap in taps:
        a, wa = image[centre + tap[0, 0] * stride + tap[0, 1] :], np.int32(np.int16(tap[0, 2]))
        b, wb = image[centre + tap[1, 0] * stride + tap[1, 1] :], np.int32(np.int16(tap[1, 2]))
        c, wc = image[centre + tap[2, 0] * stride + tap[2, 1] :], np.int32(np.int16(tap[2, 2]))
        d, wd = image[centre + tap[3, 0] * stride + tap[3, 1] :], np.int32(np.int16(tap[3, 2]))
        for i in range(out.size):
            # Numba's own * widens to 64 bits, which NEON cannot multiply.
            near = np.multiply(wa, a[i]) + np.multiply(wb, b[i])
            far = np.multiply(wc, c[i]) + np.multiply(wd, d[i])
            out[i] = out[i] << 1 | (np.int32(near + far) >= np.int32(WEIGHT_ONE**2 * middle[i]))


@kernel(nogil=True)
def _histograms(
    codes: Image, labels: Image, mirrored_from: int, first_bins: Array, levels: Image, length: int
) -> Image:
    counts = np.zeros(length, np.uint32)
    plain, mirrored = labels[0], labels[1]
    images = codes.reshape(-1, *first_bins.shape)
    for radius in range(len(images)):
        tally = counts[radius * (length // len(images)) :]
        for y in range(len(first_bins)):
            row, first = images[radius, y], first_bins[y]
            # Unsigned indices spare Numba's check for negative ones.
            for x in range(np.uint64(mirrored_from)):
                tally[np.uint64(first[x] + plain[row[x]])] += 1
            for x in range(np.uint64(mirrored_from), np.uint64(first.size)):
                tally[np.uint64(first[x] + mirrored[row[x]])] += 1
    features = np.empty(length, np.uint8)
    for i in range(length):
        features[i] = levels[counts[i]]
    return features
