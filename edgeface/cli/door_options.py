"""What the commands that work on the door have in common."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from edgeface.common.progress import Progress, silent
from edgeface.common.text import printable
from edgeface.config.checked import CheckedConfig
from edgeface.config.file import Paths, read_config_file

if TYPE_CHECKING:
    from edgeface.people.owner import Owner

ConfigOption = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE", help="The config file.  [default: /etc/edgeface/edgeface.toml, if any]"
    ),
]
ModelOption = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Use this model instead of the door's own.")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON object on each line.")]
YesOption = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask for confirmation.")]
NameArgument = Annotated[str, typer.Argument(metavar="NAME", help="The person's name.")]


def own_paths(config: Path | None, model: Path | None = None) -> Paths:
    """Returns the door's paths. From here on, this process runs as the user who owns them."""
    from edgeface.config.settings import load_config

    paths = load_config(config, model).paths
    paths.act_as_owner()
    return paths


def door_owner(config: Path | None, model: Path | None = None, by: str | None = None) -> "Owner":
    """Returns the door's `Owner`. From here on, this process runs as the user who owns its
    files."""
    from edgeface.people.owner import Owner

    file = read_config_file(config)
    paths, digest = file.paths(model), file.digest().encode()
    # Checking the settings takes longer than a revocation does. So a file remembers the digest of
    # the last config that passed, and that config is not checked again.
    note = paths.state / ".checked-config"
    with suppress(OSError):
        if note.read_bytes() == digest:
            paths.act_as_owner()
            return Owner(CheckedConfig(file, paths), *filter(None, [by]))
    from edgeface.config.settings import load_config

    loaded = load_config(config, model)
    paths.act_as_owner()
    with suppress(OSError):
        note.touch(mode=0o600)
        note.write_bytes(digest)
    return Owner(loaded, *filter(None, [by]))


@contextmanager
def following(owner: "Owner") -> Iterator[Progress]:
    """Shows a job's progress. Ctrl-C asks it to cancel, and waits to hear whether it did."""
    from edgeface.cli.workstation import progress_bars

    def cancel(*_: object) -> None:
        signal.signal(signal.SIGINT, before)  # a second Ctrl-C ends the command
        owner.cancel()

    def report(text: str, done: int, total: int) -> None:
        if total:
            bars(text, done, total)
        elif text.startswith("Waiting") and text not in said:
            said.add(text)
            print(text, file=sys.stderr)

    said: set[str] = set()
    before = signal.signal(signal.SIGINT, cancel)
    try:
        with progress_bars() if sys.stderr.isatty() else nullcontext(silent) as bars:
            yield report
    finally:
        signal.signal(signal.SIGINT, before)


def say(text: str) -> None:
    print(printable(text), flush=True)


def confirm(question: str) -> bool:
    """Ask a yes-or-no question. If nobody is there to answer, the answer is no."""
    try:
        return sys.stdin is not None and typer.confirm(printable(question))
    except typer.Abort:
        print()
        return False
