"""The voice as the daemon uses it: the announcer chooses each phrase, and the speaker plays it."""

import threading
from collections.abc import Callable, Sequence

from edgeface.config.speaker import SpeakerSettings
from edgeface.events import Event
from edgeface.voice.announcer import Announcer, Box
from edgeface.voice.speaker import Speaker


class Voice:
    """Any thread may call `see` and `hear`, which never wait for sound."""

    def __init__(self, settings: SpeakerSettings, on_failure: Callable[[str], None]) -> None:
        self._announcer, self._one_caller = Announcer(), threading.Lock()
        self.speaker = Speaker(settings, on_failure)

    def see(self, faces: Sequence[Box], t: float) -> None:
        with self._one_caller:
            if phrase := self._announcer.see(faces, t):
                self.speaker.say(phrase)

    def hear(self, event: Event) -> None:
        with self._one_caller:
            if phrase := self._announcer.hear(event):
                self.speaker.say(phrase)
