"""Random histories of visits, faults, lost brokers and kills, and the three rules that they keep.

1. Once the faults end, every opening of ours is locked again, or an alert is showing.
2. No `unlocked` is logged unless the bolt is open.
3. While the lock and the broker work, every grant opens it.
"""

from collections import Counter
from contextlib import closing
from random import Random

from rig.lock_world import World
from rig.smart_lock import MAKES

STEPS = 12
PAUSES = (0, 0.25, 0.5, 1, 2, 4, 8, 16, 30)
QUIET_SECONDS = 130  # at the end: a late command, a hold and the longest retries fit into it


def run_history(seed, folder, world_type=World):
    """Raises AssertionError if a rule is broken. Returns counts of what happened."""
    random = Random(seed)
    make, motor_seconds = random.choice(list(MAKES)), random.choice((0.5, 2, 4, 8))
    hold = random.choice((5, 15))
    with closing(world_type(folder, make, motor_seconds, hold_seconds=hold)) as world:
        history = History(world, random)
        try:
            history.play()
        except AssertionError as error:
            error.add_note(f"seed {seed}, {make}, motor {motor_seconds} s: {history.story}")
            raise
        return history.counts + Counter(str(event.event) for event in world.events)


class History:
    def __init__(self, world, random):
        self.world, self.lock, self.random = world, world.lock, random
        self.story, self.counts = [], Counter()

    def play(self):
        world, random = self.world, self.random
        self.lock.answers_while_busy = random.random() < 0.5
        if random.random() < 0.5:
            world.move_door(False)
        steps = [self.visit] * 4 + [self.checked_visit] * 2 + [self.turn_by_hand, self.door] * 2
        steps += [self.battery, self.jam, self.delay, self.radio, self.contact, self.cached_repeat]
        steps += [self.broker, self.kill, self.owner_locks, self.end_faults, self.end_faults]
        for _ in range(STEPS):
            step, pause = random.choice(steps), random.choice(PAUSES)
            self.story.append((world.now(), step.__name__))
            step()
            world.wait(pause)
        self.end_faults()
        if self.lock.door_open:
            world.move_door(False)
        world.wait(QUIET_SECONDS)
        is_left_open = self.lock.opened_by_command and self.lock.state != "LOCKED"
        assert not is_left_open or world.problem, "left open with no alert"
        assert not world.false_unlocks, "logged as unlocked while the bolt was not open"
        self.counts["ended open, with an alert"] += is_left_open
        self.counts["ended with an alert"] += bool(world.problem)

    def visit(self):
        self.world.grant(self.random.choice(("Ana", "Zoë")))

    def checked_visit(self):
        world, lock = self.world, self.lock
        faults = (lock.is_flat, lock.jams, lock.loses_reports, lock.delay, lock.held)
        works = world.is_connected and not any(faults)
        self.visit()
        if works:
            self.counts["grants with everything working"] += 1
            world.wait(2 * world.step)
            assert world.wait(25, lambda: lock.state == "UNLOCKED"), "a grant did not open it"

    def turn_by_hand(self):
        lock, random = self.lock, self.random
        if lock.is_moving or lock.door_open:
            return
        state = "UNLOCKED" if lock.state == "LOCKED" else "LOCKED"
        reported = random.random() < 0.5
        lock.turn_by_hand(state, random.choice(("manual", "keypad", "rf")), reported)
        self.world.wait(2 * self.world.step)

    def door(self):
        if self.lock.door_open is not None and (self.lock.door_open or self.lock.state != "LOCKED"):
            self.world.move_door(not self.lock.door_open)
            self.world.wait(3 * self.world.step)

    def battery(self):
        self.lock.is_flat = not self.lock.is_moving

    def jam(self):
        self.lock.jams = True

    def delay(self):
        self.lock.delay = self.random.choice((3, 12, 40))

    def radio(self):
        self.lock.loses_reports = True

    def contact(self):
        self.lock.contact_works = False
        self.lock.report_door()

    def cached_repeat(self):
        self.lock.repeat_state()

    def broker(self):
        random = self.random
        if self.world.broker_is_up:
            self.world.stop_broker()
        else:
            rejoin = random.choice((0, 3, 20))
            self.world.start_broker(random.random() < 0.5, rejoin, random.random() < 0.7)

    def kill(self):
        self.world.kill()
        self.world.wait(self.random.choice((0, 0.5, 5)))
        if self.random.random() < 0.7:  # otherwise it was a power cut
            self.world.lock_command()
        self.world.start()

    def owner_locks(self):
        self.world.controller.lock("command")
        self.world.wait(self.world.step)

    def end_faults(self):
        lock = self.lock
        lock.is_flat = lock.jams = lock.loses_reports = False
        lock.delay = 0
        if not lock.contact_works:
            lock.contact_works = True
            lock.report_door()
        if not self.world.broker_is_up:
            self.broker()
