"""The notifier with a real household and log. Its steps are given their times, so nothing waits."""

import io
import json
import time
import zipfile
from datetime import datetime, timedelta

import pytest

from edgeface.audit import store
from edgeface.audit.reports import Pictures
from edgeface.audit.snapshots import Snapshots
from edgeface.audit.store import Row
from edgeface.config.notify import Occasion
from edgeface.config.settings import load_config
from edgeface.errors import InputError
from edgeface.events import Kind
from edgeface.notify import sending, services
from edgeface.notify.incidents import ALERTS, OTHER_EVENTS
from edgeface.notify.notification import Notification
from edgeface.notify.notifier import Notifier
from edgeface.notify.pacing import REPEAT_SECONDS
from edgeface.notify.send_queue import MOST_WAITING, SendQueue
from edgeface.store.database import read
from edgeface.web.phones import Phones
from tests.houses import House

URL = "json://127.0.0.1:1/s3cret"


class Porch:
    """A notifier whose sender is replaced by a list."""

    def __init__(self, house, monkeypatch):
        self.house, self.sent, self.failing = house, [], set()
        self.now = time.monotonic()
        monkeypatch.setattr(sending, "send", self._send)
        monkeypatch.setattr("edgeface.notify.notifier.time.monotonic", lambda: self.now)
        house.owner.people()
        services.add_service(house.owner.config, URL, "JSON")
        self.restart()

    def restart(self):
        paths = self.house.paths
        config = load_config(self.house.config)
        self.notifier = Notifier(config, "camera", False, lambda: read(paths).household)
        self.happen("ready")

    def happen(self, event, reason=None, name=None, snapshot=None, source="camera"):
        person = name and self.house.owner.person(name).id
        cells = time.time(), event, name, reason, "{}", None, source, False, snapshot
        store.append(self.house.paths.audit_log, [row := Row(None, *cells, person_id=person)])
        self.notifier.hear(row)
        self.notifier.step(self.now)

    def arrive(self, name):
        self.happen("granted", "recognised", name)
        self.happen("unlocked", "face", name)

    def wait(self, seconds=31):
        """The texts that were sent since the last wait."""
        self.now += seconds
        self.notifier.step(self.now)
        self.last, self.sent = self.sent, []
        return [message.text for message in self.last]

    def _send(self, batches, stop):
        working = [service for service in batches if service.label not in self.failing]
        self.sent += [message for service in working for message in batches[service]]
        return {
            service: [sending.Attempt(None)] * len(messages)
            if service in working
            else [sending.Attempt("it answered with error 503")]
            for service, messages in batches.items()
        }


@pytest.fixture
def porch(house, monkeypatch):
    return Porch(house, monkeypatch)


def quiet_now(house):
    start, end = (f"{datetime.now() + timedelta(hours=hours):%H:%M}" for hours in (-2, 2))
    house.owner.override(quiet_from=start, quiet_until=end)


def test_a_refusal_links_to_its_visit_once_the_door_has_a_site(porch, house):
    porch.happen("denied", "outside_hours", "s5")
    [text] = porch.wait()
    assert text.startswith("s5 could not get in at") and text.endswith("Outside their hours.")
    assert porch.last[0].link is None
    Phones(house.owner).invite(None)
    porch.happen("denied", "unknown")
    porch.wait()
    assert porch.last[0].link.endswith(f":8443/visits/{house.owner.visits().visits[0].id}")


def test_every_event_that_can_be_sent_has_words(porch, house):
    house.owner.override(occasions=[each for each in Occasion if each != "arrival"])
    for event in [*((Kind.ALERT, cause) for cause in ALERTS), *((each,) for each in OTHER_EVENTS)]:
        porch.happen(*event)
        [text] = porch.wait(REPEAT_SECONDS + 1)
        assert "_" not in text and "None" not in text


def test_a_forced_door_and_an_arrival_are_sent_only_when_chosen(porch, house):
    porch.happen("door_forced")
    porch.arrive("s5")
    assert porch.wait() == []
    house.owner.override(arrivals=[house.owner.person("s5").id])
    house.owner.rename("s5", "Ana")
    porch.arrive("s28")
    porch.arrive("Ana")
    assert [text[:14] for text in porch.wait()] == ["Ana arrived at"]


def test_a_name_in_the_config_outlasts_a_rename(porch, house):
    house.config.write_text(house.config.read_text() + '[notify]\narrivals = "S5"')
    house.owner.rename("s5", "Ana")
    porch.restart()
    porch.arrive("Ana")
    assert len(porch.wait()) == 1


def test_a_played_file_sends_nothing(porch):
    porch.happen("denied", "unknown", source="visit.mp4")
    assert porch.wait() == []


def test_repeats_are_gathered(porch):
    porch.happen("denied", "unknown")
    assert len(porch.wait()) == 1
    for _ in range(4):
        porch.happen("denied", "unknown")
        assert porch.wait() == []
    [text] = porch.wait(REPEAT_SECONDS)
    assert "That makes 4 times since" in text


