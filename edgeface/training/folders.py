"""Reads the people's names, and lists their files, from PHOTOS/<person>/."""

import unicodedata
from pathlib import Path

from edgeface.common.folders import list_entries, list_files
from edgeface.common.names import JOINERS, check_name, name_key
from edgeface.errors import InputError
from edgeface.vision.pictures import CLIP_KINDS, PICTURE_KINDS, is_media

MAX_PEOPLE = 1000
MAX_FILES_EACH = 5000


def find_people(photos: Path) -> dict[str, list[Path]]:
    """Each person's name and their files, sorted. Other files than pictures are listed too."""
    layout = f"give each person a folder, such as {photos / 'Ada' / 'photo.jpg'}"
    entries = list_entries(photos)
    folders = [path for path in entries if path.is_dir()]
    for path in entries:
        if path.is_symlink() and not path.exists():
            raise InputError(f"{path} is a broken link; fix it or remove it")
        if is_media(path) and not path.is_dir():
            raise InputError(f"{path} is not in a person's folder; {layout}")
    if not folders:
        raise InputError(f"{photos} has no folders in it; {layout}")
    if len(folders) > MAX_PEOPLE:
        raise InputError(f"{photos} has {len(folders)} folders; the limit is {MAX_PEOPLE} people")

    people: dict[str, list[Path]] = {}
    spellings: dict[str, Path] = {}
    for folder in folders:
        name = person_name(folder)
        first = spellings.setdefault(_spelling(name), folder)
        if first != folder:
            raise InputError(
                f"the folders {first.name!r} and {folder.name!r} in {photos} read as the same "
                "name; merge them, or rename one"
            )
        people[name] = _files_of(folder)
    return dict(sorted(people.items()))


def plain_name(folder: Path) -> str:
    """The folder's name as it is typed, whichever way the file system stores its accents."""
    return unicodedata.normalize("NFC", " ".join(folder.name.split()))


def person_name(folder: Path) -> str:
    try:
        return check_name(folder.name)
    except InputError as error:
        raise InputError(
            f"{error} Rename that folder, or move it out of {folder.parent}."
        ) from error


def _spelling(name: str) -> str:
    return name_key(name.translate(dict.fromkeys(map(ord, JOINERS))))


def _files_of(folder: Path) -> list[Path]:
    files = list_files(folder)
    if not any(map(is_media, files)):
        raise InputError(
            f"{folder} has no pictures ({PICTURE_KINDS}) and no clips ({CLIP_KINDS}); "
            "add some, or remove the folder"
        )
    if len(files) > MAX_FILES_EACH:
        raise InputError(
            f"{folder} has {len(files)} files and the limit is {MAX_FILES_EACH} a person; "
            "a few dozen varied ones are enough"
        )
    return files
