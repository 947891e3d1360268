"""Home: the door's state and the latest visits, with Lock, suspend and resume."""

from flask import Blueprint, redirect, render_template, request, url_for
from werkzeug import Response

from edgeface.audit.visits import VisitFilter
from edgeface.errors import EdgefaceError, InputError
from edgeface.web.door_state import door_state, is_starting
from edgeface.web.pages.people import find_photo, send_jpeg
from edgeface.web.roles import Role
from edgeface.web.schedule_form import picked_day
from edgeface.web.site import caller
from edgeface.web.wording import NOT_RUNNING, TRY_RESTARTING, Concern, concerns

pages = Blueprint("home", __name__)

LATEST_VISITS = 4


@pages.get("/")
def home() -> str:
    owner, status, visits, alarms = caller.owner, caller.status, None, []
    found = concerns(status) if status else [NOT_RUNNING]
    has_people = bool(status and status.people)
    try:
        visits = caller.visits(VisitFilter(), limit=LATEST_VISITS).visits
        alarms = owner.unseen_alarms() if caller.is_owner else []
    except EdgefaceError as error:
        found.append(Concern("The visits cannot be read", TRY_RESTARTING, str(error), False))
    if status and not has_people and status.model_problem and owner.paths.model.exists():
        found.append(Concern("The faces could not be loaded", TRY_RESTARTING, status.model_problem))
    suspended = owner.is_suspended()
    state = door_state(status, suspended, found, alarms)
    if not caller.is_owner:
        is_resident = caller.role is Role.RESIDENT
        return render_template(
            "own_home.html",
            person=caller.person,
            can_unlock=caller.can_unlock,
            state=state if is_resident else None,
            status=status if is_resident else None,
            photos=owner.photos(caller.person.id) if is_resident else [],
            visits=visits,
        )
    return render_template(
        "home.html",
        state=state,
        status=status,
        can_unlock=caller.can_unlock,
        knows_nobody=status and not status.people and not is_starting(status),
        first_steps=caller.first_steps.checklist(),
        concerns=found,
        alarms=alarms,
        visits=visits,
        suspended=suspended,
        suspended_until=owner.suspended_until(),
        jobs={job.id: job for job in (*owner.jobs(), caller.site.jobs.running) if job}.values(),
    )


@pages.get("/photos/<photo>")
def own_photo(photo: str) -> Response:
    return send_jpeg(find_photo(caller.person.id, photo).path)


@pages.post("/lock")
def lock() -> Response:
    caller.owner.lock()
    return _to_home()


@pages.post("/suspend")
def suspend() -> Response:
    caller.owner.suspend()
    return _to_home()


@pages.route("/suspend/until", methods=["GET", "POST"])
def suspend_until() -> Response | tuple[str, int]:
    problem = None
    if request.method == "POST":
        try:
            if not (until := picked_day(request.form, "last")):
                raise InputError("Choose the last day.")
            caller.owner.suspend(until)
            return _to_home()
        except InputError as error:
            problem = str(error)
    return render_template("suspend.html", problem=problem), 400 if problem else 200


@pages.post("/resume")
def resume() -> Response:
    caller.owner.resume()
    return _to_home()


@pages.post("/alarms/<int:number>/seen")
def see_alarms(number: int) -> Response:
    caller.owner.see_alarms(number)
    return _to_home()


@pages.post("/first-steps/hide")
def hide_first_steps() -> Response:
    caller.first_steps.hide()
    return _to_home()


@pages.post("/scene")
def confirm_scene() -> Response:
    caller.owner.confirm_scene()
    return caller.done("The door is learning its new view.", "home.home")


def _to_home() -> Response:
    """Redirect with no notice. Home shows the present state, which a notice could contradict."""
    return redirect(url_for(".home"), 303)