def test_quiet_hours_hold_back_a_stranger_and_never_an_alarm(porch, house):
    quiet_now(house)
    porch.happen("denied", "unknown")
    assert porch.wait() == []
    alarms = [("denied", "not_live", "s5"), ("denied", "revoked", "s28"), ("camera_lost",)]
    for alarm in [*alarms, ("alert", "lock_jammed"), ("door_held_open",)]:
        porch.happen(*alarm)
        assert len(porch.wait()) == 1
    house.owner.override(quiet_from=None, quiet_until=None)
    assert [text[:17] for text in porch.wait()] == ["A stranger waited"]


def test_a_picture_goes_only_when_chosen(porch, house):
    for is_chosen in (False, True):
        house.owner.override(pictures=is_chosen)
        folder = Snapshots(house.paths.snapshots).add(Pictures([b"x"], True), porch.now, None, 1e9)
        porch.happen("denied", "unknown", snapshot=folder)
        porch.wait(REPEAT_SECONDS + 1)
        assert bool(porch.last[0].picture) == is_chosen


def test_a_dead_service_is_retried_and_reported_and_delays_no_other(porch, house):
    services.add_service(house.owner.config, f"{URL}2", "JSON")
    porch.failing = {"JSON 2"}
    porch.happen("door_held_open")
    assert len(porch.wait()) == 1 and not porch.notifier.problem
    assert porch.wait() == porch.wait() == []
    assert "JSON 2 is not getting" in porch.notifier.problem
    porch.restart()
    porch.failing = set()
    assert len(porch.wait(REPEAT_SECONDS)) == 1 and not porch.notifier.problem
    assert porch.wait(REPEAT_SECONDS) == []


def test_a_full_queue_keeps_its_alarms():
    queue = SendQueue()
    queue.add("a", alarm := Notification(Occasion.LEFT_OPEN, 0))
    for number in range(3 * MOST_WAITING):
        queue.add("a", Notification(Occasion.ARRIVAL, number, people=(str(number),)))
    assert len(queue.waiting["a"]) == MOST_WAITING and queue.waiting["a"][0] == alarm


@pytest.mark.parametrize("way", ["enrol", "deploy", "restore", "while stopped"])
def test_a_new_face_is_reported_however_it_came(porch, house, household, tmp_path, way):
    assert porch.wait() == []
    other = House(tmp_path / "other", household)
    (house if way in ("enrol", "while stopped") else other).enrol("Eve", "s1")
    if way == "deploy":
        house.deploy(other.model)
    elif way == "restore":
        house.owner.restore(other.backup(), same_camera=True)
    elif way == "while stopped":
        porch.restart()
    [text] = porch.wait()
    assert text.startswith("A new face was added") and text.endswith(": Eve.")
    house.owner.rename("Eve", "Eva")
    assert porch.wait() == []


def test_new_photos_and_phones_are_reported(porch, house):
    house.enrol("s5", "s5", range(6, 11))
    phones = Phones(house.owner)
    phones.pair(phones.invite("s28"), "Red phone")
    photos, phone = porch.wait()
    assert photos.startswith("New photos of s5")
    assert phone.endswith("Red phone. It belongs to s28. Invited by: command line.")


@pytest.mark.parametrize("is_running", [True, False])
def test_an_erased_person_leaves_nothing_in_the_queue(porch, house, is_running):
    porch.failing, person = {"JSON"}, house.owner.person("s5").id
    porch.happen("denied", "revoked", "s5")
    porch.happen("door_held_open")
    porch.wait()
    queue = house.paths.notify / "queue.json"
    assert person in json.dumps(json.loads(queue.read_text())["waiting"])
    house.owner.erase("s5")
    assert person not in queue.read_text() and "s5" not in queue.read_text()
    if not is_running:
        porch.restart()
    porch.failing = set()
    assert [text[:22] for text in porch.wait(REPEAT_SECONDS)] == ["The door was left open"]
    assert person not in queue.read_text()


def test_damaged_files_stop_no_alarm_to_the_config_s_services(porch, house):
    house.config.write_text(house.config.read_text() + f'[notify]\nurls = "{URL}3"')
    for name in ("queue.json", "services.json"):
        (house.paths.notify / name).write_text(f'{{"services": "{URL}"}}, ')
    porch.restart()
    porch.happen("door_held_open")
    for file in (house.paths.database, house.paths.audit_log):
        file.write_bytes(b"damaged" * 1000)
    assert len(porch.wait()) == 1
    assert "damaged" in porch.notifier.problem and "s3cret" not in porch.notifier.problem


def test_no_url_is_in_a_backup(porch, house):
    house.config.write_text(house.config.read_text() + f'[notify]\nurls = ["{URL}3"]')
    house.owner.override(pictures=True)
    with zipfile.ZipFile(io.BytesIO(house.backup().getvalue())) as archive:
        assert not any(b"s3cret" in archive.read(name) for name in archive.namelist())
    house.owner.restore(house.backup(), same_camera=True)
    assert len(services.all_services(house.owner.config)) == 2


@pytest.mark.parametrize(
    "urls",
    ['["s3cret"]', '[["a://s3cret"]]', '["a://s3cret, b://s3cret"]', str(["a://s3cret"] * 11)],
)
def test_a_mistake_in_the_config_does_not_quote_the_url(house, urls):
    house.config.write_text(f"[notify]\nurls = {urls}")
    with pytest.raises(InputError, match=r"notify\.urls: must") as error:
        load_config(house.config)
    assert "s3cret" not in str(error.value)
