"""Enrolment from a camera: either the daemon's, or one that is opened for the enrolment."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, closing
from pathlib import Path
from statistics import median
from typing import TYPE_CHECKING, NamedTuple

from edgeface.common.progress import Progress
from edgeface.errors import EdgefaceError
from edgeface.events import Prompt

if TYPE_CHECKING:
    from edgeface.cameras.feed import Feed
    from edgeface.cameras.source import Source
    from edgeface.common.arrays import Image
    from edgeface.config.camera import CameraSettings
    from edgeface.config.settings import Config
    from edgeface.enrolment.poses import PoseGuide, PosePhoto
    from edgeface.vision.finder import Detector

    Frames = Iterable[tuple[float, Image | None]]
    FeedOpener = Callable[[Source, CameraSettings, bool], Feed]

LONGEST_SECONDS = 90.0
NO_FRAMES_SECONDS = 15.0
SEARCH_SECONDS = 0.5
LEAST_PICTURES = 3
SMALLEST_FACE = 0.05  # of the picture's shorter side: the lowest `min_face`
STANDING_BACK = 0.7  # a visitor's face may be only this share of its size at enrolment


class EnrolmentCamera(NamedTuple):
    borrow: Callable[[], AbstractContextManager[Frames]]

    prompt: Callable[[Prompt], None] = lambda prompt: None
    """Gives the person an instruction, on the indicator and over MQTT."""

    is_the_doors: bool = True


def camera_without_daemon(
    config: Config, source: str | None, opener: FeedOpener | None
) -> EnrolmentCamera:
    own = config.settings.camera.source
    own_file = config.file.resolve(own) if own else None

    def borrow() -> AbstractContextManager[Frames]:
        from edgeface.cameras.feed import open_feed
        from edgeface.cameras.source import is_file, parse_source

        chosen = parse_source(source or (str(own_file) if own_file and is_file(own_file) else own))
        return closing((opener or open_feed)(chosen, config.settings.camera, False))

    return EnrolmentCamera(
        borrow, is_the_doors=not source or source == own or Path(source).absolute() == own_file
    )


def take_poses(
    frames: Frames,
    detector: Detector,
    prompt: Callable[[Prompt], None],
    advise: Progress,
    rotation: int,
) -> PoseGuide:
    """`rotation` is the camera's setting."""
    from edgeface.enrolment.poses import PoseGuide
    from edgeface.vision.rotation import checked_upright

    _follow_poses(checked_upright(frames, rotation), detector, guide := PoseGuide(), prompt, advise)
    if len(guide.shots) < LEAST_PICTURES:
        raise EdgefaceError(
            f"Too few sharp, different pictures of a face ({len(guide.shots)} of at least "
            f"{LEAST_PICTURES}), so nothing was kept. Stand closer, in more light, and move slowly."
        )
    advise("That is all.", *guide.progress)
    return guide


def _follow_poses(
    frames: Frames,
    detector: Detector,
    guide: PoseGuide,
    prompt: Callable[[Prompt], None],
    advise: Progress,
) -> None:
    from edgeface.vision.finder import find_faces
    from edgeface.vision.tracker import Tracker

    tracker = Tracker(SMALLEST_FACE, detector)
    began = last_frame = advice = asked = None
    advised_at = searched_at = -math.inf
    for t, frame in frames:
        if began is None or last_frame is None:
            began = last_frame = t
        if frame is not None:
            last_frame = t
            faces = list(tracker.update(frame, t).values())
            if t - searched_at >= SEARCH_SECONDS:  # the tracker is slow to notice a new face
                searched_at, everyone = t, find_faces(frame, detector)
                faces = everyone if len(everyone) > len(faces) else faces
            guide.see(frame, t, faces)
        elif t - last_frame > NO_FRAMES_SECONDS:
            raise EdgefaceError("The camera gives no picture. Check its cable and its power.")
        if guide.finished:
            return
        if t - began > LONGEST_SECONDS:  # whoever is there by now may be a passer-by
            raise EdgefaceError(
                "Nobody stayed in view for all the poses, so nothing was kept. Check that the "
                "camera is aimed at the face, and try again."
            )
        # The advice is repeated each second, so that the daemon notices if its caller has gone.
        if guide.advice != advice or t - advised_at >= 1:
            advice, advised_at = guide.advice, t
            advise(advice, *guide.progress)
        if guide.prompt != asked:
            prompt(asked := guide.prompt)


def fit_min_face(config: Config, shots: list[PosePhoto]) -> list[str]:
    """Lower `min_face` if these faces were small. It is never raised, or someone who stood close
    would shut out those who stand further back."""
    size = round(max(SMALLEST_FACE, STANDING_BACK * median(shot.size for shot in shots)), 3)
    if size >= config.current().settings.recognition.min_face:
        return []
    config.override(min_face=size)
    return [f"Faces are small at this door, so it now takes them from {size:.0%} of the picture."]


def learn_mirror(config: Config, is_mirrored: bool | None) -> list[str]:
    """Store whether the picture is mirrored, unless the config file says so itself."""
    was_mirrored = bool(config.current().settings.camera.mirrored)
    if is_mirrored in (None, was_mirrored) or "mirrored" in config.file.table("camera"):
        return []
    config.override(mirrored=is_mirrored)
    return [
        f"By those turns, this camera's picture is {'' if is_mirrored else 'not '}mirrored. If "
        "left and right were mixed up, enrol again, and turn only as you are asked."
    ]
