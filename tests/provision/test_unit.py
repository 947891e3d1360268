import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from edgeface.transfer.ssh import REMOTE_COMMAND

PROJECT = Path(__file__).parents[2]
needs_systemd = pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd")


both_units = pytest.mark.parametrize("name", ["edgeface.service", "edgeface-web.service"])


def analyse(unit, *arguments, extra=""):
    text = (PROJECT / "systemd" / unit.name).read_text() + extra
    # `verify` wants the programs to exist.
    unit.write_text(re.sub(r"(?m)^(Exec\w+)=\S+", rf'\1="{sys.executable}"', text))
    return subprocess.run(["systemd-analyze", *arguments, unit], capture_output=True, text=True)


@needs_systemd
@both_units
def test_systemd_understands_every_line(tmp_path, name):
    verify = ("verify", "--recursive-errors=no")
    done = analyse(tmp_path / name, *verify)
    assert done.returncode == 0, done.stderr
    assert analyse(tmp_path / name, *verify, extra="[Service]\nProtectHom=yes\n").returncode != 0


@needs_systemd
@both_units
def test_exposure_is_at_most_2_5(tmp_path, name):
    done = analyse(tmp_path / name, "security", "--offline=true", "--threshold=25")
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_service_may_use_a_sound_card():
    lines = (PROJECT / "systemd/edgeface.service").read_text().splitlines()
    assert {"DeviceAllow=char-alsa rw", "SupplementaryGroups=audio gpio video"} <= set(lines)


def test_sudo_allows_the_command_that_ssh_sends():
    rule = (PROJECT / "deploy/edgeface.sudoers").read_text().splitlines()[-1]
    user, command = re.fullmatch(
        r"%sudo ALL=\((\w+)\) NOPASSWD: /usr/local/bin/(.+)", rule
    ).groups()
    assert f"sudo -n -u {user} {command}" == REMOTE_COMMAND
