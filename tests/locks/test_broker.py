"""Smart locks against a real mosquitto: the daemon, `edgeface lock`, and the docs' recipes."""

import re
import signal
from contextlib import closing

import pytest

from edgeface.config.settings import load_config
from edgeface.locks.hardware import Bolt
from edgeface.locks.mqtt import MqttLink
from rig.door import PROJECT, SMART_LOCK, wait_until
from rig.lock_world import toml_lines
from rig.scripted import write_clip
from rig.smart_lock import COMMANDS, MAKES, STATE, MotorLock


@pytest.fixture
def motor(broker):
    with closing(MotorLock(broker.port)) as motor:
        yield motor


def start(door, broker, **settings):
    door.configure_smart(broker.port, **settings)
    door.start()
    wait_until(lambda: door.status().lock_has_reported)


def reaches(motor, state):
    wait_until(lambda: motor.state == state)


def open_for_long(door, broker, motor, **settings):
    start(door, broker, hold=60, **settings)
    door.visit("Ana")
    door.expect("unlocked")


def test_a_slow_lock_gets_its_whole_hold_once_it_has_opened(door, broker, motor):
    motor.seconds = 1.5
    start(door, broker, hold=0.5)
    door.show("Ana")
    granted, opened, locked = map(door.expect, ("granted", "unlocked", "locked"))
    assert opened["t"] - granted["t"] > 1 and locked["t"] - granted["t"] > 1.5
    wait_until(lambda: door.status().locked)
    assert motor.state == "LOCKED" and set(motor.commands) == {"UNLOCK", "LOCK"}
    assert not list(door.folder.glob("gpiochip*"))


def test_a_jam_raises_an_alarm_and_locking_is_tried_again(door, broker, motor, home):
    open_for_long(door, broker, motor)
    motor.jams = True
    door.client.lock()
    assert door.expect("alert")["reason"] == "lock_jammed"
    assert "jammed" in door.command("status")
    home.wait_for("/lock_problem", b"ON")
    assert any(b"lock_jammed" in event for event in home.payloads("/access"))
    motor.jams = False
    door.command("lock")
    assert motor.state == "LOCKED" and not door.status().lock_problem


def test_the_bolt_is_not_thrown_while_the_door_stands_open(door, broker, motor, home):
    start(door, broker, hold=0.3, lock='contact_topic = "contact"\nheld_open_seconds = 1')
    home.publish("contact", '{"contact": false}', retain=True)
    wait_until(lambda: door.status().door_open)
    door.visit("Ana")
    assert door.expect("alert")["reason"] == "door_open"
    assert "stands open" in door.command("lock", status=1)
    door.stop()
    assert "stands open" in door.command("lock", "--only-ours", status=1)
    assert motor.commands == ["UNLOCK"]
    home.publish("contact", '{"contact": true}', retain=True)
    door.start()
    reaches(motor, "LOCKED")


@pytest.mark.parametrize("daemon_runs", [True, False])
def test_the_owner_is_not_refused_for_an_old_reading(door, broker, motor, home, daemon_runs):
    home.publish("contact", "open", retain=True)
    open_for_long(door, broker, motor, lock='contact_topic = "contact"')
    if not daemon_runs:
        door.close()
    door.command("lock")
    assert motor.state == "LOCKED"


def test_a_kill_while_the_motor_is_unlocking_ends_locked(door, broker, motor):
    motor.seconds, motor.answers_while_busy = 3, True
    start(door, broker)
    door.show("Ana")
    reaches(motor, "UNLOCKING")
    door.close()
    motor.seconds = 0.1
    assert door.command("lock", "--only-ours") == "Locked.\n"
    assert motor.state == "LOCKED"


def test_home_assistant_hears_of_an_entry_only_when_the_lock_has_opened(door, broker, motor, home):
    start(door, broker)
    home.wait_for("/lock", b"LOCKED")
    motor.jams = True
    door.visit("Ana")
    assert door.expect("unlock_failed", "unlocked")["reason"] == "lock_jammed"
    home.wait_for("/lock_problem", b"ON")
    assert any(b"unlock_failed" in event for event in home.payloads("/access"))
    assert not home.payloads("/last_person") and b"UNLOCKED" not in home.payloads("/lock")
    motor.jams = False
    door.visit("Zoë")
    home.wait_for("/last_person", "Zoë".encode())
    home.wait_for("/lock_problem", b"OFF")


