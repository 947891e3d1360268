"""Random histories of three doors, checked against a reference that knows who is who.

    python -m tests.people.histories 10000

The doors are real: their databases, files, archives, responders and signed messages. Only the
reading of photos is left out: a photo is a number, which stands for a face's random templates.
"""

import errno
import io
import sqlite3
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import date
from itertools import count
from pathlib import Path
from random import Random
from types import SimpleNamespace

import numpy as np
import pytest

from edgeface.errors import EdgefaceError
from edgeface.kernels.lbp import LbpParams
from edgeface.model import artifact
from edgeface.model.model import Model, Projection, Templates
from edgeface.model.recognizer import unit_rows
from edgeface.moving import relay
from edgeface.recognition import enrolment, samples, templates
from edgeface.recognition.templates import PersonTemplates, with_people
from edgeface.rules.schedule import Schedule
from edgeface.store import database, opening, scrubbing
from tests.houses import House, link_doors, sync_houses

NAMES = ("Ana", "Ben", "Guest", "Zoë")
FACES, SIZE, MOST_STEPS = 48, 64, 14
LIMITS = (Schedule(), Schedule(last=date(2020, 1, 1)), Schedule(last=date(2999, 1, 1)))
LBP = LbpParams((16, 16), uniform=True)
EMPTY = Model(
    ("nobody",),
    LBP,
    Projection.of(np.ones((SIZE, LBP.length)), np.zeros(LBP.length)),
    Templates.of(np.eye(1, SIZE), [0]),
    metric="cosine",
    method="fisher",
    preset="door",
    cropped=False,
    threshold=0.6,
)


def templates_for(face, variant=0):
    noise = np.random.default_rng([face, variant]).normal(size=(1, SIZE)) / 100
    return PersonTemplates(unit_rows(np.eye(1, SIZE, face) + noise).astype("f4"), None, None)


def photo_of(face, variant):
    return f"photo of face {face}, number {variant}".encode()


def read_photos(name, files, *_, **__):
    """In place of `enrolment.enrol`."""
    face, variant = map(int, files[0].name.split("-"))
    found = {"name": name, "templates": templates_for(face, variant), "faces": 1, "verdicts": []}
    return SimpleNamespace(**found, bursts=[[photo_of(face, variant)]], warnings=[], lines=list)


class Killed(BaseException):
    pass


class Faults:
    """Counts each write, and from the chosen one on lets none through, as after a kill or on a
    full disk. Deleting needs no room."""

    def __init__(self):
        self.left, self.kind = None, None
        sys.addaudithook(self._on_file)

    def _on_file(self, event, arguments):
        if self.left is None:
            return
        is_write = event == "open" and arguments[2] & 3 and not isinstance(arguments[0], int)
        if is_write or (self.kind == "kill" and event in ("os.rename", "os.remove", "os.rmdir")):
            self.strike(OSError(errno.ENOSPC, "No space left on device"))

    def strike(self, full_disk):
        if self.left is not None:
            self.left -= 1
            if self.left < 0:
                raise Killed if self.kind == "kill" else full_disk

    def connect(self, *arguments, real=sqlite3.connect, **options):
        return real(*arguments, factory=Connection, **options)

    @contextmanager
    def after(self, writes, kind):
        self.left, self.kind = writes, kind
        try:
            yield
        finally:
            self.left = None


FAULTS = Faults()


class Connection(sqlite3.Connection):
    def execute(self, statement, *values):
        if statement == "COMMIT" and self.total_changes:
            FAULTS.strike(sqlite3.OperationalError("database or disk is full"))
        return super().execute(statement, *values)


@dataclass(frozen=True)
class Fact:
    """Something that the owner did to a human, and the earlier facts that it overruled."""

    number: int
    human: int
    what: str
    value: object = None
    overrules: frozenset = frozenset()


