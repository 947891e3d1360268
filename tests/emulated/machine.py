"""A running emulated machine, reached by ssh on loopback, whose pins are watched from outside."""

import os
import re
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager

from rig.debian import require, run, wheels
from tests.emulated.image import fresh_system, qemu_command
from tests.transfer.loopback_ssh import write_ssh_launcher

CHIP = "9030000.pl061"
PATIENCE = 3600  # seconds; only a failing test waits this long


class Machine:
    def __init__(self, folder, disk=None, revision=None):
        """It works on a copy of `disk`, or of a fresh system's, and has that revision's wheels."""
        require(qemu_system_aarch64="qemu-system-arm", ssh="openssh-client")
        system, self.folder = fresh_system(), folder
        run("cp", "--sparse=always", disk or system / "disk", folder / "disk")
        run("mke2fs", "-q", "-t", "ext4", "-d", wheels(revision), folder / "wheels", "400M")
        with socket.create_server(("127.0.0.1", 0)) as spare:
            port = spare.getsockname()[1]
        write_ssh_launcher(folder, port, system / "key")
        self._environment = os.environ | {"PATH": f"{folder}{os.pathsep}{os.environ['PATH']}"}
        self._command = [
            *qemu_command(system, folder / "disk"),
            # The guest's clock counts instructions, a nanosecond each, so the unit's own time
            # limits hold however slow or busy this machine is.
            *("-icount", "shift=0"),
            *("-drive", f"file={folder}/wheels,format=raw,if=none,id=wheels,readonly=on"),
            *("-device", "virtio-blk-device,drive=wheels,serial=wheels"),
            *("-netdev", f"user,id=net,restrict=on,hostfwd=tcp:127.0.0.1:{port}-:22"),
            *("-device", "virtio-net-device,netdev=net"),
            *("-device", "i6300esb", "-action", "watchdog=reset"),
            *("-serial", f"file:{folder}/console", "-trace", "pl061_set_output"),
            *("-D", folder / "pins"),
        ]
        self._qemu = None

    def start(self):
        self._qemu = subprocess.Popen(self._command, stdin=subprocess.DEVNULL)
        self.wait_until(lambda: self.succeeds("true"))
        self.sh("mkdir -p /srv/wheels && mount -r /dev/disk/by-id/virtio-wheels /srv/wheels")

    def shut_down(self):
        self.succeeds("systemctl poweroff")
        self._qemu.wait(PATIENCE)

    def close(self):
        if self._qemu:
            self._qemu.kill()
            self._qemu.wait()
        for name in ("disk", "wheels"):
            (self.folder / name).unlink(missing_ok=True)

    def sh(self, script, status=0, user="root", stdin=b""):
        done = self._ssh(script, user, stdin)
        said = done.stdout.decode()
        assert done.returncode == status, said
        return said

    def succeeds(self, script):
        return self._ssh(script, "root", b"").returncode == 0

    def put(self, path, folder):
        """Copy a file or a folder into one of the guest's, for all to read."""
        tar = run("tar", "-ch", "--mode=a+rX", path.name, cwd=path.parent, stdout=subprocess.PIPE)
        self.sh(f"mkdir -p {folder} && tar -xm --no-same-owner -C {folder}", stdin=tar.stdout)

    def reaching(self, port):
        """Meanwhile this port of the guest's loopback leads to the same port of this machine's."""
        return self._tunnel("-R", port, port)

    def reached_at(self, port, guest_port):
        """Meanwhile this port of this machine's loopback leads to the guest's."""
        return self._tunnel("-L", port, guest_port)

    @contextmanager
    def _tunnel(self, direction, start, end):
        forward = [direction, f"127.0.0.1:{start}:127.0.0.1:{end}", "root@door", "echo; cat"]
        command = [shutil.which("ssh", path=self.folder), *forward]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as tunnel:
            try:
                tunnel.stdout.readline()  # the tunnel is open by the time that a command runs
                yield
            finally:
                tunnel.terminate()

    def workstation(self, *arguments):
        """`edgeface` on this machine, where `door` names the guest."""
        command = (sys.executable, "-m", "edgeface", *arguments)
        return run(*command, env=self._environment, stdout=subprocess.PIPE, text=True).stdout

    def levels(self, pin):
        """Each change of the pin since power-on, as the emulator saw it."""
        trace = (self.folder / "pins").read_text()
        return [int(level) for level in re.findall(rf"setting output {pin} to (\d)", trace)]

    def wait_until(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            assert self._qemu.poll() is None, f"the emulator ended; see {self.folder}/console"
            assert time.monotonic() < deadline, "waited in vain"
            time.sleep(0.2)

    def _ssh(self, script, user, stdin):
        return subprocess.run(
            [shutil.which("ssh", path=self.folder), f"{user}@door", script],
            input=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            timeout=PATIENCE,
        )
