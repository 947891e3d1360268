"""Shrinks a large picture while it is decoded, so that it is never in memory whole."""

import os
from typing import Any, BinaryIO

from PIL import Image as Pillow

SPARE_BYTES = 100 << 20  # what a Zero 2 W has left beside the daemon and an enrolment
MOST_PIXELS_ON_DOOR = 70_000_000  # to be decoded; more would keep a Pi busy for a minute
_LARGE_PIXELS = 3_000_000  # with transparency, Pillow needs 25 bytes for each
_ROWS_HELD = 400  # by libvips, at most


def is_large(picture: Pillow.Image) -> bool:
    return picture.width * picture.height > _LARGE_PIXELS


def fits_a_door(picture: Pillow.Image, stored: tuple[int, int]) -> bool:
    """Judged from its header. A JPEG may be set to decode at less than its `stored` size."""
    pixels = picture.width * picture.height
    needed = 8 * pixels  # the decoder's pixels, and Pillow's
    if picture.format in ("JPEG", "MPO") and picture.info.get("progressive"):
        sampling = [across * down for _, across, down, _ in picture.layer]  # type: ignore[attr-defined]
        needed += 2 * stored[0] * stored[1] * sum(sampling) // max(sampling)  # every coefficient
    elif _is_streamed(picture):
        needed = 8 * picture.width * min(picture.height, _ROWS_HELD)
    elif tiling := _tiling(picture):
        needed = 16 * tiling["tile_width"] * tiling["tile_height"]
    elif picture.format in ("WEBP", "GIF") or picture.has_transparency_data:
        needed = 16 * pixels
    return needed <= SPARE_BYTES and pixels <= MOST_PIXELS_ON_DOOR


def reduced(picture: Pillow.Image, file: BinaryIO, max_side: int) -> Pillow.Image:
    """`picture`, which is not decoded yet, with its longer side at one to two times `max_side`."""
    factor = max(1, max(picture.size) // max_side)
    if _is_streamed(picture):
        return _streamed(picture, file, factor)
    if _tiling(picture):
        return _tile_by_tile(picture, file, 1 << factor.bit_length() - 1)
    picture.load()
    if picture.mode in ("1", "P"):
        picture = picture.convert("RGBA")
    return picture if picture.mode.startswith("I;") else picture.reduce(factor)


def _is_streamed(picture: Pillow.Image) -> bool:
    return picture.format == "PNG" and not picture.info.get("interlace")


def _streamed(picture: Pillow.Image, file: BinaryIO, factor: int) -> Pillow.Image:
    import pyvips  # most households never need it

    pyvips.cache_set_max(0)
    os.lseek(file.fileno(), 0, os.SEEK_SET)
    source = pyvips.Source.new_from_descriptor(file.fileno())
    whole = pyvips.Image.pngload_source(source, access="sequential", fail_on="truncated")
    pixels = whole.shrink(min(factor, whole.width), min(factor, whole.height)).numpy()
    if pixels.itemsize == 2 and pixels.ndim == 3:
        pixels = (pixels >> 8).astype("u1")
    small = Pillow.fromarray(pixels)
    small.info["exif"] = picture.info.get("exif", b"")
    return small


def _tiling(picture: Pillow.Image) -> dict[str, Any] | None:
    is_plain = picture.format == "HEIF" and picture.mode == "RGB"
    return picture.info.get("tiling") if is_plain else None


def _tile_by_tile(picture: Pillow.Image, file: BinaryIO, factor: int) -> Pillow.Image:
    from edgeface.vision.heif_tiles import tiles

    small = Pillow.new("RGB", (picture.width // factor, picture.height // factor))
    for left, top, pixels in tiles(file):
        small.paste(Pillow.fromarray(pixels).reduce(factor), (left // factor, top // factor))
    return small
