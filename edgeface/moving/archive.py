"""A household in one file, for a backup or another door (see docs/reference/backup.md).

It is a zip archive whose comment is the SHA-256 of every byte before the comment.
"""

import hashlib
import json
import os
import re
import shutil
import struct
import time
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any

from edgeface.common.files import private_file
from edgeface.errors import InputError
from edgeface.moving.encoding import FILE_NAME, decode_history
from edgeface.networks.catalogue import Network
from edgeface.rules.history import History

VERSION = 2
MANIFEST, CONFIG, HOUSEHOLD = "manifest.json", "edgeface.toml", "household.json"
MODEL, LOG, SUSPENSION, OVERRIDES = "model.onnx", "audit.sqlite", "suspended", "overrides.json"
DIGITS = 64
MB = 1 << 20
MOST_BYTES = 2000 * MB  # packed, and unpacked
MOST_FILES = 50_000
LARGEST_DIRECTORY = 32 * MB  # the zip file's own list of its members
TOO_LARGE = f"A backup holds at most {MOST_FILES:,} files and {MOST_BYTES // MB:,} MB."

# Each name that an archive may hold, with the most that such a file may take.
LIMITS = {
    r"blobs/[0-9a-f]{64}|model\.onnx": 64 * MB,
    r"manifest\.json|edgeface\.toml|overrides\.json|suspended": MB,
    r"household\.json": 32 * MB,
    r"networks/[0-9a-f]{64}\.onnx": 256 * MB,
    r"audit\.sqlite": 1000 * MB,
    # These are only in archives of version 1.
    r"people\.json|peers\.json|faces/\w+\.\w+\.npz": 16 * MB,
    rf"photos/{FILE_NAME.pattern}/({FILE_NAME.pattern}|\.trained\.npz)": 64 * MB,
}
PACKED_ALREADY = ("blobs/", "networks/", MODEL)


def network_member(network: Network) -> str:
    return f"networks/{network.sha256}.onnx"


def blob_member(digest: str) -> str:
    return f"blobs/{digest}"


def pack(file: IO[bytes], members: Iterable[tuple[str, bytes | Path]], notes: list[str]) -> None:
    """`file` is empty, and open for reading too. `notes` are shown by whoever restores it."""
    with zipfile.ZipFile(file, "w", compresslevel=1, strict_timestamps=False) as archive:
        for name, content in members:
            method = zipfile.ZIP_STORED if name.startswith(PACKED_ALREADY) else zipfile.ZIP_DEFLATED
            if isinstance(content, Path):
                archive.write(content, name, method)
            else:
                archive.writestr(name, content, method)
        manifest = {"format": "edgeface", "version": VERSION, "made": time.time(), "notes": notes}
        archive.writestr(MANIFEST, json.dumps(manifest))
        _check_members(archive)
        archive.comment = b"0" * DIGITS
    file.write(_checksum(file))
    file.flush()


