"""A speaker for the real aplay and ALSA, which keeps what is played through the `file` plugin."""

import shlex
import sys
from functools import cache

import numpy as np

from edgeface.voice.clips import load_clips

DEVICE = "porch"

# Each opening of the device starts one of these. It reads nothing while the file `held` exists,
# and the pipe to it then fills up as a sound card's buffer does.
RECORDER = """
import sys, time
from pathlib import Path
sys.stdin.buffer.peek(1)
folder = Path(sys.argv[1])
(part := folder / f"{time.monotonic_ns():020}.part").touch()
while (folder / "held").exists():
    time.sleep(0.01)
part.write_bytes(sys.stdin.buffer.read())
part.rename(part.with_suffix(".raw"))
"""


@cache
def english():
    return load_clips(None).by_phrase


class SoundCard:
    """ALSA finds it if ALSA_CONFIG_PATH is its `config`."""

    def __init__(self, folder):
        self._folder, self.config = folder / "sound", folder / "sound" / "alsa.conf"
        self._folder.mkdir()
        (self._folder / "recorder.py").write_text(RECORDER)
        self.plug_in()

    def plug_in(self):
        recorder = [sys.executable, "-IS", str(self._folder / "recorder.py"), str(self._folder)]
        self.config.write_text(
            f"pcm.{DEVICE} {{ type file; slave.pcm {{ type null }}; format raw; "
            f'file "|{shlex.join(recorder)}" }}'
        )

    def unplug(self):
        self.config.write_text("")

    def hold(self, is_held=True):
        """While it is held, no clip ends, and a long one stops after about 1.5 s."""
        held = self._folder / "held"
        held.touch() if is_held else held.unlink(missing_ok=True)

    @property
    def playing(self):
        return len(list(self._folder.glob("*.part")))

    def sounds(self):
        """The samples of each playback that has ended, other than silent ones."""
        played = [np.frombuffer(f.read_bytes(), "<i2") for f in sorted(self._folder.glob("*.raw"))]
        return [samples for samples in played if samples.any()]

    def phrases(self):
        """Which of the door's own clips each was, at any volume. One that was cut ends in `...`."""
        return [recognise(samples) for samples in self.sounds()]


def recognise(samples):
    for phrase, clip in english().items():
        length = min(len(samples), len(clip.samples))
        if np.corrcoef(samples[:length], clip.samples[:length])[0, 1] > 0.99:
            return f"{phrase}" if length == len(clip.samples) else f"{phrase}..."
    return None
