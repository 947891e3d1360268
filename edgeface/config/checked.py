"""A config that was checked earlier, for commands that must start without loading pydantic."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from edgeface.config.file import ConfigFile, Paths

if TYPE_CHECKING:
    from edgeface.config.settings import Config


@dataclass(frozen=True)
class CheckedConfig:
    """This config passed its checks earlier, so its settings are loaded only if they are needed."""

    file: ConfigFile
    paths: Paths

    def load(self) -> "Config":
        from edgeface.config.settings import load_config

        return load_config(self.file.path, self.paths.model)
