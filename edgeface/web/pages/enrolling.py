"""Adding someone, or more photos of someone, from the door's camera or from the phone."""

from typing import Any
from urllib.parse import urlencode

from flask import Blueprint, render_template, request, url_for
from werkzeug import Response

from edgeface.errors import EdgefaceError, InputError
from edgeface.web import schedule_form, tasks
from edgeface.web.jobs import SiteJob
from edgeface.web.site import caller
from edgeface.web.uploads import uploaded_files
from edgeface.web.wording import checked_name, in_words

pages = Blueprint("enrolling", __name__)


@pages.route("/people/add", methods=["GET", "POST"])
def add() -> Response | tuple[str, int]:
    problem = None
    if request.method == "POST":
        try:
            person = caller.owner.person(checked_name(request.form["name"]), new=True)
            if person.in_model:
                raise InputError(
                    f"There is already someone called {person.name}. Choose another name, or add "
                    "photos on their page."
                )
            return _start(person.name, schedule=schedule_form.from_fields(request.form) or None)
        except EdgefaceError as error:
            problem = in_words(error)
    page = render_template("add.html", fields=request.form or request.args, problem=problem)
    return page, 400 if problem else 200


@pages.route("/person/<name>/add", methods=["GET", "POST"])
def add_photos(name: str) -> Response | tuple[str, int]:
    person, problem = caller.owner.person(name), None
    if request.method == "POST":
        try:
            return _start(person.name, replace="replace" in request.form)
        except EdgefaceError as error:
            problem = in_words(error)
    return render_template("add.html", person=person, problem=problem), 400 if problem else 200


def _start(name: str, **options: Any) -> Response:
    filled = [each for each in request.form.items(multi=True) if each[0] not in ("csrf", "source")]
    page = url_for(str(request.endpoint), **request.view_args or {})
    back = f"{page}?{urlencode(filled)}"
    if request.form.get("source") == "camera":
        if not caller.owner.status():
            raise EdgefaceError("The door is not running, so its camera is off. Photos still work.")
        return caller.start(SiteJob("camera", name, back), tasks.enrol_camera, name, **options)
    if not (files := uploaded_files()):
        raise InputError("Choose some photos first, or use the door's camera.")
    return caller.start(SiteJob("photos", name, back), tasks.enrol_photos, name, files, **options)
