"""The process that sends messages through Apprise, and then ends to give its memory back.

It reads a JSON list of `{"url": ..., "messages": [...]}` from standard input. For each message
that it tries, it prints a line of JSON with the fields of `sending.Attempt`. What Apprise itself
says may quote a URL, so none of that is passed on, except for an HTTP status.
"""

import json
import logging
import os
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from importlib import import_module
from typing import Any

from apprise import Apprise, AppriseAsset, NotifyBase, NotifyFormat, NotifyType
from apprise.attachment.file import AttachFile

# To find the plugin for a URL, Apprise loads all of its 200. Naming the common ones here saves
# 15 MB and half of the time. Apprise also escapes text correctly for each of these.
COMMON_PLUGINS = {
    scheme: plugin
    for plugin, schemes in {
        "ntfy.NotifyNtfy": ("ntfy", "ntfys"),
        "telegram.NotifyTelegram": ("tgram",),
        "pushover.NotifyPushover": ("pover",),
        "email.NotifyEmail": ("mailto", "mailtos"),
        "gotify.NotifyGotify": ("gotify", "gotifys"),
        "custom_json.NotifyJSON": ("json", "jsons"),
        "custom_form.NotifyForm": ("form", "forms"),
        "custom_xml.NotifyXML": ("xml", "xmls"),
    }.items()
    for scheme in schemes
}
# Some other services, such as Discord, read markup and mentions even in plain text. They get the
# full-width form of each such character, which looks much the same and means nothing to them.
WITHOUT_MARKUP = {ord(sign): ord(sign) + 0xFEE0 for sign in "*_~`[]<>{}@#&|\\$"}

ASSET = AppriseAsset(
    app_id="edgeface",
    app_desc="edgeface",
    app_url="",
    # Without Apprise's icons, a phone fetches nothing from a third party to show a message.
    image_url_mask="",
    image_url_logo="",
    image_path_mask=False,
    allow_path="",  # a URL's options must not be able to read the door's files
)


def main() -> None:
    batches = json.load(sys.stdin)
    with ThreadPoolExecutor(len(batches)) as pool:  # so that a slow service delays no other
        for index, batch in enumerate(batches):
            pool.submit(_send_batch, index, _open(batch["url"]), batch)


def _send_batch(index: int, plugin: NotifyBase | None, batch: dict[str, Any]) -> None:
    """In order, and only as far as the first that fails."""
    if plugin is None:
        _report(index, failure="Apprise does not understand its address")
        return
    for message in batch["messages"]:
        text = message["text"]
        if _scheme(batch["url"]) not in COMMON_PLUGINS:
            text = text.translate(WITHOUT_MARKUP)
        failure = _send(plugin, message | {"text": text})
        _report(index, failure=failure, kind=str(plugin.service_name))
        if failure:
            return


def _send(plugin: NotifyBase, message: dict[str, Any]) -> str | None:
    """Returns the reason if it fails."""
    picture = AttachFile(message["picture"], name="visitor.jpg") if message["picture"] else None
    result = Apprise(plugin, asset=ASSET).notify(
        "\n".join(filter(None, [message["text"], message["link"]])),
        message["title"],
        NotifyType.WARNING if message["is_alarm"] else NotifyType.INFO,
        NotifyFormat.TEXT,
        attach=picture if picture and plugin.attachment_support else None,
        log_level=logging.WARNING,
    )
    if result:
        return None
    said = " ".join(entry.message for entry in result.logs())
    if not (status := re.search(r"\berror=([45]\d\d)", said)):
        return "it could not be reached, or did not accept the message"
    if picture and status[1] < "500":  # some servers take no attachments, or only small ones
        return _send(plugin, message | {"picture": None})
    return f"it answered with error {status[1]}"


def _open(url: str) -> NotifyBase | None:
    if not (common := COMMON_PLUGINS.get(_scheme(url))):
        return Apprise.instantiate(url, ASSET)
    module, name = common.split(".")
    plugin = getattr(import_module(f"apprise.plugins.{module}"), name)
    with suppress(Exception):  # as in Apprise.instantiate: plugins reject a URL in many ways
        return plugin(**plugin.parse_url(url) | {"asset": ASSET})
    return None


def _scheme(url: str) -> str:
    return url.partition(":")[0].lower()


def _report(index: int, **attempt: str | None) -> None:
    os.write(sys.stdout.fileno(), f"{json.dumps([index, attempt])}\n".encode())


if __name__ == "__main__":
    main()
