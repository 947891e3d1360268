"""Reading the households of releases up to 0.2, which identified each person by name.

It reads both a state folder and a version 1 backup. Every id is derived from what was stored, so a
migration that is repeated, or is made on two doors, gives the same ids.
"""

import hashlib
import io
import json
import os
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from edgeface.audit import merging
from edgeface.audit.store import NOBODY, names_in
from edgeface.common.files import remove, write_private
from edgeface.common.names import name_key, near_key, safe_id
from edgeface.config.file import Paths
from edgeface.control.channel import sha256
from edgeface.errors import EdgefaceError, InputError
from edgeface.rules.decisions import COMMAND_LINE
from edgeface.rules.history import Change, ChangeKind, History, derived_id, merge
from edgeface.rules.household import AT_DOOR_BEFORE_IDS, IN_MODEL, Household, Record
from edgeface.rules.schedule import Schedule
from edgeface.store.copies import move_in_restored
from edgeface.store.database import MARKER
from edgeface.store.draft import BaseOfModel, Draft
from edgeface.store.matching import bind, look_alikes, may_be

RULES, TRAINED, ENROLLED, WAITING = "people.json", ".trained.npz", "enrolled-", "door-"
LARGEST_PHOTO = 64 << 20


class OldFile(NamedTuple):
    read: Callable[[], bytes]
    time: float


@dataclass
class OldRule:
    """An entry of people.json, of version 1 or 2. That file calls a revocation a "ban"."""

    name: str
    revoked: bool = False
    hours: list[str] = field(default_factory=list)
    first: str | None = None
    last: str | None = None
    bans: list[dict[str, Any]] = field(default_factory=list)
    origin: dict[str, Any] = field(default_factory=dict)
    lifted: list[str] = field(default_factory=list)
    formerly: list[str] = field(default_factory=list)
    apart_from: list[str] = field(default_factory=list)
    removed_photos: list[str] = field(default_factory=list)
    scheduled_at: float = 0.0
    renamed_at: float = 0.0

    def __post_init__(self) -> None:
        self.key = name_key(self.name)
        self.schedule = Schedule.decode(self.hours, self.first, self.last)
        self.schedule_id = f"{self.schedule} at {float(self.scheduled_at)}"
        if self.revoked is not False and not self.standing:  # revoked in version 1, or by hand
            seed = json.dumps([self.key, sorted(self.lifted)]).encode()
            self.bans.append({"id": hashlib.sha256(seed).hexdigest()[:12], "by": COMMAND_LINE})
        self.erasures = [ban["id"] for ban in self.bans if ban.get("erasure")]
        self.is_erased = any(ban.get("erasure") for ban in self.standing)

    @property
    def standing(self) -> list[dict[str, Any]]:
        return [ban for ban in self.bans if ban["id"] not in self.lifted]


class OldHousehold(NamedTuple):
    history: History
    rules: dict[str, OldRule]

    ids: dict[str, str]
    """Each person's id, by the name under which the log and Home Assistant knew them."""


def migrate(draft: Draft) -> None:
    """Put the state folder's household, if it has one, into a draft of an empty database."""
    paths = draft.paths
    draft.local.update(old_names={}, peers={})
    draft.chores["old_files"] = True
    # If the old release was killed during a restore, the restored files are the ones that count.
    folders = [paths.state, paths.state / "restoring"]
    files = {name: file for folder in folders for name, file in _files_in(folder)}
    base, model_file = None, folders[1] / "model.onnx" if folders[1].exists() else paths.model
    if (model_file := model_file if model_file.exists() else paths.model).exists():
        from edgeface.model import artifact

        with suppress(InputError):  # it is imported once it has been repaired
            content = artifact.read_file(model_file)
            base = draft.new_base = BaseOfModel(artifact.decode_for_door(content, ""), content)
    old = read_household(draft, files, base, f"{paths.state}/")
    draft.add(old.history)
    _bind_as_before(draft, old)
    # Any other name in the log belonged to someone who has left. Their rows must not be shown as
    # those of the next person with that name.
    keys = set(map(name_key, old.ids))
    with suppress(EdgefaceError):
        left = [name for name in names_in(paths.audit_log) if name_key(name) not in keys]
        draft.local["old_names"] = dict.fromkeys(left, NOBODY) if base else {}
    draft.local["old_names"] = old.ids | draft.local["old_names"]
    draft.local["old_renames"] = [
        [former, old.ids[rule.name], rule.renamed_at]
        for rule in old.rules.values()
        for former in rule.formerly
        if rule.name in old.ids
    ]
    with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
        doors = json.loads((paths.state / "peers.json").read_bytes())["doors"]
        draft.local["peers"] = {door: _peer(draft.household, bans) for door, bans in doors.items()}
    for name, person in old.ids.items():
        _take_learned(draft, name, person)


