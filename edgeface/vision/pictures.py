"""Pictures and clips as people have them, read to upright 8-bit pixels."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import BinaryIO

import cv2
import numpy as np
import pillow_heif
from PIL import ExifTags, ImageOps, UnidentifiedImageError
from PIL import Image as Pillow

from edgeface.cameras.capture import silence_video_logs
from edgeface.common.arrays import Array, Image
from edgeface.common.folders import list_files
from edgeface.errors import InputError
from edgeface.vision import large_pictures

PICTURE_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".heic", ".heif", ".hif", ".avif"}
    | {".pgm", ".ppm", ".pnm", ".bmp", ".gif", ".tif", ".tiff"}
)
# Some of these hold a TIFF picture that can be read. The rest get an error that says what to do.
EXOTIC_SUFFIXES = frozenset(
    {".jxl", ".dng", ".cr2", ".cr3", ".nef", ".arw", ".raf", ".orf", ".rw2"}
)
CLIP_SUFFIXES = frozenset(
    {".mp4", ".mov", ".m4v", ".mkv", ".webm", ".avi", ".3gp"}
    | {".mts", ".m2ts", ".ts", ".mpg", ".mpeg", ".wmv", ".flv"}
)
PICTURE_KINDS = "JPEG, PNG, WebP, HEIC, AVIF, PGM, BMP, GIF or TIFF"
CLIP_KINDS = "MP4, MOV, MKV, WebM, AVI, MTS or MPEG"

FACE_SEARCH_SIDE = 1000  # ample for a face, and phone JPEGs then decode at a quarter or an eighth
MAX_PIXELS = 210_000_000  # the largest phone sensors have 200 million
MAX_FRAME_PIXELS_ON_DOOR = 2560 * 1440  # a decoder keeps many frames of a clip
MAX_COUNTED_FRAMES = 10_000  # of a clip that does not state its length, only these are sampled
SEEK_BEYOND = 60  # frames; for a shorter gap, decoding on is quicker than going back to a key frame

# A file's content picks its decoder, from these only: some of Pillow's others start programs.
DECODERS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "PPM", "BMP", "GIF", "TIFF")
_ONE_THREAD = [cv2.CAP_PROP_N_THREADS, 1]  # each thread of a decoder holds frames of its own

pillow_heif.register_heif_opener()
Pillow.MAX_IMAGE_PIXELS = MAX_PIXELS
# A bad file gets one message from us, so the decoders' own warnings are hidden.
warnings.filterwarnings("ignore", module=r"PIL\.")
silence_video_logs()


def is_clip(path: Path) -> bool:
    return path.suffix.lower() in CLIP_SUFFIXES


def is_media(path: Path) -> bool:
    """Whether its name, or else its content, says that it is a picture or a clip."""
    if path.suffix.lower() in PICTURE_SUFFIXES | EXOTIC_SUFFIXES | CLIP_SUFFIXES:
        return True
    with suppress(InputError), _picture(path):
        return True
    return False


def read_picture(
    path: Path, max_side: int | None = None, *, grey: bool = False, on_door: bool = False
) -> Array:
    """An upright picture, shrunk if a side is longer than `max_side`.

    `on_door` refuses, before decoding it, one that would take more memory than a Pi can spare.
    """
    with _picture(path) as (picture, file):
        # A JPEG can be decoded straight to a half, a quarter or an eighth of its size.
        stored = picture.size
        picture.draft("L" if grey else None, _fitted(stored, max_side))
        if on_door and not large_pictures.fits_a_door(picture, stored):
            raise InputError(
                f"{path} is too large for the door to read ({stored[0]}x{stored[1]} "
                f"{picture.format}); save it as a JPEG of half the width"
            )
        if max_side and large_pictures.is_large(picture):
            picture = large_pictures.reduced(picture, file, max_side)
        picture.load()
        with suppress(Exception):  # viewers show a picture with broken EXIF data as it is stored
            ImageOps.exif_transpose(picture, in_place=True)
        pixels = _shrink(_eight_bit(picture, grey), max_side)
    if grey:
        return pixels.copy()
    return cv2.cvtColor(pixels, cv2.COLOR_GRAY2BGR if pixels.ndim == 2 else cv2.COLOR_RGB2BGR)


def taken_at(path: Path) -> datetime | None:
    """When the camera says that it took a picture."""
    with suppress(InputError), _picture(path) as (picture, _):
        exif = Pillow.Exif()
        exif.load(picture.info["exif"])  # `getexif` would decode a whole PNG
        stamp = exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal]
        return datetime.strptime(stamp, "%Y:%m:%d %H:%M:%S")
    return None


def read_clip(
    path: Path,
    count: int,
    max_side: int | None = None,
    *,
    grey: bool = False,
    on_door: bool = False,
) -> list[Array]:
    """Up to `count` upright frames, spread evenly over a clip."""
    with _capture(path) as capture:
        pixels = capture.get(cv2.CAP_PROP_FRAME_WIDTH) * capture.get(cv2.CAP_PROP_FRAME_HEIGHT)
        if on_door and pixels > MAX_FRAME_PIXELS_ON_DOOR:
            raise InputError(f"{path} is too large for the door to read; film in Full HD")
        length = int(capture.get(cv2.CAP_PROP_FRAME_COUNT))
        frames = _sample(capture, length, count, max_side, SEEK_BEYOND)
    if len(frames) < max(1, min(count, length) // 2):
        # The stated length is missing or wrong, as when a recording was cut off.
        with _capture(path) as capture:
            length = 0
            while length < MAX_COUNTED_FRAMES and capture.grab():
                length += 1
        with _capture(path) as capture:
            frames = _sample(capture, length, count, max_side, seek_beyond=length)
    if not frames:
        raise InputError(f"{path} is damaged: none of its frames can be decoded")
    return [cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY) for frame in frames] if grey else frames


def list_media(folder: Path) -> list[Path]:
    return [path for path in list_files(folder) if is_media(path)]


def _open(path: Path) -> BinaryIO:
    try:
        size = path.stat().st_size
        if not path.is_file():
            raise InputError(f"{path} is not a regular file")
        if not size:
            raise InputError(f"{path} is empty; copy it again")
        return path.open("rb")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error


@contextmanager
def _picture(path: Path) -> Iterator[tuple[Pillow.Image, BinaryIO]]:
    """Opens it and reads only its header. Any error in using it becomes an InputError."""
    with _open(path) as file:
        try:
            picture = Pillow.open(file, formats=DECODERS)
            if picture.width * picture.height > MAX_PIXELS:
                raise Pillow.DecompressionBombError
            yield picture, file
        except InputError:
            raise
        except Pillow.DecompressionBombError as error:
            limit = MAX_PIXELS // 1_000_000
            raise InputError(f"{path} has over {limit} megapixels; save a smaller copy") from error
        except Exception as error:  # the decoders raise many kinds, and document few
            suffix = path.suffix.lower()
            if suffix in EXOTIC_SUFFIXES:
                problem = "is in a format that cannot be read; export it as a JPEG"
            elif not isinstance(error, UnidentifiedImageError):
                problem = f"is damaged: {' '.join(str(error).split())}"
            elif suffix in PICTURE_SUFFIXES:
                problem = f"is damaged, or is not a {PICTURE_KINDS} picture"
            else:
                problem = f"is not a {PICTURE_KINDS} picture"
            raise InputError(f"{path} {problem}") from error


def _eight_bit(picture: Pillow.Image, grey: bool) -> Array:
    """Grey or R, G, B pixels."""
    if picture.mode[0] in "IF":
        # Pillow would clip these at 255. Cameras also put 10 or 12 bits in a 16-bit file.
        deep = np.asarray(picture, np.float32)
        white = next((top for top in (1, 255, 1023, 4095) if deep.max() <= top), 65535)
        return cv2.convertScaleAbs(deep, alpha=255 / white)
    if picture.has_transparency_data:  # what cannot be seen must not be enrolled
        backdrop = Pillow.new("RGBA", picture.size, "gray")
        picture = Pillow.alpha_composite(backdrop, picture.convert("RGBA"))
    mode = "L" if grey or picture.mode == "L" else "RGB"
    return np.asarray(picture if picture.mode == mode else picture.convert(mode))


def _fitted(size: tuple[int, int], max_side: int | None) -> tuple[int, int]:
    scale = min(1, max_side / max(size)) if max_side else 1
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def _shrink(pixels: Array, max_side: int | None) -> Array:
    size = pixels.shape[1], pixels.shape[0]
    fitted = _fitted(size, max_side)
    return pixels if fitted == size else cv2.resize(pixels, fitted, interpolation=cv2.INTER_AREA)


@contextmanager
def _capture(path: Path) -> Iterator[cv2.VideoCapture]:
    # Given an open file, FFmpeg cannot take its name for a URL or a pattern.
    with _open(path) as file:
        capture = cv2.VideoCapture(file, cv2.CAP_FFMPEG, _ONE_THREAD)  # type: ignore[call-overload]
        try:
            if not capture.isOpened():
                raise InputError(f"{path} is damaged, or is not an {CLIP_KINDS} clip")
            capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
            yield capture
        finally:
            capture.release()


def _sample(
    capture: cv2.VideoCapture, length: int, count: int, max_side: int | None, seek_beyond: int
) -> list[Image]:
    """The middle frame of each of `count` equal parts, for as long as the clip lasts."""
    frames, position, count = [], 0, min(count, length)
    for part in range(count):
        wanted = (2 * part + 1) * length // (2 * count)
        if wanted - position > seek_beyond:
            capture.set(cv2.CAP_PROP_POS_FRAMES, wanted)
        else:
            for _ in range(wanted - position):
                capture.grab()
        decoded, frame = capture.read()
        if not decoded:
            break
        frames.append(_shrink(frame, max_side))
        position = wanted + 1
    return frames
