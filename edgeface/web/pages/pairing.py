"""Pairing a phone, and the list of those that are."""

from flask import Blueprint, abort, current_app, g, redirect, render_template, request, url_for
from markupsafe import Markup
from werkzeug import Response

from edgeface.config.address import site_url
from edgeface.errors import InputError
from edgeface.people.owner import Owner
from edgeface.web.certificate import fingerprint
from edgeface.web.guards import own_token, turn_away
from edgeface.web.phones import INVITATION_SECONDS, LONGEST_NAME, Phones
from edgeface.web.roles import Role
from edgeface.web.site import caller

pages = Blueprint("pairing", __name__)

SPENT = "This link has been used, or is too old."
DEVICES = {
    "iPhone": "iPhone",
    "iPad": "iPad",
    "Android": "Android phone",
    "Macintosh": "Mac",
    "Windows": "Windows PC",
    "CrOS": "Chromebook",
    "Linux": "Linux computer",
}


@pages.route("/pair/<token>", methods=["GET", "POST"])
def pair(token: str) -> Response | tuple[str, int]:
    """Only the button uses the link up, because chat apps open links to make a preview."""
    site, problem = current_app.config["SITE"], None
    phones = Phones(Owner(site.config))
    invitation = phones.invitation(token) or turn_away(site, SPENT)
    agent = request.user_agent.string
    name = next((device for word, device in DEVICES.items() if word in agent), "Phone")
    if person := phones.person_of(invitation.tie):
        name = f"{person.name[: LONGEST_NAME - len(name) - 3]}\u2019s {name}"
    if request.method == "POST":
        try:
            name = request.form.get("name", name)
            g.token_to_set = phones.pair(token, name, own_token(site)) or turn_away(site, SPENT)
            return redirect(url_for("home.home"), 303)
        except InputError as error:
            problem = str(error)
    page = render_template(
        "pair.html",
        name=name,
        invited=phones.role_of(invitation),
        earlier=phones.with_token(own_token(site)),
        longest=LONGEST_NAME,
        fingerprint=fingerprint(site.config),
        problem=problem,
    )
    return page, 400 if problem else 200


@pages.get("/phones")
def phones() -> str:
    paired = caller.phones.all()
    return render_template(
        "phones.html",
        phones=paired,
        tied={each.id: caller.phones.person_of(each.tie) for each in paired},
        roles={each.id: caller.phones.role_of(each) for each in paired},
        ended=[each.id for each in paired if caller.phones.has_stay_ended(each.tie)],
        names=caller.names(lambda person: not person.rule.revoked),
    )


@pages.post("/phones/invite")
def invite() -> str:
    import segno  # which takes 1 MB, and is seldom needed

    config = caller.site.config
    token = caller.phones.invite(request.form.get("person") or None, caller.phone, _chosen_role())
    invitation = caller.phones.invitation(token) or abort(409, SPENT)
    url = site_url(config.settings.web) + url_for(".pair", token=token)
    code = segno.make(url, micro=False).svg_inline(omitsize=True, light="#fff", title="QR code")
    return render_template(
        "invitation.html",
        url=url,
        invited=(role := caller.phones.role_of(invitation)),
        rights=role.rights(config.settings.web.allow_unlock),
        code=Markup(code),
        minutes=INVITATION_SECONDS // 60,
        fingerprint=fingerprint(config),
    )


@pages.post("/phones/<phone_id>/tie")
def tie(phone_id: str) -> Response:
    role = Role.OWNER if _is_this_phone(phone_id) else _chosen_role()
    caller.phones.tie(phone_id, request.form["person"], role)
    return caller.done("The phone is tied to them.", ".phones")


@pages.post("/phones/<phone_id>/role")
def set_role(phone_id: str) -> Response:
    if _is_this_phone(phone_id):
        raise InputError(
            "A phone cannot change its own role, as the door might have no owner left."
        )
    if not (role := _chosen_role()):
        raise InputError("Choose a role.")
    changed = caller.phones.set_role(phone_id, role)
    return caller.done(f"{changed.name} now has the role of {role}.", ".phones")


@pages.post("/phones/<phone_id>/sign-out")
def sign_out(phone_id: str) -> Response:
    gone = caller.phones.sign_out(phone_id)
    if gone.id == caller.phone.id:
        g.token_to_set = ""
    return caller.done(f"{gone.name} is signed out.", ".phones")


def _is_this_phone(phone_id: str) -> bool:
    return phone_id in (caller.phone.id, caller.phone.name)


def _chosen_role() -> Role | None:
    try:
        return Role(chosen) if (chosen := request.form.get("role")) else None
    except ValueError as error:
        raise InputError("A phone's role is owner, resident or guest.") from error
