"""Challenges, answered by rendered turns of real heads, and tried by recordings of the same.

python -m benchmarks.challenge DATA [--lbp-only] [--seeds 4]

A turn is blended from pointing04's photographs at 15-degree steps, taken on another day than
the enrolment. Each visit follows two seconds of another room, so that it is challenged.
"""

from functools import partial
from itertools import pairwise
from pathlib import Path
from random import Random
from statistics import median

import cv2
import typer

from benchmarks import staging
from benchmarks.door_sets import LbpOnlyOption, clutter, households
from benchmarks.tables import print_table
from edgeface.demo.stage import FPS, turn
from edgeface.training.evaluation import Rate
from rig.playback import Playback, answering

PANS = ("+30", "+15", "+00", "-15", "-30")  # from their right to their left
TILTS = ("-15", "+00", "+15")  # from down to up
RECORDING_SECONDS = 30  # enough for every challenge that comes before a long pause


def main(data: Path, lbp_only: LbpOnlyOption = False, seeds: int = 4) -> None:
    rows = []
    for style, is_spoken in {"spoken": True, "on the indicator": False}.items():
        waits, passed = [], []
        for household in households(data / "pointing04", lbp_only):
            for person in household.names:
                folder = data / "pointing04/visit" / person
                head = rendered(folder, [f"tilt+00_pan{pan}" for pan in PANS])
                nod = rendered(folder, [f"tilt{tilt}_pan+00" for tilt in TILTS])
                room = cv2.resize(clutter(data), head[0].shape[1::-1])
                for _ in range(seeds):
                    options = {"seed": len(passed), "is_speaking": partial(bool, is_spoken)}
                    door = Playback(household.model, **options)
                    door.play(staging.staged(room, answering(door, head, 45, nod=nod), FPS))
                    waits += [e.t - staging.EMPTY_SECONDS for e in door.of_kind("granted")]
                    door = Playback(household.model, **options)
                    moves = recording(head, nod if is_spoken else head, Random(-len(passed) - 1))
                    passed.append(
                        bool(door.play(staging.staged(room, moves, FPS)).of_kind("granted"))
                    )
        opened = f"{len(waits)} of {len(passed)}"
        rows.append([style, opened, f"{median(waits):.1f} s", Rate(sum(passed), len(passed))])
    print_table("Challenges", ["asked", "does as asked", "median wait", "a recording"], rows)


def rendered(folder: Path, names: list[str]):
    poses = [cv2.imread(str(folder / f"{name}.jpg")) for name in names]
    frames = [each for one, other in pairwise(poses) for each in (one, *turn(one, other, 2))]
    return [*frames, poses[-1]]


def recording(head, nod, random: Random):
    """It holds still between moves: for 2 s if it expects a voice, and otherwise for 3 to 6."""
    frames = []
    while len(frames) < RECORDING_SECONDS * FPS:
        poses = random.choice([head, nod])[:: random.choice([1, -1])]
        middle, hold = len(poses) // 2, random.randint(3, 6) if nod is head else 2
        frames += [poses[middle]] * hold * FPS + poses[middle:] + poses[:middle:-1]
    return frames


if __name__ == "__main__":
    typer.run(main)
