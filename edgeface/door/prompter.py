"""Everything that the door asks of its visitors, who all share one indicator. Pure."""

import math
from random import Random

from edgeface.door.challenge import Challenge, Outcome
from edgeface.door.limits import FailedChallenges
from edgeface.door.visit import Observation, Visit
from edgeface.events import Denial, Event, Kind, Prompt

CHALLENGES_A_VISIT = 3  # together they pass a recording one time in 23
HEED_SECONDS = 1.5  # to take in a prompt or a refusal, before the next
_BEFORE_A_CHALLENGE = (Prompt.MORE_LIGHT, Prompt.STEP_BACK, Prompt.UNCOVER_FACE)  # may end a doubt


class Prompter:
    def __init__(self, random: Random) -> None:
        self._random = random
        self._failed = FailedChallenges()
        self._advised_at = -math.inf
        self._challenged: Visit | None = None

    def advise(self, visit: Visit, prompt: Prompt, t: float) -> list[Event]:
        """Once a try, and never so as to cut other advice short, or a challenge."""
        is_soon = t - self._advised_at < HEED_SECONDS
        return (
            []
            if prompt in visit.advice or is_soon or self._is_busy()
            else self._say(visit, prompt, t)
        )

    def challenge(self, visit: Visit, seen: Observation, t: float) -> list[Event]:
        """Begin one, unless it is too soon, or too many have failed."""
        if visit.challenges_failed >= CHALLENGES_A_VISIT:
            visit.settle()
            return visit.deny(t, Denial.NOT_LIVE)
        if t < self._failed.paused_until:
            visit.settle(look_again_at=self._failed.paused_until)
            return visit.deny(t, Denial.PAUSED)
        if t - visit.failed_at < HEED_SECONDS or self._is_busy():
            return []
        if seen.doubt and seen.hindrance in _BEFORE_A_CHALLENGE:
            if seen.hindrance not in visit.advice:
                return self._say(visit, seen.hindrance, t)
            if t - self._advised_at < HEED_SECONDS:
                return []
        self._challenged = visit
        visit.challenge = Challenge(self._random, self._failed.turns(t), t)
        visit.challenged, visit.doubt = seen.person, seen.doubt
        return [Event(Kind.PROMPT, t, reason=visit.challenge.prompt)]

    def follow(
        self, visit: Visit, seen: Observation, t: float
    ) -> tuple[Outcome | None, list[Event]]:
        """Take the visit's challenge one frame on. It is over once there is an outcome."""
        assert visit.challenge
        before = visit.challenge.prompt
        turned_at = seen.turned_at if visit.person == visit.challenged else -math.inf
        if not (outcome := visit.challenge.update(seen.yaw, seen.track, turned_at, t)):
            return None, _changed_prompt(visit.challenge, before, t)
        visit.challenge = None
        if outcome == Outcome.ANSWERED:
            self._failed.clear()
            visit.answered = seen.track, t
        elif visit.doubt:
            events = self._fail(visit, outcome, t)
            return outcome, visit.deny(t, Denial.NOT_LIVE) + events
        return outcome, []

    def call_back(self, t: float) -> list[Event]:
        """After each frame, for a challenged face that was not in it."""
        visit = self._challenged
        if not (visit and visit.challenge) or visit.last_seen == t:
            return []
        before = visit.challenge.prompt
        visit.challenge.lose_sight()
        return _changed_prompt(visit.challenge, before, t)

    def abandon(self, visit: Visit, t: float) -> list[Event]:
        """Once a turn has been asked for, leaving must cost what a wrong answer does."""
        challenge, visit.challenge = visit.challenge, None
        costs = challenge and challenge.has_asked and visit.doubt
        return self._fail(visit, Outcome.LOST, t) if costs else []

    def _fail(self, visit: Visit, outcome: Outcome, t: float) -> list[Event]:
        visit.challenges_failed += 1
        visit.failure, visit.failed_at = outcome, t
        return self._failed.add(visit.challenged, t)

    def _say(self, visit: Visit, prompt: Prompt, t: float) -> list[Event]:
        visit.advice.add(prompt)
        visit.all_advice.add(prompt)
        self._advised_at = t
        return [Event(Kind.PROMPT, t, reason=prompt)]

    def _is_busy(self) -> bool:
        return self._challenged is not None and self._challenged.challenge is not None


def _changed_prompt(challenge: Challenge, before: Prompt, t: float) -> list[Event]:
    return [] if challenge.prompt == before else [Event(Kind.PROMPT, t, reason=challenge.prompt)]
