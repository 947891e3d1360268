"""The camera's aim, snapshots, the checks and a backup. The site cannot change the wiring."""

import json
import math
from datetime import date

from flask import Blueprint, abort, redirect, render_template, request, send_file, url_for
from werkzeug import Response

from edgeface.common.files import draft_folder
from edgeface.control.client import NotRunningError
from edgeface.errors import InputError
from edgeface.web import tasks
from edgeface.web.first_steps import FirstStep
from edgeface.web.jobs import SiteJob
from edgeface.web.limits import MOST_VIEWERS
from edgeface.web.site import caller

pages = Blueprint("door", __name__, url_prefix="/door")

EDGES = ("left", "top", "right", "bottom")


@pages.get("")
def door() -> str:
    settings = caller.site.config.current().settings
    return render_template("door.html", settings=settings, phones=len(caller.phones.all()))


@pages.get("/picture")
def picture() -> Response:
    if not caller.site.limits.viewers.admit(caller.phone.id):
        abort(429, f"{MOST_VIEWERS} other phones are watching. Try again in a moment.")
    try:
        shown = caller.site.daemon.picture("whole" in request.args)
    except NotRunningError:
        abort(503, "The door is not running, so there is no picture.")
    faces = json.dumps([[round(share, 3) for share in face] for face in shown.faces])
    return Response(shown.jpeg, mimetype="image/jpeg", headers={"X-Faces": faces})


@pages.route("/aim", methods=["GET", "POST"])
def aim() -> Response | tuple[str, int]:
    settings, problem = caller.site.config.current().settings, None
    if request.method == "POST":
        try:
            caller.owner.override(region=list(map(_share, EDGES)), min_face=_share("min_face"))
            caller.first_steps.tick(FirstStep.AIM)
            next_page = "home.home" if caller.first_steps.is_shown else ".door"
            return caller.done("The aim is saved.", next_page)
        except InputError:  # its own message names keys of the config
            problem = "That box is too small, or is inside out. Move its edges, and save again."
    shares = dict(zip(EDGES, settings.camera.region, strict=True))
    shares["min_face"] = settings.recognition.min_face
    return render_template("aim.html", shares=shares, problem=problem), 400 if problem else 200


@pages.post("/turn")
def turn() -> Response:
    """A quarter turn clockwise. The region turns too, so what it left out stays left out."""
    camera = caller.site.config.current().settings.camera
    left, top, right, bottom = camera.region
    region = [round(edge, 4) for edge in (1 - bottom, left, 1 - top, right)]
    caller.owner.override(rotation=(camera.rotation + 90) % 360, region=region)
    return redirect(url_for(".aim"), 303)


@pages.post("/snapshots")
def snapshots() -> Response:
    caller.owner.override(snapshots=(on := request.form["snapshots"] == "on"))
    return caller.done(f"Snapshots are {'on' if on else 'off'}.", ".door")


@pages.post("/checks")
def checks() -> Response:
    return caller.start(SiteJob("checks"), tasks.check_up)


@pages.post("/backup")
def backup() -> Response:
    with draft_folder(caller.site.config.paths.state) as folder:
        caller.call(tasks.back_up, path := folder / "backup")
        size, file = path.stat().st_size, path.open("rb")  # it stays readable once deleted
    name = f"edgeface-{date.today()}.backup"
    response = send_file(file, "application/octet-stream", True, name)
    response.headers.update({"Content-Length": str(size), "Cache-Control": "no-store"})
    return response


def _share(field: str) -> float:
    """A slider's value as a share of 1. Anything else gives NaN, which the config refuses."""
    return round(request.form.get(field, math.nan, type=float) / 100, 4)
