"""Overrides: settings that were changed from a phone or by a restore, which cannot write the
config.

Each override is stored with the value that the config had at that time. It ends when the config's
value changes, so the later change wins. The wiring and `allow_unlock` can never be overridden.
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
    """The config's settings, with the overrides that still apply. A damaged file is ignored."""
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
    if not os.access(paths.overrides, os.F_OK):  # also true in a folder that this user cannot read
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
    """Each key that may be overridden, with the name of its table."""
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
