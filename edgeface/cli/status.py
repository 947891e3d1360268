"""`status`: what the running daemon says about itself."""

from edgeface.cli.door_options import ConfigOption, JsonOption
from edgeface.common.text import counted, describe_event, printable
from edgeface.config.file import read_config_file
from edgeface.control.status import Status


def status(config: ConfigOption = None, as_json: JsonOption = False) -> None:
    """Show the state of the camera, the lock and the model."""
    import json
    from dataclasses import asdict

    from edgeface.control.client import DaemonClient

    file, state = read_config_file(config), None
    try:
        state = DaemonClient(file.paths().socket).status()
    finally:
        # Checking the config is the slowest step. Skip it if the daemon is running with this same
        # config.
        if file.tables and (not state or state.config_digest != file.digest()):
            from edgeface.config.settings import load_config

            load_config(config)
    if as_json:
        print(json.dumps(asdict(state)))
        return
    for label, text in [*_describe(state).items(), *(("Notice", each) for each in state.notices)]:
        if text:
            print(f"{label:<12}{printable(text)}")


def _describe(state: Status) -> dict[str, str | None]:
    camera = state.camera_problem or f"{state.frame_rate:g} frames a second"
    lock = state.lock_in_words
    checksum, people = state.model_checksum, counted(len(state.people), "person", "people")
    moved = "changed: residents are asked to turn their head until the new view is learned"
    until = f" until {state.suspended_until}" if state.suspended_until else ""
    suspended = f"suspended{until}; `edgeface suspend --undo` resumes it"
    return {
        "Camera": f"{state.camera}: {camera}" if state.camera else "starting",
        "Scene": moved if state.scene_changed else None,
        "Lock": f"{lock} (simulated)" if state.simulated else lock,
        "Alarm": state.lock_problem,
        "Door": {True: "open", False: "shut", None: None}[state.door_open],
        "Model": f"{state.model}: {people}, checksum {checksum[:12]}" if checksum else "none",
        "Not loaded": state.model_problem,
        "Face entry": suspended if state.suspended else None,
        "People": state.rules_problem,
        "Audit log": state.log_problem,
        "MQTT": state.mqtt,
        "Notify": state.notify_problem,
        "Prompts": None
        if state.can_prompt
        else "unseen: there is no working speaker, no indicator and no MQTT",
        "Last event": _describe_last_event(state),
    }


def _describe_last_event(state: Status) -> str | None:
    import time

    if not (last := state.last_event):
        return None
    when = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(last.time))
    what = describe_event(last.event, last.person, last.reason, last.resembled, last.detail)
    return f"{when}  {what}"
