"""Decides who gets in, from observations and their times. It reads no picture, clock or file."""

import math
from collections.abc import Callable, Iterable
from dataclasses import replace

from edgeface.door.challenge import Outcome
from edgeface.door.limits import Failures, Openings
from edgeface.door.prompter import Prompter
from edgeface.door.visit import Doubt, Observation, Trouble, Visit
from edgeface.events import Cause, Denial, Event, Kind, Method, Prompt

TRY_SECONDS = 4.0
TRIES_A_VISIT = 3
ABSENCE_SECONDS = 2.0  # out of sight for this long, a visit is over
HIDDEN_ABSENCE_SECONDS = 10.0  # the same for a hidden face, which is looked for less often
FEWEST_FRAMES = 3  # a face in fewer frames may be a false detection
ANNOUNCE_SECONDS = 2.4  # until a stranger is announced; their tries go on
PATIENCE_SECONDS = 1.2  # until someone who waits is told what to do
REQUEST_SECONDS = 20.0  # for which a press of the request button holds
BACKGROUND_SECONDS = 30.0  # faces that pass within this long of each other make one row
RULE_SECONDS = 1.0  # between checks of a rule that keeps someone waiting
OFFER_SECONDS = 15.0  # between challenges for a resident who lingers, and ignored the last

# A stranger must gain no tries by a covering, or by dirt on the lens.
_FAILURES = (Denial.UNKNOWN, Denial.NOT_LIVE, *(each.denial for each in Trouble if each.denial))


