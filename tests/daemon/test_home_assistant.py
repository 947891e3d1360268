"""Against a real mosquitto."""

import json
import re
import signal
import subprocess
import threading
import time
from contextlib import closing

import pytest

from edgeface.audit.reports import WAITING_REPORTS, Listener, Outbox, Report
from edgeface.common.names import safe_id
from edgeface.events import Event, Prompt
from edgeface.home_assistant.commands import OLDEST_UNLOCK_SECONDS
from edgeface.home_assistant.discovery import access_key
from rig.broker import Broker, Observer, free_port, program
from rig.door import CONTACT, PROJECT, Door, wait_until
from rig.scripted import write_clip, write_model


def configure(door, port, mqtt="", **settings):
    door.configure(tables=f'[mqtt]\nhost = "127.0.0.1"\nport = {port}\n{mqtt}', **settings)


def connect(door, broker, home, mqtt="", **settings):
    """Returns the lock's command topic."""
    configure(door, broker.port, mqtt, **settings)
    home.heard.clear()
    door.start()
    home.wait_for("/availability", b"online")
    return home.entities()["lock"]["command_topic"]


def never_unlocked(door, home):
    """Asked after a later command has been obeyed, so that the earlier ones have arrived."""
    home.publish(home.entities()["suspended"]["command_topic"], "ON")
    door.expect("suspended")
    return not any(level for _, level in door.levels())


def test_visits_and_the_doors_state_are_published(door, broker, home):
    door.ground(CONTACT)
    connect(door, broker, home, "[audit]\nsnapshots = true", lock=f"contact_pin = {CONTACT}")
    door.visit("Zoë")
    home.wait_for("/last_person", "Zoë".encode())
    wait_until(lambda: home.payloads("/lock")[-2:] == [b"UNLOCKED", b"LOCKED"])
    door.visit("passing")
    door.visit("stranger")
    home.wait_for("/unknown_visitor", b"ON")
    door.ground(CONTACT, False)
    door.show("unplugged")
    home.wait_for("/door", b"ON")
    home.wait_for("/camera", b"ON")
    events = [json.loads(payload) for payload in home.payloads("/access")]
    assert {"event_type": "granted", "person": "Zoë", "reason": None} in events
    assert {"event_type": "denied", "person": None, "reason": "unknown"} in events
    assert {event["event_type"] for event in events} <= {*home.entities()["access"]["event_types"]}
    assert home.payloads("/unknown_visitor").count(b"ON") == 1
    assert [picture[:2] for picture in home.payloads("/snapshot")] == [b"\xff\xd8"] * 2
    door.stop()
    home.wait_for("/availability", b"offline")
    with closing(Observer(broker.port)) as latecomer:
        latecomer.publish("end", "end")
        latecomer.wait_for("end", b"end")
        assert latecomer.payloads(("/snapshot", "/access", "/unknown_visitor")) == [b"OFF"]


def test_prompts_and_alerts_are_events_and_a_doubted_resident_is_no_stranger(door, broker, home):
    connect(door, broker, home)
    door.visit("doubted")
    door.show("alert")
    door.expect("alert")
    door.show("prompt")
    assert "detail" not in door.expect("prompt")
    home.wait_for("/prompt", b'{"event_type": "turn_head"}')
    doubted, alert = map(json.loads, home.payloads("/access"))
    assert (doubted["resembled"], alert["event_type"]) == ("Ana", "alert")
    assert b"ON" not in home.payloads("/unknown_visitor")
    assert home.entities()["prompt"]["event_types"] == list(Prompt)


def test_the_blueprint_has_words_for_every_prompt():
    blueprint = (PROJECT / "deploy/blueprints/edgeface_prompts.yaml").read_text()
    assert all(f" {prompt}: " in blueprint for prompt in Prompt)


def test_the_request_button(door, broker, home):
    connect(door, broker, home, "request_button = true")
    door.show("Ana")
    time.sleep(0.5)
    home.publish(home.entities()["request"]["command_topic"], "PRESS")
    assert door.expect("requested", "granted")["reason"] == "remote"
    door.expect("granted")


def test_two_doors_with_one_name_keep_apart_and_the_first_keeps_its_id(door, broker, home):
    first = connect(door, broker, home)
    (door.folder / "back").mkdir()
    with closing(Door(door.folder / "back")) as back:
        second = connect(back, broker, home)
        assert second != first and door.status().mqtt == "connected"
        door.stop()
        back.stop()
        assert connect(back, broker, home) == second
        assert connect(door, broker, home) == first


