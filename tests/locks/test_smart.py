"""A smart lock's rules, on a clock that costs nothing. test_broker.py has the real broker."""

import pytest

from edgeface.events import Cause
from edgeface.locks.opening import LATE_COMMAND_SECONDS, MOTOR_SECONDS
from edgeface.locks.smart import WALK_THROUGH_SECONDS
from edgeface.locks.tracking import FRESH_READING_SECONDS, REJOIN_SECONDS, UNKNOWN_DOOR_SECONDS
from rig.lock_histories import run_history
from rig.lock_world import World
from rig.smart_lock import MAKES

OUTCOMES = ("unlocked", "unlock_sent", "unlock_failed")
HOLD = 15


@pytest.fixture(params=MAKES)
def world(request, tmp_path):
    return World(tmp_path, request.param)


def let_in(world, person="Ana"):
    world.grant(person)
    assert world.wait(MOTOR_SECONDS, lambda: world.lock.state == "UNLOCKED")
    world.wait(1)


def ends_locked(world, seconds=120):
    world.wait(seconds)
    assert world.lock.state == "LOCKED" and world.controller.locked
    assert not (world.problem or world.marker.exists() or world.false_unlocks)


def outcomes(world):
    return [kind for kind, _ in world.logged(*OUTCOMES)]


def test_an_ordinary_visit_takes_two_commands_and_is_logged_when_the_bolt_has_moved(world):
    world.grant()
    world.wait(1)
    assert world.events == [] and world.smart.bolt == "unlocking"
    ends_locked(world)
    opened, locked = world.events
    assert (opened.event, opened.person, locked.t - opened.t) == ("unlocked", "Ana", HOLD)
    assert world.lock.commands == ["UNLOCK", "LOCK"]


def test_a_stale_unlocked_does_not_stop_the_unlock(world):
    world.lock.turn_by_hand("UNLOCKED")
    world.lock.turn_by_hand("LOCKED", reported=False)
    world.wait(20)
    let_in(world)
    ends_locked(world)


def test_what_a_hand_opened_is_left_alone_until_the_next_visit(world):
    let_in(world)
    ends_locked(world, 20)
    world.lock.turn_by_hand("UNLOCKED")
    world.wait(300)
    assert world.lock.state == "UNLOCKED" and not world.problem
    world.grant()
    ends_locked(world)
    assert outcomes(world) == ["unlocked", "unlock_sent"] and not world.logged("alert")


def test_a_second_resident_gets_an_unlock_of_their_own_and_no_guess(world):
    let_in(world)
    world.lock.turn_by_hand("LOCKED", reported=False)
    let_in(world, "Zoë")
    ends_locked(world)


def test_a_flat_battery_is_a_failure_that_stays_on_show_until_the_lock_moves(world):
    world.lock.is_flat = True
    world.grant()
    world.wait(MOTOR_SECONDS + 1)
    assert world.logged(*OUTCOMES) == [("unlock_failed", "lock_silent")]
    for _ in range(30):
        world.lock.repeat_state()
        assert not world.wait(20, lambda: not world.problem)
    assert world.smart.bolt == "unknown" and len(world.logged("alert")) == 1
    assert 15 < world.lock.commands.count("LOCK") < 30
    world.lock.is_flat = False
    let_in(world)
    assert outcomes(world)[-1] == "unlocked"
    ends_locked(world)


def test_a_failure_for_want_of_the_broker_outlasts_its_return(world):
    world.stop_broker()
    world.grant()
    world.start_broker()
    world.wait(60)
    assert world.logged(*OUTCOMES) == [("unlock_failed", "lock_unreachable")]
    assert world.problem and world.lock.commands == []
    let_in(world)
    ends_locked(world)


def test_a_slow_lock_is_logged_as_open_after_all(world):
    world.lock.delay = MOTOR_SECONDS + 2
    world.grant()
    ends_locked(world)
    assert outcomes(world) == ["unlock_failed", "unlocked"]


@pytest.mark.parametrize("delay", [40, 200])
def test_a_command_that_is_obeyed_after_the_hold_is_undone(world, delay):
    world.lock.delay = delay
    world.grant()
    ends_locked(world, 2 * delay + 100)
    assert outcomes(world) == ["unlock_failed"] and world.logged("unlocked_externally")


@pytest.mark.parametrize("stale", [False, True])
def test_the_command_after_a_crash_is_not_fooled_by_a_busy_motor(world, stale):
    if stale:
        world.lock.turn_by_hand("UNLOCKED")
        world.lock.turn_by_hand("LOCKED", reported=False)
    world.lock.answers_while_busy, world.lock.seconds = True, 4
    world.grant()
    world.kill()
    assert world.lock_command()
    world.wait(60)
    assert world.lock.state == "LOCKED"


