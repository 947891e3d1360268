"""A door in a folder: its config, its stand-in hardware, and the real daemon as a process."""

import json
import os
import queue
import subprocess
import sys
import threading
import time
from pathlib import Path

from edgeface.control.client import DaemonClient
from rig import scripted

PROJECT = Path(__file__).parents[1]
RELAY, CONTACT, BUTTON, INDICATOR, REQUEST, LAMP = 17, 22, 27, 23, 24, 25
WIRING = f'pin = {RELAY}\npolarity = "active-high"'
SMART_LOCK = 'kind = "mqtt"\ntopic = "lock/set"\nstate_topic = "lock/state"'
HOLD = 1.0
PATIENCE = 60  # seconds; only a failing test waits this long


def wait_until(condition, patience=PATIENCE):
    deadline = time.monotonic() + patience
    while not (outcome := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return outcome


class Door:
    def __init__(self, folder):
        self.folder = folder
        self.config = folder / "edgeface.toml"
        self.state = folder / "state"
        self.state.mkdir()
        self.model = scripted.write_model(self.state / "model.onnx")
        self.environment = os.environ | {"PYTHONPATH": str(PROJECT), "PYTHONFAULTHANDLER": "1"}
        self.client = DaemonClient(self.state / "control.sock", PATIENCE)
        self.process = None
        self.events = []
        self.configure()
        self.show("empty")

    def configure(self, lock="", tables="", hold=HOLD, top="", actuator=WIRING):
        self.config.write_text(
            f'state_folder = "state"\n{top}\n'
            '[camera]\nsource = "picamera"\nsize = [128, 96]\nfps = 30\n'
            f"[lock]\n{actuator}\nhold_seconds = {hold}\n{lock}\n"
            f"{tables}\n"
        )

    def configure_smart(self, port, mqtt="", actuator=SMART_LOCK, **settings):
        broker = f'[mqtt]\nhost = "127.0.0.1"\nport = {port}\n{mqtt}'
        self.configure(tables=broker, actuator=actuator, **settings)

    def show(self, scene):
        (self.folder / "next-scene").write_text(scene)
        (self.folder / "next-scene").replace(self.folder / "scene")

    def ground(self, pin, grounded=True):
        switch = self.folder / f"grounded-{pin}"
        switch.touch() if grounded else switch.unlink()

    def levels(self, pin=RELAY):
        """(monotonic time, level) for each time that the pin was driven."""
        path = self.folder / f"levels-{pin}"
        rows = path.read_text().splitlines() if path.exists() else []
        return [(float(row.split()[0]), int(row.split()[1])) for row in rows]

    @property
    def unlocked(self):
        return self.levels()[-1][1] == 1

    def command(self, *arguments, status=0, **options):
        done = subprocess.run(
            self._command_line(arguments),
            env=self.environment,
            capture_output=True,
            text=True,
            timeout=PATIENCE,
            **options,
        )
        assert done.returncode == status, done.stderr + self._daemon_state()
        assert "Traceback" not in done.stderr
        return done.stdout if status == 0 else done.stderr

    def status(self):
        return self.client.status()

    def json(self, *arguments, **options):
        printed = self.command(*arguments, "--json", **options)
        return [json.loads(line) for line in printed.splitlines()]

    def spawn(self, *arguments, **options):
        return subprocess.Popen(
            self._command_line(arguments), env=self.environment, text=True, **options
        )

    def start(self, *arguments, **options):
        self.close()
        with (self.folder / "stderr").open("w") as errors:
            self.process = self.spawn(
                "run", "--json", *arguments, stdout=subprocess.PIPE, stderr=errors, **options
            )
        self._lines = queue.Queue()
        threading.Thread(target=_forward, args=[self.process.stdout, self._lines]).start()
        self.expect("ready")
        return self

    def expect(self, *names):
        """The next event with one of these names."""
        while line := self._lines.get(timeout=PATIENCE):
            self.events.append(json.loads(line))
            if self.events[-1]["event"] in names:
                return self.events[-1]
        raise AssertionError(f"the daemon ended before {names}: {self.errors}")

    def visit(self, scene):
        """Someone comes, is decided on, and leaves."""
        self.show(scene)
        decision = self.expect("granted", "denied")
        self.show("empty")
        time.sleep(0.15)
        return decision

    @property
    def errors(self):
        return (self.folder / "stderr").read_text()

    def stop(self):
        self.process.terminate()
        assert self.process.wait(PATIENCE) == 0, self.errors

    def close(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def _daemon_state(self):
        """For a failed command, whose cause may be in the daemon."""
        if not self.process:
            return ""
        return f"The daemon's exit status is {self.process.poll()}, and it wrote:\n{self.errors}"

    def _command_line(self, arguments):
        rig = [sys.executable, "-m", "rig", self.folder]
        return [*map(str, rig), *map(str, arguments), "--config", str(self.config)]


def _forward(stream, lines):
    with stream:
        for line in stream:
            lines.put(line)
    lines.put(None)
