"""Loading the config: the file, checked, with the changes that were made from a phone."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from edgeface.config.file import ConfigFile, Paths, read_config_file
from edgeface.config.lock import MQTT_LOCK_KEYS
from edgeface.config.overrides import changed, overridable, overridden, write_overrides
from edgeface.config.schema import MQTT_CONNECTION_KEYS, Settings
from edgeface.config.table import describe_mistakes
from edgeface.errors import InputError


@dataclass(frozen=True)
class Config:
    file: ConfigFile
    settings: Settings
    """The file's settings, with the overrides that were made from a phone."""

    paths: Paths

    def current(self) -> "Config":
        """This config, with the overrides read again."""
        return replace(self, settings=overridden(_check(self.file), self.paths))

    def override(self, **values: Any) -> "Config":
        """Save new values for keys that `overridable` lists. A running daemon takes them up
        soon."""
        if fixed := values.keys() - overridable(self.settings):
            raise InputError(f"{min(fixed)} can be changed only in the config.")
        try:
            wanted = changed(self.current().settings, values)
        except ValidationError as error:
            raise InputError(describe_mistakes(error, Settings)) from None
        write_overrides(_check(self.file), wanted, self.paths)
        return replace(self, settings=wanted)


def load_config(path: Path | None, model: Path | None = None) -> Config:
    """Read and check `--config`; `model` is `--model`, which overrides the file's."""
    file = read_config_file(path)
    written, paths = _check(file), file.paths(model)
    return Config(file, overridden(written, paths), paths)


def salvage_config(file: ConfigFile) -> Config:
    """Load only the keys that are needed to reach a smart lock. Mistakes in other keys are
    ignored."""
    lock_keys = {"kind", "chip", "contact_pin"} | MQTT_LOCK_KEYS
    needed = {"lock": lock_keys, "mqtt": MQTT_CONNECTION_KEYS}
    tables = {
        name: {key: value for key, value in file.table(name).items() if key in keys}
        for name, keys in needed.items()
    }
    return Config(file, _check(replace(file, tables=tables)), file.paths())


def _check(file: ConfigFile) -> Settings:
    try:
        return Settings.model_validate(file.tables, context=file)
    except ValidationError as error:
        # pydantic's own error is dropped, because it quotes values, and a URL may hold a password.
        raise InputError(f"{file.path}: {describe_mistakes(error, Settings)}") from None
