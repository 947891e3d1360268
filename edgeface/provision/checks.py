"""The checks of `edgeface doctor` and of the door's site. None of them can unlock."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import numpy as np

from edgeface.cameras.camera import KEY_FRAME_SECONDS, OPEN_SECONDS
from edgeface.common.arrays import Array
from edgeface.common.text import counted
from edgeface.config.schema import NO_WAY_TO_PROMPT, PROMPT_REMEDY
from edgeface.config.settings import Config
from edgeface.control.client import DaemonClient
from edgeface.control.status import FaceBox, Status
from edgeface.door.drivers import Drivers
from edgeface.locks.direct import CONNECT_SECONDS, SWITCH_SECONDS
from edgeface.locks.fittings import open_lamp, open_panel
from edgeface.networks.catalogue import DEFAULTS
from edgeface.networks.files import find, search_folders
from edgeface.notify.sending import describe_failures, send_test
from edgeface.notify.services import all_services
from edgeface.provision import boot, machine
from edgeface.provision.findings import Finding, Grade, NotOkError, run_check, skipped
from edgeface.service.serve import choose_sources

if TYPE_CHECKING:
    from edgeface.model.model import Model

SETTLE_SECONDS = 1.5  # for the automatic exposure
PATIENCE_SECONDS = 10  # a daemon that is compiling answers late
DARKEST = 20  # grey levels

NETWORK_STAGES = ("verifier", "liveness network")  # on a thread of their own
SLOWEST_FRAME_MILLISECONDS = 500  # a face is followed at two frames a second
SLOWEST_NETWORKS_MILLISECONDS = 3000  # an opening takes two rounds, while somebody stands waiting

GET_NETWORKS = "`sudo deploy/install.sh` fetches the usual ones; offline, add `--networks FOLDER`."


class Checkup:
    """While the daemon runs, it holds the camera and the pins, and is asked about them.

    Otherwise they are tried directly, if this process `has_devices`.
    """

    def __init__(
        self,
        config: Config,
        drivers: Drivers | None = None,
        has_devices: bool = True,
        root: Path = Path("/"),
    ) -> None:
        self.picture: Array | None = None
        self.faces: Sequence[FaceBox] | None = None
        """The faces that the daemon sees in the picture."""

        self._config, self._settings = config, config.settings
        self._drivers, self._has_devices, self._root = drivers or Drivers(), has_devices, root
        self._client = DaemonClient(config.paths.socket, PATIENCE_SECONDS)
        self._model: Model | None = None
        self._chip_label: str | None = None

    def findings(self) -> Iterator[Finding]:
        lock = self._settings.lock
        may_notify = self._settings.notify.urls or self._config.paths.notify.exists()
        checks: dict[str, Callable[[], str]] = {
            "service": self._check_service,
            "camera": self._check_camera,
            "scene": self._check_scene,
            **({"lamp": self._check_lamp} if self._settings.lamp else {}),
            **({"lock": self._check_smart_lock} if lock.is_smart else {"pin": self._check_pin}),
            **({"speaker": self._check_speaker} if self._settings.speaker else {}),
            "prompts": self._check_prompts,
            **({"notify": self._check_notifications} if may_notify else {}),
            "boot": lambda: machine.check_boot(self._root, lock, self._chip_label),
            "watchdog": lambda: machine.check_watchdog(self._root),
            "clock": lambda: machine.check_clock(self._settings.trust_clock),
            "model": self._check_model,
            "speed": self._check_speed,
        }
        return (run_check(name, check) for name, check in checks.items())

    @cached_property
    def _daemon(self) -> Status | None:
        return self._client.status_if_running()

    def _check_service(self) -> str:
        if not (daemon := self._daemon):
            raise NotOkError(
                "It is not running.",
                "Start it with `sudo systemctl start edgeface`; if it stops again, "
                "`journalctl -u edgeface` says why.",
            )
        if daemon.simulated:
            raise NotOkError("The daemon drives no lock.", "Start it without --simulate.")
        if problem := daemon.rules_problem or daemon.log_problem:
            raise NotOkError(problem)
        if daemon.suspended:
            until = f" until {daemon.suspended_until}" if daemon.suspended_until else ""
            raise NotOkError(
                f"Face entry is suspended{until}.", "`sudo edgeface suspend --undo` ends it."
            )
        if daemon.config_digest != self._config.file.digest():
            raise NotOkError(
                "The config has changed since the service started.",
                "Run `sudo systemctl restart edgeface`.",
                Grade.WARN,
            )
        return "running"

    def _check_camera(self) -> str:
        name, picture = self._daemon_picture(self._daemon) if self._daemon else self._own_picture()
        self.picture = picture
        if np.percentile(picture, 95) < DARKEST and not self._settings.lamp:
            raise NotOkError(
                f"The picture from {name} is almost black.",
                "Uncover the lens, light the porch, or fit a lamp: see docs/reference/hardware.md.",
            )
        return f"{name} gives pictures"

    def _check_scene(self) -> str:
        if self.picture is None:
            raise skipped("it needs a picture")
        if self._daemon:
            advice = self._client.try_part("scene")
        else:
            from edgeface.door.scenes import picture_advice

            advice = picture_advice(self.picture, self._settings)
        if advice:
            raise NotOkError(advice, grade=Grade.WARN)
        return "the door can tell a visitor from a screen without asking them to turn"

    def _check_lamp(self) -> str:
        assert self._settings.lamp
        if self.picture is None:
            raise skipped("it needs a picture")
        if trouble := self._client.try_part("lamp") if self._daemon else self._try_own_lamp():
            raise NotOkError(
                trouble,
                "In daylight, or with nothing near to light, that is to be expected: try again "
                "with someone standing still at the door. If it did not flash, check its wires.",
                Grade.WARN,
            )
        return f"GPIO {self._settings.lamp.pin}; the camera saw it flash"

    def _try_own_lamp(self) -> str | None:
        from edgeface.door.lamp import Lamp
        from edgeface.door.lamp_check import lamp_trouble

        [source] = choose_sources(self._config, [])
        with ExitStack() as held:
            switch = open_lamp(self._config, self._drivers.chip, held)
            feed = held.enter_context(closing(self._drivers.feed(source, self._settings.camera)))
            lamp = held.enter_context(closing(Lamp(switch, feed.now, lambda event: None)))
            if feed.live:
                lamp.start()
            return lamp_trouble(lamp, feed)

    def _check_pin(self) -> str:
        lock, daemon = self._settings.lock, self._daemon
        relay = lock.relay()
        boot.check_pin(relay)
        if daemon and daemon.gpio_chip:
            self._chip_label = daemon.gpio_chip
            return f"GPIO {relay.pin} of {daemon.gpio_chip}, {lock.polarity}; the service holds it"
        self._require_devices()
        from edgeface.locks.gpio import GpioRelay

        chip = self._drivers.chip(relay.chip)
        self._chip_label = chip.label
        GpioRelay(chip, relay).close()
        return f"GPIO {relay.pin} of {chip.label}, {lock.polarity}; set to locked{self._switches()}"

    def _check_smart_lock(self) -> str:
        lock, daemon = self._settings.lock, self._daemon
        if daemon and not daemon.simulated:
            if daemon.lock_problem:
                raise NotOkError(daemon.lock_problem)
            is_connected, found = daemon.mqtt == "connected", "the service holds it"
        else:
            self._require_devices()
            if (mqtt := self._settings.mqtt) and mqtt.username and not mqtt.password_file:
                raise skipped("it needs the service, which alone has the broker's password")
            from edgeface.config.broker import device_id
            from edgeface.locks.mqtt import MqttLink

            with closing(MqttLink(self._config, device_id(self._config))) as link:
                is_connected = link.await_connection(CONNECT_SECONDS)
            found = f"its broker answers{self._switches()}"
        if not is_connected:
            raise NotOkError("The lock's broker does not answer.", "Check [mqtt] in the config.")
        if lock.kind == "mqtt" and not lock.state_topic:
            raise NotOkError(
                "The lock reports no state, so a jam or a lost command goes unnoticed.",
                "Set lock.state_topic: see docs/reference/smart-locks.md.",
                Grade.WARN,
            )
        if daemon and not daemon.simulated and not daemon.lock_has_reported:
            raise NotOkError(
                "The lock has not reported its state since the service started.",
                "Turn it by hand; if this stays, check its topics, or the blueprint.",
                Grade.WARN,
            )
        return f"{lock.topic or 'through Home Assistant'}; {found}"

    def _check_speaker(self) -> str:
        from edgeface.voice.clips import load_clips
        from edgeface.voice.phrases import TEST, WORDS
        from edgeface.voice.speaker import Speaker

        settings = self._settings.speaker
        assert settings
        notice = load_clips(settings.clips).notice
        if self._daemon:
            problem = self._client.try_part("speaker")
        else:
            self._require_devices()
            with closing(Speaker(settings)) as speaker:
                problem = speaker.test()
        if problem:
            raise NotOkError(problem)
        if not settings.volume_now():
            raise NotOkError("Its volume is 0 at this time of day.", grade=Grade.WARN)
        if notice:
            raise NotOkError(notice, "docs/reference/voice.md says what each is for.", Grade.WARN)
        return f'played "{WORDS[TEST]}" on {settings.device} (see docs/reference/voice.md)'

    def _check_prompts(self) -> str:
        pin, daemon = self._settings.lock.indicator_pin, self._daemon
        if not self._settings.can_prompt:
            raise NotOkError(NO_WAY_TO_PROMPT, PROMPT_REMEDY, Grade.WARN)
        if self._settings.mqtt and daemon and daemon.mqtt != "connected":
            raise NotOkError(f"MQTT: {daemon.mqtt}.", "Check [mqtt] in the config.", Grade.WARN)
        ways = {
            "spoken": self._settings.speaker,
            f"on the indicator at GPIO {pin}": pin is not None,
            "over MQTT": self._settings.mqtt,
        }
        return ", ".join(way for way, is_fitted in ways.items() if is_fitted)

    def _check_notifications(self) -> str:
        if not (services := all_services(self._config)):
            raise skipped("none are set up; `edgeface notify` says how")
        if failures := describe_failures(send_test(self._config, services)):
            raise NotOkError(failures, "Check the network and that address.", Grade.WARN)
        if self._settings.notify.pictures and not self._settings.audit.snapshots:
            raise NotOkError(
                "Messages have no pictures, because snapshots are off.",
                "Set audit.snapshots = true.",
                Grade.WARN,
            )
        return f"sent a test to {', '.join(service.label for service in services)}"

    def _check_model(self) -> str:
        path, daemon = self._config.paths.model, self._daemon
        if not path.exists():
            remedy = "Run `sudo edgeface enrol NAME`, or send a model with `edgeface deploy`."
            if not all(find(network, search_folders(path.parent)) for network in DEFAULTS):
                remedy += f" This door lacks its networks too: {GET_NETWORKS}"
            raise NotOkError(f"Nobody is enrolled: there is no model at {path}.", remedy)
        if daemon and daemon.model_problem:
            raise NotOkError(daemon.model_problem)
        if daemon:  # which has checked it, and its networks
            # A model's file ends with its checksum.
            checksum, names = daemon.model_checksum, daemon.people
            if not (checksum and path.read_bytes().endswith(checksum.encode())):
                raise NotOkError(
                    f"The service has not loaded {path} yet.",
                    "Wait some minutes, or run `sudo systemctl restart edgeface`.",
                )
        else:
            model = self._load_model(path)
            checksum, names = model.checksum, model.names
        return f"{checksum[:12]}, {counted(len(names), 'person', 'people')}"

    def _load_model(self, path: Path) -> "Model":
        from edgeface.model.artifact import load_for_door

        model = load_for_door(path)
        for network in model.networks:
            if not find(network, search_folders(path.parent)):
                raise NotOkError(
                    f"The model's network {network.file} is missing.",
                    f"Deploy the model again. {GET_NETWORKS}",
                )
        self._model = model
        return model

    def _check_speed(self) -> str:
        if self._daemon and self._daemon.model_checksum:
            return rate_speed(self._client.speed())
        if not self._model:
            raise skipped("it needs a model")
        from edgeface.door.speed import measure

        return rate_speed(measure(self._model, self._config.paths.model.parent))

    def _switches(self) -> str:
        lock = self._settings.lock
        with ExitStack() as held:
            panel = open_panel(self._config, self._drivers.chip, held)
            time.sleep(SWITCH_SECONDS)
            switches = panel.read()
        for button, pin, is_pressed in (
            ("exit", lock.exit_button_pin, switches.exit_pressed),
            ("request", lock.request_button_pin, switches.request_pressed),
        ):
            if is_pressed:
                raise NotOkError(
                    f"The {button} button on GPIO {pin} reads as pressed.",
                    "Use its normally open contacts, and check the wire for a short.",
                )
        door = {True: "; the door is open", False: "; the door is shut", None: ""}
        return door[switches.door_open]

    def _daemon_picture(self, daemon: Status) -> tuple[str, Array]:
        if daemon.camera_problem:
            raise _no_picture(daemon.camera, daemon.camera_problem)
        live = self._client.picture()
        self.faces = live.faces
        picture = cv2.imdecode(np.frombuffer(live.jpeg, np.uint8), cv2.IMREAD_COLOR)
        assert picture is not None
        return f"{daemon.camera}, at {daemon.frame_rate:g} frames a second,", picture

    def _own_picture(self) -> tuple[str, Array]:
        self._require_devices()
        [source] = choose_sources(self._config, [])
        picture, settled = None, None
        with closing(self._drivers.feed(source, self._settings.camera)) as feed:
            for t, frame in feed:
                if frame is not None:
                    picture, settled = frame, settled or t + SETTLE_SECONDS
                if feed.trouble or t > (settled or OPEN_SECONDS + KEY_FRAME_SECONDS):
                    break
            if picture is None or feed.trouble:
                raise _no_picture(feed.name, feed.trouble or "it sends no frames")
        return feed.name, picture

    def _require_devices(self) -> None:
        if not self._has_devices:
            raise skipped("it needs the service, or `sudo edgeface doctor` at the door")


def rate_speed(stages: dict[str, float]) -> str:
    """`stages` are in milliseconds. Apart from the networks, a frame runs at most one in full."""
    found = ", ".join(f"{stage} {round(spent, 1):g} ms" for stage, spent in stages.items())
    networks = sum(spent for stage, spent in stages.items() if stage in NETWORK_STAGES)
    frame = max(spent for stage, spent in stages.items() if stage not in NETWORK_STAGES)
    if frame > SLOWEST_FRAME_MILLISECONDS or networks > SLOWEST_NETWORKS_MILLISECONDS:
        raise NotOkError(
            f"Too slow to open the door: {found}.",
            "Look for other busy programs (`top`), and for a weak power supply or heat "
            "(`vcgencmd get_throttled` should say 0x0).",
        )
    return found


def _no_picture(camera: str | None, trouble: str) -> NotOkError:
    return NotOkError(
        f"No picture from {camera}: {trouble}.", "Check the cable, and camera.source in the config."
    )
