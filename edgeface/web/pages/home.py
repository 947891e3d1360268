"""Is the door well, and who came last."""

from contextlib import suppress

from flask import Blueprint, redirect, render_template, url_for
from werkzeug import Response

from edgeface.audit.visits import VisitFilter
from edgeface.errors import EdgefaceError
from edgeface.web.door_state import door_state, is_starting
from edgeface.web.pages.people import find_photo, send_jpeg
from edgeface.web.roles import Role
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
        visits = caller.visits(VisitFilter(), limit=LATEST_VISITS).visits
    except EdgefaceError as error:
        found.append(Trouble("The visits cannot be read", str(error), False))
    if status and not has_people and status.model_problem and owner.paths.model.exists():
        found.append(Trouble("The faces could not be loaded", status.model_problem))
    suspended = owner.is_suspended()
    state = door_state(status, suspended, any(trouble.is_grave for trouble in found))
    if not caller.is_owner:
        is_resident = caller.role is Role.RESIDENT
        return render_template(
            "own_home.html",
            person=caller.person,
            state=state if is_resident else None,
            status=status if is_resident else None,
            photos=owner.photos(caller.person.id) if is_resident else [],
            visits=visits,
        )
    return render_template(
        "home.html",
        state=state,
        status=status,
        knows_nobody=status and not status.people and not is_starting(status),
        troubles=found,
        visits=visits,
        suspended=suspended,
        job=(job := caller.site.jobs.running),
        other_jobs=[each for each in owner.jobs() if not job or each.id != job.id],
    )


@pages.get("/photos/<photo>")
def own_photo(photo: str) -> Response:
    return send_jpeg(find_photo(caller.person.id, photo).path)


@pages.post("/lock")
def lock() -> Response:
    caller.owner.lock()
    return redirect(url_for(".home"), 303)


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
