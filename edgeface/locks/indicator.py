"""What the status LED or buzzer says. It is on while the door is unlocked."""

from edgeface.events import Event, Kind, Prompt

BEAT_SECONDS = 0.1

# One character a beat. docs/daemon.md describes them for those who stand at the door.
GAP = "..."  # so that a prompt does not run into the one that it cuts short
REFUSAL = "#."
ALERT = "#." * 20
PROMPTS: dict[str | None, str] = {
    Prompt.TURN_HEAD: "#.#.#.#.#.#.",
    Prompt.TURN_LEFT: "#####.",
    Prompt.TURN_RIGHT: "##..##.",
    Prompt.LOOK_STRAIGHT: "#.#.#.",
    Prompt.CHIN_UP: "#..#####.",
    Prompt.CHIN_DOWN: "#####..#.",
    Prompt.COME_CLOSER: "#.#.#..#####.",
    Prompt.STEP_BACK: "#####..#.#.#.",
    Prompt.MORE_LIGHT: "#####...#####...#####.",
    Prompt.HOLD_STILL: "###############.",
    Prompt.UNCOVER_FACE: "#..#####..#.",
}


class Indicator:
    def __init__(self) -> None:
        self._beats = ""
        self._since = 0.0

    def signal(self, event: Event, t: float) -> None:
        if event.event == Kind.PROMPT:
            gap = GAP if self.is_signalling(t) else ""
            self._beats, self._since = gap + PROMPTS[event.reason], t
        elif event.event == Kind.ALERT:
            self._beats, self._since = ALERT, t
        elif event.event == Kind.DENIED and not self.is_signalling(t):  # advice is worth more
            self._beats, self._since = REFUSAL, t

    def is_signalling(self, t: float) -> bool:
        return t - self._since < len(self._beats) * BEAT_SECONDS

    def is_on(self, t: float) -> bool:
        beat = int((t - self._since) / BEAT_SECONDS)
        return self._beats[beat : beat + 1] == "#"
