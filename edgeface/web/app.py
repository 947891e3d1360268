"""The site as a WSGI application."""

import logging
from functools import partial
from typing import Any

from flask import Flask, g, render_template, request
from werkzeug.exceptions import HTTPException

from edgeface.errors import EdgefaceError, InputError
from edgeface.people.owner import Owner
from edgeface.web import guards, limits, roles, wording
from edgeface.web.certificate import is_made_here
from edgeface.web.first_steps import FirstSteps
from edgeface.web.pages import (
    door,
    enrolling,
    home,
    jobs,
    notifications,
    pairing,
    people,
    trials,
    trust,
    unlocking,
    visits,
)
from edgeface.web.schedule_words import read_back
from edgeface.web.site import Site, caller
from edgeface.web.uploads import UploadRequest, discard_uploads

log = logging.getLogger(__name__)

PAGES = [home, unlocking, people, enrolling, jobs, visits]
PAGES += [door, trials, notifications, pairing, trust]
EXPLANATIONS = {
    400: "That form was not complete. Load its page again.",
    404: "There is no such page.",
    405: "That page cannot be opened like this. Go back, and use its button.",
    413: (
        f"That is too much at once. The door takes {limits.MOST_FILES} files and "
        f"{limits.LARGEST_UPLOAD >> 20} MB at a time."
    ),
    429: "That was too many requests. Wait a moment.",
    500: "Something went wrong in the site. The lock does not depend on it.",
}


def make_app(site: Site) -> Flask:
    FirstSteps(Owner(site.config)).begin_if_door_is_new()
    app = Flask("edgeface.web")
    app.request_class = UploadRequest
    app.config.update(SITE=site, STATE=site.config.paths.state)
    app.jinja_options = {"trim_blocks": True, "lstrip_blocks": True}
    app.jinja_env.filters.update(wording.FILTERS, read_back=read_back)
    app.jinja_env.globals.update(
        csrf=lambda: guards.csrf_token(caller.token),
        limits=limits,
        every_role=list(roles.Role),
        checks=wording.CHECKS,
        has_own_certificate=is_made_here(site.config),
    )
    app.context_processor(partial(_page_context, site))
    app.before_request(partial(guards.admit, site))
    app.after_request(partial(guards.add_headers, site))
    app.teardown_request(discard_uploads)
    app.register_error_handler(HTTPException, _http_error_page)
    for kind in (EdgefaceError, OSError):
        app.register_error_handler(kind, _failure_page)
    for part in PAGES:
        app.register_blueprint(part.pages)
    for template in app.jinja_env.list_templates():  # so that no page is slow the first time
        app.jinja_env.get_template(template)
    return app


def _page_context(site: Site) -> dict[str, Any]:
    if "caller" not in g:
        return {}
    is_refresh = "X-Refresh" in request.headers  # it shows no notice, so it must leave it
    notice = None if is_refresh else site.notices.pop(caller.phone.id, None)
    return {"phone": caller.phone, "role": caller.role, "notice": notice}


def _http_error_page(error: HTTPException) -> tuple[str, int, list[tuple[str, str]]]:
    status = error.code or 500
    is_default = error.description == type(error).description
    problem = EXPLANATIONS.get(status, error.description) if is_default else error.description
    page = "unpaired.html" if status == 401 else "problem.html"
    return render_template(page, problem=problem), status, error.get_headers()


def _failure_page(error: Exception) -> tuple[str, int]:
    if "caller" not in g:  # the error may hold a name, which a stranger must not see
        log.error("%s", error)
        problem = "The door cannot check this phone now. Try again in a few minutes."
        return render_template("problem.html", problem=problem), 503
    problem = wording.in_words(error)
    if isinstance(error, InputError):
        return render_template("problem.html", problem=problem), 400
    log.error("%s", error)
    if not caller.is_owner:
        problem = "The door could not do that. If it happens again, tell an owner of the door."
        return render_template("problem.html", problem=problem), 503
    details = wording.technical_cause(error)
    return render_template("problem.html", problem=problem, details=details), 503
