"""Erasing a person from the door's files."""

from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from edgeface.audit.search import VISITS, Search
from edgeface.audit.snapshots import Snapshots
from edgeface.common.names import name_key
from edgeface.common.text import counted
from edgeface.config.file import Paths
from edgeface.errors import EdgefaceError
from edgeface.people.access import kept_apart
from edgeface.people.faces import KeptFaces
from edgeface.people.household import Roster, read_roster
from edgeface.people.photos import delete_door_photos, delete_folder, folders_of
from edgeface.people.rulebook import Rulebook, editing_rules, read_rules
from edgeface.people.rules import Ban, Origin, Schedule
from edgeface.people.state import state_lock
from edgeface.people.store import ModelStore, spelling_in, usable_model

RELOAD_SECONDS = 10.0  # a stuck daemon must not hold up an erasure


def aliases(name: str, paths: Paths, rules: Rulebook, stores: Iterable[ModelStore]) -> list[str]:
    """The other names under which the door has, or had, this person's face."""
    from edgeface.recognition.templates import same_person, templates_of

    kept = KeptFaces(paths)
    models = [model for store in stores for model in map(usable_model, store.files()) if model]
    faces, others = kept.of(name), [(r.name, face) for r in rules for face in kept.of(r.name)]
    apart = {name_key(name)}
    for model in models:
        if spelling := spelling_in(model, name):
            faces.append(templates_of(model, spelling))
            apart |= set(map(name_key, model.names))  # two people of one model are two people
        else:
            others += [(other, templates_of(model, other)) for other in model.names]
    # An earlier name with photos of its own has passed to someone else.
    found = {
        former: former
        for former in rules[name].formerly
        if rules[former].origin.removed or not folders_of(paths, former)
    }
    for other, face in others:
        if any(same_person(face, own) for own in faces):
            found[name_key(other)] = other
        elif name_key(other) in rules[name].formerly:
            apart.add(name_key(other))
    return [rules[other].name for key, other in found.items() if key not in apart]


def erase(stores: Sequence[ModelStore], name: str, by: str) -> list[str]:
    """Erase a person under all their names, and say what was done. It may be run again.

    A step that fails does not stop the others, and the error says what remains.
    """
    paths, steps = stores[0].paths, _Steps()
    bans = Ban.new(by), Ban.new(by, erasure=True)
    names = [name]
    roster: Roster = {}
    with suppress(EdgefaceError):  # what cannot be read is reported below
        names += aliases(name, paths, read_rules(paths.rules), stores)
        roster = read_roster(paths)

    def revoke() -> str:
        with editing_rules(paths) as rules:
            for each in names:
                rule = replace(rules[each], schedule=Schedule(), scheduled_at=rules.now())
                rule = replace(kept_apart(rule, roster), origin=Origin(rules.now()))
                rules.put(rule.banned(*bans))
        return f"Revoked {', '.join(names)}."

    # First, and for good: a model trained on photos kept elsewhere must not let them back in.
    with suppress(EdgefaceError):
        revoke()
    with state_lock(paths):
        _delete_records(stores[0], names, steps)
    steps.attempt("the revocation is not saved", revoke)  # on a full disk, there may be room now
    with state_lock(paths):
        _delete_templates(stores, names, steps)
    if not any(store.files() for store in stores) and not steps.found_a_model:
        steps.done.append(
            f"There is no model at {paths.model}. If it is elsewhere, erase again with --model."
        )
    try:
        stores[0].activate(RELOAD_SECONDS)
    except EdgefaceError as error:
        steps.done.append(f"The daemon may hold the templates until it restarts. {error}")
    steps.raise_failures()
    return steps.done


def delete_person(store: ModelStore, names: Collection[str]) -> None:
    """Under the lock: delete what the door has of these people, and leave their rules."""
    if names:
        steps = _Steps()
        _delete_records(store, names, steps)
        _delete_templates([store], names, steps)
        steps.raise_failures()


def forget_face(store: ModelStore, rules: Rulebook, name: str, by: str) -> None:
    """Under the lock: the name has passed to another face, so nothing may bring the old one back.

    It is noted as an erasure that is already lifted, which a sync or a restore then honours.
    """
    from edgeface.recognition import learning

    erasure = Ban.new(by, erasure=True)
    rules.put(rules[name].banned(erasure).lifting([erasure.id]))
    learning.forget(store.paths.state, name)
    for folder in folders_of(store.paths, name):
        delete_door_photos(folder)
    if usable_model(store.paths.previous_model):
        store.erase(store.paths.previous_model, [name])


class _Steps:
    def __init__(self) -> None:
        self.done: list[str] = []
        self.found_a_model = False
        self._failures: list[str] = []

    def attempt(self, what_remains: str, step: Callable[[], str | None]) -> None:
        try:
            if said := step():
                self.done.append(said)
        except (EdgefaceError, OSError) as error:
            self._failures.append(f"{what_remains} ({str(error).rstrip('.')})")

    def raise_failures(self) -> None:
        if self._failures:
            raise EdgefaceError(
                f"The erasure is not complete: {'; '.join(self._failures)}. Mend that, or delete "
                "the file, and erase again."
            )


def _delete_records(store: ModelStore, names: Collection[str], steps: _Steps) -> None:
    """All that needs no room on the disk."""
    from edgeface.recognition import learning

    paths = store.paths
    steps.attempt("templates may remain in half-written files", store.sweep)
    for sheet in paths.state.glob("*-faces.html"):  # from a training that wrote its model here
        steps.attempt("pictures remain", sheet.unlink)
    for name in names:
        steps.attempt("templates remain", partial(KeptFaces(paths).forget, name))
        steps.attempt("learned templates remain", partial(learning.forget, paths.state, name))
        for folder in folders_of(paths, name):
            steps.attempt("photos and templates may remain", partial(delete_folder, folder))
        steps.attempt("snapshots remain", partial(_delete_snapshots, paths, name))


def _delete_snapshots(paths: Paths, name: str) -> str | None:
    snapshots = Snapshots(paths.snapshots)
    visits = set(snapshots.visits_of(name))
    if paths.snapshots.exists():
        with suppress(EdgefaceError):  # without a log, no snapshot is known to resemble them
            rows = (row for page in Search(paths.audit_log, name, VISITS).pages() for row in page)
            visits |= {r.snapshot for r in rows if r.snapshot and snapshots.pictures(r.snapshot)}
    for visit in visits:
        snapshots.drop(visit)
    return f"Deleted the snapshots of {counted(len(visits), 'visit')}." if visits else None


def _delete_templates(stores: Sequence[ModelStore], names: Collection[str], steps: _Steps) -> None:
    own = [path for store in stores for path in store.files()]
    by_hand = [path for path in stores[0].paths.state.glob("*.onnx") if _is_a_model(path)]
    for path in dict.fromkeys(own + by_hand):
        if path.exists():
            steps.found_a_model = True
            steps.attempt(f"templates remain in {path}", partial(stores[0].erase, path, names))
    for store in stores[1:]:
        steps.attempt("templates may remain in half-written files", store.sweep)


def _is_a_model(path: Path) -> bool:
    """And not a network."""
    from edgeface.model.artifact import PRODUCER

    with suppress(OSError), path.open("rb") as file:
        return PRODUCER.encode() in file.read(16)
    return False