def read_household(
    draft: Draft, files: Mapping[str, OldFile], base: BaseOfModel | None, place: str = ""
) -> OldHousehold:
    """The templates and photos are put in the draft. `place` is the folder to name in error
    messages, and is empty for a backup."""
    rules = _read_rules(files, place)
    folders: dict[str, dict[str, OldFile]] = defaultdict(dict)
    for member, file in files.items():
        if member.startswith("photos/"):
            _, folder, photo = member.split("/")
            folders[name_key(folder)][photo] = file
            rules.setdefault(name_key(folder), OldRule(unicodedata.normalize("NFC", folder)))
    in_model = {name: name for name in base.model.names} if base else {}
    for rule in list(rules.values()):  # finish a rename that a kill cut short
        for name in list(in_model) if rule.renamed_at else ():
            old = rules.get(name_key(name), OldRule(name))
            is_left_behind = name_key(name) in rule.formerly and old == OldRule(old.name)
            if is_left_behind and rule.key not in map(name_key, in_model):
                in_model[rule.name] = in_model.pop(name)
                folders[rule.key] |= folders.pop(name_key(name), {})
                rules.pop(name_key(name), None)
    keys = set(map(name_key, in_model))
    parts, ids = [], {}
    for name in [*in_model, *(rule.name for rule in rules.values() if rule.key not in keys)]:
        rule = rules.get(name_key(name)) or OldRule(name)
        for erasure in rule.erasures:
            parts.append(_erased_person(rule, erasure, rules))
        if rule.is_erased:
            standing = min(ban["id"] for ban in rule.standing if ban.get("erasure"))
            ids[name] = derived_id(standing)
            parts.append(_rule_changes(ids[name], rule))
            continue
        faces = [
            _read_templates(file, place + member)
            for member, file in sorted(files.items())
            if member.startswith(f"faces/{safe_id(rule.key)}.")
        ]
        if base and name in in_model:
            from edgeface.recognition.templates import templates_of

            faces.insert(0, templates_of(base.model, in_model[name]))
        photos = folders.get(rule.key, {})
        # A backup's removal may be out of date.
        is_removed = rule.origin.get("removed") and bool(place)
        if faces or photos or rule.bans or rule.schedule or is_removed:
            ids[name], person = _person(draft, name, rule, faces, photos, name in in_model, place)
            parts.append(person)
            if name not in in_model and (faces or is_removed):
                parts.append(History.of(Change.derived(ids[name], ChangeKind.REMOVAL)))
    ids |= {old: ids[name] for name, old in in_model.items() if old not in ids}
    return OldHousehold(merge(*parts), rules, ids)


def drop_old_files(paths: Paths) -> None:
    """Delete the old release's files. Call it once the database has all that they held."""
    restoring = Paths(paths.state / "restoring", paths.model)
    if restoring.audit_log.exists():
        merging.prepare(restoring.audit_log, paths.audit_log, None)
    move_in_restored(restoring, paths)
    write_private(paths.old_rules, MARKER)
    if (outgoing := paths.model.with_suffix(".outgoing.onnx")).exists():
        outgoing.replace(paths.previous_model)
    old = ("restoring", "faces", "learned", "peers.json", ".roster.json", ".change.lock")
    for path in (
        *(paths.state / name for name in old),
        *paths.photos.glob(f"*/{TRAINED}"),
        *paths.photos.glob("*/.edgeface-*"),
        paths.model.with_suffix(".before.onnx"),
    ):
        remove(path)