def test_a_grant_while_the_motor_is_locking_opens_it_again(world):
    world.lock.answers_while_busy = True
    let_in(world)
    world.wait(HOLD, lambda: world.lock.state == "LOCKING")
    let_in(world, "Zoë")
    assert outcomes(world) == ["unlocked", "unlocked"]
    ends_locked(world)


def test_a_cached_locked_does_not_end_the_retries(tmp_path):
    world = World(tmp_path, "Zigbee2MQTT")
    world.lock.loses_reports = True
    let_in(world)
    world.lock.is_flat = True
    for _ in range(10):
        world.lock.repeat_state()
        world.wait(20)
    assert world.problem and world.marker.exists()
    world.lock.is_flat = False
    assert world.wait(35, lambda: world.lock.state == "LOCKED")


def test_a_stale_retained_locked_is_no_confirmation(world):
    world.grant()
    world.stop_broker()
    world.kill()
    world.wait(5)
    world.start_broker(remembers=True, lock_rejoins_in=20, lock_repeats=False)
    assert not world.lock_command()
    world.start()
    assert world.wait(60, lambda: world.lock.state == "LOCKED")


def test_an_old_retained_locked_does_not_undo_a_confirmed_opening(world):
    let_in(world)
    world.stop_broker()
    world.start_broker(lock_rejoins_in=30, lock_repeats=False)
    world.wait(HOLD)
    world.link.deliver(world.settings.state_topic, world.lock.make.states["LOCKED"], retained=True)
    ends_locked(world)


def test_a_hubs_cache_of_an_earlier_opening_does_not_confirm_this_one(tmp_path):
    world = World(tmp_path, "Z-Wave JS UI", motor_seconds=8)
    world.grant()
    world.stop_broker()
    world.wait(60)
    world.lock.turn_by_hand("LOCKED", reported=False)
    world.start_broker(remembers=True, lock_rejoins_in=3)
    world.grant()
    world.wait(MOTOR_SECONDS)
    assert not world.false_unlocks


@pytest.mark.parametrize("restarts", [False, True])
@pytest.mark.parametrize("make", ["Zigbee2MQTT", "Z-Wave JS UI"])
def test_a_hubs_cache_from_an_outage_does_not_confirm_an_opening(tmp_path, make, restarts):
    world = World(tmp_path, make)
    world.stop_broker()
    if restarts:
        world.kill()
        world.start()
    world.lock.turn_by_hand("UNLOCKED")
    world.lock.turn_by_hand("LOCKED", reported=False)
    world.wait(60)
    world.start_broker(remembers=True, lock_rejoins_in=3)
    world.grant()
    world.wait(MOTOR_SECONDS)
    assert outcomes(world) == ["unlock_sent"] and world.lock.state == "LOCKED"


@pytest.mark.parametrize(("hub_repeats", "seconds"), [(True, 1), (False, REJOIN_SECONDS)])
def test_a_hub_confirms_openings_again_after_an_outage(tmp_path, hub_repeats, seconds):
    world = World(tmp_path, "Zigbee2MQTT")
    world.stop_broker()
    world.wait(60)
    world.start_broker(remembers=True, lock_repeats=hub_repeats)
    world.wait(seconds)
    world.grant()
    ends_locked(world)
    assert outcomes(world) == ["unlocked"]


def test_the_lock_command_is_sent_even_if_the_lock_said_it_was_locked_meanwhile(world):
    let_in(world)
    world.lock.turn_by_hand("LOCKED")
    world.wait(1)
    world.lock.turn_by_hand("UNLOCKED", reported=False)
    ends_locked(world)


def test_a_restart_remembers_how_many_unlocks_a_hub_may_still_hold(world):
    world.lock.delay = 2
    world.grant()
    world.grant("Zoë")
    first, _ = world.lock.held
    world.lock.held.pop()
    world.kill()
    world.start()
    world.wait(30)
    assert world.lock.state == "LOCKED"
    world.lock.held.append(first)
    ends_locked(world)


def test_one_jam_is_one_alert_and_locking_is_tried_again(world):
    let_in(world)
    world.lock.jams = True
    world.wait(120)
    assert world.logged("alert") == [("alert", "lock_jammed")]
    world.lock.jams = False
    ends_locked(world)


def test_someone_who_opens_it_during_the_retries_has_time_to_walk_through(world):
    world.lock.is_flat = True
    world.grant()
    world.wait(2 * LATE_COMMAND_SECONDS)
    world.lock.is_flat = False
    world.lock.turn_by_hand("UNLOCKED")
    assert not world.wait(WALK_THROUGH_SECONDS - 1, lambda: world.lock.state != "UNLOCKED")
    ends_locked(world)


