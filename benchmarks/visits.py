"""Real clips through the daemon's loop, each after two seconds of its own empty scene.

python -m benchmarks.visits DATA [--lbp-only]
"""

from collections import defaultdict
from pathlib import Path
from statistics import median

import typer

from benchmarks import staging
from benchmarks.door_sets import CLIP_SETS, Clip, Household, LbpOnlyOption, clips, households
from benchmarks.tables import print_table
from edgeface.training.evaluation import Rate
from rig.crossings import crossed
from rig.playback import Playback


def main(data: Path, lbp_only: LbpOnlyOption = False) -> None:
    residents, strangers = defaultdict(list), []
    for name in CLIP_SETS:
        wrong = []
        for household in households(data / name, lbp_only):
            for clip in clips(data / name / "visit"):
                if clip.person not in household.names:
                    wrong.append(bool(lingering(household, clip).of_kind("granted")))
                    continue
                for camera, door in visits(household, clip):
                    residents[camera, _part(name, clip)].append(outcome(door, clip.person))
        strangers.append([name, str(Rate(sum(wrong), len(wrong)))])
    rows = [[*key, *summary(outcomes)] for key, outcomes in residents.items()]
    header = ["camera", "set", "opened", "of the rest, prompted", "median wait"]
    print_table("Residents", header, sorted(rows, key=lambda row: row[0]))
    print_table("Strangers, for all their tries", ["set", "let in"], strangers)


def _part(name: str, clip: Clip) -> str:
    return f"{name}, from below" if "below" in clip.file.name else name


def visits(household: Household, clip: Clip):
    detector = household.identifier.detector
    scene = staging.painted_out(clip.frames[0], detector)
    staged = list(staging.staged(scene, clip.frames, clip.fps))
    yield "as recorded", Playback(household.model, clip.fps).play(staged)
    for camera, gain in {"a stop lighter": 2, "a stop darker": 0.5}.items():
        exposed = (staging.exposed(frame, gain ** (1 / 2.2)) for frame in clip.frames)
        yield (
            camera,
            Playback(household.model, clip.fps).play(staging.staged(scene, exposed, clip.fps)),
        )
    for camera, alter in staging.cameras(clip.frames, detector).items():
        altered = (alter(frame, number) for number, frame in enumerate(staged))
        yield camera, Playback(household.model, clip.fps).play(altered)
    yield "light rain", Playback(household.model, clip.fps).play(crossed(staged, "light rain"))
    for fps in (5, 2):
        yield (
            f"{fps} frames a second",
            Playback(household.model, fps).play(staged[:: round(clip.fps / fps)]),
        )


def lingering(household: Household, clip: Clip, seconds: float = 13) -> Playback:
    """The clip back and forth, until every try is spent."""
    frames = (clip.frames + clip.frames[-2:0:-1]) * round(seconds * clip.fps / len(clip.frames))
    return Playback(household.model, clip.fps).play(frames[: round(seconds * clip.fps)])


def outcome(door: Playback, person: str) -> tuple[float | None, bool]:
    """The wait, if the door opened, and whether it gave a prompt."""
    grants = door.of_kind("granted")
    if any(event.person != person for event in grants):
        raise AssertionError(f"{person} was let in as someone else")
    return grants[0].t - staging.EMPTY_SECONDS if grants else None, bool(door.prompt)


def summary(outcomes: list[tuple[float | None, bool]]) -> list[str]:
    waits = [wait for wait, _ in outcomes if wait is not None]
    rest = [prompted for wait, prompted in outcomes if wait is None]
    return [
        f"{len(waits)} of {len(outcomes)}",
        f"{sum(rest)} of {len(rest)}" if rest else "",
        f"{median(waits):.2f} s" if waits else "",
    ]


if __name__ == "__main__":
    typer.run(main)