def _files_in(state: Path) -> Iterator[tuple[str, OldFile]]:
    if os.path.lexists(state / RULES):
        yield RULES, OldFile((state / RULES).read_bytes, 0)
    for path in state.glob("faces/[!.]*"):
        yield f"faces/{path.name}", OldFile(path.read_bytes, 0)
    for folder in state.glob("photos/[!.]*/"):
        for path in filter(Path.is_file, folder.iterdir()):
            is_ours = path.name.startswith((ENROLLED, WAITING, TRAINED))
            # Behind a link may be the owner's own album, which stays where it is.
            is_theirs = not folder.is_symlink() and path.name[0] != "."
            is_text = f"{folder.name}{path.name}".isprintable()
            if (is_ours or is_theirs) and is_text and path.stat().st_size <= LARGEST_PHOTO:
                file = OldFile(path.read_bytes, path.stat().st_mtime)
                yield f"photos/{folder.name}/{path.name}", file


def _read_rules(files: Mapping[str, OldFile], place: str) -> dict[str, OldRule]:
    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(table := dict(pairs)) < len(pairs):
            raise ValueError("it gives a key twice")
        return table

    if RULES not in files:
        return {}
    try:
        stored = json.loads(files[RULES].read(), object_pairs_hook=without_repeats)
        if stored["version"] not in (1, 2) or not isinstance(stored["people"], list):
            raise ValueError("it is of no version that this edgeface knows")
        rules = [OldRule(**entry) for entry in stored["people"]]
        return without_repeats([(rule.key, rule) for rule in rules])
    except (
        *(OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError),
        InputError,
    ) as error:
        raise EdgefaceError(
            f"{place}{RULES} cannot be read ({error}), so no face opens the door. Mend it, or "
            "delete it and then restore a backup or enter every revocation and schedule again."
        ) from error


def _read_templates(file: OldFile, label: str) -> Any:
    import numpy as np

    from edgeface.networks.catalogue import Network
    from edgeface.recognition.templates import PersonTemplates

    try:
        with np.load(io.BytesIO(file.read())) as stored:
            if "network" not in stored:
                return PersonTemplates(stored["lbp"], None, None)
            network = Network(*stored["network"].tolist())
            return PersonTemplates(stored["lbp"], stored["verifier"], network)
    except Exception as error:  # NumPy and zipfile raise many kinds
        raise EdgefaceError(f"{label} cannot be read ({error}). Delete it.") from error


def _person(
    draft: Draft,
    name: str,
    rule: OldRule,
    faces: list[Any],
    photos: dict[str, OldFile],
    in_model: bool,
    place: str,
) -> tuple[str, History]:
    person, face, changes = derived_id(name), None, []
    if faces:
        from edgeface.recognition.templates import same_face
        from edgeface.store.importing import first_enrolment, first_id

        person = first_id(name, faces[0])
        trained: str | bool | None = rule.origin.get("trained", True) or None
        if trained and TRAINED in photos:
            first = _read_templates(photos[TRAINED], f"{place}photos/{name}/{TRAINED}")
            trained = draft.put_blob(first.encode())
        source = AT_DOOR_BEFORE_IDS if rule.origin.get("at_door") else IN_MODEL
        changes = first_enrolment(draft, person, faces[0], source, trained)
        face = changes[0].id
        for number, other in enumerate(faces[1:], 1):
            owner = face
            if not same_face(other, faces[0]):  # the name has had another face
                value = {"generation": -number, "source": source, "deletes": []}
                changes.append(Change.derived(person, ChangeKind.FACE, **value))
                owner = changes[-1].id
            elif other.network in (None, faces[0].network):
                continue
            made = draft.templates_change(person, owner, other, True)
            changes.append(Change.derived(person, ChangeKind.TEMPLATES, **made.value))
    for file, stored in photos.items():
        if file != TRAINED:
            content = stored.read()
            draft.new_blobs[digest := sha256(content)] = stored.read
            value = {"file": file, "blob": digest, "size": len(content), "taken": int(stored.time)}
            own = face if in_model and file.startswith(ENROLLED) else None
            changes.append(Change.derived(person, ChangeKind.PHOTO, **value, face=own))
    nothing = {"blob": None, "size": 0, "taken": 0, "face": None}
    removed = [
        Change.derived(person, ChangeKind.PHOTO, file=f, **nothing) for f in rule.removed_photos
    ]
    label = {"name": name, "by_owner": True} if rule.renamed_at else {"name": name}
    own_name = Change.derived(person, ChangeKind.NAME, **label)
    history = History.of(own_name, *changes, *removed, replacing=removed)
    return person, merge(history, _rule_changes(person, rule))