def test_a_lock_without_a_state_is_told_once_but_again_if_it_may_not_have_rejoined(tmp_path):
    world = World(tmp_path, state_topic=None)
    let_in(world)
    assert world.smart.bolt == "told_to_open"
    ends_locked(world)
    assert world.lock.commands == ["UNLOCK", "LOCK"] and outcomes(world) == ["unlock_sent"]
    let_in(world)
    world.stop_broker()
    world.wait(30)
    world.start_broker(lock_rejoins_in=20)
    ends_locked(world)


def test_it_is_not_unlocked_if_the_marker_cannot_be_written(tmp_path):
    world = World(tmp_path / "gone")
    world.grant()
    assert world.logged(*OUTCOMES) == [("unlock_failed", "fault")] and world.lock.commands == []


@pytest.mark.parametrize("content", [b"", b"\xff[", b'{"version": 2, "bolt": "locked"}', b"[]"])
def test_a_marker_of_an_earlier_release_or_a_damaged_one_still_locks(world, content):
    world.kill()
    world.marker.write_bytes(content)
    world.lock.turn("UNLOCKED")
    world.start()
    ends_locked(world)


def walk_in(world):
    world.move_door(False)
    world.wait(1)
    let_in(world)
    world.move_door(True)
    world.wait(1)


def test_a_door_that_stands_open_is_not_bolted_and_raises_an_alert(world):
    walk_in(world)
    world.wait(600)
    assert world.lock.commands == ["UNLOCK"]
    assert world.logged("alert") == [("alert", "door_open")]
    world.move_door(False)
    world.wait(0.75)
    assert world.lock.commands == ["UNLOCK"], "the door is still bouncing"
    ends_locked(world)


@pytest.mark.parametrize("trouble", ["sensor", "broker"])
def test_an_unknown_contact_only_delays_the_locking(world, trouble):
    walk_in(world)
    if trouble == "sensor":
        world.lock.contact_works = False
        world.move_door(False)
    else:
        world.stop_broker()
        world.move_door(False)
        world.wait(60)
        world.start_broker(lock_repeats=False)
    world.wait(UNKNOWN_DOOR_SECONDS - 1)
    assert world.lock.commands == ["UNLOCK"]
    world.wait(5)
    assert world.lock.state == "LOCKED" and world.problem == "contact_unknown"
    world.lock.contact_works = True
    world.move_door(False)
    ends_locked(world)


def test_a_failed_contact_does_not_stop_the_command_after_a_crash(world):
    walk_in(world)
    world.lock.contact_works = False
    world.move_door(False)
    world.kill()
    assert world.lock_command() and world.lock.state == "LOCKED"


def test_only_a_fresh_open_refuses_the_owner(world):
    walk_in(world)
    world.controller.lock(Cause.COMMAND)
    world.wait(FRESH_READING_SECONDS)
    world.controller.lock(Cause.REMOTE)
    world.wait(5)
    assert world.lock.commands == ["UNLOCK"]
    world.move_door(True)  # a hub's cached repeat
    world.controller.lock(Cause.COMMAND)
    ends_locked(world, 5)


def test_a_retained_open_stops_the_service_but_not_the_owner(world):
    walk_in(world)
    world.kill()
    assert not world.lock_command() and world.lock.commands == ["UNLOCK"]
    assert world.lock_command(only_ours=False) and world.lock.state == "LOCKED"


def test_the_owners_command_is_sent_whatever_the_lock_last_said(world):
    world.lock.turn_by_hand("UNLOCKED", reported=False)
    world.controller.lock(Cause.COMMAND)
    ends_locked(world)


@pytest.mark.parametrize(("how", "method"), [("keypad",) * 2, ("manual",) * 2, ("rf", "app")])
def test_each_opening_by_other_means_gets_one_row_with_its_method(world, how, method):
    for _ in range(2):
        world.lock.turn_by_hand("UNLOCKED", how)
        world.lock.repeat_state()
        world.wait(4)
        world.lock.turn_by_hand("LOCKED")
        world.wait(1)
    row = ("unlocked_externally", method if world.lock.make.tell_method else None)
    assert world.logged("unlocked_externally") == [row] * 2 and len(world.events) == 2


def test_a_key_after_a_failure_is_not_taken_for_our_opening(tmp_path):
    world = World(tmp_path, "Zigbee2MQTT")
    world.lock.delay = 1000
    world.grant()
    world.wait(MOTOR_SECONDS + 1)
    world.lock.turn_by_hand("UNLOCKED", "manual")
    world.wait(5)
    assert outcomes(world) == ["unlock_failed"]
    assert world.logged("unlocked_externally") == [("unlocked_externally", "manual")]


def test_random_histories_keep_the_three_rules(tmp_path):
    rare_cases = (5704, 9838, 11269, 11534, 28927)  # of commands that a hub holds back
    outdated_caches = (11744, 17079, 18561, 19263)
    for seed in (*range(300), *rare_cases, *outdated_caches):
        (folder := tmp_path / str(seed)).mkdir()
        run_history(seed, folder)
