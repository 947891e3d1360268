"""The typer app. `lock` has a parser of its own, and is here only so that `--help` lists it."""

from importlib import import_module
from typing import Annotated

import typer

from edgeface.cli import lock

# Each module's commands, in the order of `--help`. A command is the function of that name.
COMMANDS = {
    "enrol": ["enrol"],
    "people": ["people", "photos", "rename", "erase", "jobs", "unlearn", "confirm_scene"],
    "access": ["schedule", "revoke", "suspend"],
    "web": ["pair", "web"],
    "notify": ["notify"],
    "status": ["status"],
    "log": ["log"],
    "backup": ["backup", "restore"],
    "run": ["run"],
    "doctor": ["doctor"],
    "bench": ["bench"],
    "demo": ["demo"],
    "train": ["train"],
    "identify": ["identify"],
    "evaluate": ["evaluate"],
    "transfer": ["deploy", "pull", "sync", "remote"],
}


def build_app(typed: str = "") -> typer.Typer:
    """Builds only the `typed` command, which is quicker. An unknown name builds them all."""
    app = typer.Typer(
        help="A face-recognition door lock for the Raspberry Pi. On a door, use sudo. "
        "`edgeface COMMAND --help` says more about each command.",
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,  # such tracebacks would show templates and passwords
    )
    app.callback()(_options)
    commands = [(module, name) for module, names in COMMANDS.items() for name in names]
    chosen = [(module, name) for module, name in commands if name.replace("_", "-") == typed]
    for module, name in chosen or commands:
        app.command()(getattr(import_module(f"edgeface.cli.{module}"), name))
    if not chosen:
        app.command("lock", help=lock.HELP)(_lock)
    return app


def _print_version(is_wanted: bool) -> None:
    if is_wanted:
        from importlib.metadata import version

        print(f"edgeface {version('edgeface')}")
        raise typer.Exit


def _options(
    version: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_print_version)
    ] = False,
) -> None:
    pass


def _lock(context: typer.Context) -> None:
    lock.lock([], context.obj)