@pytest.mark.parametrize("make", ["Zigbee2MQTT", "Nuki", "Z-Wave JS UI"])
def test_an_opening_by_keypad_is_in_the_log(door, broker, make):
    with closing(MotorLock(broker.port, make=make)) as motor:
        start(door, broker, actuator=toml_lines({"kind": "mqtt"} | MAKES[make].settings))
        motor.turn_by_hand("UNLOCKED", "keypad")
        door.expect("unlocked_externally")
        door.stop()
    [row] = door.json("log", "--event", "unlocked_externally")
    assert row["reason"] == "keypad" and motor.commands == []


def test_what_a_kill_left_open_is_locked_by_the_command_or_the_next_start(door, broker, motor):
    for recover in (lambda: door.command("lock", "--only-ours"), door.start):
        open_for_long(door, broker, motor)
        door.close()
        recover()
        reaches(motor, "LOCKED")


def test_a_stop_locks_and_a_lost_broker_only_delays_it(door, broker, motor):
    open_for_long(door, broker, motor)
    door.stop()
    assert motor.state == "LOCKED"
    open_for_long(door, broker, motor)
    broker.close()
    door.client.lock()
    broker.start()
    reaches(motor, "LOCKED")


def test_an_unlock_is_not_kept_for_a_broker_that_is_hung_or_gone(door, broker, motor, home):
    start(door, broker)
    broker.process.send_signal(signal.SIGSTOP)
    door.visit("Ana")
    assert door.expect("alert", "unlocked")["reason"] == "lock_unreachable"
    broker.process.send_signal(signal.SIGCONT)
    home.publish(COMMANDS, "LOCK")
    assert wait_until(lambda: motor.commands) == ["LOCK"]
    broker.close()
    door.visit("Zoë")
    assert door.expect("alert", "unlocked")["reason"] == "lock_unreachable"
    broker.start()
    wait_until(lambda: door.status().mqtt == "connected")
    door.stop()
    assert motor.commands == ["LOCK"]


def test_a_lock_that_was_opened_by_hand_is_left_alone_until_someone_says(door, broker, motor):
    motor.turn_by_hand("UNLOCKED")
    motor.flush()
    start(door, broker)
    assert not door.status().locked
    door.stop()
    door.command("lock", "--only-ours")
    assert motor.commands == []
    door.config.write_text(door.config.read_text() + "misspelt = 1\n")
    assert door.command("lock") == "Locked.\n"
    assert motor.state == "LOCKED"


def test_a_clip_speaks_to_the_lock_only_in_a_real_run_that_allows_it(door, broker, motor):
    clip = write_clip(door.folder / "a.avi", ("Ana", 0.5))
    bare = SMART_LOCK.replace(f'state_topic = "{STATE}"', "")
    door.configure_smart(broker.port, actuator=bare, hold=0.5)
    door.command("run", "--source", clip, status=2)
    door.configure_smart(broker.port, actuator=bare, hold=0.5, lock="allow_file_source = true")
    assert "unlocked" in door.command("run", "--simulate", "--source", clip)
    assert motor.commands == []
    door.command("run", "--source", clip)
    reaches(motor, "LOCKED")
    assert motor.commands == ["UNLOCK", "LOCK"]


# What each sends when it is locked, unlocked, jammed and in no known state.
RECIPES = {
    "Zigbee2MQTT": (
        '{"battery": 90, "state": "LOCK", "lock_state": "locked"}',
        '{"state": "LOCK", "lock_state": "unlocked"}',
        '{"state": "UNLOCK", "lock_state": "not_fully_locked"}',
        '{"state": "?"}',
    ),
    "Nuki": ("1", "5", "254", "255"),
    "Z-Wave JS UI": ('{"time": 1, "value": 255}', "0", '{"value": 254}', "[" * 100_000),
    "ESPHome": ("LOCKED", "UNLOCKED", "JAMMED", "UNKNOWN"),
}


@pytest.mark.parametrize("name", RECIPES)
def test_each_recipe_in_the_docs_understands_its_lock(door, broker, home, name):
    page = (PROJECT / "docs/reference/smart-locks.md").read_text("utf-8")
    recipe = re.search(rf"### {name}\n.*?```toml\n(.*?)```", page, re.DOTALL)[1]
    door.config.write_text(f'{recipe}[mqtt]\nhost = "127.0.0.1"\nport = {broker.port}')
    config, heard = load_config(door.config), []
    with closing(MqttLink(config, "door")) as link:
        assert link.await_connection(30)
        for payload in RECIPES[name]:
            home.publish(config.settings.lock.state_topic, payload)
        wait_until(lambda: heard.extend(link.reports()) or len(heard) == 4)
    assert [each.state for each in heard] == [Bolt.LOCKED, Bolt.UNLOCKED, Bolt.JAMMED, Bolt.UNKNOWN]
