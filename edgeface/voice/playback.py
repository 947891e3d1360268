"""Plays one clip on an ALSA device.

`aplay` runs in a process of its own, so a sound driver that hangs or crashes cannot stop the door.
"""

import re
import subprocess
import tempfile
import time
from contextlib import suppress

from edgeface.errors import EdgefaceError
from edgeface.voice.clips import Clip

SPARE_SECONDS = 3.0  # a device that takes this much longer than the clip has hung


class SpeakerError(EdgefaceError):
    """A clip could not be played."""


class Playback:
    """The clip starts to play when this is created."""

    def __init__(self, device: str, clip: Clip, volume: int) -> None:
        self._device = device
        self._deadline = time.monotonic() + clip.seconds + SPARE_SECONDS
        command = ["aplay", "--quiet", f"--device={device}", "--file-type=raw", "--format=S16_LE"]
        command += ["--channels=1", f"--rate={clip.rate}"]
        try:
            # A file takes the whole clip at once, where a pipe would block.
            with tempfile.TemporaryFile() as sound:
                sound.write((clip.samples * (volume / 100)).astype("<i2").tobytes())
                sound.seek(0)
                self._process = subprocess.Popen(
                    command, stdin=sound, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
                )
        except OSError as error:
            raise SpeakerError(
                f"Cannot start aplay, which is in the package alsa-utils: {error.strerror}."
            ) from error

    def has_finished(self) -> bool:
        """Raises SpeakerError if the clip could not be played."""
        if self._process.poll() is None:
            if time.monotonic() < self._deadline:
                return False
            cause = "it does not answer"
        elif self._process.returncode == 0:
            return True
        else:
            assert self._process.stderr
            said = self._process.stderr.read().decode(errors="replace")
            complaint = re.search(r"(?m)^aplay: \w+:\d+: (.+)", said)
            cause = complaint[1] if complaint else "aplay ended early"
        raise SpeakerError(
            f'Cannot play on the speaker "{self._device}" ({cause}). Check its cable, and that '
            "speaker.device is a name from `aplay -L` that starts with plughw or default."
        )

    def close(self) -> None:
        """Stop the clip, and free the device for the next one."""
        assert self._process.stderr
        self._process.kill()
        self._process.stderr.close()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(SPARE_SECONDS)