def test_a_crash_shows_as_unavailable(door, broker, home):
    connect(door, broker, home)
    assert "snapshot" not in home.entities()
    door.close()
    home.wait_for("/availability", b"offline")


def test_names_that_simplify_alike_get_safe_ids_of_their_own(door, broker, home):
    write_model(door.model, ["Zoë", "Zoe", "zoe", "李", "王", "a/#+ {{ 1 }}"])
    connect(door, broker, home, 'name = "Tür #1/+"')
    entities = home.entities()
    assert len({entity["unique_id"] for key, entity in entities.items() if "person_" in key}) == 6
    for entity in entities.values():
        assert re.fullmatch(r"edgeface/\w+/\w+", entity["state_topic"], re.ASCII)


def test_discovery_is_sent_again_when_home_assistant_restarts(door, broker, home):
    connect(door, broker, home)
    home.heard.clear()
    home.publish("homeassistant/status", "online")
    assert "lock" in home.entities()
    home.wait_for("/lock", b"LOCKED")


@pytest.mark.parametrize("running", [True, False])
def test_someone_who_leaves_the_model_leaves_home_assistant(door, broker, home, running):
    connect(door, broker, home)
    [key] = [key for key in home.entities() if key.startswith("person_ana")]
    door.visit("Ana")
    home.wait_for("/last_person", b"Ana")
    if not running:
        door.stop()
    write_model(door.model, ["Zoë"])
    if not running:
        door.start()
    home.wait_for("/last_person", b"None")
    assert home.discoveries()[-2]["components"][key] == {"platform": "sensor"}
    assert key not in home.entities()
    assert home.payloads(key)[-1] == b""


def test_remote_unlock_is_off_by_default(door, broker, home):
    home.publish(connect(door, broker, home), "UNLOCK")
    assert never_unlocked(door, home)
    assert "allow_unlock" in door.errors


def test_remote_unlock_and_lock(door, broker, home):
    command = connect(door, broker, home, "allow_unlock = true", hold=60)
    home.publish(command, "UNLOCK")
    assert door.expect("unlocked")["reason"] == "remote"
    home.publish(command, "LOCK")
    assert door.expect("locked")["reason"] == "remote"
    assert [level for _, level in door.levels()] == [0, 1, 0]


def test_a_retained_queued_or_garbled_command_never_opens(door, broker, home):
    command = connect(door, broker, home, "allow_unlock = true")
    home.publish(command, "UNLOCK", retain=True)
    for payload in (b"\xff", "unlock", "OPEN", "UNLOCK" * 10_000):
        home.publish(command, payload)
    assert never_unlocked(door, home)
    door.close()
    door.command("suspend", "--undo")
    home.publish(command, "UNLOCK")
    connect(door, broker, home, "allow_unlock = true")
    assert never_unlocked(door, home)


def test_a_command_that_was_held_up_never_opens_but_the_next_does(door, broker, home):
    command = connect(door, broker, home, "allow_unlock = true")
    door.process.send_signal(signal.SIGSTOP)
    home.publish(command, "UNLOCK")
    time.sleep(OLDEST_UNLOCK_SECONDS + 0.2)
    home.heard[:] = [heard for heard in home.heard if not heard[0].endswith("/echo")]
    door.process.send_signal(signal.SIGCONT)
    assert never_unlocked(door, home)
    wait_until(lambda: home.payloads("/echo"))
    home.publish(command, "UNLOCK")
    door.expect("unlocked")


def test_the_switch_suspends_face_entry(door, broker, home):
    connect(door, broker, home)
    for state, reason in ((b"ON", "suspended"), (b"OFF", None)):
        home.publish(home.entities()["suspended"]["command_topic"], state)
        home.wait_for("/suspended", state)
        assert door.visit("Ana")["reason"] == reason


@pytest.mark.parametrize("allow_unlock", [False, True])
def test_access_can_be_taken_away_but_given_back_only_to_whom_mqtt_took_it_from(
    door, broker, home, allow_unlock
):
    def switch(key, state, **options):
        home.publish(home.entities()[key]["command_topic"], state, **options)

    door.command("revoke", "Zoë")
    door.command("suspend")
    connect(door, broker, home, f"allow_unlock = {str(allow_unlock).lower()}")
    ana, zoe = access_key(safe_id("Ana")), access_key(safe_id("Zoë"))
    home.wait_for(zoe, b"OFF")
    for key, state in ((zoe, "OFF"), (zoe, "ON"), ("suspended", "ON"), ("suspended", "OFF")):
        switch(key, state)
    switch(ana, "OFF", retain=True)
    home.wait_for(ana, b"OFF")
    assert door.visit("Ana")["reason"] == ("revoked" if allow_unlock else "suspended")
    door.command("suspend", "--undo")
    switch(ana, "ON")
    home.wait_for(ana, b"ON")
    assert door.visit("Ana")["event"] == "granted"
    assert door.visit("Zoë")["reason"] == (None if allow_unlock else "revoked")


