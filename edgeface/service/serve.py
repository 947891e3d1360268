"""`edgeface run`: the daemon, joined to its lock, signals, log, socket and broker."""

import fcntl
import logging
import os
import signal
from contextlib import ExitStack, closing
from typing import TYPE_CHECKING

from edgeface.audit.recorder import Recorder
from edgeface.audit.reports import Listener, Outbox, Report
from edgeface.cameras.feed import open_feed
from edgeface.cameras.source import Source, is_file, parse_source
from edgeface.common.heap import share_one_heap
from edgeface.common.text import printable
from edgeface.config.file import Paths
from edgeface.config.schema import NO_WAY_TO_PROMPT, PROMPT_REMEDY
from edgeface.config.settings import Config
from edgeface.control.client import RULES_VALID_SECONDS
from edgeface.control.server import ControlServer
from edgeface.door.daemon import Daemon
from edgeface.door.drivers import Drivers
from edgeface.door.health import notify
from edgeface.errors import EdgefaceError, InputError
from edgeface.locks.fittings import open_fittings
from edgeface.notify.notifier import Notifier
from edgeface.people.admission import Admission
from edgeface.service.requests import Requests
from edgeface.store.database import read

if TYPE_CHECKING:
    from edgeface.home_assistant.bridge import Bridge

log = logging.getLogger(__name__)

COLD_START_SECONDS = 900  # compiling every kernel on the slowest Pi


def serve(
    config: Config,
    sources: list[Source],
    output: Listener,
    *,
    simulate: bool,
    realtime: bool,
    wait_for_model: bool,
    drivers: Drivers | None = None,
) -> None:
    """With `wait_for_model`, a live source runs on without a usable model until one arrives."""
    notify(f"EXTEND_TIMEOUT_USEC={COLD_START_SECONDS * 1_000_000}")
    share_one_heap()
    settings, paths, drivers = config.settings, config.paths, drivers or Drivers()
    realtime = realtime or not simulate  # a real lock knows only real time
    only_files = sources[-1].kind == "file"
    live = realtime or not only_files
    if not simulate:
        _check_real_run(config, sources)
    with ExitStack() as held:
        in_charge = live and _claim_state(paths, held)
        if not in_charge and not (simulate and only_files):
            raise EdgefaceError(
                f"Another edgeface daemon is using {paths.state}. Stop it first "
                "(`sudo systemctl stop edgeface`), or give this one a state_folder of its own. "
                "A video file can be played beside it, with --simulate."
            )
        device_id = _claim_device_id(config, simulate, held)
        fittings = None if simulate else open_fittings(config, drivers.chip, device_id, held)
        admission = Admission(config.file.paths(), settings.trust_clock)
        daemon = Daemon(settings, paths.model, fittings, admission, paths.state, drivers)
        recorder = Recorder(paths, settings.audit, admission.id_of)
        bridge = _make_bridge(config, device_id, daemon, admission)
        listeners = {"output": output, "audit log": recorder, "MQTT": bridge}
        if live:
            listeners["settings"] = OverrideWatcher(config, daemon, recorder)
            listeners["rules"] = RulesWatcher(admission)
        if in_charge and settings.mqtt:
            from edgeface.service.relay import RestrictionRelay

            listeners["other doors"] = RestrictionRelay(config, admission)
        admission.refresh()
        notifier = None
        if in_charge and not only_files:  # before the log's outbox, so that it is closed after it
            notifier = _make_notifier(config, sources[-1], simulate, admission)
            recorder.on_row = held.enter_context(closing(notifier)).hear
            notifier.start()
        for name, listener in listeners.items():
            if listener:
                outbox = held.enter_context(closing(Outbox(name, listener, patient=not live)))
                daemon.listeners.append(outbox.put)
        requests = Requests(config, daemon, admission, recorder, bridge, notifier)
        if in_charge and _open_socket(paths, requests, held):
            admission.valid_seconds = RULES_VALID_SECONDS
        signal.signal(signal.SIGTERM, lambda *_: daemon.stop())
        signal.signal(signal.SIGHUP, lambda *_: daemon.models.request())
        held.callback(notify, "STOPPING=1")
        for source in sources:
            daemon.watch(source, realtime, wait_for_model)


