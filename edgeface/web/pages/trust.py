"""How a phone comes to trust the door's certificate."""

from flask import Blueprint, abort, render_template
from werkzeug import Response

from edgeface.web import certificate
from edgeface.web.site import caller

pages = Blueprint("trust", __name__, url_prefix="/trust")


@pages.get("")
def steps() -> str:
    return render_template("trust.html", fingerprint=certificate.fingerprint_of(_authority()))


@pages.get("/edgeface-door.crt")
def download() -> Response:
    return Response(_authority(), mimetype="application/x-x509-ca-cert")


def _authority() -> bytes:
    if not certificate.is_made_here(caller.site.config):
        abort(404, "This site does not use a certificate that was made on the door.")
    return certificate.authority(caller.site.config)
