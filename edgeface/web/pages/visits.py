"""Who came, and why the door did or did not open."""

import math
from datetime import date, datetime, time

from flask import Blueprint, abort, render_template, request, url_for
from werkzeug import Response

from edgeface.audit.visits import VisitFilter
from edgeface.errors import InputError
from edgeface.web import tasks
from edgeface.web.jobs import SiteJob
from edgeface.web.pages.people import send_jpeg
from edgeface.web.site import caller

pages = Blueprint("visits", __name__)

FILTERS = ("person", "outcome", "first", "last")


@pages.get("/visits")
def timeline() -> str:
    return render_template(
        "visits.html",
        page=caller.visits(_wanted(), request.args.get("before", type=_row_number)),
        filters=_given(*FILTERS),
        filter_in_words=_filter_in_words(),
        place=_place(),
        names=_enrolled(),
    )


@pages.get("/visits.csv")
def export() -> Response:
    disposition = {"Content-Disposition": "attachment; filename=visits.csv"}
    return Response(caller.owner.visits_csv(_wanted()), mimetype="text/csv", headers=disposition)


@pages.get("/visits/<int:number>")
def visit(number: int) -> str:
    found = caller.visit(number)
    was_kept_out = bool(found.about) and not found.opened
    return render_template(
        "visit.html",
        visit=found,
        offers_open=was_kept_out and caller.can_unlock,
        place=_place(),
        names=_enrolled(),
        snapshots=caller.site.config.current().settings.audit.snapshots,
    )


@pages.get("/visits/<int:number>/pictures/<int:index>")
def picture(number: int, index: int) -> Response:
    pictures = caller.visit(number).pictures
    return send_jpeg(pictures[index]) if index < len(pictures) else abort(404)


@pages.post("/visits/<int:number>/delete")
def delete_pictures(number: int) -> Response:
    caller.owner.delete_snapshots(number)
    return caller.done("The snapshots are deleted.", ".visit", number=number, **_place())


@pages.post("/visits/<int:number>/teach")
def teach(number: int) -> Response:
    name = caller.owner.person(request.form["name"]).name
    if not (found := caller.visit(number)).can_teach:
        raise InputError(
            "This visit has no snapshots of one face alone, so the door cannot learn from it."
        )
    if found.is_suspected_forgery and "in_person" not in request.form:
        raise InputError("This may have been a forgery. Confirm that they were there in person.")
    job = SiteJob("visit", name, back=url_for(".visit", number=number))
    return caller.start(job, tasks.enrol_visit, name, number)


def _enrolled() -> list[str]:
    return caller.names(lambda person: person.in_model)


def _given(*keys: str) -> dict[str, str]:
    return {key: request.args[key] for key in keys if request.args.get(key)}


def _place() -> dict[str, str]:
    """The filter and the page of the timeline. A visit's page keeps them, for its link back."""
    return _given(*FILTERS, "before")


def _filter_in_words() -> str:
    forms = {"person": "{}" if caller.is_owner else "", "first": "from {}", "last": "to {}"}
    outcomes = {"granted": "let in", "denied": "refused"}
    words = (
        outcomes.get(value) if key == "outcome" else forms[key].format(value)
        for key, value in _given(*FILTERS).items()
    )
    return ", ".join(filter(None, words))


def _wanted() -> VisitFilter:
    asked = request.args
    return VisitFilter(
        asked.get("person") or None,
        {"granted": True, "denied": False}.get(asked.get("outcome", "")),
        _moment(asked["first"], time.min) if asked.get("first") else -math.inf,
        _moment(asked["last"], time.max) if asked.get("last") else math.inf,
    )


def _moment(day: str, at: time) -> float:
    try:
        return datetime.combine(date.fromisoformat(day), at).timestamp()
    except (ValueError, OverflowError) as error:
        raise InputError("That date could not be read. Pick it again.") from error


def _row_number(text: str) -> int:
    return max(int(text), 0)
