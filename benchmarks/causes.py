"""What the door says of a covered face, a veiled lens, a turned picture, and a clear one.

python -m benchmarks.causes DATA [--lbp-only] [--only KIND] [--every N]
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import typer

from benchmarks import staging
from benchmarks.door_sets import CLIP_SETS, PICTURE_SETS, Clip, LbpOnlyOption, clips, households
from benchmarks.tables import print_table
from edgeface.vision.finder import find_faces
from edgeface.vision.pictures import read_picture
from edgeface.vision.tracker import Tracker
from rig.coverings import COVERINGS, covered
from rig.dirt import DIRT, dirty_lens
from rig.playback import Playback

FPS, SECONDS = 10, 4
CAUSES = {
    "uncover_face": "covered",
    "face_covered": "covered",
    "lens_veiled": "lens",
    "wrong_rotation": "rotation",
}
TURNS = {"on its left side": 1, "upside down": 2, "on its right side": 3}


def main(data: Path, lbp_only: LbpOnlyOption = False, only: str = "", every: int = 1) -> None:
    """`every` takes only each Nth visit."""
    results: dict[str, Counter] = defaultdict(Counter)
    for name in CLIP_SETS if only != "clear" else ():
        for household in households(data / name, lbp_only):
            residents = clips(data / name / "visit", household.names)
            for seed, clip in islice(enumerate(residents), 0, None, every):
                for kind, cause, frames in hindered(clip, household.identifier.detector, seed):
                    if only in f"{kind}, {cause}":
                        door = Playback(household.model, FPS).play(frames)
                        results[kind][outcome(door, cause)] += 1
    columns = ["got in", "true cause", "wrong cause", "no cause"]
    rows = [[kind, *(str(counts[each]) for each in columns)] for kind, counts in results.items()]
    print_table("Residents who obey no prompt", ["hindrance", *columns], rows)
    if only in "clear":
        rows = [clear_visits(data / name, lbp_only, every) for name in (*PICTURE_SETS, *CLIP_SETS)]
        print_table("Clear pictures", ["set", "told of a covering, the lens or a rotation"], rows)


def hindered(clip: Clip, detector, seed: int) -> Iterator[tuple[str, str, Iterator]]:
    frames, scene = lengthened(clip), staging.painted_out(clip.frames[0], detector)
    tracker, place = Tracker(0.15, detector), find_faces(frames[0], detector)[0].placement
    places = []
    for number, frame in enumerate(frames):
        faces = tracker.update(frame, number / FPS).values()
        places.append(place := next((face.placement for face in faces), place))
    for kind in COVERINGS:
        visit = (covered(*each, kind, seed) for each in zip(frames, places, strict=True))
        yield kind, "covered", staging.staged(scene, visit, FPS)
    for kind in DIRT:
        lens = dirty_lens(kind, scene.shape, seed)
        yield kind, "lens", map(lens, staging.staged(scene, frames, FPS))
    for kind, quarters in TURNS.items():
        staged = staging.staged(scene, frames, FPS)
        yield kind, "rotation", (np.rot90(frame, quarters).copy() for frame in staged)


def lengthened(clip: Clip) -> list[np.ndarray]:
    frames = clip.frames[:: round(clip.fps / FPS)]
    return list(islice(cycle(frames + frames[-2:0:-1]), SECONDS * FPS))


def clear_visits(folder: Path, lbp_only: bool, every: int) -> list[str]:
    """Everybody at the first household's door, where most are strangers and so get stuck."""
    household, told = next(households(folder, lbp_only)), []
    for file in sorted(folder.glob("visit/*/*"))[::every]:
        if folder.name in CLIP_SETS:
            frames = lengthened(Clip(file, *staging.read(file)))
        else:
            picture = read_picture(file)
            frames = [staging.noisy(picture, 2, number) for number in range(2 * FPS)]
        scene = staging.painted_out(frames[0], household.identifier.detector)
        door = Playback(household.model, FPS).play(staging.staged(scene, frames, FPS))
        told.append(bool(causes_told(door)))
    return [folder.name, f"{sum(told)} of {len(told)}"]


def causes_told(door: Playback) -> set[str]:
    return {CAUSES[event.reason] for event in door.events if event.reason in CAUSES}


def outcome(door: Playback, cause: str) -> str:
    if door.of_kind("granted"):
        return "got in"
    told = causes_told(door)
    return "true cause" if cause in told else "wrong cause" if told else "no cause"


if __name__ == "__main__":
    typer.run(main)
