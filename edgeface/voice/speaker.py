"""The speaker's thread, which plays phrases and notices when the speaker fails."""

import queue
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import closing, suppress
from typing import NamedTuple

import numpy as np

from edgeface.config.speaker import SpeakerSettings
from edgeface.errors import EdgefaceError
from edgeface.voice.clips import Clip, Clips, load_clips
from edgeface.voice.phrases import REFUSALS, TEST
from edgeface.voice.playback import SPARE_SECONDS, Playback

POLL_SECONDS = 0.02
RETRY_SECONDS = 10.0  # between tries of a speaker that has failed
LATE_SECONDS = 4.0  # a phrase that has waited this long is no longer worth saying
TEST_SECONDS = 50.0  # far longer than a test can take behind another clip

_NOTHING = Clip(np.zeros(0, np.int16), 22_050)  # playing it only opens the device
_SILENCE = Clip(np.zeros(2205, np.int16), 22_050)


class _PhraseRequest(NamedTuple):
    phrase: str | None
    """None plays nothing, and only checks that the device works."""

    made_at: float
    outcome: Future[str | None]
    """The speaker's problem, if any, once the phrase has been played or dropped."""


class Speaker:
    """Any thread may call it. Only `test` and `close` wait for anything.

    `on_failure` is given the problem each time that a working speaker stops working.
    """

    def __init__(
        self, settings: SpeakerSettings, on_failure: Callable[[str], None] = lambda problem: None
    ) -> None:
        self.problem: str | None = None
        self._settings, self._on_failure = settings, on_failure
        self._clips: Clips | None = None
        self._is_closing = False
        self._requests: queue.SimpleQueue[_PhraseRequest] = queue.SimpleQueue()
        self._next: _PhraseRequest | None = None
        self.started = self._request(None)
        """Done once the clips have been read and the device has been tried."""

        self._thread = threading.Thread(target=self._keep_playing, name="speaker", daemon=True)
        self._thread.start()

    @property
    def is_audible(self) -> bool:
        return not self.problem and self._settings.volume_now() > 0

    @property
    def notices(self) -> list[str]:
        clips = self._clips
        return [notice for notice in (self.problem, clips and clips.notice) if notice]

    def say(self, phrase: str) -> None:
        """Interrupts what is being said, unless the new phrase is a refusal, which waits its
        turn."""
        if self._settings.volume_now():
            self._request(phrase)

    def test(self) -> str | None:
        """Say that the speaker works. Returns the problem, if it does not."""
        return self._request(TEST).result(TEST_SECONDS)

    def close(self) -> None:
        self._is_closing = True
        self._request(None)  # wakes the thread
        self._thread.join(SPARE_SECONDS)

    def _request(self, phrase: str | None) -> Future[str | None]:
        self._requests.put(request := _PhraseRequest(phrase, time.monotonic(), Future()))
        return request.outcome

    def _keep_playing(self) -> None:
        while not self._is_closing:
            if not self._next:
                self._take_requests(RETRY_SECONDS if self.problem else None)
            request, self._next = (
                self._next or _PhraseRequest(None, time.monotonic(), Future()),
                None,
            )
            try:
                self._play(request)
            # After any error, the door must know that nobody can hear it.
            except Exception as error:
                self._fail(str(error) if isinstance(error, EdgefaceError) else repr(error))
            request.outcome.set_result(self.problem)

    def _take_requests(self, wait_seconds: float | None) -> None:
        """Keep only the newest request. The ones that it replaces get the same outcome."""
        with suppress(queue.Empty):
            while True:
                newest, wait_seconds = self._requests.get(timeout=wait_seconds), 0
                if self._next:
                    _pass_on(newest.outcome, self._next.outcome)
                self._next = newest

    def _play(self, request: _PhraseRequest) -> None:
        self._clips = self._clips or load_clips(self._settings.clips)
        is_late = time.monotonic() - request.made_at > LATE_SECONDS and request.phrase != TEST
        if request.phrase and not is_late:
            clip = self._clips.by_phrase[request.phrase]
        else:
            clip = _SILENCE if self.problem else _NOTHING
        if self._is_closing:
            return
        with closing(
            Playback(self._settings.device, clip, self._settings.volume_now())
        ) as playback:
            while not playback.has_finished():
                self._take_requests(POLL_SECONDS)
                if self._next and self._next.phrase not in (*REFUSALS, TEST) and request.phrase:
                    return
        self.problem = None

    def _fail(self, problem: str) -> None:
        before, self.problem = self.problem, problem
        if not before:
            self._on_failure(problem)


def _pass_on(source: Future[str | None], target: Future[str | None]) -> None:
    source.add_done_callback(lambda done: target.set_result(done.result()))
