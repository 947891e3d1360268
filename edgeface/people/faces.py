"""Rules follow the face: a model may call a revoked person anything.

So the templates of everyone with a rule are kept beside the rules, and each model is compared with
them. After an erasure no face is kept, and there a similar name is all that there is to go by.
NumPy loads only when templates are read, because the web page lists people without it.
"""

from __future__ import annotations

import hashlib
import io
from collections import defaultdict
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from edgeface.common.files import private_folder, write_private
from edgeface.common.names import name_key, near_key, safe_id
from edgeface.config.file import Paths
from edgeface.errors import EdgefaceError
from edgeface.people.rulebook import Rulebook
from edgeface.people.rules import Rule
from edgeface.people.state import kept_faces_folder

if TYPE_CHECKING:
    from edgeface.model.model import Model
    from edgeface.recognition.templates import PersonTemplates

VERSION = 1

type Showing = dict[str, bool]
"""The kept faces that are like someone in a model. True if they would get in as them."""


class KeptFaces:
    """A file for each face, named for its rule and its content."""

    def __init__(self, paths: Paths) -> None:
        self._folder = kept_faces_folder(paths)
        self._loaded: dict[str, PersonTemplates] = {}

    def files(self) -> list[str]:
        with suppress(FileNotFoundError):
            return sorted(file.name for file in self._folder.iterdir() if file.name[0] != ".")
        return []

    def of(self, name: str) -> list[PersonTemplates]:
        return [self._load(file) for file in self._files_of(name)]

    def showing(self, model: Model, name: str) -> Showing:
        from edgeface.recognition.templates import likeness, same_person, templates_of

        face, found = templates_of(model, name), {}
        for file in self.files():
            alike = likeness(face, kept := self._load(file))
            if alike.nearest < alike.bars.akin:
                continue
            # Whoever is merely alike is someone else, as long as the model has the real one.
            if same_person(face, kept) or not any(
                same_person(templates_of(model, other), kept) for other in model.names
            ):
                found[file] = same_person(face, kept) or alike.nearest >= alike.bars.clear
        return found

    def keep(self, rules: Rulebook, model: Model) -> None:
        """Under the state's lock: keep the faces of this model's people who have a rule."""
        wanted = _wanted(rules)
        for name in model.names:
            if _id(name) in wanted:
                self._keep_face(model, name)

    def lacks_any(self, rules: Rulebook) -> bool:
        return bool(_wanted(rules).difference(map(_id_of, self.files())))

    def drop_unruled(self, rules: Rulebook) -> None:
        wanted = _wanted(rules)
        self._drop(file for file in self.files() if _id_of(file) not in wanted)

    def verify(self) -> None:
        """Read them all, and let go of any that has been deleted. Raises if one is damaged."""
        self._loaded = {file: self._load(file) for file in self.files()}

    def add(self, name: str, face: PersonTemplates) -> None:
        content = encode_templates(face)
        file = f"{_id(name)}.{hashlib.sha256(content).hexdigest()[:12]}.npz"
        write_private(private_folder(self._folder) / file, content)

    def add_from(self, other: KeptFaces) -> None:
        for file in set(other.files()) - set(self.files()):
            write_private(private_folder(self._folder) / file, (other._folder / file).read_bytes())

    def forget(self, name: str) -> None:
        self._drop(self._files_of(name))

    def rename(self, old: str, new: str) -> None:
        for file in self._files_of(old):
            (self._folder / file).replace(self._folder / file.replace(_id(old), _id(new), 1))

    def _keep_face(self, model: Model, name: str) -> None:
        from edgeface.recognition.templates import same_person, templates_of

        face = templates_of(model, name)
        # Each verifier can compare only its own templates, so one is kept for each.
        for kept in self.of(name):
            if face.network in (None, kept.network) and same_person(face, kept):
                return
        self.add(name, face)

    def _files_of(self, name: str) -> list[str]:
        prefix = f"{_id(name)}."
        return [file for file in self.files() if file.startswith(prefix)]

    def _drop(self, files: Iterable[str]) -> None:
        for file in files:
            (self._folder / file).unlink(missing_ok=True)

    def _load(self, file: str) -> PersonTemplates:
        if not (face := self._loaded.get(file)):
            face = self._loaded[file] = read_templates(self._folder / file)
        return face


class Inheritance:
    """Which rules hold for a name in a model."""

    def __init__(self, rules: Rulebook, kept_files: Collection[str]) -> None:
        self._rules = rules
        self._by_face = {_id(rule.name): rule for rule in rules if rule.restricts}
        self._by_name: dict[str, list[Rule]] = defaultdict(list)
        with_face = set(map(_id_of, kept_files))
        for face, rule in self._by_face.items():
            if face not in with_face or (rule.revoked and rule.erasures):
                for near in set(map(near_key, rule.all_names)):
                    self._by_name[near].append(rule)

    def inherited(self, name: str, showing: Showing) -> list[Rule]:
        """Other names' rules that restrict this one. A faint likeness also needs a similar name."""
        key, near, own = name_key(name), near_key(name), self._rules[name]
        found, namesakes = [], list(self._by_name[near])
        for file, is_clear in showing.items():
            if rule := self._by_face.get(_id_of(file)):
                if is_clear:
                    found.append(rule)
                elif near in map(near_key, rule.all_names):
                    namesakes.append(rule)
        found += [rule for rule in namesakes if key not in rule.apart_from]
        others = {rule.name: rule.inherited_by(own) for rule in found if name_key(rule.name) != key}
        return [rule for rule in others.values() if rule.restricts]


def in_effect(own: Rule, inherited: Iterable[Rule]) -> Rule:
    """One rule to show. The door itself obeys every one of them."""
    for rule in inherited:
        own = replace(own, schedule=own.schedule or rule.schedule).banned(*rule.standing_bans)
    return own


def encode_templates(face: PersonTemplates) -> bytes:
    import numpy as np

    arrays: dict[str, Any] = {"version": np.array(VERSION), "lbp": face.lbp}
    if face.network and face.verifier is not None:
        arrays["verifier"] = face.verifier
        arrays["network"] = np.array([face.network.file, face.network.sha256])
    content = io.BytesIO()
    np.savez(content, **arrays)
    return content.getvalue()


def read_templates(path: Path) -> PersonTemplates:
    import numpy as np

    from edgeface.networks.catalogue import Network
    from edgeface.recognition.templates import PersonTemplates

    try:
        with np.load(io.BytesIO(path.read_bytes())) as stored:
            if stored["version"] != VERSION:
                raise ValueError("it was written by a later edgeface")
            if "network" not in stored:
                return PersonTemplates(stored["lbp"], None, None)
            network = Network(*stored["network"].tolist())
            return PersonTemplates(stored["lbp"], stored["verifier"], network)
    except Exception as error:  # NumPy and zipfile raise many kinds
        raise EdgefaceError(f"{path} cannot be read ({error}). Delete it.") from error


def is_face_of(file: str, name: str) -> bool:
    return _id_of(file) == _id(name)


def _wanted(rules: Rulebook) -> set[str]:
    return {_id(rule.name) for rule in rules if rule.restricts and not rule.erased}


def _id(name: str) -> str:
    return safe_id(name_key(name))


def _id_of(file: str) -> str:
    return file.partition(".")[0]
