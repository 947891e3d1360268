"""The real Apprise. Services with a fixed host get a mock in place of their HTTP call."""

import base64
import json
import subprocess
import sys
from types import SimpleNamespace

import pytest

from edgeface.notify import sending
from edgeface.notify.services import Service
from edgeface.notify.wording import OutgoingMessage
from rig.inbox import SECRET

NAME = "<b>*Ana* [x](y) `z` @everyone <!channel> &amp;"
MESSAGE = OutgoingMessage("Front door", f"{NAME} arrived.", "https://door.local:8443/visits/7")


def send(url, *messages):
    [attempts] = sending.send({Service(id="a", label="a", url=url): messages}).values()
    return [attempt.failure for attempt in attempts]


@pytest.fixture
def posted(monkeypatch, capfd):
    """Sends MESSAGE in this process, and returns all that was posted, as text."""
    from edgeface.notify import sender

    def posted(url, answer=b'{"ok": true, "status": 1}'):
        calls = []

        def request(session, method, url, **options):
            calls.append(options.get("data") or options.get("json"))
            return SimpleNamespace(status_code=200, content=answer, text="", headers={})

        monkeypatch.setattr("requests.Session.request", request)
        sender._send_batch(0, sender._open(url), {"url": url, "messages": [MESSAGE._asdict()]})
        assert json.loads(capfd.readouterr().out)[1]["failure"] is None
        [call] = calls
        return json.dumps(call if isinstance(call, dict) else json.loads(call), ensure_ascii=False)

    return posted


def test_plain_services_get_the_name_as_it_is(inbox):
    ntfy = f"ntfy://127.0.0.1:{inbox.port}/{SECRET}?mode=private&rto=60"
    assert send(inbox.url, MESSAGE) == send(ntfy, MESSAGE) == [None]
    assert inbox.texts == [f"{MESSAGE.text}\n{MESSAGE.link}"] * 2


def test_telegram_gets_the_name_escaped(posted):
    said = posted("tgram://123456789:abcdefg_hijklmnop/100")
    assert "&lt;b&gt;*Ana*" in said and "&amp;amp;" in said and '"parse_mode": "HTML"' in said


def test_pushover_gets_plain_text(posted):
    said = posted(f"pover://{'u' * 30}@{'a' * 30}")
    assert NAME in said and '"html"' not in said


@pytest.mark.parametrize(
    "url",
    [f"discord://{'1' * 24}/{'t' * 64}", "slack://T1JJ3T3L2/A1BRTD4JD/TIiajkdnlazkcOXrIdevi7"],
)
def test_a_chat_gets_no_markup_and_no_mention_from_a_name(posted, url):
    said = posted(url, b"ok")
    assert "Ana" in said and "visits/7" in said
    assert not any(markup in said for markup in ("<b>", "*Ana", "[x]", "`z", "@everyone", "<!"))


def test_a_picture_is_attached_and_is_left_out_if_the_service_refuses_it(inbox, tmp_path):
    (picture := tmp_path / "a #1?.jpg").write_bytes(b"jpeg")
    message = MESSAGE._replace(picture=str(picture))
    assert send(inbox.url, message) == [None]
    inbox.takes_pictures = False
    assert send(inbox.url, message) == [None]
    first, second = (each["attachments"] for each in inbox.messages)
    assert base64.b64decode(first[0]["base64"]) == b"jpeg" and not second


def test_each_failure_is_named_without_the_url_and_ends_that_batch(inbox):
    inbox.status = 401
    urls = [inbox.url, f"json://127.0.0.1:1/{SECRET}", f"nosuchservice://{SECRET}", "json://"]
    batches = {Service(id=url, label="", url=url): [MESSAGE, MESSAGE] for url in urls}
    assert [[each.failure for each in made] for made in sending.send(batches).values()] == [
        ["it answered with error 401"],
        ["it could not be reached, or did not accept the message"],
        *[["Apprise does not understand its address"]] * 2,
    ]


def test_a_sender_that_takes_too_long_is_ended(inbox, monkeypatch):
    inbox.answering.clear()
    monkeypatch.setattr(sending, "LONGEST_SECONDS", 0.5)
    assert send(inbox.url, MESSAGE) == ["it did not answer in time"]


def test_a_common_service_loads_only_its_own_plugin():
    code = (
        "import sys; from edgeface.notify import sender; assert sender._open('ntfy://topic')\n"
        "assert not {'apprise.plugins.slack', 'numpy', 'pydantic'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_common_plugins_are_those_that_apprise_would_choose():
    from apprise import NotificationManager

    from edgeface.notify.sender import COMMON_PLUGINS

    for scheme, plugin in COMMON_PLUGINS.items():
        chosen, (module, name) = NotificationManager()[scheme], plugin.split(".")
        assert chosen.__name__ == name and chosen.__module__.split(".")[2] == module
