"""Who may come in, and when."""

from pathlib import Path

from flask import Blueprint, abort, render_template, request, send_file
from werkzeug import Response

from edgeface.audit.visits import VisitFilter
from edgeface.common.names import name_key
from edgeface.errors import InputError
from edgeface.people.owner import Owner
from edgeface.people.person import Photo
from edgeface.web import schedule_form
from edgeface.web.child import Child
from edgeface.web.site import caller
from edgeface.web.wording import checked_name

pages = Blueprint("people", __name__)

LATEST_VISITS = 3


@pages.get("/people")
def everyone() -> str:
    people = sorted(caller.owner.people(), key=lambda person: name_key(person.name))
    return render_template("people.html", people=people)


@pages.get("/person/<name>")
def person(name: str) -> str:
    owner, tie = caller.owner, caller.phone.tie
    found = owner.person(name)
    return render_template(
        "person.html",
        person=found,
        is_own=tie and tie.person == found.id,
        photos=owner.photos(name),
        doors_behind=[door for door, has_it in owner.confirmations(found).items() if not has_it],
        visits=owner.visits(VisitFilter(found.id), limit=LATEST_VISITS).visits,
    )


@pages.route("/person/<name>/hours", methods=["GET", "POST"])
def hours(name: str) -> Response | tuple[str, int]:
    found, problem = caller.owner.person(name), None
    fields = schedule_form.to_fields(found.rule.schedule)
    if request.method == "POST":
        try:
            caller.owner.schedule(name, schedule_form.from_fields(fields := request.form))
            return caller.done("The hours and dates are saved.", ".person", name=name)
        except InputError as error:
            problem = str(error)
    page = render_template("hours.html", person=found, fields=fields, problem=problem)
    return page, 400 if problem else 200


@pages.route("/person/<name>/rename", methods=["GET", "POST"])
def rename(name: str) -> Response | tuple[str, int]:
    found, problem = caller.owner.person(name), None
    if request.method == "POST":
        try:
            new = caller.call(Owner.rename, name, checked_name(request.form["name"])).name
            return caller.done(f"{found.name} is now called {new}.", ".person", name=new)
        except InputError as error:
            problem = str(error)
    return render_template("rename.html", person=found, problem=problem), 400 if problem else 200


@pages.post("/person/<name>/revoke")
def revoke(name: str) -> Response:
    caller.owner.revoke(name)
    return caller.done(f"The door no longer opens for {name}.", ".person", name=name)


@pages.post("/person/<name>/restore")
def restore(name: str) -> Response:
    caller.owner.reinstate(name)
    return caller.done(f"{name} is no longer revoked.", ".person", name=name)


@pages.route("/person/<name>/erase", methods=["GET", "POST"])
def erase(name: str) -> Response | str:
    if request.method != "POST":
        return render_template("erase.html", person=caller.owner.person(name))
    caller.site.jobs.forget_outcomes()
    Child(caller.owner, Owner.erase, name).result()  # not through `call`, which may wait
    deleted = "their face, their photos, and the snapshots in which it found them"
    return caller.done(f"{name} is erased. The door has deleted {deleted}.", ".everyone")


@pages.get("/person/<name>/photos/<photo>")
def photo(name: str, photo: str) -> str:
    return render_template(
        "photo.html", person=caller.owner.person(name), photo=find_photo(name, photo)
    )


@pages.get("/person/<name>/photos/<photo>/picture")
def picture(name: str, photo: str) -> Response:
    return send_jpeg(find_photo(name, photo).path)


@pages.post("/person/<name>/photos/<photo>/remove")
def remove_photo(name: str, photo: str) -> Response:
    said = caller.call(Owner.remove_photo, name, find_photo(name, photo).id)
    return caller.done(said.replace(photo, "the photo"), ".person", name=name)


def send_jpeg(path: Path) -> Response:
    """The browser must ask before it uses its cached copy, in case the phone was signed out."""
    response = send_file(path.absolute(), "image/jpeg", download_name="photo.jpg")
    response.headers["Cache-Control"] = "private, no-cache"
    return response


def find_photo(name: str, photo: str) -> Photo:
    return next((each for each in caller.owner.photos(name) if each.id == photo), None) or abort(
        404
    )
