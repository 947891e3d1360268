"""Pictures of visits. Each visit has a private folder, named for its time and its person's id."""

from __future__ import annotations

import re
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from edgeface.common.files import private_folder, remove, write_private
from edgeface.common.names import name_key, safe_id

if TYPE_CHECKING:
    from edgeface.audit.reports import Pictures

UNNAMED = "unknown"
FOLDERS = "[0-9]" * 16 + "-*"  # microseconds of Unix time, so that names sort by age


class Snapshots:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._sizes: dict[Path, int] = {}

    def add(self, pictures: Pictures, time: float, person: str | None, most_bytes: float) -> str:
        """Returns the new folder's name. The oldest visits make room for it."""
        private_folder(self._root)
        self._shrink_to(most_bytes - sum(map(len, pictures.jpegs)))
        folder = self._root / f"{round(time * 1e6):016}-{person or UNNAMED}"
        folder.mkdir(mode=0o700)
        for number, jpeg in enumerate(pictures.jpegs, 1):
            write_private(folder / f"{'face' if pictures.one_face else 'group'}-{number}.jpg", jpeg)
        return folder.name

    def pictures(self, name: str) -> list[Path]:
        """A visit's pictures. `name` is checked, as it may come from the log of a backup."""
        is_ours = re.fullmatch(r"\d{16}-\w+", name)
        return sorted((self._root / name).glob("*.jpg")) if is_ours else []

    def faces(self, name: str) -> list[Path]:
        """A visit's pictures, if they show one face."""
        return [path for path in self.pictures(name) if path.name.startswith("face-")]

    def drop(self, name: str) -> None:
        remove(self._root / name)

    def drop_older(self, time: float) -> None:
        for folder in list(self._root.glob(FOLDERS)):
            if int(folder.name[:16]) < time * 1e6:
                self.drop(folder.name)

    def visits_of(self, ids: Iterable[str], old_names: Iterable[str]) -> list[str]:
        """Folders from before people had ids carry the person's name, so `old_names` finds
        those."""
        owners = {*ids, *(safe_id(name_key(name)) for name in old_names)}
        return [folder.name for folder in self._root.glob(FOLDERS) if folder.name[17:] in owners]

    def unnamed_visits(self, before: float) -> list[str]:
        return [name for name in self.visits_of([UNNAMED], []) if int(name[:16]) <= before * 1e6]

    def _shrink_to(self, most_bytes: float) -> None:
        self._sizes = {
            folder: self._sizes.get(folder) or sum(file.stat().st_size for file in folder.iterdir())
            for folder in sorted(self._root.glob(FOLDERS))
        }
        excess = sum(self._sizes.values()) - most_bytes
        for folder, size in self._sizes.items():
            if excess <= 0:
                break
            self.drop(folder.name)
            excess -= size
