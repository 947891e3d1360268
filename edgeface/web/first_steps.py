"""The list of first steps on a new door's Home, and which of them are done.

The list exists only while `web/first-steps.json` says so. The file is made when the site starts on
a door that has never known anybody, so a door that is upgraded gets no list.
"""

from contextlib import suppress
from enum import StrEnum, auto
from typing import Literal

from pydantic import BaseModel, ValidationError

from edgeface.audit.search import Search
from edgeface.audit.visits import RECENT_ROWS
from edgeface.common.files import locked, write_private
from edgeface.errors import EdgefaceError
from edgeface.events import Cause, Kind
from edgeface.notify.services import all_services
from edgeface.people.owner import Owner
from edgeface.web.phones import web_folder


class FirstStep(StrEnum):
    AIM = auto()
    PERSON = auto()
    VISIT = auto()
    LOCK = auto()
    LAMP = auto()
    SPEAKER = auto()
    NOTIFICATIONS = auto()
    BACKUP = auto()


class _FirstStepsFile(BaseModel):
    version: Literal[1] = 1
    done: set[FirstStep] = set()
    is_shown: bool = True


class FirstSteps:
    def __init__(self, owner: Owner) -> None:
        self._owner, self._paths = owner, owner.config.paths
        self._file = self._paths.state / "web" / "first-steps.json"

    @property
    def is_shown(self) -> bool:
        return self._read().is_shown

    def begin_if_door_is_new(self) -> None:
        paths = self._paths
        if any(path.exists() for path in (self._file, paths.model, paths.previous_model)):
            return
        with suppress(EdgefaceError, OSError):  # the site must start even on a damaged card
            if not Search(paths.audit_log, events=[Kind.GRANTED, Kind.DENIED]).newest(1):
                with locked(web_folder(paths)):
                    write_private(self._file, _FirstStepsFile().model_dump_json().encode())

    def checklist(self) -> dict[FirstStep, bool]:
        """Whether each step is done. It is empty once all are done, or the list has been hidden."""
        if not (progress := self._read()).is_shown:
            return {}
        done = progress.done
        with suppress(EdgefaceError):  # Home says what is damaged
            done = done | self._done_elsewhere()
        settings = self._owner.config.settings
        is_fitted = {FirstStep.LAMP: settings.lamp, FirstStep.SPEAKER: settings.speaker}
        steps = {step: step in done for step in FirstStep if is_fitted.get(step, True)}
        is_finished = all(steps.values())
        if is_finished or done != progress.done:
            self._update(done, is_shown=not is_finished)
        return {} if is_finished else steps

    def tick(self, step: FirstStep) -> None:
        self._update({step})

    def hide(self) -> None:
        self._update(set(), is_shown=False)

    def _done_elsewhere(self) -> set[FirstStep]:
        """The steps that the door's own files show to be done, from a phone or a terminal."""
        done = {FirstStep.NOTIFICATIONS} if all_services(self._owner.config) else set()
        if not any(person.in_model for person in self._owner.people()):
            return done
        done.add(FirstStep.PERSON)
        log = self._paths.audit_log
        newest = next((row.id for row in Search(log).newest(1)), None) or 0
        rows = Search(log, events=[Kind.GRANTED, Kind.CHANGED])
        for row in rows.following(newest - RECENT_ROWS, RECENT_ROWS):
            if row.reason == Cause.RECOGNISED:
                done.add(FirstStep.VISIT)
            elif row.reason == "backed_up":
                done.add(FirstStep.BACKUP)
            elif row.reason == "enrolled":  # an earlier backup lacks this person
                done.discard(FirstStep.BACKUP)
        return done

    def _update(self, done: set[FirstStep], is_shown: bool = True) -> None:
        with suppress(OSError), locked(web_folder(self._paths)):  # a full card only loses a tick
            if (progress := self._read()).is_shown:
                progress = _FirstStepsFile(done=progress.done | done, is_shown=is_shown)
                write_private(self._file, progress.model_dump_json().encode())

    def _read(self) -> _FirstStepsFile:
        with suppress(OSError, ValidationError):
            return _FirstStepsFile.model_validate_json(self._file.read_bytes())
        return _FirstStepsFile(is_shown=False)
