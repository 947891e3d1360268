"""Everything that an owner can see and do. The command line, the site and Home Assistant call it.

Reading, revoking and scheduling load neither NumPy nor OpenCV. Each change leaves a row in the
audit log, which says who made it.
"""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import date, datetime
from functools import cached_property, partial
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from edgeface.audit import export, visits
from edgeface.audit import store as audit
from edgeface.audit.names import Names
from edgeface.audit.snapshots import Snapshots
from edgeface.audit.visits import LoggedVisit, VisitFilter, VisitPage
from edgeface.common.names import check_name, near_names
from edgeface.common.progress import Progress, silent
from edgeface.config.checked import CheckedConfig
from edgeface.control import jobs
from edgeface.control.channel import Message
from edgeface.control.client import DaemonClient, NotRunningError
from edgeface.control.jobs import Job, JobStatus, JobStep
from edgeface.control.status import Status
from edgeface.enrolment.outcome import Enrolled, PhotoVerdict, RefusedFacesError
from edgeface.errors import EdgefaceError
from edgeface.people.directory import Directory
from edgeface.people.person import Person, Photo
from edgeface.rules import decisions
from edgeface.rules.decisions import COMMAND_LINE
from edgeface.rules.history import Change, ChangeKind, History, new_id
from edgeface.rules.household import Household, Record
from edgeface.rules.schedule import Schedule
from edgeface.store import learned, opening, peers, suspension
from edgeface.store.database import read, transaction

if TYPE_CHECKING:
    from edgeface.config.settings import Config
    from edgeface.enrolment.camera import FeedOpener

CONFIRMATION_SECONDS, POLL_SECONDS = 1.5, 0.02