class Archive:
    """An archive to read. Opening it checks its checksum, its limits and its members' names."""

    def __init__(self, file: IO[bytes]) -> None:
        if file.seek(0, os.SEEK_END) > MOST_BYTES:
            raise InputError(f"This is over {MOST_BYTES // MB} MB, the limit for a backup.")
        file.seek(0)
        if file.read(2) != b"PK":
            raise InputError("This is not a backup that `edgeface backup` wrote.")
        if _checksum(file) != file.read():
            raise _damaged("its checksum does not match, so it was cut short or changed")
        _check_directory(file)
        with _reading():
            self._zip = zipfile.ZipFile(file)
            _check_members(self._zip)
            manifest = json.loads(self._zip.read(MANIFEST))
            self.version = manifest["version"]
            if self.version not in (1, VERSION):
                raise InputError("This backup was written by a later edgeface. Upgrade this one.")
            self.made = time.strftime("%Y-%m-%d %H:%M", time.localtime(manifest["made"]))
            self.notes = list(map(str, manifest["notes"]))
            self.members = {
                each.filename: (
                    partial(self.read, each.filename),
                    time.mktime((*each.date_time, 0, 0, -1)),
                )
                for each in self._zip.infolist()
            }
            """For each member's name, a function that reads it, and the time when it was
            written."""

    def read(self, name: str) -> bytes:
        with _reading():
            return self._zip.read(name)

    def size(self, name: str) -> int:
        return self._zip.getinfo(name).file_size

    def extract(self, name: str, target: Path) -> None:
        with _reading(), self._zip.open(name) as source, private_file(target) as copy:
            shutil.copyfileobj(source, copy)

    def config(self) -> str:
        with _reading():
            return self.read(CONFIG).decode()

    def household(self) -> tuple[History, dict[str, str], dict[str, Any]]:
        """The history, the ids for the names in the log's oldest rows, and the synced doors."""
        with _reading():
            stored = json.loads(self.read(HOUSEHOLD))
            peers = {
                name: {
                    "key": door["key"] and bytes.fromhex(door["key"]).hex(),
                    "serial": int(door["serial"]),
                    "has": list(map(str, door["has"])),
                }
                for name, door in stored["peers"].items()
            }
            old_names = {name: str(person) for name, person in stored["old_names"].items()}
            return decode_history(stored), old_names, peers

    def blobs(self) -> dict[str, Callable[[], bytes]]:
        def read(digest: str) -> bytes:
            if hashlib.sha256(content := self.read(blob_member(digest))).hexdigest() != digest:
                raise _damaged("a photo or a template is not the one that it names")
            return content

        names = (name for name in self.members if name.startswith(blob_member("")))
        return {name[-DIGITS:]: partial(read, name[-DIGITS:]) for name in names}


def _check_directory(file: IO[bytes]) -> None:
    """Check the size of the zip's list of members before `zipfile` reads it. That takes memory for
    every entry, whatever count the file claims."""
    zip64_locator, end_record = 20, 22
    end = file.seek(0, os.SEEK_END) - DIGITS - end_record
    file.seek(max(end - zip64_locator, 0))
    tail = file.read()
    if end < zip64_locator or tail.rfind(b"PK\5\6") != zip64_locator:
        raise _damaged("it does not end as a backup does")
    [size] = struct.unpack_from("<I", tail, zip64_locator + 12)
    if tail.startswith(b"PK\6\7") or size > min(LARGEST_DIRECTORY, end):
        raise InputError(TOO_LARGE)
    file.seek(end - size)
    if file.read(size).count(b"PK\1\2") > MOST_FILES:
        raise InputError(TOO_LARGE)


def _check_members(archive: zipfile.ZipFile) -> None:
    members = archive.infolist()
    if len(members) > MOST_FILES or sum(member.file_size for member in members) > MOST_BYTES:
        raise InputError(TOO_LARGE)
    for member in members:
        name = member.filename
        most = next((most for kind, most in LIMITS.items() if re.fullmatch(kind, name)), None)
        if most is None:
            raise InputError(f"{name[:200]!r} has no place in a backup.")
        if member.file_size > most:
            raise InputError(f"{name!r} is too large for a backup.")


def _checksum(file: IO[bytes]) -> bytes:
    """The SHA-256 of the file without its last 64 bytes. The file is left at those bytes."""
    left, digest = file.seek(0, os.SEEK_END) - DIGITS, hashlib.sha256()
    file.seek(0)
    while left > 0 and (block := file.read(min(left, MB))):
        digest.update(block)
        left -= len(block)
    return digest.hexdigest().encode()


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except (
        *(zipfile.BadZipFile, zlib.error, EOFError, RuntimeError),
        *(ValueError, LookupError, TypeError, OverflowError, AttributeError),
    ) as error:
        raise _damaged(error) from error


def _damaged(cause: object) -> InputError:
    return InputError(f"This backup is damaged: {cause}. Nothing has changed.")
