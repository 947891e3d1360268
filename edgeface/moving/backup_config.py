"""The config in a backup. Secrets are taken out, and a restore keeps the door's own wiring."""

import re
from collections.abc import Sequence
from copy import deepcopy
from typing import Any, NamedTuple

import tomlkit
from pydantic import ValidationError
from tomlkit.exceptions import TOMLKitError

from edgeface.config.file import ConfigFile
from edgeface.config.schema import Settings
from edgeface.errors import InputError

HOUSEHOLD_TABLES = ("recognition", "audit")
CAMERA_KEYS = ("night_vision", "min_face")  # these are in [recognition], but depend on the camera
# Some cameras take a password or a token in the URL's path or query. So a path or a query is kept
# only if it is made of these words and short numbers.
STREAM_WORDS = re.compile(
    r"(?i)(?:stream(?:ing)?|channels?|ch|live|cam(?:era)?|h26[45]|preview|main|sub(?:type)?|video|"
    r"media|realmonitor|profile|onvif|front|back|door(?:bell)?|\d{1,3}(?!\d)|[/_.=&-])*+"
)
PAYLOADS = ("unlock_payload", "lock_payload")
BARE_COMMAND = re.compile(r"[A-Za-z]{1,10}|\d{1,3}")  # any other payload may hold the lock's PIN


class RestoredConfig(NamedTuple):
    text: str | None
    """None if the file stays as it is."""

    same_camera: bool
    notes: list[str]

    changes: Sequence[str] = ()
    """Each household setting that it adds or changes, as in `audit.keep_days = 30`."""


def without_secrets(tables: dict[str, Any]) -> tuple[str, list[str]]:
    """The config as TOML, and notes on what was taken out. Comments are left out too, as they may
    hold an old URL."""
    tables, notes = deepcopy(tables), []
    camera, lock = tables.get("camera", {}), tables.get("lock", {})
    if (public := _public(camera.get("source"))) != camera.get("source"):
        camera["source"] = public
        notes.append(
            f"The password in the camera's URL was taken out, which leaves {public}. On a new "
            "door, put the whole URL in the config as camera.source."
        )
    if tables.get("notify", {}).pop("urls", None):
        notes.append("notify.urls was taken out. On a new door, set up notifications again.")
    for key in PAYLOADS:
        if key in lock and not BARE_COMMAND.fullmatch(str(lock[key])):
            del lock[key]
            notes.append(f"lock.{key} was taken out, as it may hold a code.")
    return tomlkit.dumps(tables), notes


def merge_config(own: ConfigFile, backed_up: str) -> RestoredConfig:
    """The door's config with the backup's settings. Its lock, camera, site and paths stay.

    So do its own choices for the household, which may be stricter, or may keep the log longer.
    """
    try:
        theirs = tomlkit.parse(backed_up).unwrap()
        theirs.pop("lock", None)  # never restored, and it may lack its payloads
        Settings.model_validate(theirs)
    except (TOMLKitError, ValidationError, RecursionError):
        raise InputError("This edgeface cannot read the backup's config. Upgrade it.") from None
    wanted = {
        table: theirs.get(table, {}) | _without_camera_keys(own.tables.get(table, {}))
        for table in HOUSEHOLD_TABLES
    }
    camera, notes = theirs.get("camera", {}), []
    source, their_source = own.tables.get("camera", {}).get("source"), camera.pop("source", None)
    if same_camera := _public(source) == their_source:
        wanted["camera"] = ({"source": source} if source else {}) | camera
    else:
        ours = own.tables.get("recognition", {})
        kept = {key: ours[key] for key in CAMERA_KEYS if key in ours}
        wanted["recognition"] = _without_camera_keys(wanted["recognition"]) | kept
        was = their_source or "the machine's own"
        notes.append(f"The backup's camera was {was}. This door keeps its own, with its settings.")
    if (mqtt := theirs.get("mqtt")) and "mqtt" not in own.tables:
        files = [own.resolve(mqtt[key]) for key in ("password_file", "ca_file") if key in mqtt]
        if missing := [str(file) for file in files if not file.exists()]:
            notes.append(f"MQTT is not restored: make {' and '.join(missing)}, and restore again.")
        else:
            wanted["mqtt"] = mqtt
            # The owner may have removed [mqtt] since, and a restore must not reopen a way in.
            if mqtt.pop("allow_unlock", False):
                notes.append("mqtt.allow_unlock is not restored. Set it again if you want it.")
    wanted = {table: keys for table, keys in wanted.items() if keys != own.tables.get(table, {})}
    if wanted and not own.path:
        notes.append("There is no config file here, so the backup's settings are not restored.")
    if not wanted or not own.path:
        return RestoredConfig(None, same_camera, notes)
    document = tomlkit.parse(own.path.read_text("utf-8-sig"))
    for table, keys in wanted.items():
        section = document.setdefault(table, tomlkit.table())
        for key in set(section) - set(keys):
            del section[key]
        section.update(keys)
    tables = ", ".join(f"[{table}]" for table in wanted)
    notes.append(
        f"Restored {tables} in {own.path}. `sudo systemctl restart edgeface` applies that."
    )
    changes = [
        f"{table}.{key} = {tomlkit.item(value).as_string()}"
        for table in HOUSEHOLD_TABLES
        for key, value in wanted.get(table, {}).items()
        if value != own.tables.get(table, {}).get(key)
    ]
    return RestoredConfig(tomlkit.dumps(document), same_camera, notes, changes)


def _without_camera_keys(keys: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in keys.items() if key not in CAMERA_KEYS}


def _public(source: str | None) -> str | None:
    """The camera's URL without secrets. A password may hold any character, so everything before the
    last @ is removed."""
    if not source or not (match := re.fullmatch(r"(?s)\s*(\w+://)(?:.*@)?([^/?#]*)(.*)", source)):
        return source
    scheme, host, rest = match.groups()
    if re.search(r"[?=].*@", source):  # the @ is in the query, and what follows it is no host
        return f"{scheme}camera"
    path, mark, query = rest.partition("?")
    if not STREAM_WORDS.fullmatch(path):
        return scheme + host
    return scheme + host + path + (mark + query if STREAM_WORDS.fullmatch(query) else "")
