"""Settings that are changed from a phone or by a restore, neither of which can write the config.

Each is kept with the config's value at that time, and lapses once that differs: the later of
the two changes holds. Wiring and `allow_unlock` are out of this file's reach.
"""

import json
import logging
import os
from typing import Any

from pydantic import ValidationError

from edgeface.common.files import write_private
from edgeface.config.file import Paths
from edgeface.config.schema import Settings

log = logging.getLogger(__name__)

VERSION = 1


def overridden(written: Settings, paths: Paths) -> Settings:
    """The config's settings with the overrides that still hold. A damaged file gives none."""
    try:
        return changed(written, _read(written, paths))
    except (OSError, ValueError, LookupError, TypeError, RecursionError) as error:
        cause = "a value is out of range" if isinstance(error, ValidationError) else error
        log.error("%s is not used (%s). The config's own settings hold.", paths.overrides, cause)
        return written


def changed(settings: Settings, values: dict[str, Any]) -> Settings:
    if not values:
        return settings
    tables = settings.model_dump(exclude_unset=True)
    for key, value in values.items():
        tables.setdefault(overridable(settings)[key], {})[key] = value
    return settings.model_validate(tables)


def write_overrides(written: Settings, wanted: Settings, paths: Paths) -> None:
    stored: dict[str, Any] = {"version": VERSION}
    for key in overridable(written):
        if _value(wanted, key) != _value(written, key):
            stored[key] = {"value": _value(wanted, key), "in_place_of": _value(written, key)}
    paths.state.mkdir(mode=0o700, parents=True, exist_ok=True)
    write_private(paths.overrides, json.dumps(stored).encode())


def _read(written: Settings, paths: Paths) -> dict[str, Any]:
    if not os.access(paths.overrides, os.F_OK):  # nor in another user's folder
        return {}
    stored = json.loads(paths.overrides.read_bytes())
    if stored["version"] != VERSION:
        raise ValueError("it was written by a later edgeface")
    return {
        key: stored[key]["value"]
        for key in overridable(written)
        if key in stored and stored[key]["in_place_of"] == _value(written, key)
    }


def overridable(settings: Settings) -> dict[str, str]:
    """The table of each key that may be overridden."""
    return {
        "region": "camera",
        "rotation": "camera",
        "mirrored": "camera",
        **dict.fromkeys(type(settings.recognition).model_fields, "recognition"),
        **dict.fromkeys(type(settings.audit).model_fields, "audit"),
        # Never the URLs: this file goes into backups.
        **dict.fromkeys(("occasions", "arrivals", "pictures"), "notify"),
        **dict.fromkeys(("quiet_from", "quiet_until"), "notify"),
    }


def _value(settings: Settings, key: str) -> Any:
    return getattr(settings, overridable(settings)[key]).model_dump(mode="json")[key]
