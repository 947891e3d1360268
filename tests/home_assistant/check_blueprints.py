"""The blueprints, the entities and the docs' automations. HASS_PYTHON has Home Assistant."""

import json
import os
import re
import shutil
import subprocess
import textwrap
import time
from contextlib import closing
from pathlib import Path

import pytest

from rig.door import CONTACT, PROJECT, wait_until
from rig.smart_lock import COMMANDS, STATE, MotorLock

ENTITIES = f"""
mqtt:
  - lock: {{name: Deadbolt, command_topic: {COMMANDS}, state_topic: {STATE}, payload_open: OPEN}}
  - binary_sensor: {{name: Reed, state_topic: reed}}
automation: !include automations.yaml
"""


class HomeAssistant:
    def __init__(self, folder, port):
        self._automations = folder / "automations.yaml"
        self._automations.write_text("[]")
        (folder / "configuration.yaml").write_text(ENTITIES)
        shutil.copytree(PROJECT / "deploy/blueprints", folder / "blueprints/automation/edgeface")
        self._command = [os.environ["HASS_PYTHON"], Path(__file__).with_name("core.py"), folder]
        self._command.append(str(port))
        self.start()

    def start(self):
        self._process = subprocess.Popen(self._command, stdin=-1, stdout=-1, text=True)
        self.ask()

    def ask(self, **question):
        print(json.dumps(question), file=self._process.stdin, flush=True)
        return json.loads(self._process.stdout.readline())

    def wait_for(self, entity, state):
        wait_until(lambda: self.ask()["states"].get(entity) == state)

    def automate(self, text):
        self._automations.write_text(text)
        self.ask(action="automation.reload")
        states = self.ask()["states"]
        assert {state for key, state in states.items() if key.startswith("automation.")} == {"on"}

    def use(self, blueprint, **inputs):
        used = {"path": f"edgeface/edgeface_{blueprint}.yaml", "input": inputs}
        self.automate(json.dumps([{"alias": blueprint, "use_blueprint": used}]))
        time.sleep(1)  # it gathers its subscriptions for a moment

    def close(self):
        self._process.communicate()


@pytest.fixture
def hass(broker, tmp_path):
    with closing(HomeAssistant(tmp_path, broker.port)) as hass:
        yield hass


@pytest.fixture
def motor(door, broker, hass, home):
    """A lock entity that follows the door through the blueprint."""
    door.configure_smart(broker.port, actuator='kind = "home-assistant"', hold=2)
    home.publish("reed", "OFF", retain=True)
    with closing(MotorLock(broker.port, seconds=0.5)) as motor:
        door.start()
        hass.wait_for("lock.front_door", "unknown")
        hass.wait_for("lock.deadbolt", "locked")
        device = hass.ask()["devices"]["Front door"]
        hass.use("lock", door=device, lock="lock.deadbolt", contact=["binary_sensor.reed"])
        hass.wait_for("lock.front_door", "locked")
        yield motor


def open_for(door, motor, name):
    door.visit(name)
    door.expect("unlocked")


def ends_locked(door, motor):
    wait_until(lambda: motor.state == "LOCKED" and door.status().locked)


def test_the_lock_follows_the_door_but_waits_for_it_to_shut(door, motor, home, hass):
    open_for(door, motor, "Ana")
    hass.wait_for("lock.front_door", "unlocked")
    ends_locked(door, motor)
    assert motor.commands == ["UNLOCK", "LOCK"]
    open_for(door, motor, "Zoë")
    home.publish("reed", "ON", retain=True)
    door.expect("door_opened")
    time.sleep(3)
    assert motor.state == "UNLOCKED"
    home.publish("reed", "OFF", retain=True)
    ends_locked(door, motor)


def test_a_jam_is_an_alert(door, motor, hass):
    open_for(door, motor, "Ana")
    motor.jams = True
    assert door.expect("alert")["reason"] == "lock_jammed"
    hass.wait_for("binary_sensor.front_door_lock_problem", "on")
    motor.jams = False
    ends_locked(door, motor)


def test_a_kill_or_a_restart_of_home_assistant_ends_locked(door, motor, hass):
    open_for(door, motor, "Ana")
    door.close()
    assert door.command("lock", "--only-ours") == "Locked.\n"
    door.start()
    open_for(door, motor, "Ana")
    hass.close()
    assert door.expect("alert")["reason"] == "lock_silent"
    hass.start()
    ends_locked(door, motor)


