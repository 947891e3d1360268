"""Reads the recordings of the door's phrases: its own, or the owner's."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile

from edgeface.common.arrays import Array
from edgeface.errors import InputError
from edgeface.events import Prompt
from edgeface.voice.phrases import CHALLENGE, WORDS

ENGLISH = Path(__file__).with_name("english")
SUFFIXES = (".wav", ".flac", ".ogg", ".opus", ".mp3", ".aif", ".aiff")
FORMATS = "WAV, FLAC, Ogg, MP3 or AIFF"

LONGEST_FILE_SECONDS = 30  # with the silence at its ends
MOST_SAMPLES_A_SECOND = 2 * 192_000  # over all channels
LONGEST_SECONDS = 10.0
# A challenge allows only a moment for each move, and its clock runs while the word is said.
LONGEST_DIRECTION_SECONDS, LONGEST_LOOK_SECONDS = 1.0, 2.0

_PEAK = 0.9  # every clip is scaled to this share of full volume
_QUIETEST_PEAK = 0.003
_SILENCE = 0.05  # below this share of the clip's loudest moment is silence
_LEAD_SECONDS, _TAIL_SECONDS = 0.02, 0.12  # for soft consonants, which count as silence


class Clip(NamedTuple):
    samples: Array
    """One channel of 16-bit samples."""

    rate: int

    @property
    def seconds(self) -> float:
        return len(self.samples) / self.rate


class Clips(NamedTuple):
    by_phrase: dict[str, Clip]

    notice: str | None
    """A sentence that lists the phrases which the owner's folder lacks."""


def load_clips(folder: str | None) -> Clips:
    """A phrase that `folder` lacks is said in English, so that an upgrade can add phrases."""
    own = _find_files(Path(folder)) if folder else {}
    files = _find_files(ENGLISH) | own
    clips = {phrase: read_clip(file, _longest_seconds(phrase)) for phrase, file in files.items()}
    missing = ", ".join(phrase for phrase in WORDS if phrase not in own)
    notice = f"The door says these in English, as {folder} has no clip for them: {missing}."
    return Clips(clips, notice if own and missing else None)


def read_clip(file: Path, longest_seconds: float = LONGEST_SECONDS) -> Clip:
    try:
        with file.open("rb") as stream, soundfile.SoundFile(stream) as sound:
            rate = sound.samplerate
            if not 8000 <= rate <= MOST_SAMPLES_A_SECOND / max(2, sound.channels):
                raise InputError(f"{file} must be mono or stereo, at 8 to 192 kHz.")
            if sound.frames > LONGEST_FILE_SECONDS * rate:
                raise InputError(f"{file} lasts over {LONGEST_FILE_SECONDS} s. Shorten it.")
            samples = np.nan_to_num(sound.read(dtype="float32", always_2d=True).mean(axis=1))
    except OSError as error:
        raise InputError(f"Cannot read {file}: {error.strerror}.") from error
    except soundfile.SoundFileError as error:
        raise InputError(f"{file} is damaged, or is not {FORMATS}.") from error
    if len(samples) < rate / 20 or (peak := np.abs(samples).max()) < _QUIETEST_PEAK:
        raise InputError(f"{file} is silent. Record it again.")
    samples = trim_silence(samples * (_PEAK / peak), rate)
    clip = Clip((samples * 32767).astype(np.int16), rate)
    if clip.seconds > longest_seconds:
        raise InputError(
            f"{file} takes {clip.seconds:.2f} s to say, and may take at most "
            f"{longest_seconds:g} s. Use fewer words, or record it somewhere quieter."
        )
    return clip


def trim_silence(samples: Array, rate: int) -> Array:
    step = rate // 100
    loudness = samples[: len(samples) // step * step].reshape(-1, step).std(axis=1)
    loud = np.flatnonzero(loudness >= _SILENCE * loudness.max())
    start = max(0, loud[0] * step - round(_LEAD_SECONDS * rate))
    return samples[start : (loud[-1] + 1) * step + round(_TAIL_SECONDS * rate)]


def _longest_seconds(phrase: str) -> float:
    if phrase == Prompt.LOOK_STRAIGHT:
        return LONGEST_LOOK_SECONDS
    return LONGEST_DIRECTION_SECONDS if phrase in CHALLENGE else LONGEST_SECONDS


def _find_files(folder: Path) -> dict[str, Path]:
    try:
        files = sorted(file for file in folder.iterdir() if file.is_file())
    except OSError as error:
        raise InputError(
            f"Cannot read the folder of clips, {folder}: {error.strerror}. The service cannot see "
            "home folders; keep it in /etc/edgeface, readable by all."
        ) from error
    found: dict[str, Path] = {}
    unreadable = {}
    for file in files:
        phrase = file.name.partition(".")[0].strip().lower().replace("-", "_").replace(" ", "_")
        if phrase not in WORDS:
            continue
        if file.suffix.lower() not in SUFFIXES:
            unreadable[phrase] = file
        elif (other := found.setdefault(phrase, file)) != file:
            raise InputError(f"{folder} has both {other.name} and {file.name}. Remove one.")
    if unconverted := sorted(unreadable.keys() - found.keys()):
        raise InputError(f"{unreadable[unconverted[0]]} cannot be played. Save it as {FORMATS}.")
    if not found:
        raise InputError(
            f"{folder} has no clip with a name such as welcome.wav. "
            "docs/reference/voice.md lists the names."
        )
    return found
