"""Trying a visit, the lock, the lamp and the speaker. Nothing here unlocks the door."""

from flask import Blueprint, abort, render_template, request
from werkzeug import Response

from edgeface.audit.visits import VisitFilter
from edgeface.web.first_steps import FirstStep
from edgeface.web.site import caller

pages = Blueprint("trials", __name__, url_prefix="/door/try")

WORKS = {
    FirstStep.LOCK: "You have confirmed that the lock works.",
    FirstStep.LAMP: "The lamp works: the camera saw it flash.",
    FirstStep.SPEAKER: "The door played a sentence. If you heard nothing, check the speaker.",
}
FAILS = {
    FirstStep.LAMP: (
        "The camera did not see the lamp flash. In daylight that is to be expected, so try again "
        "after dark. If it did not flash at all, check its wires."
    ),
    FirstStep.SPEAKER: "The door could not play a sound. Check that the speaker is plugged in.",
}
SILENT = "The speaker is set to be silent at this time of day. Try again later."


@pages.get("")
def trials(problem: str | None = None) -> tuple[str, int]:
    page = render_template(
        "trials.html",
        settings=caller.site.config.settings,
        status=caller.status,
        visits=caller.visits(VisitFilter(), limit=1).visits,
        problem=problem,
    )
    return page, 503 if problem else 200


@pages.post("")
def try_part() -> Response | tuple[str, int]:
    settings = caller.site.config.settings
    match request.form.get("part"):
        case FirstStep.LOCK:  # only a person can tell whether a relay really works the lock
            part = FirstStep.LOCK
        case FirstStep.LAMP if settings.lamp:
            part = FirstStep.LAMP
        case FirstStep.SPEAKER if settings.speaker:
            if not settings.speaker.volume_now():
                return trials(SILENT)
            part = FirstStep.SPEAKER
        case _:
            abort(400, "This door has no such part.")
    if part in FAILS and caller.site.daemon.try_part(part):
        return trials(FAILS[part])
    caller.first_steps.tick(part)
    return caller.done(WORKS[part], "home.home" if caller.first_steps.is_shown else ".trials")