def choose_sources(config: Config, given: list[str]) -> list[Source]:
    """`--source`, else the config's camera. Every file is tried before the first is played."""
    configured = config.settings.camera.source
    if not given and configured and is_file(file := config.file.resolve(configured)):
        configured = str(file)
    sources = [parse_source(text) for text in given] or [parse_source(configured)]
    for source in sources[:-1]:
        if source.kind != "file":
            raise InputError(f"{source.name} is a camera and never ends, so it must come last.")
    for source in sources:
        if source.kind == "file":
            open_feed(source, config.settings.camera).close()
    return sources


class RulesWatcher(Listener):
    """Keeps the daemon's copy of the rules fresh, so that no visitor waits for it to be read."""

    def __init__(self, admission: Admission) -> None:
        self._admission = admission

    def deliver(self, report: Report) -> None:
        pass

    def tend(self) -> None:
        self._admission.refresh()


class OverrideWatcher(Listener):
    """Passes on the settings that are changed from a phone."""

    def __init__(self, config: Config, daemon: Daemon, recorder: Recorder) -> None:
        self._config, self._daemon, self._recorder = config, daemon, recorder
        self._seen: bytes | None = None

    def deliver(self, report: Report) -> None:
        pass

    def tend(self) -> None:
        path = self._config.paths.overrides
        content = path.read_bytes() if path.exists() else b""
        if content != self._seen:
            self._seen, settings = content, self._config.current().settings
            self._daemon.adjust(settings)
            self._recorder.settings = settings.audit


def _check_real_run(config: Config, sources: list[Source]) -> None:
    if sources[0].kind == "file" and not config.settings.lock.allow_file_source:
        raise InputError(
            f"{sources[0].name} is a file, and a recording must not open a real door. Use "
            "--simulate, or set lock.allow_file_source = true to test the wiring."
        )
    if not config.settings.can_prompt:
        log.warning("%s %s", NO_WAY_TO_PROMPT, PROMPT_REMEDY)


def _claim_state(paths: Paths, held: ExitStack) -> bool:
    """False if the folder has another daemon. The claim ends with the process, however it ends."""
    try:
        paths.state.mkdir(mode=0o700, parents=True, exist_ok=True)
        claim = os.open(paths.state / "control.lock", os.O_CREAT | os.O_RDONLY, 0o600)
        held.callback(os.close, claim)
        fcntl.flock(claim, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    except OSError as error:  # a full or read-only disk must not keep the door from starting
        log.error("cannot claim %s: %s", paths.state, error)
    return True


def _open_socket(paths: Paths, requests: Requests, held: ExitStack) -> bool:
    try:
        held.enter_context(closing(ControlServer(paths.socket, requests.answer)))
    except OSError as error:
        log.error("`edgeface status` cannot reach this daemon on %s: %s", paths.socket, error)
        return False
    return True


def _claim_device_id(config: Config, simulate: bool, held: ExitStack) -> str:
    if not config.settings.mqtt:
        return ""
    from edgeface.config.broker import claim_device_id  # only MQTT needs paho

    return claim_device_id(config, simulate, held)


def _make_notifier(
    config: Config, camera: Source, simulate: bool, admission: Admission
) -> Notifier:
    return Notifier(
        config,
        printable(camera.name),
        simulate,
        read_household=lambda: read(config.file.paths()).household,
        names_in_model=lambda: {each.id: name for name, each in admission.residents.items()},
    )


def _make_bridge(
    config: Config, device_id: str, daemon: Daemon, admission: Admission
) -> "Bridge | None":
    if not config.settings.mqtt:
        return None
    from edgeface.home_assistant.bridge import Bridge

    return Bridge(config, device_id, daemon, admission)
