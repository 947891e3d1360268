"""Starts the door's site. This module does not import typer, which would take 2 MB of the site's
memory for as long as it runs."""

from pathlib import Path

from edgeface.cli.workstation import needs_extra


def serve_site(config_file: Path | None) -> None:
    from edgeface.config.settings import load_config

    with needs_extra("web"):
        from edgeface.web.server import serve_until_stopped

    config = load_config(config_file)
    config.paths.act_as_owner()
    serve_until_stopped(config)
