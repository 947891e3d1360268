"""Reaching a door from the workstation, with the user's own ssh and its settings."""

import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from edgeface.control.channel import Channel, HungUpError
from edgeface.errors import EdgefaceError, InputError

# The only command line that deploy/edgeface.sudoers allows. It never holds text from the user.
REMOTE_COMMAND = "sudo -n -u edgeface edgeface remote"
OPTIONS = ("-T", "-o", "ConnectTimeout=15", "-o", "ServerAliveInterval=15")
SSH_FAILED = 255
GOODBYE_SECONDS = 5

_USER = r"(?:\w[\w.@-]*@)?"
_HOST = r"\w[\w.-]*"
_IPV6 = r"[0-9a-fA-F]*:[0-9a-fA-F]*:[0-9a-fA-F:.]*(?:%\w+)?"
DESTINATION = re.compile(
    rf"{_USER}(?:{_HOST}|{_IPV6})|ssh://{_USER}(?:{_HOST}|\[{_IPV6}\])(?::[0-9]+)?"
)


def check_destination(destination: str) -> None:
    if not DESTINATION.fullmatch(destination):
        raise InputError(
            f"{destination!r} does not name a door. Give user@host, a name from your ssh config, "
            "or ssh://user@host:port, with no path."
        )


@contextmanager
def connect(destination: str) -> Iterator[Channel]:
    check_destination(destination)
    program = shutil.which("ssh")
    if not program:
        raise EdgefaceError("This needs the `ssh` program. Install the OpenSSH client.")
    with tempfile.TemporaryFile() as complaints:
        ssh = subprocess.Popen(
            [program, *OPTIONS, "--", destination, REMOTE_COMMAND],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=complaints,  # questions and password prompts go to the terminal all the same
        )
        assert ssh.stdin and ssh.stdout
        try:
            try:
                channel = Channel(ssh.stdout, ssh.stdin)
                channel.await_greeting()
                yield channel
            finally:
                with suppress(OSError):
                    ssh.stdin.close()
                ssh.stdout.close()
                with suppress(subprocess.TimeoutExpired):
                    ssh.wait(GOODBYE_SECONDS)
                ssh.kill()
                ssh.wait()
        except HungUpError as error:
            complaints.seek(0)
            said = complaints.read().decode(errors="replace").splitlines()[-3:]
            raise EdgefaceError(_explain(destination, ssh.returncode, " ".join(said))) from error


def _explain(destination: str, status: int, said: str) -> str:
    if status == SSH_FAILED:
        remedy = f"Check that `ssh {destination}` works, then try again."
    elif "sudo" in said:
        remedy = "Run deploy/install.sh there, and log in as a member of its `sudo` group."
    else:
        remedy = "`sudo edgeface doctor` there may say more."
    return f"The connection to {destination} ended early: {said.rstrip('.') or status}. {remedy}"
