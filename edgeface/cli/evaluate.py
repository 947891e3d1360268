"""`evaluate`: a model's error rates on the user's own pictures."""

import json
from pathlib import Path
from typing import Annotated

import typer

from edgeface.cli.door_options import JsonOption, say
from edgeface.cli.workstation import needs_extra, progress_bars
from edgeface.errors import InputError


def evaluate(
    model: Annotated[Path, typer.Argument(metavar="MODEL")],
    folders: Annotated[
        list[Path],
        typer.Argument(
            metavar="FOLDER...",
            help="Pictures that were not used in training, in a folder for each person. Anyone "
            "whom the model does not know counts as a stranger.",
        ),
    ],
    strangers: Annotated[
        Path | None, typer.Option(metavar="DIR", help="More pictures of strangers, in any folders.")
    ] = None,
    report: Annotated[
        Path, typer.Option("--report", "-o", metavar="FILE", help="The HTML report to write.")
    ] = Path("edgeface-report.html"),
    as_json: JsonOption = False,
) -> None:
    """Measure a model's error rates on your own pictures.

    It counts residents who are refused and strangers who are accepted, and writes a report.
    """
    if report.suffix.lower() not in (".html", ".htm") or not report.parent.is_dir():
        raise InputError(
            f"cannot write the report to {report}; name an .html file in a folder that exists"
        )
    with needs_extra("train"):
        from edgeface import api
        from edgeface.training import evaluation
        from edgeface.training.report import write_report

    identifier = api.load(model)
    with progress_bars() as progress:
        result = evaluation.evaluate(identifier, folders, strangers, progress)
    write_report(result, identifier.model, report)
    if as_json:
        rates = {
            name: rate._asdict() | {"bound": rate.bound} for name, rate in result.rates().items()
        }
        print(json.dumps(rates | {"report": str(report)}))
        return
    for name, rate in result.rates().items():
        say(f"{name.replace('_', ' ').capitalize()}: {rate}")
    say(f"Wrote {report}. It shows faces, so only you can read it.")
