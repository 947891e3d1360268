"""Open: the question, and the request to the daemon, which makes the decision."""

import time

from flask import Blueprint, abort, render_template, request
from werkzeug import Response

from edgeface.control.client import NotRunningError
from edgeface.control.unlocking import LockAnswer, Refusal, UnlockRefusedError, UnlockRequest
from edgeface.errors import EdgefaceError
from edgeface.events import Denial, Kind
from edgeface.web.site import caller

pages = Blueprint("unlocking", __name__)

REFUSALS: dict[str, str] = {
    Refusal.NOT_ALLOWED: "This door is not set up to be opened from a phone.",
    Refusal.TOO_LATE: "The door was too busy, so it stays locked. Try again.",
    Denial.UNKNOWN: "The door does not know your face at present, so this phone cannot open it.",
    Denial.REVOKED: "Your access has been revoked.",
    Denial.OUTSIDE_HOURS: "The door stays locked, because this is outside your hours.",
    Denial.OUTSIDE_DATES: "The door stays locked, because this is outside your dates.",
    Denial.SUSPENDED: "Entry is suspended, so only an owner's phone can open the door.",
    Denial.CLOCK_NOT_SET: "You have hours or dates, and the door does not know the time.",
    Denial.RULES_UNREADABLE: "The door cannot read who may come in. Tell an owner of the door.",
}
NOT_RUNNING = "The door is not running, so it cannot be opened from a phone."
NO_ANSWER = "The door did not answer, so this page cannot tell whether it opened."
OLD_PAGE = "That page was used already, or was too old, so nothing was done."


@pages.get("/open")
def ask() -> tuple[str, int]:
    if not caller.status:
        abort(503, NOT_RUNNING)
    if not caller.can_unlock:
        abort(403, REFUSALS[Refusal.NOT_ALLOWED])
    return _question(None, 200)


@pages.post("/open")
def unlock() -> Response | tuple[str, int]:
    if not caller.site.tickets.spend(caller.phone.id, request.form.get("ticket", "")):
        return _question(OLD_PAGE, 409) if caller.can_unlock else ask()
    answer = _ask_daemon()
    if answer.event == Kind.UNLOCK_FAILED:
        return _question(answer.detail or "The lock did not open.", 502)
    what = "The door was unlocked" if answer.event == Kind.UNLOCKED else "The lock was told to open"
    return caller.done(f"{what} at {time.strftime('%H:%M')}.", "home.home")


def _ask_daemon() -> LockAnswer:
    person = caller.person if caller.phone.tie else None
    asked = UnlockRequest(caller.phone.name, person.id if person else None, caller.is_owner)
    try:
        return caller.site.daemon.unlock(asked)
    except UnlockRefusedError as error:
        caller.owner.record("unlock_refused", person, error.reason)
        abort(403, REFUSALS[error.reason])
    except NotRunningError:
        abort(503, NOT_RUNNING)
    except EdgefaceError:
        abort(503, NO_ANSWER)


def _question(problem: str | None, status: int) -> tuple[str, int]:
    ticket = caller.site.tickets.issue(caller.phone.id)
    return render_template("open.html", ticket=ticket, problem=problem), status
