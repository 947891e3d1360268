"""What the status LED or buzzer shows. It has five patterns, one of which is steady: unlocked."""

from edgeface.events import Denial, Event, Kind, Prompt

BEAT_SECONDS = 0.1

# Each character is one beat: # is on, and . is off. docs/live.md describes the patterns.
GAP = "..."  # separates a pattern from the one that it interrupts
CHALLENGE: dict[str | None, str] = {
    Prompt.TURN_LEFT: "#####.",
    Prompt.TURN_RIGHT: "##..##.",
    Prompt.LOOK_STRAIGHT: "#.#.#.",
}
FLICKER = "#." * 8
"""The door is not opening. It stands for every other prompt, a refusal and an alert."""


class Indicator:
    def __init__(self) -> None:
        self._beats = ""
        self._since = 0.0

    def signal(self, event: Event, t: float) -> None:
        if event.event == Kind.PROMPT:
            gap = GAP if self.is_signalling(t) else ""
            self._beats, self._since = gap + CHALLENGE.get(event.reason, FLICKER), t
        elif _is_bad_news(event) and not self.is_signalling(t):  # never interrupt a prompt
            self._beats, self._since = FLICKER, t

    def is_signalling(self, t: float) -> bool:
        return t - self._since < len(self._beats) * BEAT_SECONDS

    def is_on(self, t: float) -> bool:
        beat = int((t - self._since) / BEAT_SECONDS)
        return self._beats[beat : beat + 1] == "#"


def _is_bad_news(event: Event) -> bool:
    is_for_nobody = event.has_left or event.reason in (Denial.PASSING, Denial.TOO_FAR)
    return event.event == Kind.ALERT or (event.event == Kind.DENIED and not is_for_nobody)
