import shutil

import pytest

from rig.sound_card import SoundCard


@pytest.fixture
def card(tmp_path, monkeypatch):
    if not shutil.which("aplay"):
        pytest.skip("needs alsa-utils")
    card = SoundCard(tmp_path)
    monkeypatch.setenv("ALSA_CONFIG_PATH", str(card.config))
    yield card
    card.hold(False)
