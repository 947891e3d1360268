"""What the daemon answers on its socket."""

from collections.abc import Generator
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from edgeface.audit.recorder import Recorder
from edgeface.config.settings import Config
from edgeface.control.channel import Channel, Message, pack
from edgeface.control.server import Reply
from edgeface.control.unlocking import UnlockRequest
from edgeface.door.daemon import Daemon
from edgeface.enrolment.camera import EnrolmentCamera
from edgeface.errors import InputError
from edgeface.events import Cause
from edgeface.notify.notifier import Notifier
from edgeface.people import face_jobs
from edgeface.people.admission import Admission
from edgeface.service.live_view import LiveView
from edgeface.service.unlocking import PhoneUnlocker
from edgeface.store import suspension

if TYPE_CHECKING:
    from edgeface.home_assistant.bridge import Bridge


class Requests:
    """Each request runs on a thread of its own. Only `unlock` can open the door."""

    def __init__(
        self,
        config: Config,
        daemon: Daemon,
        admission: Admission,
        recorder: Recorder,
        bridge: "Bridge | None",
        notifier: Notifier | None = None,
    ) -> None:
        self._daemon, self._admission = daemon, admission
        self._recorder, self._bridge = recorder, bridge
        self._config, self._notifier = config, notifier
        self._view = LiveView(daemon)
        self._unlocker = PhoneUnlocker(daemon, admission, config.settings.web.allow_unlock)

    def answer(self, request: Message) -> Generator[Reply]:
        match request:
            case {"command": "status"}:
                yield self._status()
            case {"command": "lock"}:
                self._daemon.lock(Cause.COMMAND, wait=True)
                yield {"simulated": self._daemon.simulated}
            case {
                "command": "unlock",
                "phone": str(phone),
                "person_id": str() | None as person_id,
                "is_owner": bool(is_owner),
                "sent_at": float(sent_at),
            }:
                asked = UnlockRequest(phone, person_id, is_owner, sent_at)
                yield self._unlocker.unlock(asked)._asdict()
            case {"command": "picture"}:
                said = asdict(self._view.picture(whole=bool(request.get("whole"))))
                yield said, said.pop("jpeg")
            case {"command": "reload"}:
                self._daemon.models.request().result()
                yield self._status()
            case {"command": "try_model", "path": str(path)}:
                if self._admission.is_own(self._daemon.models.path):
                    self._daemon.models.try_model(Path(path))
                yield {}
            case {"command": "refresh_rules"}:
                self._admission.refresh()
                yield {}
            case {"command": "speed"} if model := self._daemon.models.model:
                from edgeface.door.speed import measure

                yield {"stages": measure(model, self._daemon.models.path.parent)}
            case {"command": "try_part", "part": str(part)}:
                yield {"trouble": self._daemon.try_part(part)}
            case {"command": "confirm_scene"}:
                self._daemon.confirm_scene()
                yield {}
            case {"command": "job", "name": str()}:
                yield partial(self._run_job, request)
            case _:
                raise InputError(
                    "The daemon does not know this request. After an upgrade, restart it."
                )

    def _run_job(self, request: Message, channel: Channel) -> None:
        """If the caller has gone, sending the next step fails, which cancels the job."""
        camera = EnrolmentCamera(self._daemon.lend_frames, self._daemon.prompt)
        result = face_jobs.perform(
            request, self._config, camera, lambda step: channel.send({"step": step})
        )
        channel.send({}, pack(result))

    def _status(self) -> Message:
        end = suspension.ends_at(self._config.paths)
        status = replace(
            self._daemon.status(),
            phones_may_unlock=self._unlocker.is_allowed,
            suspended_until=f"{end:%Y-%m-%d %H:%M}" if end else None,
            rules_problem=self._admission.problem(),
            log_problem=self._recorder.problem,
            notify_problem=self._notifier.problem if self._notifier else None,
            config_digest=self._config.file.digest(),
            mqtt=self._bridge.state if self._bridge else None,
        )
        return asdict(status)
