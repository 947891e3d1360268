"""Following a job, whoever started it, and reading how one of the site's own ended."""

from typing import Any

from flask import Blueprint, abort, redirect, render_template, url_for
from werkzeug import Response

from edgeface.control.jobs import JobStatus
from edgeface.web.site import caller

pages = Blueprint("jobs", __name__, url_prefix="/jobs/<job_id>")

ENDINGS = {
    "cancelled": "It was cancelled, and nothing has changed.",
    "done": "It was too late to cancel: the job is done.",
    "failed": "The job ended with an error before it could be cancelled.",
}


@pages.get("")
def job(job_id: str) -> Response | str:
    if not (found := caller.site.jobs.find(job_id)):
        if other := _started_elsewhere(job_id):
            return render_template("job.html", job=other)
        return caller.done("That job has ended.", "home.home")
    if not (outcome := found.outcome):
        return render_template("job.html", job=found)
    if found.kind == "checks":
        return render_template("checks.html", outcome=outcome)
    assert found.person
    person = caller.owner.person(found.person, new=True)
    return render_template("enrolled.html", job=found, outcome=outcome, person=person)


@pages.get("/step")
def step(job_id: str) -> dict[str, Any]:
    if found := caller.site.jobs.find(job_id):
        return {**found.step._asdict(), "ended": bool(found.outcome)}
    other = _started_elsewhere(job_id)
    return {**other.step._asdict(), "ended": False} if other else {"ended": True}


@pages.get("/faces/<int:number>")
def face(job_id: str, number: int) -> Response:
    outcome = found.outcome if (found := caller.site.jobs.find(job_id)) else None
    if not outcome or number >= len(outcome.faces):
        abort(404)
    return Response(outcome.faces[number], mimetype="image/jpeg")


@pages.post("/cancel")
def cancel(job_id: str) -> Response:
    if found := caller.site.jobs.find(job_id):
        found.cancel()
        return redirect(url_for(".job", job_id=job_id), 303)
    *_, last = caller.owner.follow(job_id, cancel=True)
    return caller.done(ENDINGS[last.ending or "failed"], "home.home")


def _started_elsewhere(job_id: str) -> JobStatus | None:
    return next((each for each in caller.owner.jobs() if each.id == job_id), None)
