"""A door made of the policy alone, and the people who come to it."""

from dataclasses import replace
from random import Random

from edgeface.door.failed_challenges import FailedChallenges
from edgeface.door.policy import ABSENCE_SECONDS, Policy
from edgeface.door.prompter import Prompter
from edgeface.door.visit import Observation
from edgeface.events import Event

FPS = 10
YAWS = {"turn_left": 20.0, "turn_right": -20.0}
PITCHES = {"chin_up": 10.0, "chin_down": -10.0}


def face(person=None, live=True, visitor=1, track=None, near=True, **more):
    more = {"scores": {"verifier": 0.8 if person else 0.2}} | more
    live = live and person is not None and not more.get("doubt")
    return Observation(visitor, visitor if track is None else track, near, person, live, **more)


class Door:
    def __init__(self, refusal=lambda _: None, seed=0, speaks=False, mirrored=False, **options):
        self.speaks, self.mirrored, self.failed = speaks, mirrored, FailedChallenges()
        asking = lambda: self.speaks, lambda: self.mirrored
        self.prompter = Prompter(Random(seed), self.failed, *asking)
        self.policy = Policy(refusal, self.prompter, **options)
        self.t, self.events = 1000.0, []

    def frames(self, count, *faces):
        for _ in range(count):
            self.t += 1 / FPS
            self.events += (events := self.policy.update(faces, self.t))
            assert all(event.t == self.t and event.reason for event in events)
        return self

    def seconds(self, seconds, *faces):
        return self.frames(round(seconds * FPS), *faces)

    def leave(self, seconds=ABSENCE_SECONDS + 0.2):
        return self.seconds(seconds)

    def notice(self, kind, reason=None, person=None):
        self.policy.notice(Event(kind, self.t, person, reason))
        return self

    def obey(self, seen, seconds=45, yaws=YAWS, solid=True):
        """Do as the prompts say, half a second later, until there is a decision."""
        decided, turned_at, came = len(self.decisions), -1e9, self.t
        for _ in range(seconds * FPS):
            heard = [e.reason for e in self.of_kind("prompt") if came - 1 <= e.t <= self.t - 0.5]
            yaw = yaws.get(heard[-1], 0.0) if heard else 0.0
            turned_at = self.t if yaw and solid else turned_at
            pitch = PITCHES.get(heard[-1], 0.0) if heard and yaws else 0.0
            self.frames(1, replace(seen, yaw=seen.yaw + yaw, pitch=pitch, turned_at=turned_at))
            if len(self.decisions) > decided:
                break
        return self

    def of_kind(self, *kinds):
        return [event for event in self.events if event.event in kinds]

    @property
    def decisions(self):
        return [
            event.person if event.event == "granted" else event.reason
            for event in self.of_kind("granted", "denied")
        ]

    @property
    def prompts(self):
        return [event.reason for event in self.of_kind("prompt")]
