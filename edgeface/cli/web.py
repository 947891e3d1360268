"""Serving the door's site, and pairing phones with it."""

import json
from typing import Annotated

import typer

from edgeface.cli.door_options import ConfigOption, JsonOption, door_owner, say
from edgeface.cli.workstation import needs_extra
from edgeface.errors import InputError


def pair(
    config: ConfigOption = None,
    person: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Whose phone it is. Revoking them signs it out."),
    ] = None,
    listing: Annotated[bool, typer.Option("--list", help="List the paired phones.")] = False,
    sign_out: Annotated[
        str | None, typer.Option(metavar="PHONE", help="Sign out the phone of this name.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Show a QR code and a link that pair one phone with the door's site."""
    from edgeface.web.phones import INVITATION_SECONDS, Phones

    if sum(map(bool, (person, listing, sign_out))) > 1:
        raise InputError("Give only one of --person, --list and --sign-out.")
    owner = door_owner(config)
    phones = Phones(owner)
    if sign_out:
        say(f"{phones.sign_out(sign_out).name} is signed out.")
        return
    if listing:
        for phone in phones.all():
            tied = holder.name if (holder := phones.person_of(phone.tie)) else None
            line = f"{phone.name}, tied to {tied}" if tied else phone.name
            say(json.dumps({"name": phone.name, "person": tied}) if as_json else line)
        return

    with needs_extra("web"):
        import segno

        from edgeface.web import certificate
        from edgeface.web.address import site_url

        if certificate.needs_making(owner.config):
            certificate.make_certificate(owner.config)
    fingerprint = certificate.fingerprint(owner.config)
    url = f"{site_url(owner.config.settings.web)}/pair/{phones.invite(person)}"
    if as_json:
        print(json.dumps({"url": url, "fingerprint": fingerprint, "seconds": INVITATION_SECONDS}))
        return
    segno.make(url, micro=False).terminal(compact=True)
    say(f"Scan this with the phone's camera, or open {url}")
    say(f"It works once, for {INVITATION_SECONDS // 60} minutes. Whoever uses it can add a face.")
    if fingerprint:
        say("If the browser warns of the certificate, go on only if its SHA-256 fingerprint is")
        say(fingerprint)


def web(config: ConfigOption = None) -> None:
    """Serve the door's site to paired phones."""
    import logging
    import signal

    with needs_extra("web"):
        from edgeface.web.address import site_url
        from edgeface.web.server import keep_small, listen
        from edgeface.web.site import Site

    logging.basicConfig(format="edgeface: %(message)s")
    keep_small()
    site = Site(door_owner(config).config)
    server = listen(site)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        say(f"The site is at {site_url(site.config.settings.web)}. `edgeface pair` pairs a phone.")
        server.serve()
    except KeyboardInterrupt:
        pass
    finally:
        if job := site.jobs.running:
            job.cancel()
        server.stop()
