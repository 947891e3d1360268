import numpy as np
import pytest
import soundfile

from edgeface.errors import InputError
from edgeface.voice.clips import ENGLISH, load_clips
from edgeface.voice.phrases import CHALLENGE, WORDS
from rig.sound_card import english


def record(file, seconds=0.5, rate=44_100, channels=1, loudness=0.1, **format):
    """A tone between two seconds of a room's hiss."""
    tone = np.pad(np.sin(np.arange(round(seconds * rate)) * 2 * np.pi * 440 / rate), rate)
    sound = loudness * (tone + np.random.default_rng(0).normal(0, 0.01, len(tone)))
    soundfile.write(file, np.column_stack([sound] * channels), rate, **format)


def test_every_phrase_has_a_clip_and_together_they_are_under_a_megabyte():
    assert {file.stem for file in ENGLISH.iterdir()} == set(WORDS)
    assert sum(file.stat().st_size for file in ENGLISH.iterdir()) < 1_000_000


@pytest.mark.parametrize("phrase", CHALLENGE)
def test_a_challenge_s_words_are_short_and_start_at_once(phrase):
    clip = english()[phrase]
    assert clip.seconds < (1 if phrase == "look_straight" else 0.65)
    assert np.abs(clip.samples[: clip.rate // 25]).max() > 500


@pytest.mark.parametrize(
    ("name", "how"),
    [
        ("turn_left.wav", {"channels": 2, "subtype": "FLOAT", "rate": 48_000}),
        ("Turn Left.WAV", {"subtype": "PCM_24"}),
        ("turn-left.wav.wav", {"subtype": "PCM_U8", "rate": 8000, "loudness": 0.9}),
        ("turn_left.mp3", {}),
        ("turn_left.flac", {}),
    ],
)
def test_a_recording_works_as_people_save_it(tmp_path, name, how):
    record(tmp_path / name, **how)
    for litter in ("._turn_left.wav", "notes.txt", "turn_left.aup3"):
        (tmp_path / litter).write_text("not sound")
    clips = load_clips(str(tmp_path))
    clip = clips.by_phrase["turn_left"]
    assert 0.5 < clip.seconds < 0.7 and np.abs(clip.samples).max() > 29_000
    assert np.array_equal(clips.by_phrase["welcome"].samples, english()["welcome"].samples)
    assert " welcome" in clips.notice and " turn_left" not in clips.notice


def test_a_whole_folder_needs_no_notice():
    assert load_clips(str(ENGLISH)).notice is None


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda folder: folder.rmdir(), "Cannot read the folder"),
        (lambda folder: record(folder / "hello.wav"), "no clip with a name"),
        (lambda folder: (folder / "welcome.wav").write_text("RIFF"), "welcome.wav is damaged"),
        (lambda folder: (folder / "welcome.m4a").touch(), "welcome.m4a cannot be played"),
        (lambda folder: record(folder / "welcome.wav", loudness=0), "silent"),
        (lambda folder: record(folder / "welcome.wav", 31, 8000), "over 30 s"),
        (lambda folder: record(folder / "chin_up.wav", 1.5), "at most 1 s"),
        (lambda folder: [record(folder / f"test.{end}") for end in ("wav", "mp3")], "both"),
    ],
)
def test_a_mistake_in_the_folder_is_named(tmp_path, make, message):
    make(tmp_path)
    with pytest.raises(InputError, match=message):
        load_clips(str(tmp_path))
