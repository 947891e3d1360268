"""The real daemon and `doctor` with a speaker."""

import pytest

from edgeface.cameras.source import parse_source
from edgeface.config.schema import Settings
from edgeface.config.settings import load_config
from edgeface.door.daemon import Daemon
from edgeface.door.drivers import Drivers
from edgeface.errors import InputError
from rig import scripted
from rig.door import INDICATOR, wait_until
from rig.sound_card import DEVICE

SPEAKER = f'[speaker]\ndevice = "{DEVICE}"'


@pytest.fixture
def door(card, door):
    door.environment["ALSA_CONFIG_PATH"] = str(card.config)
    door.configure(tables=SPEAKER)
    return door


def hears(door, card, scene, phrase):
    door.show(scene)
    wait_until(lambda: phrase in card.phrases())


def speaker_check(door):
    lines = door.spawn("doctor", stdout=-1, cwd=door.folder).communicate()[0].splitlines()
    [line] = [line for line in lines if line.split()[1] == "speaker"]
    return line


def test_a_simulated_door_speaks_to_visitors_and_not_to_passers_by(door, card):
    door.start("--simulate")
    door.visit("passing")
    hears(door, card, "prompt", "turn_head")
    assert "detail" not in door.expect("prompt")
    hears(door, card, "doubted", "refused")
    hears(door, card, "Ana", "welcome")
    assert card.phrases() == ["turn_head", "refused", "welcome"]


def test_a_speaker_that_hangs_holds_up_neither_frames_nor_the_lock(door, card):
    card.hold()
    door.start()
    door.visit("Ana")
    door.expect("locked")
    assert [level for _, level in door.levels()][-2:] == [1, 0] and card.playing


def test_a_failed_speaker_is_reported_and_the_indicator_takes_over(door, card):
    door.configure(tables=SPEAKER, lock=f"indicator_pin = {INDICATOR}")
    card.unplug()
    alert = door.start().expect("alert")
    assert alert["reason"] == "speaker_failed" and alert["detail"] in door.status().notices
    door.show("prompt")
    wait_until(lambda: len(door.levels(INDICATOR)) > 4)
    assert door.visit("Ana")["event"] == "granted"


def test_with_only_a_failed_speaker_the_log_says_that_nobody_got_the_prompt(door, card):
    card.unplug()
    door.start().expect("alert")
    door.show("prompt")
    assert "no working speaker" in door.expect("prompt")["detail"]
    assert not door.status().can_prompt


@pytest.mark.parametrize("is_running", [True, False])
def test_the_doctor_plays_a_test(door, card, is_running):
    if is_running:
        door.start()
    assert speaker_check(door).startswith("ok") and card.phrases() == ["test"]
    card.unplug()
    assert speaker_check(door).startswith("FAIL")


@pytest.mark.parametrize("realtime", [True, False])
def test_the_pipeline_knows_whether_prompts_are_spoken(door, card, realtime):
    class Watched(Drivers):
        def pipeline(self, *arguments, is_speaking, **options):
            self.is_speaking = is_speaking
            return scripted.Pipeline(*arguments, **options)

    def on_frame(*_):
        if realtime:
            assert drivers.is_speaking()
            card.unplug()
            assert daemon.try_part("speaker")
        answers.append(drivers.is_speaking())
        daemon.stop()

    drivers, answers = Watched(), []
    clip = scripted.write_frames(door.folder / "a.avi", [scripted.paint("empty")] * 3, "FMP4", 25)
    daemon = Daemon(Settings(speaker={"device": DEVICE}), door.model, drivers=drivers)
    daemon.watch(parse_source(str(clip)), realtime, on_frame=on_frame)
    assert answers == [False]


def test_the_clips_are_found_beside_the_config_even_after_an_override(door):
    door.configure(tables='[speaker]\nclips = "voice"\nnight_from = 21:30:00')
    settings = load_config(door.config).override(min_face=0.3).current().settings
    assert settings.can_prompt and settings.speaker.clips == str(door.folder / "voice")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('night_from = "10pm"', "speaker.night_from: must be a time on the 24-hour clock"),
        ("night_until = 7", "speaker.night_until: must be a time"),
        ("volume = 0.5", "speaker.volume: must be a whole number from 0 to 100"),
        ("night_volume = 150", "speaker.night_volume: must be a whole number"),
        ('device = ""', "speaker.device: must be one line"),
        ('devise = "default"', "did you mean speaker.device"),
    ],
)
def test_a_mistake_in_the_config_is_named(door, line, message):
    door.configure(tables=f"[speaker]\n{line}")
    with pytest.raises(InputError, match=message):
        load_config(door.config)