def test_no_old_foreign_or_garbled_command_opens(door, motor, home):
    topic = home.entities()["lock"]["state_topic"].replace("/lock", "/bolt/set")
    for where, until in ((topic, -1), (topic, 3600), ("edgeface/back/bolt/set", 4)):
        home.publish(where, json.dumps({"command": "UNLOCK", "until": time.time() + until}))
    for payload in ("UNLOCK", '{"command": "UNLOCK"}', "[]"):
        home.publish(topic, payload)
    door.client.lock()
    assert wait_until(lambda: motor.commands) == ["LOCK"]


def test_a_lock_that_was_opened_by_hand_is_locked_after_a_visit(door, motor):
    motor.turn_by_hand("UNLOCKED")
    wait_until(lambda: door.status().bolt == "unlocked")
    door.visit("Ana")
    door.expect("unlock_sent")
    ends_locked(door, motor)


def test_the_latch_can_be_pulled(door, motor, hass, home):
    device = hass.ask()["devices"]["Front door"]
    hass.use("lock", door=device, lock="lock.deadbolt", pull_latch=True)
    door.visit("Ana")
    assert wait_until(lambda: home.payloads(COMMANDS))[0] == b"OPEN"


def test_a_sensor_that_fails_while_open_only_delays_the_locking(door, motor, home):
    open_for(door, motor, "Ana")
    home.publish("reed", "ON", retain=True)
    door.expect("door_opened")
    home.publish("reed", "None", retain=True)
    assert door.expect("alert")["reason"] == "contact_unknown"
    ends_locked(door, motor)


def test_prompts_are_spoken_once(door, broker, hass):
    door.configure_smart(broker.port, actuator='pin = 17\npolarity = "active-high"')
    door.start()
    hass.wait_for("event.front_door_prompt", "unknown")
    hass.use("prompts", prompt="event.front_door_prompt", voice="tts.a", speaker="media_player.b")
    door.show("prompt")
    assert wait_until(lambda: hass.ask()["calls"])[0]["message"] == "Turn your head a little."
    door.show("empty")
    door.stop()
    hass.wait_for("event.front_door_prompt", "unavailable")
    door.start()
    hass.wait_for("lock.front_door", "locked")
    assert len(hass.ask()["calls"]) == 1


def test_the_porch_light_comes_on_for_someone_in_the_dark_and_for_nobody_else(door, broker, hass):
    door.configure_smart(broker.port, actuator='pin = 17\npolarity = "active-high"')
    door.start()
    hass.wait_for("event.front_door_access", "unknown")
    hass.use("porch_light", access="event.front_door_access", light="light.porch")
    door.visit("stranger")
    door.show("dark")
    assert wait_until(lambda: hass.ask()["calls"]) == [{"entity_id": ["light.porch"]}]
    door.show("empty")
    door.stop()
    hass.wait_for("event.front_door_access", "unavailable")
    door.start()
    hass.wait_for("lock.front_door", "locked")
    assert len(hass.ask()["calls"]) == 1


def test_the_controls_and_the_docs_automations(door, broker, hass):
    def messages():
        return [call.get("message") or call["entity_id"][0] for call in hass.ask()["calls"]]

    def open_by_the_handle():
        door.ground(CONTACT, False)
        door.expect("door_forced")
        door.ground(CONTACT)
        door.expect("door_closed")

    wiring = f'pin = 17\npolarity = "active-high"\ncontact_pin = {CONTACT}'
    door.configure_smart(broker.port, "request_button = true", actuator=wiring)
    door.ground(CONTACT)
    door.start()
    hass.wait_for("lock.front_door", "locked")
    page = (PROJECT / "docs/reference/home-assistant.md").read_text("utf-8")
    samples = re.findall(r"```yaml\n(.*?)```", page, re.DOTALL)
    hass.automate("".join(f"-\n{textwrap.indent(sample, '  ')}" for sample in samples))
    hass.ask(states={"zone.home": "1"})
    open_by_the_handle()
    hass.ask(action="button.press", entity_id="button.front_door_request_entry")
    door.expect("requested")
    for scene in ("doubted", "stranger"):
        door.visit(scene)
    hass.ask(states={"zone.home": "0"})
    open_by_the_handle()
    door.visit("Zoë")
    wait_until(lambda: len(messages()) >= 3)
    assert messages() == ["Front door: denied unknown", "Front door: door_forced", "light.hall"]
    for action, state, reason in (("turn_off", "off", "revoked"), ("turn_on", "on", None)):
        hass.ask(action=f"switch.{action}", entity_id="switch.front_door_ana_access")
        hass.wait_for("switch.front_door_ana_access", state)
        assert door.visit("Ana")["reason"] == reason
