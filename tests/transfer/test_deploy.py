import io
import os
import pty
import shutil
import subprocess
import sys
from contextlib import closing
from dataclasses import replace

import pytest

from edgeface.config.file import Paths
from edgeface.config.settings import load_config
from edgeface.control.channel import Channel, HungUpError, sha256
from edgeface.control.jobs import Job
from edgeface.control.server import ControlServer
from edgeface.errors import EdgefaceError, InputError
from edgeface.model import artifact
from edgeface.model.model import SecondStage
from edgeface.networks.catalogue import Network
from edgeface.networks.files import locate
from edgeface.people.owner import Owner
from edgeface.store import opening
from edgeface.transfer import responder
from edgeface.transfer.deploy import roll_back, send_model
from rig.scripted import write_model


@pytest.fixture
def paths(door):
    door.model.unlink()
    return Paths(door.state, door.model)


def saved(folder, name, networks=None, **changes):
    """A model file; `networks` is what its networks' files hold, which is not ONNX."""
    path = write_model(folder / f"{name}.onnx", ("Ada", "Zoë", name))
    model = replace(artifact.load(path), **changes)
    if networks:
        (folder / "networks").mkdir(exist_ok=True)
        named = []
        for role in ("detector", "verifier", "liveness"):
            content = role.encode() + networks
            (folder / "networks" / f"{role}.onnx").write_bytes(content)
            named.append(Network(f"{role}.onnx", sha256(content)))
        verification = SecondStage(*named, model.templates, threshold=0.5, floor=0.4)
        model = replace(model, verification=verification)
    artifact.save(model, path)
    return path


def deploy(*arguments, status=0, answer="", stdin=None):
    command = [sys.executable, "-m", "edgeface", "deploy", *arguments]
    done = subprocess.run(
        command, capture_output=True, text=True, input=None if stdin else answer, stdin=stdin
    )
    assert done.returncode == status and "Traceback" not in done.stderr, done.stderr
    return done.stdout + done.stderr


def models(paths):
    paths = (paths.model, paths.previous_model)
    return [artifact.load(path).names[-1] if path.exists() else None for path in paths]


def answer_to(paths, request, content=None, cut=None):
    """What the door does with a request, without ssh in between."""
    wire, answer = io.BytesIO(), io.BytesIO()
    Channel(wire, wire).send(request, content)
    if not cut:
        Channel(wire, wire).send({"agreed": True})
    owner = Owner(load_config(paths.state.parent / "edgeface.toml"))
    responder.answer(Channel(io.BytesIO(wire.getvalue()[:cut]), answer), owner)
    return answer.getvalue().decode()


def put(paths, path):
    return answer_to(paths, {"command": "deploy"}, path.read_bytes())


def test_a_running_door_switches_refuses_and_rolls_back(door, paths, host, tmp_path):
    def running():
        return door.json("status")[0]["people"][-1]

    door.start()
    assert "The door is running" in deploy(saved(tmp_path, "first"), host)
    door.command("revoke", "ada")
    said = deploy(saved(tmp_path, "second"), host, status=2)
    assert "Added: second\nRemoved: first\n" in said and running() == "first"
    assert "Still revoked: Ada" in deploy(saved(tmp_path, "second"), host, answer="y\n")
    assert running() == "second"

    # Its checksums are right, and only the daemon can tell that it does not load.
    assert "keeps the model it had" in deploy(saved(tmp_path, "third", b"?"), host, "-y", status=1)
    assert models(paths) == ["second", "first"] and running() == "second"

    keyboard, terminal = pty.openpty()
    with os.fdopen(keyboard, "wb", buffering=0) as keys, os.fdopen(terminal) as stdin:
        keys.write(b"n\n")
        assert "Stop letting second in?" in deploy("--rollback", host, status=2, stdin=stdin)
    assert models(paths) == ["second", "first"]
    deploy("--rollback", host)
    assert models(paths) == ["first", "second"] and running() == "first"
    assert not any(level for _, level in door.levels())


