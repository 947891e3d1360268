"""`edgeface demo --web`: the real daemon with a looping camera, and the site beside it."""

import socket
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import date, timedelta
from itertools import chain, cycle
from pathlib import Path

import cv2
import numpy as np

from edgeface.audit.reports import Listener, Report
from edgeface.cameras.live import LiveFeed
from edgeface.cameras.source import Source
from edgeface.common.arrays import Image
from edgeface.config.address import site_url
from edgeface.config.camera import CameraSettings
from edgeface.config.settings import Config, load_config
from edgeface.demo import stage, story
from edgeface.demo.inbox import printing_notifications
from edgeface.demo.orl import orl_face
from edgeface.door.drivers import Drivers
from edgeface.door.loan import AFTER_ENROLMENT_SECONDS
from edgeface.events import Kind
from edgeface.people.owner import Owner
from edgeface.rules.schedule import Schedule
from edgeface.service.serve import serve
from edgeface.training.pipeline import train
from edgeface.web.first_steps import FirstSteps
from edgeface.web.jobs import SiteJob
from edgeface.web.phones import Phones
from edgeface.web.server import listen
from edgeface.web.site import Site

# Those who pose for the camera under any new name. Each has a picture that faces the camera and
# one that is turned away, for their visit afterwards.
NEWCOMERS = {"s1": (1, 2), "s10": (5, 9), "s40": (5, 4), "s3": (6, 4), "s4": (7, 6)}
PHOTO_GUEST, PHOTO_GUEST_POSES = "s12", (3, 8)
GUEST, STAY = "s35", timedelta(days=7)
SECONDS_A_PICTURE = 0.6
QUIET_SECONDS = 4.0  # between two scenes, so that the door is mostly at rest
CONFIG = """state_folder = "state"
trust_clock = true
[lock]
indicator_pin = 23  # simulated, like the lock
[audit]
snapshots = true
[web]
host = "127.0.0.1"
port = {port}
plain_http = true
allow_unlock = true
"""


def run(output: Path, port: int, say: Callable[[str], None]) -> None:
    """Until Ctrl-C. The door's own files are temporary."""
    story.write_photos(photos := output / "orl-photos")
    (guest_photos := output / "guest-photos").mkdir(exist_ok=True)
    for number in range(1, 7):
        cv2.imwrite(str(guest_photos / f"{number}.jpg"), orl_face(PHOTO_GUEST, number))
    with (
        tempfile.TemporaryDirectory(prefix="edgeface") as folder,
        printing_notifications(say) as inbox,
    ):
        config = move_in(Path(folder), photos, port or free_port())
        site = Site(config)
        server = listen(site)
        threading.Thread(target=server.serve, daemon=True).start()

        def invite() -> None:
            url = f"{site_url(config.settings.web)}/pair/{Phones(Owner(config)).invite(None)}"
            say(f"To add someone from photos, use those in {guest_photos}.")
            say(
                f"To see what a resident or the guest {GUEST} sees, make a link for them under "
                "Door, Paired phones, and open it in a private window."
            )
            say(f"To have notifications printed here, add this address on the site: {inbox}")
            say(f"For another link, run: edgeface pair --config {folder}/edgeface.toml")
            say(f"Ctrl-C ends the demo. Open this link in a browser on this machine: {url}")

        try:
            with suppress(KeyboardInterrupt):
                camera = [Source("picamera", "the demo's camera", "0")]
                options = {"simulate": True, "realtime": True, "wait_for_model": True}
                serve(config, camera, _WhenReady(invite), drivers=_Stage(site), **options)
        finally:
            if job := site.jobs.running:
                job.cancel()
            server.stop()


def move_in(folder: Path, photos: Path, port: int) -> Config:
    """A door in `folder` that knows the people in `photos`, and has their portraits."""
    (file := folder / "edgeface.toml").write_text(CONFIG.format(port=port))
    config = load_config(file)
    config.paths.state.mkdir(mode=0o700)
    FirstSteps(Owner(config)).begin_if_door_is_new()
    train(photos, model := folder / "home.onnx", lbp_only=True)  # so that nothing is downloaded
    model.rename(config.paths.model)
    for person in sorted(photos.iterdir()):
        Owner(config).enrol_photos(person.name, sorted(person.iterdir()), replace=True)
    Owner(config).schedule(GUEST, Schedule(last=date.today() + STAY))
    return config


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


class _WhenReady(Listener):
    def __init__(self, act: Callable[[], None]) -> None:
        self._act = act

    def deliver(self, report: Report) -> None:
        if report.event.event == Kind.READY:
            self._act()


class _Stage(Drivers):
    def __init__(self, site: Site) -> None:
        self._site = site

    def feed(self, source: Source, settings: CameraSettings, realtime: bool = False) -> LiveFeed:
        return LiveFeed(source.name, lambda: _LoopingCamera(self._site), settings)


class _LoopingCamera:
    """Plays the story again and again, but whoever is added comes to pose, and then to get in."""

    def __init__(self, site: Site) -> None:
        self._site, self._frames = site, _story()
        self._job: SiteJob | None = None
        self._subjects = {name: name for name in story.RESIDENTS}
        self._newcomers = cycle(NEWCOMERS)
        self._grain = np.empty((stage.HEIGHT, stage.WIDTH, 3), np.int16)
        self._due = time.monotonic()

    def read(self, resting: bool = False) -> tuple[Image, float]:
        self._due = max(self._due + 1 / stage.FPS, time.monotonic())
        time.sleep(max(0, self._due - time.monotonic()))
        if (job := self._site.jobs.running) is not self._job:
            ended, self._job = self._job, job
            if job and job.kind == "camera" and job.person:
                self._frames = self._posing(job.person)
            elif ended and ended.kind in ("camera", "photos"):
                self._frames = chain(self._coming_back(ended), _story())
        # Without a sensor's noise, the daemon takes the picture for frozen.
        cv2.randn(self._grain, (0, 0, 0), (2, 2, 2))  # type: ignore[call-overload]
        return cv2.add(next(self._frames), self._grain, dtype=cv2.CV_8U), 0.0

    def close(self) -> None:
        """Nothing to release."""

    def _posing(self, name: str) -> Iterator[Image]:
        if name not in self._subjects:
            self._subjects[name] = next(self._newcomers)
        pictures = [orl_face(self._subjects[name], number) for number in range(1, 11)]
        return chain(stage.visit(pictures * 20, SECONDS_A_PICTURE), _story())

    def _coming_back(self, job: SiteJob) -> Iterator[Image]:
        if not job.outcome or job.outcome.problem:
            return
        subject = self._subjects.setdefault(job.person or "", PHOTO_GUEST)
        numbers = (story.POSES | NEWCOMERS | {PHOTO_GUEST: PHOTO_GUEST_POSES})[subject]
        yield from stage.empty(AFTER_ENROLMENT_SECONDS + 1)
        yield from stage.visit([orl_face(subject, number) for number in numbers] * 3)


def _story() -> Iterator[Image]:
    while True:
        for scene in story.scenes():
            yield from stage.empty(QUIET_SECONDS)
            yield from scene.frames
