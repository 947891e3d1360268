"""Everything that the door asks of its visitors, who share one voice and one indicator."""

import math
from collections.abc import Callable
from dataclasses import replace
from random import Random

from edgeface.door.challenge import SIGNALLED, SPOKEN, SPOKEN_TURNS, Challenge, Outcome
from edgeface.door.failed_challenges import FailedChallenges
from edgeface.door.visit import Observation, Visit
from edgeface.events import Cause, Denial, Event, Kind, Prompt

CHALLENGES_A_VISIT = 3
BACKWARDS_TO_SUSPECT_A_MIRROR = 2  # challenges in a row
MIRROR_ADVICE = (
    "Residents keep turning the other way when the door asks for left or right. If its picture is "
    "mirrored, or no longer is, enrol someone at the camera, or set camera.mirrored in the config."
)
HEED_SECONDS = 1.5  # to take in a prompt or a refusal, before the next
# These may make a challenge needless.
_BEFORE_A_CHALLENGE = (Prompt.MORE_LIGHT, Prompt.STEP_BACK, Prompt.UNCOVER_FACE)


class Prompter:
    def __init__(
        self,
        random: Random,
        failed: FailedChallenges,
        is_speaking: Callable[[], bool] = lambda: False,
        is_mirrored: Callable[[], bool] = lambda: False,
    ) -> None:
        self._random, self._failed = random, failed
        self._is_speaking, self._is_mirrored = is_speaking, is_mirrored
        self._turned_backwards, self._was_mirrored = 0, False
        self._advised_at = -math.inf
        self._challenged: Visit | None = None

    @property
    def suspects_mirror(self) -> bool:
        is_unchanged = self._was_mirrored == self._is_mirrored()
        return is_unchanged and self._turned_backwards >= BACKWARDS_TO_SUSPECT_A_MIRROR

    def advise(self, visit: Visit, prompt: Prompt, t: float) -> list[Event]:
        """Give this advice, at most once a try. It never interrupts other advice or a challenge."""
        is_soon = t - self._advised_at < HEED_SECONDS
        return (
            []
            if prompt in visit.advice or is_soon or self._is_busy()
            else self._say(visit, prompt, t)
        )

    def challenge(self, visit: Visit, seen: Observation, t: float) -> list[Event]:
        """Begin a challenge, unless it is too soon, or too many have failed."""
        if visit.challenges_failed >= CHALLENGES_A_VISIT:
            visit.settle()
            return visit.deny(t, Denial.NOT_LIVE)
        assert seen.person
        if t < (paused_until := self._failed.paused_until(seen.person)):
            visit.settle(look_again_at=paused_until)
            return visit.deny(t, Denial.PAUSED)
        if t - visit.failed_at < HEED_SECONDS or self._is_busy():
            return []
        if seen.doubt and seen.hindrance in _BEFORE_A_CHALLENGE:
            if seen.hindrance not in visit.advice:
                return self._say(visit, seen.hindrance, t)
            if t - self._advised_at < HEED_SECONDS:
                return []
        self._challenged = visit
        spoken = SPOKEN_TURNS if visit.has_missed_nod else SPOKEN
        style = spoken if self._is_speaking() else SIGNALLED
        failures = self._failed.count(seen.person, t)
        visit.challenge = Challenge(self._random, style, failures, self._is_mirrored(), t)
        visit.challenged, visit.doubt = seen.person, seen.doubt
        return [Event(Kind.PROMPT, t, reason=visit.challenge.prompt)]

    def follow(
        self, visit: Visit, seen: Observation, t: float
    ) -> tuple[Outcome | None, list[Event]]:
        """Take the visit's challenge one frame on. It is over once there is an outcome."""
        challenge = visit.challenge
        assert challenge and visit.challenged
        if challenge.style.is_spoken and not self._is_speaking():
            visit.challenge = None  # they could not hear it, so the indicator begins another
            return None, []
        before = challenge.prompt
        turned_at = seen.turned_at if visit.person == visit.challenged else -math.inf
        if not (outcome := challenge.update(seen.head, seen.track, turned_at, t)):
            return None, _changed_prompt(challenge, before, t)
        visit.challenge, events = None, []
        visit.has_missed_nod |= outcome == Outcome.UNANSWERED and challenge.is_asking_for_nod
        if outcome == Outcome.ANSWERED:
            self._failed.note_answer(visit.challenged, t)
            visit.answered = seen.track, t
        elif visit.doubt:
            pause = self._fail(visit, outcome, t)
            will_retry = not pause and visit.challenges_failed < CHALLENGES_A_VISIT
            refusal = visit.deny(t, Denial.NOT_LIVE)
            events = [replace(each, will_retry=will_retry) for each in refusal] + pause
        return outcome, events + self._note_turns(challenge, t)

    def call_back(self, t: float) -> list[Event]:
        """Tell a challenged visitor who has turned out of sight to look straight again."""
        visit = self._challenged
        if not (visit and visit.challenge) or visit.last_seen == t:
            return []
        before = visit.challenge.prompt
        visit.challenge.lose_sight()
        return _changed_prompt(visit.challenge, before, t)

    def abandon(self, visit: Visit, t: float) -> list[Event]:
        """End the challenge. If a move had been asked for, that counts as a failure."""
        challenge, visit.challenge = visit.challenge, None
        costs = challenge and challenge.has_asked and visit.doubt
        return self._fail(visit, Outcome.LOST, t) if costs else []

    def _fail(self, visit: Visit, outcome: Outcome, t: float) -> list[Event]:
        visit.challenges_failed += 1
        visit.failure, visit.failed_at = outcome, t
        assert visit.challenged
        return self._failed.add(visit.challenged, t)

    def _note_turns(self, challenge: Challenge, t: float) -> list[Event]:
        """Tell the owner if the picture seems mirrored. The door never swaps left and right by
        itself, because an attacker could then make it do so."""
        if challenge.turned_as_asked or self._was_mirrored != self._is_mirrored():
            self._turned_backwards, self._was_mirrored = 0, self._is_mirrored()
        if challenge.turned_as_asked or not challenge.turned_the_other_way:
            return []
        self._turned_backwards += 1
        if self._turned_backwards != BACKWARDS_TO_SUSPECT_A_MIRROR:
            return []
        return [Event(Kind.ALERT, t, reason=Cause.MIRRORED, detail=MIRROR_ADVICE)]

    def _say(self, visit: Visit, prompt: Prompt, t: float) -> list[Event]:
        visit.advice.add(prompt)
        visit.all_advice.add(prompt)
        self._advised_at = t
        return [Event(Kind.PROMPT, t, reason=prompt)]

    def _is_busy(self) -> bool:
        return self._challenged is not None and self._challenged.challenge is not None


def _changed_prompt(challenge: Challenge, before: Prompt, t: float) -> list[Event]:
    return [] if challenge.prompt == before else [Event(Kind.PROMPT, t, reason=challenge.prompt)]
