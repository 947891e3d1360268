"""How often a folder of one person is refused, and how often a mixed folder enrols a stranger.

    python -m benchmarks.curation DATA [--lbp-only] [--seed N]

The folders of one person are each person's `enrol/`, `visit/` and both; draws of 3 to 12 of their
files; and each LFW person with three pictures or more. A mixed folder has a draw of one person's
files, and as many or fewer of another's from the same set.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import product
from pathlib import Path
from random import Random

import typer

from benchmarks.door_sets import CLIP_SETS, PICTURE_SETS, LbpOnlyOption
from benchmarks.tables import print_table
from edgeface.recognition.enrolment import EnrolmentError, enrol
from edgeface.recognition.samples import FaceReader, default_reader
from edgeface.vision.cascade import Cascade

DRAW_SIZES, DRAWS = (3, 4, 6, 8, 12), 3
# The owner's files and the stranger's.
MIXES = ((3, 3), (4, 2), (4, 3), (5, 5), (6, 4), (8, 1), (8, 3), (8, 6))
CLIP_MIXES, FOLDERS_A_MIX = ((1, 1), (2, 1), (2, 2), (3, 1)), 20


def people_in(data: Path, name: str) -> dict[str, list[Path]]:
    people = defaultdict(list)
    for file in sorted((data / name).glob("*/*" if name == "lfw" else "[ev]*/*/*")):
        people[file.parent.name].append(file)
    return {person: files for person, files in people.items() if name != "lfw" or len(files) > 2}


def honest_folders(name: str, files: list[Path], random: Random) -> Iterator[tuple[str, list]]:
    parts = {tuple(f for f in files if f.parents[1] == each.parents[1]) for each in files}
    for part in sorted(parts | {tuple(files)}):
        yield "whole", list(part)
    for size, _ in product(DRAW_SIZES if name != "lfw" else (), range(DRAWS)):
        if size < len(files):
            yield "drawn", sorted(random.sample(files, size))


def mixed_folders(name: str, people: dict, random: Random) -> Iterator[tuple[str, list[Path]]]:
    for (own, other), _ in product(
        CLIP_MIXES if name in CLIP_SETS else MIXES, range(FOLDERS_A_MIX)
    ):
        owner = random.choice([p for p, files in people.items() if len(files) >= own])
        stranger = random.choice([p for p, f in people.items() if len(f) >= other and p != owner])
        files = random.sample(people[owner], own) + random.sample(people[stranger], other)
        yield owner, random.sample(files, len(files))


def enrolled_people(files: list[Path], read) -> set[str] | None:
    """None if the folder is refused as two people."""
    try:
        return {sample.file.parent.name for sample in enrol("Ana", files, read).samples}
    except EnrolmentError as error:
        return None if error.candidates else set()


def main(data: Path, lbp_only: LbpOnlyOption = False, seed: int = 1) -> None:
    reader, random, rows = FaceReader(Cascade()) if lbp_only else default_reader(), Random(seed), []
    for name in (*PICTURE_SETS, *CLIP_SETS, "lfw"):
        people, read = people_in(data, name), cache(reader)
        went_wrong = {"whole": [], "drawn": [], "mixed": []}
        for files in people.values():
            for kind, folder in honest_folders(name, files, random):
                went_wrong[kind].append(enrolled_people(folder, read) is None)
        for owner, folder in mixed_folders(name, people, random):
            went_wrong["mixed"].append(bool((enrolled_people(folder, read) or set()) - {owner}))
        rows.append([name, *(f"{sum(each)} of {len(each)}" for each in went_wrong.values())])
    header = [
        "set",
        "whole folders refused",
        "drawn folders refused",
        "mixed that enrol a stranger",
    ]
    print_table("LBP only" if lbp_only else "With the networks", header, rows)


if __name__ == "__main__":
    typer.run(main)