class Policy:
    def __init__(
        self,
        refusal: Callable[[str], str | None],
        prompter: Prompter,
        *,
        can_prompt: bool = True,
        on_request: bool = False,
    ) -> None:
        """`refusal` gives the reason, if any, why a resident may not come in just now."""
        self._refusal, self._on_request = refusal, on_request
        self._visits: dict[int, Visit] = {}
        self._failures, self._prompter = Failures(), prompter
        self._openings = Openings(can_prompt)
        self._requested_at = self._background_at = -math.inf
        self._hold_was_used = False
        self._hidden: Visit | None = None

    def visit(self, visitor: int, t: float) -> Visit:
        if visitor not in self._visits:
            self._visits[visitor] = Visit(t, TRIES_A_VISIT)
        return self._visits[visitor]

    def is_deciding(self, visit: Visit, t: float) -> bool:
        """Whether more evidence on this visitor could change anything."""
        return not visit.settled and t >= self._failures.paused_until and self._is_asked(visit, t)

    def update(self, observations: Iterable[Observation], t: float) -> list[Event]:
        gone = [n for n, visit in self._visits.items() if t - visit.last_seen > ABSENCE_SECONDS]
        events = [event for visitor in gone for event in self._close(visitor, t)]
        for seen in observations:
            events += self._observe(self.visit(seen.visitor, t), seen, t)
        return events + self._prompter.call_back(t)

    def see_hidden(self, trouble: Trouble, t: float) -> list[Event]:
        """Somebody is at the door whose face was not found, so there is nothing to try."""
        if not self._hidden or t - self._hidden.last_seen > HIDDEN_ABSENCE_SECONDS:
            self._hidden = Visit(t, tries=0)
        hidden, visits = self._hidden, self._visits.values()
        hidden.last_seen = t
        if any(visit.was_admitted for visit in visits):
            hidden.admit()  # a resident may put a mask on as they go
        if hidden.admitted or not (trouble.denial and self._is_asked(hidden, t)):
            return []
        for visit in visits:  # the face may have been found for a moment
            visit.trouble = trouble
            visit.denials |= hidden.denials
            hidden.denials |= visit.denials & {trouble.denial}
            hidden.advice |= visit.advice
        if trouble == Trouble.COVERED and t - hidden.began < ANNOUNCE_SECONDS:
            return self._prompter.advise(hidden, Prompt.UNCOVER_FACE, t)
        return hidden.deny(t, trouble.denial)

    def finish(self, t: float) -> list[Event]:
        """End every visit, as when the camera is lost."""
        return [event for visitor in list(self._visits) for event in self._close(visitor, t)]

    def notice(self, event: Event) -> None:
        """Take in what the lock, the switches and the daemon did."""
        admitted = [visit for visit in self._visits.values() if visit.admitted]
        match event.event, event.reason:
            case (Kind.UNLOCKED | Kind.UNLOCK_SENT, Cause.EXIT_BUTTON) | (Kind.DOOR_FORCED, _):
                self._openings.note_exit(event.t)
            case Kind.UNLOCKED_EXTERNALLY, Method.MANUAL:  # most often the thumb turn, from inside
                self._openings.note_exit(event.t)
            case Kind.UNLOCK_FAILED, _ if event.person:
                self._openings.take_back(event.person)
            case Kind.DOOR_OPENED, _:
                self._hold_was_used = True
            case Kind.DOOR_CLOSED, _:
                self._openings.note_closing(event.t)
            case Kind.LOCKED, cause:
                for visit in admitted:
                    if visit.person and (self._hold_was_used or cause != Cause.TIMEOUT):
                        self._openings.use_up(visit.person, event.t)
                    visit.begin_again(TRIES_A_VISIT)
            case Kind.DENIED, Denial.STALE_FRAME if event.person:
                self._openings.take_back(event.person)
                for visit in admitted:
                    if visit.person == event.person:
                        visit.begin_again(TRIES_A_VISIT)
            case Kind.REQUESTED, _:
                self._requested_at = event.t
                for visit in self._visits.values():
                    if visit.settled:
                        visit.begin_again(1)

    def _is_asked(self, visit: Visit, t: float) -> bool:
        return not self._on_request or self._is_requested(t) or visit.challenge is not None

    def _is_requested(self, t: float) -> bool:
        return t - self._requested_at <= REQUEST_SECONDS

    def _observe(self, visit: Visit, seen: Observation, t: float) -> list[Event]:
        elapsed, visit.last_seen = t - visit.last_seen, t
        if visit.person:
            self._openings.saw(visit.person, t)
        if visit.settled:
            return self._reconsider(visit, seen, t)
        if not self._is_asked(visit, t):
            return []
        is_paused = t < self._failures.paused_until
        visit.note(seen, elapsed, is_trying=not is_paused)
        has_waited = visit.has_waited(PATIENCE_SECONDS)
        if not seen.near:
            events = self._prompter.abandon(visit, t)
            return events + (
                self._prompter.advise(visit, Prompt.COME_CLOSER, t) if has_waited else []
            )
        if is_paused:
            visit.challenge = None
            return visit.deny(t, Denial.PAUSED) if has_waited else []
        if visit.doubt == Doubt.NETWORK and visit.is_seen_otherwise(seen):
            return self._prompter.abandon(visit, t) + self._try_again(visit, TRIES_A_VISIT, t)
        events = self._follow_challenge(visit, seen, t) if visit.challenge else []
        if seen.person and not visit.settled:
            events += self._weigh(visit, seen.person, seen, t)
        return events if events or visit.settled or visit.challenge else self._wait(visit, seen, t)

    def _reconsider(self, visit: Visit, seen: Observation, t: float) -> list[Event]:
        """Try a refused visitor again, but only if the cause of the refusal has changed."""
        if t >= visit.look_again_at:
            if visit.person_refused and self._refusal(visit.person_refused):
                visit.look_again_at = t + RULE_SECONDS
            else:
                visit.begin_again(1)
        elif not (visit.admitted or visit.person_refused) and visit.is_seen_otherwise(seen):
            return self._try_again(visit, 1, t)
        return []

    def _try_again(self, visit: Visit, tries: int, t: float) -> list[Event]:
        """A retry after a suspected forgery counts as a failure, as a screen can change too."""
        events = self._failures.add(t) if visit.doubt else []
        visit.begin_again(tries)
        return events

    def _follow_challenge(self, visit: Visit, seen: Observation, t: float) -> list[Event]:
        outcome, events = self._prompter.follow(visit, seen, t)
        if outcome in (None, Outcome.ANSWERED) or visit.doubt or not visit.challenged:
            return events
        # This was a live resident who stood there, and did not want to come in.
        visit.settle(min(t + OFFER_SECONDS, self._openings.next_free_at(visit.challenged)))
        return visit.deny(t, Denial.JUST_OPENED, visit.challenged)

    def _weigh(self, visit: Visit, person: str, seen: Observation, t: float) -> list[Event]:
        """Admit, challenge or refuse the resident whom this frame shows."""
        self._openings.saw(person, t)
        if any(other.admitted and other.person == person for other in self._visits.values()):
            visit.admit()  # the face was taken for a new one, but it is the same visit
            return []
        is_free = t >= self._openings.next_free_at(person) or self._is_requested(t)
        may_enter = visit.has_answered(seen, t) or (seen.live and is_free)
        needs_challenge = not visit.challenge and (seen.doubt or (seen.live and seen.is_facing))
        if not (may_enter or needs_challenge):
            return []
        if rule := self._refusal(person):
            visit.settle(look_again_at=t + RULE_SECONDS)
            visit.person_refused = person
            return visit.deny(t, rule, person if may_enter or seen.live else None)
        return (
            self._admit(visit, person, t) if may_enter else self._prompter.challenge(visit, seen, t)
        )

    def _admit(self, visit: Visit, person: str, t: float) -> list[Event]:
        visit.admit()
        visit.granted_at = t
        self._failures.clear()
        self._openings.add(person, t)
        self._hold_was_used, self._requested_at = False, -math.inf
        return [Event(Kind.GRANTED, t, person, Cause.RECOGNISED, visit.scores)]

    def _wait(self, visit: Visit, seen: Observation, t: float) -> list[Event]:
        """For a visitor who is not in yet: give advice, announce a stranger, or end a try."""
        if visit.tried_seconds >= (visit.failed_tries + 1) * TRY_SECONDS:
            return self._fail(visit, t)
        # A slow machine may still be verifying a resident's second frame.
        patience = TRY_SECONDS if seen.has_matched else ANNOUNCE_SECONDS
        is_stranger = visit.tried_seconds >= patience and not visit.person
        if is_stranger and (events := visit.deny(t)):
            return events
        has_waited = visit.tried_seconds >= PATIENCE_SECONDS
        if seen.trouble == Trouble.COVERED and not seen.live:
            if events := self._prompter.advise(visit, Prompt.UNCOVER_FACE, t):
                return events
        elif seen.trouble and seen.trouble.denial and not seen.person:
            return visit.deny(t) if has_waited else []  # nothing that a visitor does will help
        if not seen.person and has_waited:
            # Other views help the verifier too, and a stranger learns nothing from this one.
            prompt = seen.hindrance or Prompt.TURN_HEAD
            is_nagging = prompt in visit.all_advice and not visit.resembled
            return [] if is_nagging else self._prompter.advise(visit, prompt, t)
        if seen.person and not (seen.live or seen.doubt) and (has_waited or seen.must_turn):
            return self._prompter.advise(visit, Prompt.TURN_HEAD, t)
        return []

    def _fail(self, visit: Visit, t: float) -> list[Event]:
        visit.failed_tries += 1
        visit.advice.clear()
        is_last = visit.failed_tries >= visit.tries
        if visit.was_admitted or visit.was_live:  # a resident who is busy with something else
            if is_last:
                visit.settle(t + OFFER_SECONDS)
            return []
        if not is_last:
            return self._failures.add(t)
        visit.settle()
        return visit.deny(t) + self._failures.add(t)

    def _close(self, visitor: int, t: float) -> list[Event]:
        events = self._conclude(self._visits.pop(visitor), t)
        return [replace(event, has_left=True) for event in events]

    def _conclude(self, visit: Visit, t: float) -> list[Event]:
        if visit.settled or visit.frames < FEWEST_FRAMES:
            return []
        if visit.was_admitted:
            return self._prompter.abandon(visit, t)
        reason = visit.reason
        if reason in (Denial.TOO_FAR, Denial.PASSING):
            repeated = visit.began - self._background_at < BACKGROUND_SECONDS
            self._background_at = t
            return [] if repeated or visit.denials else visit.deny(t)
        events = self._prompter.abandon(visit, t)
        if not visit.denials or (visit.person and not visit.round):
            events = visit.deny(t) + events
        # Failed challenges have their own limit, which does not pause the other residents.
        is_challenges = visit.doubt not in (None, Doubt.NETWORK) and visit.challenges_failed
        counts = reason in _FAILURES and not (visit.failed_tries or is_challenges)
        return events + (self._failures.add(t) if counts else [])
