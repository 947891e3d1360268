"""`log`: showing and exporting the audit log."""

import math
import sys
from functools import partial
from typing import Annotated

import typer

from edgeface.cli.door_options import ConfigOption, JsonOption, door_owner
from edgeface.errors import InputError

SCREENFUL = 40


def log(
    person: Annotated[str | None, typer.Option(metavar="NAME", help="Only this person.")] = None,
    event: Annotated[
        list[str] | None,
        typer.Option(
            metavar="KIND", help="Only this event, such as granted or denied. May be repeated."
        ),
    ] = None,
    since: Annotated[
        str | None,
        typer.Option(
            metavar="TIME",
            help="From this time: 2027-03-01, '2027-03-01 18:30', or an age such as 12h or 7d.",
        ),
    ] = None,
    until: Annotated[
        str | None,
        typer.Option(metavar="TIME", help="Up to this time. A date includes that whole day."),
    ] = None,
    last: Annotated[
        int | None,
        typer.Option(
            "--last",
            "-n",
            min=0,
            max=10**9,
            metavar="N",
            help=f"The last N rows.  [default: {SCREENFUL}; all with --since, --json or --csv]",
        ),
    ] = None,
    follow: Annotated[
        bool, typer.Option("--follow", "-f", help="Keep running, and show new rows as they come.")
    ] = False,
    as_json: JsonOption = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV, for a spreadsheet.")] = False,
    config: ConfigOption = None,
) -> None:
    """Show or export the log of visits and changes."""
    from edgeface.audit import export
    from edgeface.audit.search import Search, parse_moment

    if as_json and as_csv:
        raise InputError("Choose one of --json and --csv.")
    owner = door_owner(config)
    paths = owner.paths
    search = Search(
        paths.audit_log,
        person,
        event or (),
        parse_moment(since) if since else -math.inf,
        parse_moment(until, end_of_day=True) if until else math.inf,
        owner.names_in_log(),
    )
    if last is None and not (since or as_json or as_csv):
        last = SCREENFUL
    as_text = partial(export.as_text, snapshots=paths.snapshots)
    render = export.as_json if as_json else export.as_csv if as_csv else as_text
    if as_csv:
        sys.stdout.buffer.write(export.CSV_HEADING.encode())
    found = False
    for rows in search.pages(last, follow):
        sys.stdout.buffer.write(render(rows).encode())
        sys.stdout.buffer.flush()
        found = True
    if not found:
        print(f"No events to show in {paths.audit_log}.", file=sys.stderr)
