import threading

from edgeface.config.lock import LockSettings
from edgeface.events import Cause, Denial, Event, Kind, Prompt
from edgeface.locks.controller import LATE_SECONDS, LockController
from edgeface.locks.fittings import Fittings
from edgeface.locks.hardware import Actuator
from edgeface.locks.indicator import BEAT_SECONDS, Indicator


def beats(event):
    indicator = Indicator()
    indicator.signal(event, 0)
    return tuple(indicator.is_on((beat + 0.5) * BEAT_SECONDS) for beat in range(60))


def test_there_are_four_blink_patterns_and_a_challenge_has_three_to_itself():
    challenge = [Prompt.LOOK_STRAIGHT, Prompt.TURN_LEFT, Prompt.TURN_RIGHT]
    others = [Event(Kind.PROMPT, 0, reason=prompt) for prompt in Prompt if prompt not in challenge]
    [flicker] = set(map(beats, [*others, Event(Kind.ALERT, 0), Event(Kind.DENIED, 0)]))
    patterns = {flicker, *(beats(Event(Kind.PROMPT, 0, reason=prompt)) for prompt in challenge)}
    assert len(patterns) == 4
    assert all(pattern[0] and not pattern[-1] for pattern in patterns)


def test_nothing_is_shown_to_a_passer_by_or_to_somebody_who_has_left():
    assert not any(beats(Event(Kind.DENIED, 0, reason=Denial.PASSING)))
    assert not any(beats(Event(Kind.DENIED, 0, reason=Denial.UNKNOWN, has_left=True)))


def test_neither_an_alert_nor_a_refusal_spoils_a_prompt():
    left, indicator = Event(Kind.PROMPT, 0, reason=Prompt.TURN_LEFT), Indicator()
    for event in (left, Event(Kind.ALERT, 0), Event(Kind.DENIED, 0)):
        indicator.signal(event, 0)
    assert tuple(indicator.is_on((beat + 0.5) * BEAT_SECONDS) for beat in range(60)) == beats(left)


def test_a_prompt_that_cuts_another_short_begins_after_a_gap():
    indicator = Indicator()
    indicator.signal(Event(Kind.PROMPT, 0, reason=Prompt.HOLD_STILL), 0)
    indicator.signal(Event(Kind.PROMPT, 1, reason=Prompt.TURN_LEFT), 1)
    assert [indicator.is_on(t) for t in (1.05, 1.25, 1.35)] == [False, False, True]


def test_nobody_waits_behind_a_slow_actuator_and_what_waited_too_long_is_dropped():
    class Slow(Actuator):
        def unlock(self):
            busy.set()
            freed.wait()

    busy, freed, events, now = threading.Event(), threading.Event(), [], [0.0]
    lock = LockController(Fittings(Slow()), LockSettings(), lambda: now[0], events.append)
    lock.start()
    lock.unlock(Cause.FACE, "Ana")
    busy.wait()
    lock.lock(Cause.COMMAND)
    lock.unlock(Cause.FACE, "Zoë")
    assert lock.locked and not events
    now[0] = LATE_SECONDS + 1
    freed.set()
    lock.close(Cause.SHUTDOWN)
    assert [(event.event, event.person) for event in events] == [
        ("unlocked", "Ana"),
        ("locked", None),
    ]
