"""A door's files with no daemon, and real faces to put in them."""

import io
import math
import socket
import threading
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path

from edgeface.config.settings import load_config
from edgeface.control.channel import Channel
from edgeface.control.jobs import Job
from edgeface.demo.orl import copy_photos
from edgeface.model import artifact
from edgeface.moving.deployment import deploy
from edgeface.people.admission import Admission
from edgeface.people.owner import Owner
from edgeface.recognition.templates import door_model, templates_of, with_people
from edgeface.store.opening import current
from edgeface.transfer import responder, sync


@lru_cache(maxsize=8)
def _decode(content):
    return artifact.decode(content, "the model")


class House:
    def __init__(self, folder: Path, model=None, config=""):
        folder.mkdir(exist_ok=True)
        self.folder, self.config = folder, folder / "edgeface.toml"
        self.config.write_text(f'state_folder = "state"\ntrust_clock = true\n{config}')
        self.paths = load_config(self.config).paths
        if model:
            self.paths.state.mkdir()
            artifact.save(model, self.paths.model)

    @property
    def owner(self):
        return Owner(load_config(self.config))

    @property
    def model(self):
        return _decode(self.paths.model.read_bytes()) if self.paths.model.exists() else None

    @property
    def names(self):
        return set(model.names) if (model := self.model) else set()

    def refusals(self):
        """What a daemon that started now would say to each person in the model."""
        current(self.paths)
        admission, model = Admission(self.paths, trust_clock=True), self.model
        if not model:
            return {}
        admission.valid_seconds = math.inf
        admission.prepare(model)
        admission.use(model)
        return {name: admission.refusal(name) for name in model.names}

    def pictures(self, subject, numbers=range(1, 6)):
        folder = self.folder / f"{subject}-{numbers[0]}"
        copy_photos(subject, numbers, folder)
        return sorted(folder.iterdir())

    def enrol(self, name, subject, numbers=range(1, 6), **options):
        return self.owner.enrol_photos(name, self.pictures(subject, numbers), **options)

    def deploy(self, model, approve=lambda plan: None):
        """With a yes to every question. Returns the plan."""
        return deploy(self.paths, Job(), model and artifact.encode(model), approve)[0]

    def roll_back(self):
        return self.deploy(None)

    def backup(self):
        self.owner.backup(archive := io.BytesIO())
        return archive

    def files_holding(self, template):
        """By either end, since SQLite splits a value between its pages."""
        files = (path for path in self.paths.state.rglob("*") if path.is_file())
        ends = template[:48], template[-48:]
        return [path for path in files if any(map(path.read_bytes().__contains__, ends))]


def template_of(model, name):
    return templates_of(model, name).lbp[0].tobytes()


def only(model, *names):
    return with_people(model, {name: name for name in model.names if name in names})


def with_person(model, name, templates):
    if model is None:
        return door_model({name: templates})
    return with_people(model, {other: other for other in model.names} | {name: templates})


def link_doors(monkeypatch, *houses):
    """`sync` then reaches each house's real responder by its folder's name, without ssh."""

    @contextmanager
    def connect(name):
        [house] = (house for house in houses if house.folder.name == name)
        near, far = socket.socketpair()
        ours = near.makefile("rwb")

        def answer():
            with suppress(BrokenPipeError), far, far.makefile("rwb") as theirs:
                responder.answer(Channel(theirs, theirs), house.owner)

        (thread := threading.Thread(target=answer)).start()
        try:
            (channel := Channel(ours, ours)).await_greeting()
            yield channel
        finally:
            with suppress(BrokenPipeError), near:
                ours.close()
            thread.join()

    monkeypatch.setattr(sync, "connect", connect)


def sync_houses(*houses):
    return list(sync.sync_doors([house.folder.name for house in houses]))
