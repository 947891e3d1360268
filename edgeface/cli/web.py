"""Serving the door's site, and pairing phones with it."""

import json
from typing import Annotated

import typer

from edgeface.cli.door_options import ConfigOption, JsonOption, door_owner, say
from edgeface.cli.site import serve_site
from edgeface.cli.workstation import needs_extra
from edgeface.errors import InputError
from edgeface.web.roles import Role


def pair(
    config: ConfigOption = None,
    person: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Whose phone it is. Revoking them signs it out."),
    ] = None,
    role: Annotated[
        Role | None,
        typer.Option(
            case_sensitive=False,
            help="By default a person's phone is a resident's, or a guest's if they have a last "
            "day, and any other is an owner's.",
        ),
    ] = None,
    paired: Annotated[
        str | None,
        typer.Option("--phone", metavar="PHONE", help="Give --role to this phone, paired earlier."),
    ] = None,
    listing: Annotated[bool, typer.Option("--list", help="List the paired phones.")] = False,
    sign_out: Annotated[
        str | None, typer.Option(metavar="PHONE", help="Sign out the phone of this name.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Pair a phone with the door's site.

    It shows a QR code and a link, which work once. It can also list phones, change a phone's role,
    or sign a phone out.
    """
    from edgeface.web.phones import INVITATION_SECONDS, Phones

    if sum(map(bool, (person, paired, listing, sign_out))) > 1:
        raise InputError("Give only one of --person, --phone, --list and --sign-out.")
    if role and (listing or sign_out):
        raise InputError("--role goes with --person or --phone.")
    owner = door_owner(config)
    phones = Phones(owner)
    if paired:
        if not role:
            raise InputError("Give the phone's new role too, as in --role owner.")
        say(f"{phones.set_role(paired, role).name} now has the role of {role}.")
        return
    if sign_out:
        say(f"{phones.sign_out(sign_out).name} is signed out.")
        return
    if listing:
        for phone in phones.all():
            tied = holder.name if (holder := phones.person_of(phone.tie)) else None
            line = f"{phone.name}, tied to {tied}" if tied else phone.name
            role, has_ended = phones.role_of(phone), phones.has_stay_ended(phone.tie)
            line += f" ({role}; the stay has ended)" if has_ended else f" ({role})"
            facts = {"name": phone.name, "person": tied, "role": role, "stay_ended": has_ended}
            say(json.dumps(facts) if as_json else line)
        return

    with needs_extra("web"):
        import segno

        from edgeface.config.address import site_url
        from edgeface.web import certificate

        if certificate.needs_making(owner.config):
            certificate.make_certificate(owner.config)
        elif certificate.is_made_here(owner.config):
            certificate.renew(owner.config)
    fingerprint = certificate.fingerprint(owner.config)
    token = phones.invite(person, role=role)
    url = f"{site_url(owner.config.settings.web)}/pair/{token}"
    if as_json:
        print(json.dumps({"url": url, "fingerprint": fingerprint, "seconds": INVITATION_SECONDS}))
        return
    segno.make(url, micro=False).terminal(compact=True)
    say(f"Scan this with the phone's camera, or open {url}")
    say(f"It works once, for {INVITATION_SECONDS // 60} minutes.")
    if invitation := phones.invitation(token):
        role = phones.role_of(invitation)
        rights = role.rights(owner.config.settings.web.allow_unlock)
        say(f"Its role is {role}: whoever uses it can {rights}.")
    if fingerprint:
        say("If the browser warns of the certificate, go on only if its SHA-256 fingerprint is")
        say(fingerprint)


def web(config: ConfigOption = None) -> None:
    """Serve the door's site to paired phones.

    On an installed door, a service runs this for you.
    """
    serve_site(config)
