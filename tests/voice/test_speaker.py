"""The speaker's thread, through the real aplay and ALSA."""

from contextlib import ExitStack, closing
from datetime import time

import numpy as np
import pytest

from edgeface.config.speaker import SpeakerSettings
from edgeface.voice import playback
from edgeface.voice import speaker as speakers
from edgeface.voice.speaker import Speaker
from rig.door import wait_until
from rig.sound_card import DEVICE, english

ALL_DAY_LONG = {"night_from": time.min, "night_until": time.max}


@pytest.fixture
def failures():
    return []


@pytest.fixture
def start(card, failures, monkeypatch):
    monkeypatch.setattr(speakers, "LATE_SECONDS", 60)
    monkeypatch.setattr(playback, "SPARE_SECONDS", 60)
    with ExitStack() as held:

        def start(**settings):
            speaker = Speaker(SpeakerSettings(device=DEVICE, **settings), failures.append)
            held.enter_context(closing(speaker))
            speaker.started.result()
            return speaker

        yield start


def test_a_phrase_reaches_the_device_whole_and_starting_makes_no_sound(card, start):
    start().say("turn_left")
    [sound] = wait_until(card.sounds)
    clip = english()["turn_left"].samples
    assert np.array_equal(sound[: len(clip)], clip)


def test_a_prompt_cuts_off_what_is_being_said(card, start):
    speaker = start()
    card.hold()
    speaker.say("refused")
    wait_until(lambda: card.playing == 1)
    speaker.say("turn_right")
    wait_until(lambda: card.playing == 2)
    card.hold(False)
    wait_until(lambda: not card.playing)
    assert card.phrases() == ["refused...", "turn_right"]


def test_a_refusal_lets_a_sentence_end_and_only_the_newest_waits(card, start):
    speaker = start()
    card.hold()
    speaker.say("lock_failed")
    wait_until(lambda: card.playing)
    speaker.say("too_dark")
    speaker.say("refused")
    card.hold(False)
    wait_until(lambda: "refused" in card.phrases())
    assert card.phrases() == ["lock_failed", "refused"]


def test_it_is_quieter_at_night(card, start):
    start(volume=80, night_volume=20, **ALL_DAY_LONG).say("welcome")
    [sound] = wait_until(card.sounds)
    assert sound.max() / english()["welcome"].samples.max() == pytest.approx(0.2, abs=0.001)


def test_a_muted_speaker_does_not_count_as_heard(card, start):
    speaker = start(night_volume=0, **ALL_DAY_LONG)
    speaker.say("welcome")
    assert speaker.test() is None
    assert not speaker.is_audible and not card.sounds()


@pytest.mark.parametrize(
    ("night", "quiet_hours"),
    [(("22:00", "7:00"), [*range(7), 22, 23]), (("01:00", "03:00"), [1, 2]), (("0:00",) * 2, [])],
)
def test_the_night_may_span_midnight(night, quiet_hours):
    settings = SpeakerSettings(night_volume=30, night_from=night[0], night_until=night[1])
    assert [hour for hour in range(24) if settings.volume_at(time(hour)) == 30] == quiet_hours


def test_an_unplugged_speaker_is_reported_once_and_comes_back_silently(
    card, start, failures, monkeypatch
):
    monkeypatch.setattr(speakers, "RETRY_SECONDS", 0.05)
    speaker = start()
    card.unplug()
    speaker.say("welcome")
    assert "aplay -L" in speaker.test()
    assert not speaker.is_audible and speaker.notices == failures == [speaker.problem]
    card.plug_in()
    wait_until(lambda: speaker.is_audible)
    assert not speaker.notices and not card.sounds()


def test_a_device_that_hangs_has_failed(card, start, failures, monkeypatch):
    speaker = start()
    monkeypatch.setattr(playback, "SPARE_SECONDS", 0.1)
    card.hold()
    speaker.say("chin_up")
    wait_until(lambda: failures)
    assert "does not answer" in speaker.problem and not speaker.is_audible


def test_a_missing_aplay_is_named(start, monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert "alsa-utils" in start().problem


def test_clips_that_cannot_be_read_are_a_failure_of_the_speaker(start, tmp_path):
    speaker = start(clips=str(tmp_path / "nowhere"))
    assert "nowhere" in speaker.problem and not speaker.is_audible
