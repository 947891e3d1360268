"""Is the door well, and who came last."""

from contextlib import suppress

from flask import Blueprint, render_template
from werkzeug import Response

from edgeface.errors import EdgefaceError
from edgeface.web.site import caller
from edgeface.web.wording import Trouble, troubles

pages = Blueprint("home", __name__)

LATEST_VISITS = 4
RESTART = (
    "Unplug it for ten seconds and plug it in again, or run `sudo systemctl restart edgeface`."
)


@pages.get("/")
def home() -> str:
    owner, status, visits = caller.owner, None, []
    with suppress(EdgefaceError):
        status = owner.status()
    found = troubles(status) if status else [Trouble("Faces open nothing for now", RESTART)]
    has_people = bool(status and status.people)
    try:
        visits = owner.visits(limit=LATEST_VISITS).visits
    except EdgefaceError as error:
        found.append(Trouble("The visits cannot be read", str(error), False))
    if status and not has_people and status.model_problem and owner.paths.model.exists():
        found.append(Trouble("The faces could not be loaded", status.model_problem))
    return render_template(
        "home.html",
        status=status,
        troubles=found,
        visits=visits,
        suspended=owner.is_suspended(),
        job=(job := caller.site.jobs.running),
        other_jobs=[each for each in owner.jobs() if not job or each.id != job.id],
    )


@pages.post("/suspend")
def suspend() -> Response:
    caller.owner.suspend()
    return caller.done("Face entry is suspended.", "home.home")


@pages.post("/resume")
def resume() -> Response:
    caller.owner.resume()
    return caller.done("Faces open the door again.", "home.home")


@pages.post("/scene")
def confirm_scene() -> Response:
    caller.owner.confirm_scene()
    return caller.done("The door is learning its new view.", "home.home")
