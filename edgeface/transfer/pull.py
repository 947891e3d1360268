"""The workstation's end of `edgeface pull`. It only ever adds files."""

import mimetypes
from collections.abc import Iterator
from pathlib import Path

from edgeface.common.files import write_private
from edgeface.common.names import check_name, name_key
from edgeface.control.channel import Channel, sha256
from edgeface.errors import InputError
from edgeface.transfer.ssh import connect

LARGEST_PHOTO = 32 << 20  # a larger file here cannot be a copy of one that the door took


def pull_photos(destination: str, photos: Path) -> Iterator[tuple[Path, int, int]]:
    """For each person: their folder, how many photos are new, and how many the door has."""
    if photos.exists() and not photos.is_dir():
        raise InputError(f"{photos} is a file. Give the folder that has a folder for each person.")
    with connect(destination) as channel:
        channel.send({"command": "pull"})
        while "end" not in (message := channel.receive()[0]):
            folder = _folder_of(message["person"], photos)
            have = _hashes_in(folder)
            need = [digest for digest in message["offer"] if digest not in have]
            channel.send({"need": need})
            new = sum(_receive_photo(channel, folder) for _ in need)
            yield folder, new, len(message["offer"])


def _folder_of(person: str, photos: Path) -> Path:
    """A `bob` here and a `Bob` at the door are one person, with one folder."""
    for folder in sorted(photos.glob("*")):
        if folder.is_dir() and name_key(folder.name) == name_key(person):
            return folder
    return _inside(photos, person)


def _hashes_in(folder: Path) -> set[str]:
    """By content, so that a photo that was renamed or put in a subfolder is not fetched again."""
    files = (path for path in folder.rglob("*") if path.is_file())
    return {sha256(path.read_bytes()) for path in files if path.stat().st_size <= LARGEST_PHOTO}


def _receive_photo(channel: Channel, folder: Path) -> bool:
    message, content = channel.receive()
    path = _inside(folder, message["file"])
    if not (mimetypes.guess_type(path.name)[0] or "").startswith(("image/", "video/")):
        return False
    while path.exists():
        path = path.with_stem(f"{path.stem}-{message['sha256'][:6]}")
    for level in (folder.parent, folder):
        level.mkdir(mode=0o700, parents=True, exist_ok=True)
    write_private(path, content)
    return True


def _inside(folder: Path, name: str) -> Path:
    """A door hangs outdoors and may have been tampered with, so its names are checked."""
    path = folder / check_name(name)
    if path.parent != folder:  # on Windows, a backslash or a drive letter
        raise InputError(f"{name!r} cannot name a file here. Rename it on the door.")
    return path
