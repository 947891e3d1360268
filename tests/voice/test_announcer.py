"""What the door says, as stories."""

import pytest

from edgeface.events import Cause, Denial, Event, Kind, Prompt
from edgeface.voice.announcer import REPEAT_SECONDS, Announcer
from edgeface.voice.phrases import CHALLENGE, WORDS

RULES = [Denial.REVOKED, Denial.OUTSIDE_HOURS, Denial.OUTSIDE_DATES, Denial.SUSPENDED]
RULES += [Denial.CLOCK_NOT_SET, Denial.ENROLLING, Denial.RULES_UNREADABLE]


class Porch:
    def __init__(self):
        self.said, self._announcer, self._t, self._x = [], Announcer(), 0.0, 0.0

    def stand(self, seconds=1.0):
        return self.walk(seconds, speed=0)

    def walk(self, seconds, speed=3.0):
        """The speed is in widths of the face a second, of which a stroll is about six."""
        for _ in range(round(10 * seconds)):
            self._x += 10 * speed
            self._see([(self._x, 50, 100, 130)])
        return self

    def empty(self, seconds):
        for _ in range(round(10 * seconds)):
            self._see([])
        return self

    def event(self, kind, reason=None, **more):
        self._note(self._announcer.hear(Event(kind, self._t, reason=reason, **more)))
        return self

    def _see(self, faces):
        self._t += 0.1
        self._note(self._announcer.see(faces, self._t))

    def _note(self, phrase):
        self.said += [phrase] if phrase else []


@pytest.mark.parametrize("prompt", Prompt)
def test_every_prompt_is_said(prompt):
    assert Porch().stand().event(Kind.PROMPT, prompt).said == [prompt] and WORDS[prompt]


@pytest.mark.parametrize("person", [None, "Ana"])
@pytest.mark.parametrize("reason", Denial)
def test_every_refusal_is_said_except_to_passers_by(reason, person):
    said = Porch().stand().event(Kind.DENIED, reason, person=person).said
    assert len(said) == (reason not in (Denial.PASSING, Denial.TOO_FAR))
    assert set(said) <= set(WORDS)


@pytest.mark.parametrize("reason", [Denial.UNKNOWN, Denial.NOT_LIVE, Denial.BAD_SCORE, *RULES])
def test_a_photo_of_somebody_known_hears_what_a_stranger_hears(reason):
    assert Porch().stand().event(Kind.DENIED, reason, resembled="Ana").said == ["refused"]


def test_a_cleaner_outside_her_hours_is_told_so():
    porch = Porch().stand().event(Kind.DENIED, Denial.OUTSIDE_HOURS, person="Ana")
    assert porch.said == ["not_now"]


def test_a_carrier_who_waits_is_not_nagged_and_the_next_visitor_is_told_too():
    porch = Porch()
    for _ in range(3):
        porch.stand(2).event(Kind.PROMPT, Prompt.TURN_HEAD).stand(2).event(Kind.DENIED, "unknown")
    assert porch.said == ["turn_head", "refused"]
    assert porch.empty(3).stand().event(Kind.DENIED, "unknown").said[2:] == ["refused"]
    assert porch.stand(REPEAT_SECONDS + 1).event(Kind.DENIED, "unknown").said[3:] == ["refused"]


def test_a_challenge_is_never_held_back():
    porch, prompts = Porch().walk(0.2), [*CHALLENGE, Prompt.CHIN_DOWN, *CHALLENGE]
    for prompt in prompts:
        porch.event(Kind.PROMPT, prompt)
    assert porch.said == prompts


def test_nothing_is_said_for_a_visitor_who_has_left_even_if_another_is_there():
    assert not Porch().stand().event(Kind.DENIED, Denial.UNKNOWN, has_left=True).stand().said


def test_somebody_who_walks_past_is_spoken_to_only_if_they_stop():
    passing = Porch().walk(1.5).event(Kind.PROMPT, Prompt.COME_CLOSER).walk(2)
    assert not passing.empty(3).stand(3).said
    stopping = Porch().walk(1.5).event(Kind.PROMPT, Prompt.COME_CLOSER).walk(1).stand(3)
    assert stopping.said == ["come_closer"]


def test_somebody_whose_face_cannot_be_found_is_told_why_once():
    porch = Porch().empty(5).event(Kind.PROMPT, Prompt.MORE_LIGHT)
    assert porch.empty(5).event(Kind.PROMPT, Prompt.MORE_LIGHT).said == ["more_light"]


@pytest.mark.parametrize(
    ("kind", "reason", "person", "said"),
    [
        (Kind.GRANTED, Cause.RECOGNISED, "Ana", []),
        (Kind.UNLOCKED, Cause.FACE, "Ana", ["welcome"]),
        (Kind.UNLOCK_SENT, Cause.FACE, "Ana", ["welcome"]),
        (Kind.UNLOCK_FAILED, Cause.LOCK_JAMMED, "Ana", ["lock_failed"]),
        (Kind.UNLOCKED, Cause.EXIT_BUTTON, None, []),
        (Kind.UNLOCKED, Cause.REMOTE, None, []),
        (Kind.UNLOCK_FAILED, Cause.LOCK_JAMMED, None, []),
    ],
)
def test_only_an_opening_by_face_is_spoken_of_and_only_to_somebody_there(
    kind, reason, person, said
):
    assert Porch().stand(0.3).event(kind, reason, person=person).said == said
    assert not Porch().stand().empty(10).event(kind, reason, person=person).said


def test_two_who_come_together_share_a_welcome_and_a_later_opening_has_its_own():
    porch = Porch().stand().event(Kind.UNLOCKED, Cause.FACE).stand().event(Kind.UNLOCKED, "face")
    assert porch.said == ["welcome"]
    assert porch.stand(6).event(Kind.UNLOCKED, Cause.FACE).said == ["welcome"] * 2


def test_an_enrolment_has_whole_sentences_and_a_challenge_after_it_has_single_words():
    porch = Porch().event(Kind.ENROLMENT_STARTED)
    for pose in CHALLENGE:
        porch.event(Kind.PROMPT, pose)
    porch.event(Kind.ENROLMENT_ENDED).event(Kind.PROMPT, Prompt.TURN_LEFT)
    assert porch.said == [*(f"enrol_{pose}" for pose in CHALLENGE), "enrol_end", "turn_left"]
    assert set(porch.said) <= set(WORDS)


def test_an_enrolment_to_which_nobody_came_ends_in_silence():
    porch = Porch().event(Kind.ENROLMENT_STARTED).event(Kind.PROMPT, Prompt.LOOK_STRAIGHT)
    assert porch.event(Kind.ENROLMENT_ENDED).said == ["enrol_look_straight"]