class Owner:
    """Cheap to make: use one for a command or a request. `by` names whoever acts."""

    def __init__(self, config: Config | CheckedConfig, by: str = COMMAND_LINE) -> None:
        self.by, self._given = by, config
        self.paths = config.file.paths()
        self._daemon = DaemonClient(self.paths.socket)
        self.job_id = jobs.new_job_id()
        """The id of the job that this owner is running, or will run next."""

    @cached_property
    def config(self) -> Config:
        return self._given.load() if isinstance(self._given, CheckedConfig) else self._given

    # Seeing

    def status(self) -> Status | None:
        """None if no daemon is running."""
        return self._daemon.status_if_running()

    def reach(self) -> str:
        """A sentence on whether a running door has the latest change. It warns someone who ran the
        command on a workstation, where it has no effect on the door."""
        try:
            problem = self._daemon.status().rules_problem
        except NotRunningError:
            return (
                f"Saved in {self.paths.state}, for a daemon on this machine; none is running now."
            )
        except EdgefaceError as error:
            return f"Saved in {self.paths.state}. {error}"
        return "The running door has it" + (f", but {problem.rstrip('.')}." if problem else ".")

    def is_suspended(self) -> bool:
        return bool(suspension.suspended_by(self.paths))

    def suspended_until(self) -> datetime | None:
        return suspension.ends_at(self.paths)

    def is_behind(self) -> bool:
        """Whether the next call must first import new files, which may load NumPy."""
        return opening.is_behind(self.paths, read(self.paths))

    def people(self) -> list[Person]:
        directory = self._directory()
        if not self._other_model:
            opening.check_model_file(self.paths, directory.contents)
        return directory.everyone()

    def person(self, name: str, new: bool = False) -> Person:
        """With `new`, a name that nobody has gives a person with no id."""
        directory = self._directory()
        if new and not directory.household.named(name):
            return Person("", check_name(name))
        return directory.describe(directory.find(name))

    def person_with_id(self, person: str) -> Person | None:
        directory = self._directory()
        record = directory.household.by_id.get(person)
        return directory.describe(record) if record else None

    def similar_names(self, name: str) -> list[str]:
        """The names in the household that differ from this one only by accents or punctuation."""
        return near_names(name, (r.name for r in self._directory().household.living if r.is_listed))

    def confirmations(self, person: Person, wait: bool = False) -> dict[str, bool]:
        """For each synced door, whether it has confirmed every restriction on this person."""
        deadline = time.monotonic() + CONFIRMATION_SECONDS
        while True:
            contents = read(self.paths)
            confirmed = peers.confirmations(contents, person.id)
            is_awaited = any(not confirmed[door] for door in peers.keys(contents) if confirmed)
            is_relayed = wait and is_awaited and self._status and self._status.mqtt == "connected"
            if not is_relayed or time.monotonic() > deadline:
                return confirmed
            time.sleep(POLL_SECONDS)

    def photos(self, name: str) -> list[Photo]:
        directory = self._directory()
        return directory.photos(directory.find(name))

    def names_in_log(self) -> Names:
        with suppress(EdgefaceError):  # the log can be read though the household is damaged
            return opening.current(self.paths).names_in_log
        return Names()

    def visits(
        self, wanted: VisitFilter | None = None, before: int | None = None, limit: int = 30
    ) -> VisitPage:
        wanted = wanted or VisitFilter()
        return visits.read_page(self.paths, self.names_in_log(), wanted, before, limit)

    def visit(self, number: int) -> LoggedVisit:
        return visits.read_visit(self.paths, self.names_in_log(), number)

    def delete_snapshots(self, number: int) -> None:
        if pictures := self.visit(number).pictures:
            Snapshots(self.paths.snapshots).drop(pictures[0].parent.name)
            self.record("snapshots_deleted", detail=f"of visit {number}")

    def unseen_alarms(self) -> list[LoggedVisit]:
        return visits.unseen_alarms(self.paths, self.names_in_log())

    def see_alarms(self, newest: int) -> None:
        """Mark this alarm and all earlier ones as seen, which takes them off the site's Home."""
        self.record(visits.ALARMS_SEEN, detail=str(self.visit(newest).id))

    def visits_csv(self, wanted: VisitFilter | None = None) -> Iterator[bytes]:
        return export.csv_chunks((wanted or VisitFilter()).search(self.paths, self.names_in_log()))

    # Access. None of this waits for a job.

    def revoke(self, name: str) -> Person:
        """A former name works too, as the person may have been renamed a moment ago."""
        return self._decide(name, "revoked", lambda _, record: decisions.revoke(record, self.by))

    def reinstate(self, name: str, only_by: str | None = None) -> Person:
        """With `only_by`, it raises NotYoursError if anyone else has revoked the person."""
        return self._decide(name, "reinstated", partial(decisions.reinstate, only_by=only_by))

    def schedule(self, name: str, schedule: Schedule, new: bool = False) -> Person:
        """With `new`, they need not be enrolled yet."""

        def decide(household: Household, record: Record) -> History:
            return decisions.schedule(household, record, schedule)

        return self._decide(name, "scheduled", decide, str(schedule), new)

    def suspend(self, until: date | None = None) -> None:
        """`until` is the last day, or a `datetime` for the moment at which it ends."""
        suspension.suspend(self.paths, self.by, until)
        self._daemon.refresh_rules()
        end = self.suspended_until()
        self.record("suspended", detail=f"until {end:%Y-%m-%d %H:%M}" if end else None)

    def resume(self, only_by: str | None = None) -> None:
        suspension.resume(self.paths, only_by)
        self._daemon.refresh_rules()
        self.record("resumed")

    # Jobs. Each raises CancelledError if it is cancelled before it saves.

    def jobs(self) -> list[JobStatus]:
        """The jobs that are running, whoever started them."""
        return jobs.running_jobs(self.paths.state)

    def follow(self, job_id: str, cancel: bool = False) -> Iterator[JobStatus]:
        """The job's status at each step. The last status says how it ended."""
        return jobs.follow(self.paths.state, job_id, cancel)

    def cancel(self) -> None:
        """Cancel this owner's own job. Call it from another thread or a signal handler."""
        jobs.ask_to_cancel(self.paths.state, self.job_id)

    def enrol_photos(
        self,
        name: str,
        files: Sequence[Path],
        *,
        schedule: Schedule | None = None,
        replace: bool = False,
        progress: Progress = silent,
        opened: Mapping[Path, IO[bytes]] | None = None,
    ) -> Enrolled:
        """Every way of enrolling raises RefusedFacesError if the faces cannot be used.

        `opened` gives the files already open, for a process that has given up the right to read
        them.
        """
        from edgeface.enrolment.staging import staged

        with staged(self.paths, files, opened, self._is_daemon_answering()) as (copies, own_paths):
            return self._enrol(name, schedule, replace, progress, own_paths, files=copies)

    def enrol_visit(
        self, name: str, number: int, *, schedule: Schedule | None = None, replace: bool = False
    ) -> Enrolled:
        return self._enrol(name, schedule, replace, silent, str, visit=number)

    def enrol_camera(
        self,
        name: str,
        *,
        source: str | None = None,
        schedule: Schedule | None = None,
        replace: bool = False,
        progress: Progress = silent,
        open_feed: FeedOpener | None = None,
    ) -> Enrolled:
        """`progress` is given each instruction, at least once a second, and cancels by raising."""
        request = {"source": source, "open_feed": open_feed}
        return self._enrol(name, schedule, replace, progress, str, **request)

    def remove_photo(self, name: str, photo: str) -> str:
        return " ".join(self._change("remove_photo", name, photo=photo))

    def rename(self, old: str, new: str) -> Person:
        self._change("rename", old, new=check_name(new))
        return self.person(new)

    def erase(self, name: str, progress: Progress = silent) -> list[str]:
        """Delete their templates and pictures permanently. Returns lines for the owner."""
        directory = self._directory()
        record, others = directory.find(name), [*filter(None, [self._other_model])]
        # If the erasure may have to wait, revoke them first, so that they are out at once.
        if not record.erased and (others or self.jobs()):
            self._decide(name, None, lambda _, record: decisions.revoke(record, self.by))
        for job in self.jobs():
            if job.kind == "enrol" and job.person == record.name:
                jobs.ask_to_cancel(self.paths.state, job.id)
        request = {"person": record.id, "other_models": others}
        try:
            return self._run("erase", record.name, progress, request)["lines"]
        finally:
            if others:
                opening.activate(self.paths)

    def backup(self, file: IO[bytes], progress: Progress = silent) -> list[str]:
        """`file` must be empty, and open for reading too. Returns what the archive holds."""
        from edgeface.moving.backup import write_backup

        with self.job("backup", progress) as job:
            said = write_backup(self.config.file, file, job)
        self.record("backed_up")
        return said

    def restore(
        self, file: IO[bytes], same_camera: bool, dry_run: bool = False, progress: Progress = silent
    ) -> list[str]:
        """Merge a backup in, and return lines on who then gets in. The config is left alone."""
        from edgeface.moving.archive import Archive
        from edgeface.moving.restoring import restore

        with self.job("restore", progress) as job:
            said = restore(self.paths, archive := Archive(file), same_camera, job, dry_run)
        if not dry_run:
            self._daemon.refresh_rules()
            self.record("restored", detail=f"the backup of {archive.made}")
        return said

    @contextmanager
    def job(self, kind: str, progress: Progress = silent) -> Iterator[Job]:
        """Register work that this process does, so that it can be followed and cancelled."""
        try:
            with jobs.running(
                self.paths.state, self.job_id, kind, None, self.by, lambda step: progress(*step)
            ) as job:
                yield job
        finally:
            self.job_id = jobs.new_job_id()

    # The door

    def forget_learned(self, name: str | None = None) -> None:
        """Drop the templates learned from this person's visits, or from everyone's."""
        directory = self._directory()
        record = directory.find(name) if name else None
        learned.forget(self.paths, record.ids if record else learned.counts(self.paths))
        self.record("learning_reset", record)

    def forget_door(self, door: str) -> None:
        """Stop obeying a synced door's messages, and waiting for its confirmations."""
        self._directory()
        peers.forget(self.paths, door)
        self._daemon.refresh_rules()
        self.record("door_forgotten", detail=door)

    def lock(self) -> None:
        self._daemon.lock()
        self.record("lock_asked")

    def confirm_scene(self) -> None:
        self._daemon.confirm_scene()
        self.record("scene_confirmed")

    def override(self, **values: Any) -> None:
        """Change `region`, `rotation`, `min_face` or `snapshots`."""
        self.config = self.config.override(**values)
        self.record("settings", detail=", ".join(f"{key} = {values[key]}" for key in values))

    def record(
        self, what: str, person: Person | Record | None = None, detail: str | None = None
    ) -> None:
        """Write a row in the audit log."""
        name, person_id = (person.name, person.id) if person else (None, None)
        audit.record_change(self.paths.audit_log, self.by, what, name, person_id, detail)

    @cached_property
    def _status(self) -> Status | None:
        with suppress(EdgefaceError):  # a stuck daemon must not stop a revocation
            return self.status()
        return None

    def _is_daemon_answering(self) -> bool:
        vars(self).pop("_status", None)  # it may have been started or stopped since
        return bool(self._status)

    @cached_property
    def _other_model(self) -> Path | None:
        """A model that was given with --model, to this command or to the running daemon."""
        running = self._status and self._status.model_checksum and self._status.model
        given = self._given.paths.model
        model = given if given != self.paths.model else Path(running or given)
        return None if model.resolve() == self.paths.model.resolve() else model.absolute()

    def _directory(self) -> Directory:
        other, was_named = self._other_model, self._given.paths.model != self.paths.model
        # The daemon's file is deleted when the last person in it is erased.
        return Directory(self.paths, other if other and (was_named or other.exists()) else None)

    def _decide(
        self,
        name: str,
        what: str | None,
        decide: Callable[[Household, Record], History],
        detail: str | None = None,
        new: bool = False,
    ) -> Person:
        """Store a decision about one person at once. `what` is its reason in the audit log."""
        directory = self._directory()
        is_new = new and not directory.household.named(name)
        found = None if is_new else directory.find(name, former=what == "revoked")
        person = found.id if found else new_id()
        opening.set_up(self.paths)
        with transaction(self.paths) as database:
            if found:
                directory.store_if_new(found, database)
            else:
                database.add(History.of(Change.new(person, ChangeKind.NAME, name=check_name(name))))
            household = database.contents().household
            database.add(decide(household, record := household.by_id[person]))
        self._daemon.refresh_rules()
        if what:
            self.record(what, record, detail)
        return self.person_with_id(person) or Person(person, name)

    def _change(self, kind: str, name: str, **request: Any) -> list[str]:
        with opening.keeping_in_step(self.paths, self._other_model):
            record = self._directory().find(name)
            return self._run(kind, record.name, silent, request | {"person": record.id})["lines"]

    def _enrol(
        self,
        name: str,
        schedule: Schedule | None,
        replace: bool,
        progress: Progress,
        own_paths: Callable[[str], str],
        **request: Any,
    ) -> Enrolled:
        """`own_paths` turns the names of staged copies back into the user's."""

        def verdicts(rows: list[Any]) -> list[PhotoVerdict]:
            return [PhotoVerdict(Path(own_paths(str(file))), *rest) for file, *rest in rows]

        request |= {"schedule": None if schedule is None else schedule.encode(), "replace": replace}
        try:
            with opening.keeping_in_step(self.paths, self._other_model):
                done = self._run("enrol", self.person(name, new=True).name, progress, request)
        except RefusedFacesError as error:
            error.args, error.problem = (own_paths(str(error)),), own_paths(error.problem)
            error.verdicts = verdicts(error.verdicts)
            raise
        lines = list(map(own_paths, done["lines"]))
        return Enrolled(done["name"], done["faces"], lines, verdicts(done["verdicts"]))

    def _run(self, kind: str, name: str, progress: Progress, request: Message) -> Message:
        """Run one of `face_jobs`: in the daemon if there is one, and otherwise in this process."""

        def on_step(step: JobStep) -> None:
            progress(*step)

        source, open_feed = request.pop("source", None), request.pop("open_feed", None)
        request |= {"id": self.job_id, "kind": kind, "name": name, "by": self.by}
        try:
            if not source and self._is_daemon_answering():
                return self._daemon.run_job(request, on_step, self.cancel)
            from edgeface.enrolment.camera import camera_without_daemon
            from edgeface.people.face_jobs import perform

            camera = camera_without_daemon(self.config, source, open_feed)
            return perform(request, self.config, camera, on_step)
        finally:
            self.job_id = jobs.new_job_id()