def test_networks_go_once_and_a_namesake_does_not_spoil_the_rollback(paths, host, tmp_path):
    def sent(lines):
        return sum(line.startswith("Sending") for line in list(lines))

    assert sent(send_model(saved(tmp_path, "first", b"1"), host, bool)) == 3
    assert sent(send_model(saved(tmp_path, "second", b"1"), host, bool)) == 0
    assert not any(path.stat().st_mode & 0o077 for path in paths.state.rglob("*.onnx"))
    shutil.copy(tmp_path / "networks/verifier.onnx", paths.state / "networks")
    assert sent(send_model(saved(tmp_path, "third", b"2"), host, bool)) == 3
    assert sent(roll_back(host, bool)) == 0
    assert models(paths) == ["second", "third"]
    for network in artifact.load(paths.model).networks:
        assert sha256(locate(network, paths.state).read_bytes()) == network.sha256


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["first.onnx"], "MODEL user@host"),
        (["--rollback", "first.onnx", "door"], "MODEL user@host"),
        (["first.onnx", "door:/var/lib"], "no path"),
        (["missing.onnx", "door"], "missing.onnx"),
        (["paper.onnx", "door"], "may not drive a real lock"),
    ],
)
def test_bad_input_is_refused_without_a_connection(tmp_path, monkeypatch, arguments, cause):
    saved(tmp_path, "first"), saved(tmp_path, "paper", preset="paper")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", "")
    assert cause in deploy(*arguments, status=2)


def test_a_missing_network_is_noticed_without_a_connection(tmp_path, monkeypatch):
    path = saved(tmp_path, "first", b"1")
    (tmp_path / "networks/verifier.onnx").unlink()
    monkeypatch.setenv("PATH", "")
    with pytest.raises(InputError, match=r"verifier\.onnx"):
        list(send_model(path, "door"))


def test_the_door_checks_for_itself_and_leaves_nothing_behind(paths, tmp_path, monkeypatch):
    assert "no earlier model" in answer_to(paths, {"command": "rollback"})
    assert "service is not running" in put(paths, saved(tmp_path, "first"))
    before = set(paths.state.iterdir())
    good = saved(tmp_path, "second").read_bytes()
    assert "ended early" in answer_to(paths, {"command": "deploy"}, good, cut=-1)
    assert "On the door, the model is damaged" in answer_to(paths, {"command": "deploy"}, good[:-1])
    assert "may not drive" in put(paths, saved(tmp_path, "paper", preset="paper"))
    with opening.changing(paths, Job()):
        monkeypatch.setattr(opening, "WAIT_SECONDS", 0)
        assert "is under way" in put(paths, tmp_path / "second.onnx")
    assert models(paths) == ["first", None] and set(paths.state.iterdir()) == before


def test_neither_a_repeat_nor_a_damaged_model_displaces_the_one_to_roll_back_to(paths, tmp_path):
    for name in ("first", "second", "second"):
        put(paths, saved(tmp_path, name))
    assert models(paths) == ["second", "first"]
    paths.model.write_bytes(b"worn out")
    put(paths, saved(tmp_path, "third"))
    assert models(paths) == ["third", "first"]


@pytest.mark.parametrize("trouble", [HungUpError(), EdgefaceError("It does not load.")])
def test_a_daemon_that_fails_gets_its_old_model_back(paths, tmp_path, trouble):
    def answer(request):
        if request["command"] == "try_model":
            raise trouble
        yield {}

    put(paths, saved(tmp_path, "first"))
    with closing(ControlServer(paths.socket, answer)):
        assert "keeps the model it had" in put(paths, saved(tmp_path, "second"))
    assert models(paths) == ["first", None]


def test_a_rollback_finds_networks_where_the_door_keeps_them(paths, tmp_path, monkeypatch):
    shutil.copy(saved(tmp_path, "first", b"1"), paths.previous_model)
    monkeypatch.setenv("EDGEFACE_MODELS", str(tmp_path / "networks"))
    assert '"need"' not in answer_to(paths, {"command": "rollback"})
    assert models(paths)[0] == "first"


def test_a_door_is_backed_up_over_ssh(door, host, tmp_path, cli):
    assert cli("backup", tmp_path / "door.zip", "--from", host).status == 0
    assert "Lets in: Ana, Zoë" in cli("restore", tmp_path / "door.zip", "-y").out