def _rule_changes(person: str, rule: OldRule) -> History:
    former = [
        Change.derived(person, ChangeKind.NAME, name=each, former=True) for each in rule.formerly
    ]
    bans = [
        Change.derived(person, ChangeKind.REVOCATION, by=str(ban["by"]), key=str(ban["id"]))
        for ban in rule.bans
    ]
    changes = [*former, *bans]
    if rule.schedule:
        value = {"limits": rule.schedule.encode(), "key": rule.schedule_id}
        changes.append(Change.derived(person, ChangeKind.SCHEDULE, **value))
    return History.of(*changes, replacing=[*former, *(b for b in bans if b.key in rule.lifted)])


def _erased_person(rule: OldRule, erasure: str, rules: dict[str, OldRule]) -> History:
    """The history of a face that was erased or replaced. The old file lists the same erasure under
    each name that the person had."""
    person = derived_id(erasure)
    is_former = any(erasure in r.erasures and rule.key in r.formerly for r in rules.values())
    former = [
        Change.derived(person, ChangeKind.NAME, name=each, former=True)
        for each in [*rule.formerly, *[rule.key] * is_former]
    ]
    name = Change.derived(person, ChangeKind.NAME, name=rule.name)
    return History.of(name, *former, Change.derived(person, ChangeKind.ERASURE), replacing=former)


def _bind_as_before(draft: Draft, old: OldHousehold) -> None:
    """The old release applied a rule to similar faces and names too, unless the owner had lifted it
    for that name. This records those cases as changes."""
    if not draft.new_base:
        return
    household, roster = draft.household, draft.roster()
    records = {name: household.by_id[person] for name, person in old.ids.items()}
    rule_of = {r.id: old.rules.get(name_key(name), OldRule(name)) for name, r in records.items()}
    bindings = look_alikes(draft)
    for other in (record for record in records.values() if record.name not in roster):
        for name, entry in roster.items():
            # Someone in the model who has an erased person's former name is a different person.
            is_apart = name_key(name) in [*rule_of[other.id].apart_from, *other.former_names]
            is_near = near_key(name) in map(near_key, other.all_names) and not is_apart
            if is_near and may_be(draft, other, name, [draft.decode(entry.templates)]):
                bindings.append(bind(household.by_id[entry.person], other))

    def is_lifted(own: Record, other: Record) -> bool:
        theirs = rule_of[other.id]
        limits = [ban["id"] for ban in theirs.standing] or [theirs.schedule_id]
        return set(limits) <= set(rule_of[own.id].lifted)

    by_id = household.by_id
    lifted = [each for each in bindings if is_lifted(by_id[each.person], by_id[each.value["to"]])]
    draft.add(History.of(*bindings, replacing=lifted))


def _peer(household: Household, bans: list[str]) -> dict[str, Any]:
    """The entry for a synced door. It has no key until the next sync."""
    changes = (change for record in household for change in record.all(ChangeKind.REVOCATION))
    return {"key": None, "serial": 0, "has": [c.id for c in changes if c.key in bans]}


def _take_learned(draft: Draft, name: str, person: str) -> None:
    file = draft.paths.state / "learned" / f"{safe_id(name_key(name)).rpartition('_')[2]}.npz"
    if file.exists():
        from edgeface.recognition import learning

        if faces := learning.decode(content := file.read_bytes()):
            draft.learned[person] = len(faces), content
