"""Finds and reads the config file, and gives the paths of the door's files.

This module does not import pydantic, so commands that must start at once can use it.
"""

import hashlib
import os
import re
import tomllib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from edgeface.errors import EdgefaceError, InputError

SYSTEM_CONFIG = Path("/etc/edgeface/edgeface.toml")
SYSTEM_STATE = Path("/var/lib/edgeface")
SYSTEM_CACHE = Path("/var/cache/edgeface")
SYSTEM_SOCKET = Path("/run/edgeface/control.sock")
LARGEST_CONFIG = 100_000  # bytes


@dataclass(frozen=True)
class Paths:
    state: Path
    model: Path

    @property
    def previous_model(self) -> Path:
        return self.model.with_suffix(".previous.onnx")

    @property
    def socket(self) -> Path:
        return SYSTEM_SOCKET if self.state == SYSTEM_STATE else self.state / "control.sock"

    @property
    def photos(self) -> Path:
        return self.state / "photos"

    @property
    def networks(self) -> Path:
        return self.model.parent / "networks"

    @property
    def database(self) -> Path:
        return self.state / "household.sqlite"

    @property
    def old_rules(self) -> Path:
        return self.state / "people.json"

    @property
    def suspension(self) -> Path:
        return self.state / "suspended"

    @property
    def audit_log(self) -> Path:
        return self.state / "audit.sqlite"

    @property
    def snapshots(self) -> Path:
        return self.state / "snapshots"

    @property
    def overrides(self) -> Path:
        return self.state / "overrides.json"

    @property
    def phones(self) -> Path:
        return self.state / "web" / "phones.json"

    @property
    def notify(self) -> Path:
        """A folder. It holds secrets, so no backup or sync takes it."""
        return self.state / "notify"

    @property
    def relock_marker(self) -> Path:
        """A marker file, which exists from before a smart lock is unlocked until it is locked
        again."""
        return self.state / "relock-owed"

    def act_as_owner(self) -> None:
        """Under sudo, become the service's user, so that it can read whatever is written."""
        if not self.state.exists():
            return
        owner = self.state.stat().st_uid
        if os.geteuid() == 0 and owner != 0:
            import pwd

            user = pwd.getpwuid(owner)
            os.initgroups(user.pw_name, user.pw_gid)
            os.setgid(user.pw_gid)
            os.setuid(owner)
        elif not os.access(self.state, os.R_OK | os.X_OK):
            raise EdgefaceError(f"{self.state} belongs to another user. Run this with sudo.")
        # The cache holds pickles, so root must never load it.
        if self.state == SYSTEM_STATE and owner != 0:
            os.environ.setdefault("NUMBA_CACHE_DIR", str(SYSTEM_CACHE))


@dataclass(frozen=True)
class ConfigFile:
    path: Path | None
    tables: dict[str, Any]

    def table(self, name: str) -> dict[str, Any]:
        table = self.tables.get(name)
        return table if isinstance(table, dict) else {}

    def digest(self) -> str:
        """A hash of the settings, passwords included. Only the daemon's user sees it, and can read
        those anyway."""
        return hashlib.sha256(ascii(self.tables).encode()).hexdigest()

    def resolve(self, text: str) -> Path:
        """A path in the config is relative to the config's own folder."""
        folder = self.path.parent if self.path else Path()
        return Path.home() / text[2:] if text.startswith("~/") else folder.absolute() / text

    def paths(self, model: Path | None = None, default_state: Path | None = None) -> Paths:
        if default_state:
            default = default_state
        elif self.path and self.path.resolve() == SYSTEM_CONFIG.resolve():
            default = SYSTEM_STATE
        else:
            default = Path(os.environ.get("XDG_STATE_HOME") or "~/.local/state", "edgeface")
        state = self._path("state_folder") or default.expanduser()
        return Paths(state, model or self._path("model") or state / "model.onnx")

    def _path(self, key: str) -> Path | None:
        text = self.tables.get(key)
        if text is None:
            return None
        if not isinstance(text, str) or not text.isprintable():
            raise InputError(f"{self.path}: {key}: must be a path in quotes.")
        return self.resolve(text)


def read_config_file(path: Path | None) -> ConfigFile:
    """Read the given file, or else the system's. If neither exists, there are no settings."""
    chosen, content = _read(path)
    try:
        return ConfigFile(chosen, tomllib.loads(content.decode("utf-8-sig")))
    except UnicodeDecodeError as error:
        raise InputError(f"{chosen} is not UTF-8 text. Save it again as UTF-8.") from error
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{chosen} is not valid TOML: {error}. A setting is written `key = value` on a line "
            "of its own, with plain spaces, and text in straight quotes."
        ) from error


def salvage_config_file(path: Path | None) -> ConfigFile:
    """For `edgeface lock`: read as much as possible of a config that may be broken."""
    chosen, content = _read(path)
    text = content.decode("utf-8-sig", errors="replace")
    try:
        tables = tomllib.loads(text)
    except (ValueError, RecursionError):
        tables = _read_line_by_line(text)
    tables = {key.lower(): value for key, value in tables.items()} | tables
    if not isinstance(folder := tables.get("state_folder"), str) or not folder.isprintable():
        tables.pop("state_folder", None)
    wanted = ("state_folder", "lock", "lamp", "mqtt")
    return ConfigFile(chosen, {key: tables[key] for key in wanted if key in tables})


def _read_line_by_line(text: str) -> dict[str, Any]:
    """A key with two different values is dropped, because a guessed polarity could open the
    door."""
    tables: dict[str, Any] = {}
    table = tables
    for line in text.splitlines():
        if heading := re.match(r"\s*\[\W*(\w*)", line):
            table = tables.get(heading[1], {})
            table = tables[heading[1]] = table if isinstance(table, dict) else {}
            continue
        with suppress(ValueError, RecursionError):
            for key, value in tomllib.loads(line).items():
                if table.setdefault(key, value) != value:
                    table[key] = None
    return tables


def _read(path: Path | None) -> tuple[Path | None, bytes]:
    chosen = path or SYSTEM_CONFIG
    try:
        with chosen.open("rb") as file:
            content = file.read(LARGEST_CONFIG + 1)
    except FileNotFoundError as error:
        if path is None:
            return None, b""
        raise InputError(f"There is no config file {path}.") from error
    except PermissionError as error:
        raise InputError(f"This user may not read {chosen}. Run this with sudo.") from error
    except OSError as error:
        raise InputError(f"Cannot read the config {chosen}: {error.strerror}.") from error
    if len(content) > LARGEST_CONFIG:
        raise InputError(f"{chosen} is over {LARGEST_CONFIG // 1000} kB, too large for a config.")
    return chosen, content
