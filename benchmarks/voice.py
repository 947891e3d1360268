"""How soon a word reaches ALSA, and how long the frames' thread spends on the voice.

python -m benchmarks.voice
"""

import os
import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np

from edgeface.config.speaker import SpeakerSettings
from edgeface.events import Event, Kind, Prompt
from edgeface.voice.voice import Voice

WORDS = 100


def main():
    with tempfile.TemporaryDirectory() as folder:
        config, output = Path(folder, "alsa.conf"), Path(folder, "played")
        config.write_text(
            f'pcm.default {{ type file; slave.pcm {{ type null }}; file "{output}" }}'
        )
        os.environ["ALSA_CONFIG_PATH"] = str(config)
        voice, delays = Voice(SpeakerSettings(), print), []
        with closing(voice.speaker):
            voice.speaker.started.result()
            for t in range(WORDS):
                output.write_bytes(b"")
                began = time.perf_counter()
                voice.hear(Event(Kind.PROMPT, t, reason=Prompt.TURN_LEFT))
                returned = time.perf_counter()
                while not output.stat().st_size:
                    time.sleep(0.0005)
                delays.append((returned - began, time.perf_counter() - began))
                time.sleep(0.1)
    for name, seconds in zip(("caller", "first sample"), np.transpose(delays), strict=True):
        print(f"{name}: median {1000 * np.median(seconds):.2f} ms, worst {1000 * max(seconds):.1f}")


if __name__ == "__main__":
    main()
