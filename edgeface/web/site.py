"""What the site holds between requests, and what a page knows of the request that it answers."""

import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, cast

from flask import abort, g, redirect, url_for
from werkzeug import Response
from werkzeug.local import LocalProxy

from edgeface.audit.visits import LoggedVisit, VisitFilter, VisitPage
from edgeface.common.names import name_key
from edgeface.config.settings import Config
from edgeface.control.client import DaemonClient
from edgeface.control.status import Status
from edgeface.errors import EdgefaceError, InputError
from edgeface.people.owner import Owner
from edgeface.people.person import Person
from edgeface.web.child import Child, Task
from edgeface.web.first_steps import FirstSteps
from edgeface.web.jobs import SiteJob, SiteJobs
from edgeface.web.limits import Limits
from edgeface.web.phones import Phone, Phones
from edgeface.web.roles import Role
from edgeface.web.tickets import Tickets


@dataclass
class Site:
    config: Config
    jobs: SiteJobs = field(default_factory=SiteJobs)
    limits: Limits = field(default_factory=Limits)
    tickets: Tickets = field(default_factory=Tickets)

    notices: dict[str, str] = field(default_factory=dict)
    """By the phone's id: a message to show once, on its next page."""

    _one_call: threading.Lock = field(default_factory=threading.Lock)

    @property
    def daemon(self) -> DaemonClient:
        return DaemonClient(self.config.paths.socket)

    def call(self, owner: Owner, task: Task, *arguments: Any) -> Any:
        """Run a task in a child process, and wait for it. One runs at a time, to save memory."""
        with self._one_call:
            return Child(owner, task, *arguments).result()


@dataclass
class Caller:
    """A paired phone, during one request."""

    site: Site
    phone: Phone
    role: Role
    token: str
    owner: Owner

    @property
    def phones(self) -> Phones:
        return Phones(self.owner)

    @property
    def first_steps(self) -> FirstSteps:
        return FirstSteps(self.owner)

    @property
    def is_owner(self) -> bool:
        return self.role is Role.OWNER

    @cached_property
    def status(self) -> Status | None:
        """None if the daemon is not running, or does not answer."""
        with suppress(EdgefaceError):
            return self.owner.status()
        return None

    @property
    def can_unlock(self) -> bool:
        """Whether to offer Open. The daemon checks the person's rules when it is pressed."""
        return bool(self.status and self.status.phones_may_unlock)

    @cached_property
    def person(self) -> Person:
        """Whose phone it is. Every phone but an owner's has a person."""
        return self.phones.person_of(self.phone.tie) or abort(404)

    def visits(self, wanted: VisitFilter, before: int | None = None, limit: int = 30) -> VisitPage:
        """The visits that this phone may see."""
        if self.is_owner:
            return self.owner.visits(wanted, before, limit)
        page = self.owner.visits(replace(wanted, person=self.person.id), before, limit)
        return page._replace(visits=self._own(page.visits))

    def visit(self, number: int) -> LoggedVisit:
        if self.is_owner:
            return self.owner.visit(number)
        own = []
        with suppress(InputError):  # a missing visit gets the same answer as someone else's
            own = self._own([self.owner.visit(number)])
        return own[0] if own else abort(403, "That visit is not one of yours.")

    def _own(self, visits: list[LoggedVisit]) -> list[LoggedVisit]:
        """Pictures are left out unless they are known to show this person alone."""
        ids = self.owner.names_in_log().ids.get(self.person.id, ())
        return [
            visit if visit.person and visit.can_teach else replace(visit, pictures=[], taught=None)
            for visit in visits
            if visit.about in ids
        ]

    def names(self, wanted: Callable[[Person], bool]) -> list[str]:
        """Names for a drop-down list. It is empty if the household is damaged, so that its page
        still works."""
        if not self.is_owner:
            return []
        with suppress(EdgefaceError):
            return sorted((each.name for each in self.owner.people() if wanted(each)), key=name_key)
        return []

    def call(self, task: Task, *arguments: Any) -> Any:
        return self.site.call(self.owner, task, *arguments)

    def start(self, job: SiteJob, task: Task, *arguments: Any, **options: Any) -> Response:
        """Start a job, and redirect to its page. The job takes over the request's uploads."""
        config, token = self.site.config, self.token

        def is_still_owner() -> bool:
            with suppress(EdgefaceError):
                phones = Phones(Owner(config))
                phone = phones.with_token(token)
                return phone is not None and phones.role_of(phone) is Role.OWNER
            return False

        job.id, job.ask_to_cancel = self.owner.job_id, self.owner.cancel
        uploads = g.get("uploads") or ExitStack()
        self.site.jobs.start(
            job, lambda: Child(self.owner, task, *arguments, **options), is_still_owner, uploads
        )
        return redirect(url_for("jobs.job", job_id=job.id), 303)

    def done(self, notice: str, endpoint: str, **values: Any) -> Response:
        """After a change, redirect to a page that shows `notice`."""
        self.site.notices[self.phone.id] = notice
        return redirect(url_for(endpoint, **values), 303)


caller = cast(Caller, LocalProxy(lambda: g.caller))
