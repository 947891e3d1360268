"""Records the door's phrases with Piper's voice en_US-ljspeech-medium, which is public domain.

Piper is under the GPL and is no dependency of edgeface, so give it an environment of its own:

    python3 -m venv /tmp/piper && /tmp/piper/bin/pip install piper-tts huggingface_hub soundfile
    /tmp/piper/bin/python -m tools.make_voice [PHRASE ...]

With no names it records every phrase. Each take differs a little, so listen to the results.
"""

import sys

import numpy as np
import soundfile
from huggingface_hub import hf_hub_download
from piper_tts import PiperVoice, SynthesisConfig

from edgeface.voice.clips import ENGLISH, trim_silence
from edgeface.voice.phrases import WORDS

REPOSITORY = "rhasspy/piper-voices"
VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
PAUSE_SECONDS = 0.15  # between sentences
STEADY = SynthesisConfig(noise_scale=0.4, noise_w_scale=0.4)  # less varied, and so clearer


def record(voice: PiperVoice, words: str) -> np.ndarray:
    rate = voice.config.sample_rate
    pause = np.zeros(round(PAUSE_SECONDS * rate), np.float32)
    parts = []
    for sentence in voice.synthesize(words, STEADY):
        parts += [pause, trim_silence(sentence.audio_float_array, rate)]
    return 0.9 * np.concatenate(parts[1:])


def main(phrases: list[str]) -> None:
    model, config = (hf_hub_download(REPOSITORY, VOICE + suffix) for suffix in ("", ".json"))
    voice = PiperVoice.load(model, config)
    rate = voice.config.sample_rate
    for phrase in phrases or WORDS:
        samples = record(voice, WORDS[phrase])
        soundfile.write(ENGLISH / f"{phrase}.ogg", samples, rate, compression_level=0.4)
        print(f"{phrase:<20}{len(samples) / rate:4.1f} s  {WORDS[phrase]}")


if __name__ == "__main__":
    main(sys.argv[1:])
