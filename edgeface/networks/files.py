"""Finds a network's file again, wherever the model is used, and checks it against its hash."""

import hashlib
import os
from pathlib import Path

from edgeface.errors import InputError
from edgeface.networks.catalogue import Network


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "edgeface/networks"


def search_folders(model_folder: Path | None = None) -> list[Path]:
    beside = [model_folder / "networks"] if model_folder else []
    named = [Path(folder)] if (folder := os.environ.get("EDGEFACE_MODELS")) else []
    return [*beside, *named, cache_folder()]


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def find(network: Network, folders: list[Path]) -> Path | None:
    """The first file with its name, which must have its hash. Failing that, any with its hash."""
    for folder in folders:
        if os.path.isfile(path := folder / network.file):  # noqa: PTH113 (is_file raises if denied)
            if sha256(path) != network.sha256:
                raise InputError(
                    f"{path} is not the network that is needed: its SHA-256 checksum is not "
                    f"{network.sha256}; delete it or copy it again"
                )
            return path
    renamed = (
        path
        for folder in folders
        if os.access(folder, os.R_OK)
        for path in folder.glob("*.onnx")
        if path.is_file() and sha256(path) == network.sha256
    )
    return next(renamed, None)


def locate(network: Network, model_folder: Path | None = None) -> Path:
    if path := find(network, search_folders(model_folder)):
        return path
    folders = " or ".join(map(str, search_folders(model_folder)))
    raise InputError(
        f"the model needs the network {network.file}, which is not in {folders}; copy it there, "
        "name its folder in EDGEFACE_MODELS, or send it with `edgeface deploy`"
    )
