"""Setting up notifications. A service's address is a secret, so no page ever shows it."""

import threading
from collections.abc import Sequence
from contextlib import suppress

from flask import Blueprint, render_template, request
from werkzeug import Response

from edgeface.common.names import name_key
from edgeface.config.notify import check_url
from edgeface.errors import EdgefaceError, InputError
from edgeface.notify import services
from edgeface.notify.arrivals import people_in
from edgeface.notify.sending import Attempt, describe_failures, send_test
from edgeface.notify.services import Service
from edgeface.notify.wording import OCCASIONS
from edgeface.store.database import read
from edgeface.web.site import caller

pages = Blueprint("notifications", __name__, url_prefix="/notifications")

_one_test = threading.Lock()  # each test starts a process, so they take turns


@pages.get("")
def page() -> str:
    return _render()


@pages.post("/services")
def add() -> Response | tuple[str, int]:
    """A service is saved only once it has accepted a test message."""
    config = caller.site.config
    try:
        url = _typed_url()
        services.check_room_for(config, url)
    except InputError as error:
        return _render(str(error)), 400
    [attempt] = _test([Service(id="", label="", url=url)]).values()
    if attempt.failure:
        return _render(f"That service was not added, because {attempt.failure}."), 400
    label = services.add_service(config, url, attempt.kind).label
    caller.owner.record("settings", detail=f"notifications go to {label}")
    return caller.done(f"{label} is added. Look for the test message on your phone.", ".page")


@pages.post("/services/remove")
def remove() -> Response:
    label = services.remove_service(caller.owner.paths, request.form["service"]).label
    caller.owner.record("settings", detail=f"notifications no longer go to {label}")
    return caller.done(f"{label} is removed.", ".page")


@pages.post("/test")
def test() -> Response | tuple[str, int]:
    if not (known := services.all_services(caller.site.config)):
        return _render("Add a service first."), 400
    if failures := describe_failures(_test(known)):
        return _render(failures), 502
    return caller.done("The test is sent. Look for it on your phone.", ".page")


@pages.post("/choices")
def choose() -> Response | tuple[str, int]:
    form = request.form
    quiet = {key: form.get(key) or None for key in ("quiet_from", "quiet_until")}
    residents = read(caller.owner.paths).household.by_id
    sends_pictures = "pictures" in form
    try:
        caller.owner.override(
            occasions=[str(each) for each in OCCASIONS if each in form.getlist("occasion")],
            arrivals=[person for person in residents if person in form.getlist("arrival")],
            pictures=sends_pictures,
            **quiet,
            **({"snapshots": True} if sends_pictures else {}),
        )
    except InputError:  # only the quiet hours can be wrong, and its message names their keys
        return _render("Give quiet hours a start and a different end, or leave both empty."), 400
    return caller.done("Your choices are saved.", ".page")


def _typed_url() -> str:
    try:
        return check_url(request.form["url"])
    except ValueError as error:
        raise InputError(f"That {error}.") from None


def _test(chosen: Sequence[Service]) -> dict[Service, Attempt]:
    with _one_test:
        return send_test(caller.site.config, chosen)


def _render(problem: str | None = None) -> str:
    config, failure = caller.site.config.current(), None
    with suppress(EdgefaceError):
        failure = status.notify_problem if (status := caller.owner.status()) else None
    household = read(config.paths).household
    residents = [record for record in household.living if record.is_resident]
    return render_template(
        "notifications.html",
        problem=problem,
        failure=failure,
        services=[each.model_dump(exclude={"url"}) for each in services.all_services(config)],
        occasions=OCCASIONS,
        chosen=config.settings.notify,
        sends_pictures=config.settings.notify.pictures and config.settings.audit.snapshots,
        residents=sorted(residents, key=lambda record: name_key(record.name)),
        arriving=list(people_in(config.settings.notify.arrivals, household).values()),
    )