@dataclass
class Knowledge:
    """The reference: what one door has been told."""

    facts: set = field(default_factory=set)

    heard: set = field(default_factory=set)
    """Over the broker, without what they overruled."""

    def standing(self, human, what):
        gone = {number for fact in self.facts for number in fact.overrules}
        every = self.facts | self.heard
        return [f for f in every if (f.human, f.what) == (human, what) and f.number not in gone]

    def humans(self):
        """Those who belong in the model."""
        known = {fact.human for fact in self.facts if fact.what == "face"}
        return {h for h in known if not self.standing(h, "erased") + self.standing(h, "removed")}

    def refusal(self, human):
        if self.standing(human, "revoked"):
            return "revoked"
        limits = (fact.value for fact in self.standing(human, "limits"))
        return "outside_dates" if LIMITS[1] in limits else None

    def deleted_faces(self):
        faces = [fact for fact in self.facts if fact.what == "face"]
        return {
            fact.value
            for fact in faces
            if self.standing(fact.human, "erased") or fact not in self.standing(fact.human, "face")
        }


START = {}


class Story:
    def __init__(self, seed, folder, patch):
        self.random, self.numbers, self.new_faces = Random(seed), count(3), iter(range(2, FACES))
        self.doors = [House(folder / name) for name in ("front", "back", "side")]
        self.backups, self.notices, self.told = [], [], []
        self.folder, self.offset = folder, 0
        link_doors(patch, *self.doors)
        patch.setattr(time, "time", lambda real=time.time: real() + self.offset)

    def run(self):
        self.begin()
        actions = [self.enrol, self.revoke, self.schedule, self.rename, self.sync] * 2
        actions += [self.add_photo, self.replace, self.reinstate, self.erase, self.deploy]
        actions += [
            self.back_up,
            self.restore,
            self.restore,
            self.relay,
            self.relay,
            self.old_model,
        ]
        for _ in range(self.random.randint(4, MOST_STEPS)):
            door, action = self.random.choice(self.doors), self.random.choice(actions)
            self.offset = self.random.choice([0, 0, -4e7, 4e7])
            fault = self.random.choice([None, None, None, "kill", "full"])
            self.told.append((door.folder.name, action.__name__, fault))
            action(door, fault)
            self.check(door)
        self.sync(self.doors[0], None, self.random.sample(self.doors, 3))

    def begin(self):
        """Three synced doors with two trained people. They are made once, and then copied."""
        if not START:
            self.doors[0].deploy(
                with_people(EMPTY, {f"Trained {n}": templates_for(n) for n in (0, 1)})
            )
            sync_houses(*self.doors)
            files = (path for path in self.folder.rglob("*") if path.is_file())
            START.update({path.relative_to(self.folder): path.read_bytes() for path in files})
        for name, content in START.items():
            (self.folder / name).parent.mkdir(exist_ok=True)
            (self.folder / name).write_bytes(content)
        self.human_of, self.models = (
            {0: 1, 1: 2},
            [(self.doors[0], {"Trained 0": 0, "Trained 1": 1})],
        )
        facts = [
            (human, what, face)
            for face, human in self.human_of.items()
            for what in ("face", "trained")
        ]
        known = {Fact(next(self.numbers), *fact) for fact in facts}
        self.knows = {door: Knowledge(set(known)) for door in self.doors}

    def people(self, door):
        """Each name in the model's file, with its face."""
        opening.current(door.paths)
        if not (model := door.model):
            return {}
        return {name: int(templates.templates_of(model, name).lbp.argmax()) for name in model.names}

    def check(self, door):
        knows, people, refusals = self.knows[door], self.people(door), door.refusals()
        humans = [self.human_of[face] for face in people.values()]
        assert sorted(humans) == sorted(knows.humans()), "someone was lost, or came back"
        for name, face in people.items():
            if refusals[name] != knows.refusal(self.human_of[face]):
                # Enrolled on one door while another erased someone of that name: held back.
                bonds = door.owner.person(name).taken_for
                assert refusals[name] == "revoked" and any(other.erased for other in bonds), name
        assert not knows.deleted_faces() & set(people.values())
        files = (path for path in door.paths.state.rglob("*") if path.is_file())
        stored = b"".join(path.read_bytes() for path in files)
        for face in knows.deleted_faces():
            assert photo_of(face, 0)[:-1] not in stored
            assert templates_for(face).lbp.tobytes()[:64] not in stored

    def attempt(self, door, fault, action):
        """Whether it was done. It is done whole or not at all, which `check` then sees."""
        before = opening.current(door.paths).history
        try:
            with FAULTS.after(self.random.randrange(14) if fault else None, fault):
                action()
            return True
        except (Killed, EdgefaceError, OSError):
            if not fault:
                raise
            return database.read(door.paths).history != before

    def note(self, door, human, what, value=None, overrules=None):
        knows = self.knows[door]
        old = frozenset(fact.number for fact in knows.standing(human, overrules))
        knows.facts.add(Fact(next(self.numbers), human, what, value, old))

    def to_someone(self, door, fault, action):
        """Returns the human, if it was done."""
        if people := self.people(door):
            name = self.random.choice(sorted(people))
            if self.attempt(door, fault, lambda: action(name, people[name])):
                return self.human_of[people[name]]
        return None

    def free_name(self, door):
        """Often one that someone had before, or has on another door."""
        household = opening.current(door.paths).household
        free = [name for name in NAMES if not household.named(name)]
        return self.random.choice(free) if free else f"Name {next(self.numbers)}"

    def enrol_face(self, door, name, face, variant=0, **options):
        door.owner.enrol_photos(name, [Path(f"{face}-{variant}")], **options)

    def enrol(self, door, fault):
        face, name, limits = next(self.new_faces), self.free_name(door), self.random.choice(LIMITS)
        human = self.human_of[face] = next(self.numbers)
        if self.attempt(door, fault, lambda: self.enrol_face(door, name, face, schedule=limits)):
            self.note(door, human, "face", face)
            self.note(door, human, "limits", limits)

    def add_photo(self, door, fault):
        variant = next(self.numbers)
        self.to_someone(door, fault, lambda name, face: self.enrol_face(door, name, face, variant))

    def replace(self, door, fault):
        new = next(self.new_faces)
        if human := self.to_someone(
            door, fault, lambda name, _: self.enrol_face(door, name, new, replace=True)
        ):
            self.human_of[new] = human
            self.note(door, human, "removed", "until sync")
            [removal] = self.knows[door].standing(human, "removed")
            self.note(door, human, "face", new, "face")
            self.knows[door].facts.add(Fact(0, human, "", None, frozenset([removal.number])))

    def revoke(self, door, fault):
        if human := self.to_someone(door, fault, lambda name, _: door.owner.revoke(name)):
            self.note(door, human, "revoked")

    def reinstate(self, door, fault):
        if human := self.to_someone(door, fault, lambda name, _: door.owner.reinstate(name)):
            self.note(door, human, "reinstated", overrules="revoked")

    def schedule(self, door, fault):
        limits = self.random.choice(LIMITS)
        if human := self.to_someone(door, fault, lambda name, _: door.owner.schedule(name, limits)):
            self.note(door, human, "limits", limits, "limits")

    def rename(self, door, fault):
        new = self.free_name(door)
        self.to_someone(door, fault, lambda name, _: door.owner.rename(name, new))

    def erase(self, door, fault):
        if human := self.to_someone(door, fault, lambda name, _: door.owner.erase(name)):
            self.note(door, human, "erased")

    def deploy(self, door, fault):
        """A model with two new people, and some of those whom the door has."""
        people = {n: f for n, f in self.people(door).items() if self.random.random() < 0.7}
        for face in (next(self.new_faces), next(self.new_faces)):
            self.human_of[face] = next(self.numbers)
            people[f"Trained {face}"] = face
        self.models.append((door, people))
        self.send(door, fault, people)

    def old_model(self, door, fault):
        if earlier := [people for trained_for, people in self.models if trained_for is door]:
            self.send(door, fault, self.random.choice(earlier))

    def send(self, door, fault, people):
        knows = self.knows[door]
        model = with_people(EMPTY, {name: templates_for(face) for name, face in people.items()})
        by_copy = not fault and self.random.random() < 0.3
        had = {self.human_of[face]: face for face in self.people(door).values()}
        if by_copy:
            artifact.save(model, door.paths.model)
        elif not self.attempt(door, fault, lambda: door.deploy(model)):
            return
        sent = {self.human_of[face]: face for face in people.values()}
        for human, face in sent.items():
            if not any(fact.human == human for fact in knows.facts):
                self.note(door, human, "face", face)
                self.note(door, human, "trained", face)
            elif face not in knows.deleted_faces():
                self.note(door, human, "returned", overrules="removed")
        for human, face in had.items():
            if human not in sent and face in (f.value for f in knows.standing(human, "trained")):
                self.note(door, human, "removed")

    def back_up(self, door, fault):
        self.attempt(door, fault, door.backup)
        self.backups.append(
            (door.backup(), set(self.knows[door].facts), set(self.knows[door].heard))
        )

    def restore(self, door, fault):
        if not self.backups:
            return self.back_up(door, fault)
        archive, facts, heard = self.random.choice(self.backups)
        knows, theirs = self.knows[door], Knowledge(facts, heard)
        humans = set(self.human_of.values())
        revoked = {h for h in humans if any(k.standing(h, "revoked") for k in (knows, theirs))}
        if self.attempt(
            door, fault, lambda: door.owner.restore(io.BytesIO(archive.getvalue()), True)
        ):
            knows.facts |= facts
            knows.heard |= heard
            for human in revoked:
                if not knows.standing(human, "revoked"):
                    self.note(door, human, "revoked")
        return None

    def relay(self, door, fault):
        """The door's latest message reaches another, or an old one is replayed."""
        contents, knows = database.read(door.paths), self.knows[door]
        said = {
            fact
            for fact in knows.facts | knows.heard
            if fact.what in ("revoked", "erased", "removed", "limits")
            and (fact in knows.standing(fact.human, fact.what) or fact.value == "until sync")
        }
        self.notices.append((relay.public_key(contents), relay.write_notice(contents), said))
        key, message, said = self.random.choice(
            [self.notices[-1], self.random.choice(self.notices)]
        )
        other = self.random.choice([each for each in self.doors if each is not door])
        notice = relay.read_notice(key, message)
        if self.attempt(other, fault, lambda: relay.obey(other.paths, notice)):
            serials = [
                d["serial"]
                for d in database.read(other.paths).local["peers"].values()
                if d["key"] == key
            ]
            if serials == [notice.serial]:
                self.knows[other].heard |= said
        self.check(other)

    def sync(self, door, fault, doors=None):
        doors = doors or self.random.sample(self.doors, 2)
        if fault:  # it stops somewhere, and the owner runs it again
            self.attempt(door, "full", lambda: sync_houses(*doors))
        sync_houses(*doors)
        for kind in ("facts", "heard"):
            joined = set().union(*(getattr(self.knows[each], kind) for each in doors))
            for each in doors:
                setattr(self.knows[each], kind, set(joined))
        views = []
        for each in doors:
            self.check(each)
            people = sorted(map(str, (person.summary() for person in each.owner.people())))
            photos = {path.relative_to(each.folder) for path in each.paths.photos.glob("*/*")}
            views.append((people, photos, self.people(each)))
        assert all(view == views[0] for view in views), "the doors differ after a sync"


def run(seed):
    with pytest.MonkeyPatch.context() as patch, tempfile.TemporaryDirectory() as folder:
        reader = SimpleNamespace(warning=None, network=None)
        for module in (samples, scrubbing):
            patch.setattr(module, "reader_for", lambda *_: reader)
        patch.setattr(enrolment, "enrol", read_photos)
        patch.setattr(templates, "door_model", lambda people: with_people(EMPTY, people))
        patch.setattr(sqlite3, "connect", FAULTS.connect)
        story = Story(seed, Path(folder), patch)
        try:
            story.run()
        except Exception as error:
            error.add_note(f"Seed {seed}: {story.told}")
            raise


if __name__ == "__main__":
    import logging

    logging.disable()
    seeds = range(*map(int, sys.argv[1:]))
    for seed in seeds:
        run(seed)
    print(f"{len(seeds)} histories hold.")