def test_a_simulation_is_another_device_and_a_fast_replay_loses_nothing(door, broker, home):
    real = connect(door, broker, home)
    clip = write_clip(door.folder / "a.avi", ("Ana", 1))
    door.command("run", "--simulate", "--source", clip)
    home.wait_for("/availability", b"offline")
    # The real door may announce itself again at any moment, so the last message proves nothing.
    topics = {each["components"]["lock"]["command_topic"] for each in home.discoveries()}
    assert len(topics - {real}) == 1
    events = [json.loads(payload)["event_type"] for payload in home.payloads("/access")]
    assert events == ["granted", "unlocked", "locked"]


def test_the_door_works_with_the_broker_hung_or_gone_and_rejoins_it(door, broker):
    configure(door, broker.port)
    broker.process.send_signal(signal.SIGSTOP)
    assert door.start().visit("Ana")["event"] == "granted"
    broker.close()
    assert door.visit("Zoë")["event"] == "granted"
    wait_until(lambda: door.status().mqtt != "connecting")
    broker.start()
    with closing(Observer(broker.port)) as home:
        home.wait_for("/availability", b"online")
        home.wait_for("/last_person", "Zoë".encode())
        assert b"granted" not in b"".join(home.payloads("/access"))


def test_the_daemon_stops_cleanly_with_no_broker(door):
    configure(door, free_port())
    door.start().stop()
    assert "cannot reach the broker" in door.errors


def test_a_stuck_listener_holds_a_bounded_backlog():
    freed, delivered = threading.Event(), []
    listener = Listener()
    listener.deliver = lambda report: delivered.append(freed.wait())
    with closing(Outbox("stuck", listener, patient=False)) as outbox:
        for _ in range(10 * WAITING_REPORTS):
            outbox.put(Report(Event("denied", 0), "camera", 0))
        freed.set()
    assert WAITING_REPORTS <= len(delivered) <= WAITING_REPORTS + 1


def test_tls_with_a_password_from_a_file_or_a_credential(door):
    key, certificate, users = (door.folder / name for name in ("key.pem", "ca.pem", "users"))
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=broker"
    files = ["-keyout", key, "-out", certificate, "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run([program("openssl"), *request.split(), *files], check=True, capture_output=True)
    subprocess.run([program("mosquitto_passwd"), "-c", "-b", users, "door", "hunter 2"], check=True)
    (door.folder / "mqtt-password").write_bytes(b"\xef\xbb\xbfhunter 2\r\n")
    secured = f"certfile {certificate}\nkeyfile {key}\npassword_file {users}"

    def outcome(mqtt):
        configure(door, broker.port, f'tls = true\nusername = "door"\n{mqtt}')
        door.start()
        wait_until(lambda: door.status().mqtt != "connecting")
        return door.status().mqtt

    with closing(Broker(door.folder, secured)) as broker:
        assert outcome('ca_file = "ca.pem"\npassword_file = "mqtt-password"') == "connected"
        assert "refused" in outcome('ca_file = "ca.pem"')
        door.environment["CREDENTIALS_DIRECTORY"] = str(door.folder)
        assert outcome('ca_file = "ca.pem"') == "connected"
        assert "certificate" in outcome("")


def test_a_person_s_entities_outlast_a_rename_and_do_not_pass_to_a_namesake(door, broker, home):
    def people():
        return {e["name"]: key for key, e in home.entities().items() if key.startswith("access_")}

    connect(door, broker, home)
    key = people()["Ana access"]
    assert key == f"access_{safe_id('Ana')}"  # as before people had ids
    door.command("rename", "Ana", "Maria")
    door.command("rename", "Zoë", "Ana")
    wait_until(lambda: people() == {"Maria access": key, "Ana access": f"access_{safe_id('Zoë')}"})
    home.publish(home.entities()[key]["command_topic"], "OFF")
    home.wait_for(key, b"OFF")
    assert [each["name"] for each in door.json("people") if each["revoked"]] == ["Maria"]
