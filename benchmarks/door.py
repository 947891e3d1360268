"""The door protocol: every visit tried on every household, under default settings.

python -m benchmarks.door DATA [--verifier FILE] [--method tensor]
"""

from pathlib import Path
from statistics import median

import typer

import edgeface
from benchmarks.door_sets import PICTURE_SETS, VerifierOption, grants, households
from benchmarks.tables import print_table
from edgeface.training.evaluation import Evaluation, Rate, evaluate


def main(data: Path, verifier: VerifierOption = None, method: str = "fisher") -> None:
    rows = [pictures(data / name, verifier, method) for name in PICTURE_SETS]
    rows.append(clips(data / "nuaa", verifier, method))
    print_table(
        "Door protocol", ["set", "accepted", "false rejects", "false accepts", "notes"], rows
    )


def pictures(folder: Path, verifier: Path | None, method: str) -> list[str]:
    trials = []
    for model, _ in households(folder, verifier, method=method):
        trials += evaluate(edgeface.load(model), [folder / "visit"], None).trials
    result = Evaluation(trials)
    accepts = result.false_accepts
    accepts = accepts._replace(errors=accepts.errors + result.wrong_names.errors)
    best = max(t.verdict.score for t in trials if t.verdict.nearest not in (None, t.truth))
    return row(folder, result.false_rejects, accepts, f"best wrong score {best:.2f}")


def clips(folder: Path, verifier: Path | None, method: str) -> list[str]:
    """Faces are in view from the first frame, so a grant's time is the wait."""
    waits, residents, strangers, wrong = [], 0, 0, 0
    for model, names in households(folder, verifier, method=method):
        for clip in sorted(folder.glob("visit/*/*")):
            person, granted = clip.parent.name, grants(model, clip)
            residents, strangers = residents + (person in names), strangers + (person not in names)
            waits += [event.t for event in granted if event.person == person][:1]
            wrong += any(event.person != person for event in granted)
    note = f"median wait {median(waits):.1f} s, longest {max(waits):.1f} s" if waits else ""
    return row(folder, Rate(residents - len(waits), residents), Rate(wrong, strangers), note)


def row(folder: Path, rejects: Rate, accepts: Rate, note: str) -> list[str]:
    return [
        folder.name,
        f"{1 - rejects.errors / rejects.trials:.1%}",
        str(rejects),
        str(accepts),
        note,
    ]


if __name__ == "__main__":
    typer.run(main)
