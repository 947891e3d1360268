"""`identify`: who is in each of some pictures."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from edgeface.cli.door_options import JsonOption, say
from edgeface.cli.workstation import needs_extra
from edgeface.errors import InputError

if TYPE_CHECKING:
    from edgeface.recognition.identity import Verdict


def identify(
    model: Annotated[Path, typer.Argument(metavar="MODEL")],
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Pictures and folders.")],
    as_json: JsonOption = False,
) -> None:
    """Say who is in each picture.

    It decides as the door would, but does not check that the face is live.
    """
    with needs_extra("train"):
        from edgeface import api
        from edgeface.recognition.identity import Verdict
        from edgeface.vision.pictures import is_clip, list_media

    files = []
    for path in paths:
        if not path.exists():
            raise InputError(f"{path} does not exist")
        found = [f for f in (list_media(path) if path.is_dir() else [path]) if not is_clip(f)]
        if not found:
            raise InputError(f"no pictures in {path}; for a clip, use `edgeface run --simulate`")
        files += found
    identifier = api.load(model)
    for file in files:
        try:
            verdict = api.identify(identifier, file)
        except InputError as error:
            verdict = Verdict.unreadable(error)
        (_print_json if as_json else _print_text)(file, verdict)


def _print_json(file: Path, verdict: "Verdict") -> None:
    line = {
        "file": str(file),
        "person": verdict.person,
        "nearest": verdict.nearest,
        "score": None if verdict.score is None else round(verdict.score, 4),
        "reason": verdict.reason,
    }
    print(json.dumps(line | (verdict.condition._asdict() if verdict.condition else {})))


def _print_text(file: Path, verdict: "Verdict") -> None:
    details = [] if verdict.person or not verdict.nearest else [f"nearest {verdict.nearest}"]
    if verdict.score is not None:
        details.append(f"score {verdict.score:.2f}")
    if verdict.condition:
        details.append("view {}, light {}".format(*verdict.condition))
    answer = verdict.person or verdict.reason
    say(f"{file}: {answer}" + (f" ({', '.join(details)})" if details else ""))
