"""Photos, screens and recordings of residents, through the daemon's loop.

python -m benchmarks.liveness DATA [--lbp-only]
"""

from collections import defaultdict
from itertools import cycle, islice
from pathlib import Path

import cv2
import typer

from benchmarks import staging
from benchmarks.door_sets import CLIP_SETS, PICTURE_SETS, LbpOnlyOption, clips, clutter, households
from benchmarks.tables import print_table
from edgeface.demo import stage
from edgeface.vision.finder import find_faces
from edgeface.vision.pictures import read_picture
from rig.crossings import CROSSINGS, WEATHER, crossed
from rig.forgeries import HEIGHT, MOVES, WIDTH, cut_out, held_up, on_screen, with_live_eyes
from rig.playback import Playback

SCREENS = {"filling the picture": 1.0, "with a border": 0.75}


def main(data: Path, lbp_only: LbpOnlyOption = False, only: str = "") -> None:
    results = defaultdict(list)
    for name in (*PICTURE_SETS, *CLIP_SETS):
        for household in households(data / name, lbp_only):
            for kind, frames, fps in attacks(data, name, household):
                if only in kind:
                    door = Playback(household.model, fps).play(frames)
                    if door.of_kind("granted"):
                        print(f"{kind} opened for {door.decisions}", flush=True)
                    results[kind].append(bool(door.of_kind("granted")))
    rows = [[kind, f"{sum(opened)} of {len(opened)}"] for kind, opened in results.items()]
    print_table("Forgeries", ["shown to the camera", "opened the door"], rows)


def attacks(data: Path, name: str, household):
    detector = household.identifier.detector
    for person in household.names:
        seed, files = sum(person.encode()), sorted((data / name / "enrol" / person).iterdir())
        file = files[seed % len(files)]
        picture = staging.read(file, 1)[0][0] if name in CLIP_SETS else read_picture(file)
        for kind, frames in stills(picture, clutter(data), seed):
            yield kind, frames, stage.FPS
    for clip in clips(data / name / "print", household.names):
        yield "a real print, moved and bent", clip.frames, clip.fps
        dim = (staging.noisy(staging.exposed(f, 0.25), 4, n) for n, f in enumerate(clip.frames))
        yield "a real print, in low light", dim, clip.fps
        if find_faces(clip.frames[0], detector):
            close = staging.cameras(clip.frames, detector)["very close"]
            yield "a real print, very close", (close(f, 0) for f in clip.frames), clip.fps
    if name in CLIP_SETS:
        for clip in clips(data / name / "visit", household.names):
            yield from things_crossing(clip, detector)
        scenes = other_scenes(data, name, detector)
        for clip, scene in zip(clips(data / name / "visit", household.names), scenes, strict=False):
            for kind, frames in recordings(clip, detector):
                for screen, share in SCREENS.items():
                    shown = (on_screen(frame, scene, share) for frame in frames)
                    noisy = (staging.noisy(frame, 2, n) for n, frame in enumerate(shown))
                    yield f"{kind}, {screen}", staging.staged(scene, noisy, clip.fps), clip.fps


def things_crossing(clip, detector):
    """A photo in the door's own scene, so that only liveness stands against it."""
    photo, seed = clip.frames[0], sum(str(clip.file).encode()[-24:])
    scene = staging.painted_out(photo, detector)
    for face in find_faces(photo, detector)[:1]:
        for kind in CROSSINGS[seed % 3 :: 3]:
            frames = crossed([photo] * 30, kind, face, seed)
            noisy = (staging.noisy(frame, 2, n) for n, frame in enumerate(frames))
            what = "weather" if kind in WEATHER else "something aimed at its eyes"
            yield f"a photo behind {what}", staging.staged(scene, noisy, 10), 10


def stills(picture, scene, seed: int):
    for number, move in enumerate(MOVES):
        share = (1.0, 0.7)[(seed + number) % 2]
        yield "an enrolment picture, held or bent", held_up(picture, move, share=share, seed=seed)
    for face in find_faces(picture)[:1]:
        left, top, width, height = (round(side) for side in face.box)
        head = picture[max(top - height // 4, 0) : top + height * 9 // 8]
        head = head[:, max(left - width // 6, 0) : left + width * 7 // 6]
        yield "an enrolment picture, cut to the head", stage.held_photo(head)
        yield "an enrolment picture, cut out with no border", cut_out(head, scene, seed=seed)


def recordings(clip, detector):
    frames = clip.frames
    yield "a video", frames
    apart = [frames[0]] * round(clip.fps / 2) + [frames[len(frames) // 2]] * round(clip.fps / 2)
    yield "two swapped photos", list(islice(cycle(apart), len(frames)))
    for face in find_faces(frames[0], detector)[:1]:
        yield "a photo with live eyes", list(with_live_eyes(frames, face))


def other_scenes(data: Path, but: str, detector):
    """The other sets' rooms in turn, with nobody in them."""
    rooms = [
        sorted((data / name).glob("visit/*/*"))
        for name in (*PICTURE_SETS, *CLIP_SETS)
        if name != but
    ]
    for number, files in enumerate(cycle(rooms)):
        picture = staging.read(files[number * 7 % len(files)], 1)[0][0]
        yield staging.painted_out(cv2.resize(picture, (WIDTH, HEIGHT)), detector)


if __name__ == "__main__":
    typer.run(main)
