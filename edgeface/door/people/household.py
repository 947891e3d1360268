"""Everyone whom the door's files know of."""

import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from edgeface.door.config_file import Places
from edgeface.door.control import ask
from edgeface.door.people.names import name_key
from edgeface.door.people.rules import Rule, read_rules
from edgeface.errors import EdgefaceError, InputError
from edgeface.kernel_cache import tolerate_damage


@dataclass(frozen=True)
class Entry:
    name: str
    in_model: bool
    door_photos: int
    rule: Rule


def model_names(path: Path) -> tuple[str, ...]:
    tolerate_damage()
    from edgeface.model import artifact  # slow, and often not needed

    return artifact.load(path).names


def photo_folders(places: Places) -> dict[str, Path]:
    folders = sorted(path for path in places.photos.glob("[!.]*") if path.is_dir())
    return {unicodedata.normalize("NFC", folder.name): folder for folder in folders}


def with_running_model(places: Places) -> Places:
    """A daemon that was started with --model uses another model than the config's."""
    with suppress(EdgefaceError):
        [status] = ask(places.socket, {"command": "status"})
        return replace(places, model=Path(status["model"]))
    return places


def known_names(places: Places) -> Iterator[str]:
    """Quickest source first. The daemon's model can outlive its file, so the daemon is asked."""
    with suppress(EdgefaceError):
        [status] = ask(places.socket, {"command": "status"})
        yield from status["people"]
    for path in (places.model, places.previous_model):
        with suppress(InputError):
            yield from model_names(path)
    yield from photo_folders(places)
    yield from (rule.name for rule in read_rules(places.rules).values())


def roll_call(places: Places, need_model: bool) -> list[Entry]:
    """The model's people, then those who only have photos or a rule."""
    enrolled = model_names(places.model) if need_model or places.model.exists() else ()
    rules, folders = read_rules(places.rules), photo_folders(places)
    photos = {name_key(name): len(list(path.glob("[!.]*"))) for name, path in folders.items()}
    others = {name_key(name): name for name in [*(rule.name for rule in rules.values()), *folders]}
    for name in enrolled:
        others.pop(name_key(name), None)
    return [
        Entry(
            name,
            name in enrolled,
            photos.get(name_key(name), 0),
            rules.get(name_key(name), Rule(name)),
        )
        for name in [*enrolled, *others.values()]
    ]


def rules_reach(places: Places) -> str:
    """Says whether a door has taken up a change, since one made on a workstation guards nothing."""
    try:
        [status] = ask(places.socket, {"command": "status"})
    except EdgefaceError:
        return f"Saved in {places.state}, for a daemon on this machine; none is running now."
    problem = status["rules_problem"]
    return "The running door has it" + (f", but {problem}." if problem else ".")
