"""A Raspberry Pi's files in a folder, with stand-ins for every program that would change a system.

The script finds no other programs than these and a few file tools. `make test-vm` runs it on the
real ones.
"""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.transfer.loopback_ssh import write_program

PROJECT = Path(__file__).parents[2]
CONFIG_TXT = "camera_auto_detect=1\n\n[cm4]\notg_mode=1\n"
FILE_TOOLS = "bash cat chmod cmp cut dirname find flock grep ln mkdir mv readlink rm sed sha256sum"
FILE_TOOLS += " sort tail touch xargs"

# Files in $ROOT/fake are the state of the system, and the faults that a test has asked for.
STAND_INS = {
    "dpkg": "cat $FAKE/architecture",
    "dpkg-query": '[ -e "$FAKE/package-$3" ] && printf installed',
    "apt-get": 'for word; do case $word in *-*|sudo) touch "$FAKE/package-$word";; esac done',
    "id": 'if [ "$1" = -u ]; then cat $FAKE/uid; else [ -e $FAKE/user ]; fi',
    "useradd": "[ ! -e $FAKE/user ] && touch $FAKE/user",
    "df": "echo Avail; cat $FAKE/free",
    "cp": """
        case "$*" in *old-state*) [ ! -e $FAKE/full ] || { echo No space left >&2; exit 1; };; esac
        exec $REAL_CP "$@" """,
    "install": """
        for word; do shift; case $skip$word in
            -o|-g) skip=yes;; yes*) skip=;; *) set -- "$@" "$word";;
        esac done
        exec $REAL_INSTALL "$@" """,
    "systemctl": """
        case $1 in
            stop) [ $2 != edgeface ] || rm -f $FAKE/running;;
            start) ! grep -qs refuses $ROOT/opt/edgeface/current/source ||
                for file in audit.sqlite new; do echo migrated >$ROOT/var/lib/edgeface/$file; done
                ! grep -qs 'cannot start' $ROOT/opt/edgeface/current/source &&
                readlink $ROOT/opt/edgeface/current >$FAKE/running;;
        esac""",
    **dict.fromkeys(["groupadd", "usermod", "chgrp", "chown", "udevadm", "journalctl", "sync"], ""),
}
PYTHON = f"""
    case "$*" in
        *"-m venv"*) mkdir -p "$5/bin" && cp "$0" "$5/bin/python";;
        *"-m pip"*) echo "pip $*" >>$FAKE/calls
            [ ! -e $FAKE/offline ] || exit 1
            cp "$CHECKOUT"/edgeface/source "${{0%/bin/*}}/" && cp $FAKE/edgeface "${{0%/*}}/";;
        *"-m compileall"*) ;;
        *numpy.__version__*) echo 2.2.4;;
        *sys.version_info*) [ ! -e $FAKE/bookworm ];;
        *"provision.setup networks"*) [ -n "$EDGEFACE_MODELS" ] || [ -e $FAKE/no-hub ] || exit 0
            shift; exec {sys.executable} "$@";;
        *"provision.setup kernels"*) ;;
        *provision.setup*) shift; exec {sys.executable} "$@";;
        *) exec {sys.executable} "$@";;
    esac"""
EDGEFACE = """
    case "$*" in
        "pair --list") [ ! -e $FAKE/phone ] || cat $FAKE/phone; exit;;
        pair) echo "the pairing code"; exit;;
    esac
    [ -e $FAKE/running ] && [ -e $ROOT/var/lib/edgeface/model.onnx ] &&
    ! grep -q 'refuses the model' $ROOT/opt/edgeface/current/source &&
    echo '{"model_checksum": "5f"}'"""


class FakeSystem:
    def __init__(self, folder):
        if sys.platform != "linux":
            pytest.skip("the install script needs GNU tools")
        self.root, self.checkout = folder / "root", folder / "my checkout"
        self.fake, programs = self.root / "fake", folder / "programs"
        for name in ("fake", "run/systemd/system", "usr/bin", "usr/local/bin", "boot/firmware"):
            (self.root / name).mkdir(parents=True)
        programs.mkdir(parents=True)
        for name in FILE_TOOLS.split():
            (programs / name).symlink_to(shutil.which(name))
        for name, script in STAND_INS.items():
            write_program(programs / name, f'echo "{name} $*" >>$FAKE/calls\n{script}')
        write_program(self.root / "usr/bin/python3", PYTHON)
        write_program(self.fake / "edgeface", EDGEFACE)
        self.set(architecture="arm64", uid="0", free="9000")
        (self.root / "proc/device-tree").mkdir(parents=True)
        (self.root / "proc/device-tree/model").write_text("Raspberry Pi 4 Model B Rev 1.4\0")
        self.config_txt = self.root / "boot/firmware/config.txt"
        self.config_txt.write_text(CONFIG_TXT)
        self.config = self.root / "etc/edgeface/edgeface.toml"
        self.model = self.root / "var/lib/edgeface/model.onnx"

        for name in ("deploy", "systemd"):
            shutil.copytree(PROJECT / name, self.checkout / name)
        shutil.copy(PROJECT / "pyproject.toml", self.checkout)
        (self.checkout / "edgeface").mkdir()
        self.check_out("first")
        self._environment = {
            "PATH": str(programs),
            "EDGEFACE_INSTALL_ROOT": str(self.root),
            "HF_ENDPOINT": "http://127.0.0.1:1",
            "ROOT": str(self.root),
            "PYTHONPATH": str(PROJECT),
            "FAKE": str(self.fake),
            "CHECKOUT": str(self.checkout),
            "REAL_INSTALL": shutil.which("install"),
            "REAL_CP": shutil.which("cp"),
        }

    def set(self, **facts):
        for name, value in facts.items():
            (self.fake / name).write_text(value)

    def check_out(self, source):
        (self.checkout / "edgeface/source").write_text(source)

    def install(self, *options, status=0):
        (self.fake / "calls").write_text("")
        done = subprocess.run(
            [self.checkout / "deploy/install.sh", *options],
            env=self._environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        assert done.returncode == status, done.stdout
        assert "Traceback" not in done.stdout and "not found" not in done.stdout, done.stdout
        return done.stdout

    def calls(self, program):
        """The last run's command lines for this program."""
        lines = (self.fake / "calls").read_text().splitlines()
        return [line for line in lines if line.split()[0] == program]

    @property
    def running(self):
        """The source of the release that the service runs."""
        mark = self.fake / "running"
        return Path(mark.read_text().strip(), "source").read_text() if mark.exists() else None

    def files(self):
        return {
            str(path.relative_to(self.root)): (
                path.readlink() if path.is_symlink() else path.read_bytes(),
                path.lstat().st_mode,
            )
            for path in self.root.rglob("*")
            if (path.is_symlink() or path.is_file())
            and path.relative_to(self.root).parts[0] not in ("fake", "run")
        }
