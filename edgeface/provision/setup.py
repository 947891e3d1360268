"""The install script's steps in Python.

python -m edgeface.provision.setup config CONFIG ROOT      check it, and write the boot settings
python -m edgeface.provision.setup networks CONFIG ROOT    fetch those that enrolment needs
python -m edgeface.provision.setup kernels CONFIG ROOT     compile them, if nobody is enrolled
"""

import os
import shutil
import sys
import tempfile
from pathlib import Path

from edgeface.common.files import private_folder, write_private
from edgeface.config.file import SYSTEM_STATE, Paths
from edgeface.config.schema import NO_WAY_TO_PROMPT, PROMPT_REMEDY
from edgeface.config.settings import Config, load_config
from edgeface.config.wiring import Relay
from edgeface.errors import EdgefaceError, InputError
from edgeface.networks.catalogue import DEFAULTS
from edgeface.networks.files import sha256
from edgeface.provision import boot


def check_config(config: Config, root: Path) -> None:
    if speaker := config.settings.speaker:
        from edgeface.voice.clips import load_clips

        load_clips(speaker.clips)
    if not config.settings.lock.is_smart:
        relay = config.settings.lock.relay()
        boot.check_pin(relay)
        _write_boot_settings(relay, root)
    if not config.settings.can_prompt:
        print(f"{NO_WAY_TO_PROMPT} {PROMPT_REMEDY}")


def fetch_networks(config: Config, root: Path) -> None:
    """Root reads them, from EDGEFACE_MODELS or the hub, and the service's user writes them."""
    from edgeface.networks.downloads import fetch_defaults

    paths = _paths(config, root)
    folder = paths.networks
    kept = {sha256(file) for file in folder.glob("*.onnx") if file.is_file()}
    if not (missing := [network for network in DEFAULTS if network.sha256 not in kept]):
        return
    print("Fetching the face networks", flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["XDG_CACHE_HOME"] = scratch
        fetch_defaults(Path(scratch))
        contents = {network.file: Path(scratch, network.file).read_bytes() for network in missing}
    paths.act_as_owner()
    for name, content in contents.items():
        write_private(private_folder(folder) / name, content)


def compile_kernels(config: Config, root: Path) -> None:
    """Compile now, so that the first enrolment does not wait. A door that has a model compiles when
    it starts instead, because a small Pi has no memory to do it beside the old release."""
    if (paths := _paths(config, root)).model.exists():
        return
    print("Compiling for this processor, which takes some minutes", flush=True)
    paths.act_as_owner()
    import numpy as np

    from edgeface.door.pipeline import Pipeline
    from edgeface.recognition.prior import prior_projection
    from edgeface.recognition.templates import PersonTemplates, door_model

    nobody = PersonTemplates(np.eye(1, len(prior_projection().weights)), None, None)
    model = door_model({"nobody": nobody})
    Pipeline(model, None, config.settings.recognition, lambda name: None, live=False).close()


def _paths(config: Config, root: Path) -> Paths:
    return config.file.paths(default_state=root / SYSTEM_STATE.relative_to("/"))


def _write_boot_settings(relay: Relay, root: Path) -> None:
    config_txt = root / boot.CONFIG_TXT
    if not config_txt.exists():
        print(f"There is no {config_txt}. See to it that GPIO {relay.pin} is locked during boot.")
        return
    before = boot.read_config_txt(root)
    after = boot.with_boot_lines(before, relay)
    if not boot.sets_locked_level(after, relay):
        raise InputError(f"A later gpio= line in {config_txt} sets GPIO {relay.pin}. Remove it.")
    if after == before:
        return
    backup = config_txt.with_name("config.before-edgeface.txt")
    if not backup.exists():
        shutil.copy(config_txt, backup)
    write_private(config_txt, after.encode("latin-1"))
    shutil.copymode(backup, config_txt)
    print(f"{config_txt} has changed. Reboot before you rely on the lock.")


if __name__ == "__main__":
    step, config_path, root_path = sys.argv[1:]
    try:
        steps = {"config": check_config, "networks": fetch_networks, "kernels": compile_kernels}
        steps[step](load_config(Path(config_path)), Path(root_path))
    except EdgefaceError as error:
        print(f"install.sh: {error}", file=sys.stderr)
        sys.exit(error.exit_status)
