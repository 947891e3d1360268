"""Decides when the door speaks and when it keeps quiet. It plays no sound and reads no clock."""

import math
from collections import deque
from collections.abc import Sequence

from edgeface.events import Event, Kind
from edgeface.voice.phrases import ADVICE, ENROLMENT, OPENINGS, REFUSALS, phrase_for

REPEAT_SECONDS = 30.0  # before somebody who stays hears the same advice or refusal again
GONE_SECONDS = 2.0  # after this long with no face in view, the next one is a new visitor
STANDING_SECONDS = 0.6  # a face that moves less than its own width in this time is not passing
LOCK_NEWS_SECONDS = 5.0  # somebody who waits for a slow lock may look away for this long
TOGETHER_SECONDS = 2.0  # people who are let in within this time share one welcome

type Box = tuple[float, float, float, float]
"""A face's left, top, width and height."""


class Announcer:
    """Call `see` for each frame, then `hear` for its events. Both return the phrase to say now, if
    any."""

    def __init__(self) -> None:
        self._said_at: dict[str, float] = {}
        self._views: deque[tuple[float, Sequence[Box]]] = deque()
        """The faces of the latest frames that had any."""

        self._is_anyone_in_view = self._is_enrolling = False
        self._held_back: str | None = None
        """Advice or a refusal for somebody who was walking, to be said if they stop."""

    def see(self, faces: Sequence[Box], t: float) -> str | None:
        self._is_anyone_in_view = bool(faces)
        if not faces:
            return None
        if t - self._last_seen > GONE_SECONDS:
            self._said_at.clear()
            self._views.clear()
            self._held_back = None
        self._views.append((t, faces))
        while len(self._views) > 1 and t - self._views[1][0] >= STANDING_SECONDS:
            self._views.popleft()
        if self._held_back and self._is_anyone_standing():
            return self._say(self._held_back, t)
        return None

    def hear(self, event: Event) -> str | None:
        t = event.t
        if event.event == Kind.ENROLMENT_STARTED:
            self._is_enrolling = True
            self._said_at.clear()
        elif event.event == Kind.ENROLMENT_ENDED:
            self._is_enrolling = False
            # The first pose is asked for even if nobody has come.
            somebody_came = len(self._said_at.keys() & ENROLMENT) > 1
            return self._say("enrol_end", t) if somebody_came else None
        if event.has_left or not (phrase := phrase_for(event, self._is_enrolling)):
            return None
        since_said = t - self._said_at.get(phrase, -math.inf)
        if phrase in OPENINGS:
            if t - self._last_seen > LOCK_NEWS_SECONDS or since_said < TOGETHER_SECONDS:
                return None
            self._said_at.clear()  # a later try starts afresh
        elif phrase in ADVICE or phrase in REFUSALS:
            if since_said < REPEAT_SECONDS:
                return None
            # With no face in view, this is for somebody whose face is too dark or covered to find.
            if self._is_anyone_in_view and not self._is_anyone_standing():
                self._held_back = phrase
                return None
        return self._say(phrase, t)

    @property
    def _last_seen(self) -> float:
        return self._views[-1][0] if self._views else -math.inf

    def _is_anyone_standing(self) -> bool:
        (then, earlier), (now, latest) = self._views[0], self._views[-1]
        return now - then >= STANDING_SECONDS and any(
            math.dist(_centre(face), _centre(before)) < face[2]
            for face in latest
            for before in earlier
        )

    def _say(self, phrase: str, t: float) -> str:
        self._said_at[phrase], self._held_back = t, None
        return phrase


def _centre(face: Box) -> tuple[float, float]:
    left, top, width, height = face
    return left + width / 2, top + height / 2
