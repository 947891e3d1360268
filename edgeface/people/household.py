"""Everyone whom the door's files know of, and the access that each has."""

from __future__ import annotations

import json
import os
import shlex
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from edgeface.common.files import write_private
from edgeface.common.names import name_key
from edgeface.config.file import Paths
from edgeface.people.faces import Inheritance, KeptFaces, Showing, in_effect
from edgeface.people.photos import files_in, photo_folders
from edgeface.people.rulebook import Rulebook
from edgeface.people.rules import Rule
from edgeface.people.store import load_for_door

ROSTER_FILE, ROSTER_VERSION = ".roster.json", 2

type Roster = dict[str, Showing]
"""A model's names, each with the kept faces that show that person."""


@dataclass(frozen=True)
class Person:
    name: str
    in_model: bool

    rule: Rule
    """With what it inherits."""

    inherited: tuple[Rule, ...]
    """Other names' rules that hold for them: for the same face, or a name like an erased one.
    Left out for someone who is revoked anyway."""

    door_photos: int
    portrait: Path | None
    _state: Path = field(repr=False)

    @property
    def bound_to(self) -> str | None:
        return self.inherited[0].name if self.inherited else None

    @property
    def access(self) -> str:
        return f"{self.rule} (as {self.bound_to})" if self.bound_to else str(self.rule)

    @property
    def how_to_reinstate(self) -> str:
        return f"`edgeface revoke {shlex.quote(self.name)} --undo`"

    @property
    def binding(self) -> str | None:
        """Why another name's rule holds for them, and how to lift it."""
        if not self.inherited:
            return None
        rule = self.inherited[0]
        if rule.erased:
            return (
                f"{self.name} is held back: the name is like that of {rule.name}, who was erased. "
                f"If this is someone else, {self.how_to_reinstate} lets them in."
            )
        lift = self.how_to_reinstate if rule.revoked else "`edgeface schedule`"
        return (
            f"{self.name} is taken for {rule.name}, whose rule holds: {rule}. {lift} changes that."
        )

    @property
    def learned(self) -> int:
        """How many templates the door has learned from their visits."""
        if not (self.in_model and (self._state / "learned").exists()):
            return 0  # without loading NumPy
        from edgeface.recognition import learning

        return learning.count(self._state, self.name)


def roll_call(
    paths: Paths, rules: Rulebook, roster: Roster, only: str | None = None
) -> Iterator[Person]:
    """The model's people, then those who only have photos or a rule."""
    folders = photo_folders(paths)
    folder_of = {name_key(name): folder for name, folder in folders.items()}
    others = {name_key(name): name for name in [*(r.name for r in rules if r.restricts), *folders]}
    for name in roster:
        others.pop(name_key(name), None)
    inheritance = Inheritance(rules, KeptFaces(paths).files())
    for name in [only] if only else [*roster, *others.values()]:
        folder = folder_of.get(name_key(name))
        files = files_in(folder) if folder else []
        portrait = next((file for file in files if file.endswith(".jpg")), None)
        inherited = inheritance.inherited(name, roster.get(name, {}))
        yield Person(
            name,
            name in roster,
            in_effect(rules[name], inherited),
            () if rules[name].revoked else tuple(inherited),
            len(files),
            folder / portrait if folder and portrait else None,
            paths.state,
        )


def read_roster(paths: Paths) -> Roster:
    """Of `paths.model`. Reading a model takes a Pi seconds, so the outcome is cached."""
    source, roster = _cached(paths)
    if roster is None:
        roster = _compare(paths.model, KeptFaces(paths))
        with suppress(OSError):
            if paths.state.stat().st_uid == os.geteuid():
                stored = {"source": source, "roster": roster}
                write_private(paths.state / ROSTER_FILE, json.dumps(stored).encode())
    return roster


def roster_is_cached(paths: Paths) -> bool:
    """Whether people can be listed without loading NumPy."""
    return not paths.model.exists() or _cached(paths)[1] is not None


def _cached(paths: Paths) -> tuple[list[object] | None, Roster | None]:
    """What a roster is made from now, and the cached one if it was made from that."""
    source: list[object] | None = None
    with suppress(OSError, ValueError, LookupError, TypeError), paths.model.open("rb") as file:
        model = os.fstat(file.fileno())
        file.seek(-16, os.SEEK_END)
        source = [ROSTER_VERSION, model.st_ino, model.st_size, model.st_ctime_ns, file.read().hex()]
        source += KeptFaces(paths).files()
        stored = json.loads((paths.state / ROSTER_FILE).read_bytes())
        if source and stored["source"] == source:
            return source, dict(stored["roster"])
    return source, None


def _compare(path: Path, faces: KeptFaces) -> Roster:
    model = load_for_door(path, real_lock=False)
    is_compared = bool(faces.files()) and not model.unfit_for_door
    return {name: faces.showing(model, name) if is_compared else {} for name in model.names}
