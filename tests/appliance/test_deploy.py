import io
import shutil
import subprocess
import sys
from contextlib import closing

import pytest

from edgeface.appliance import remote, swap
from edgeface.appliance.channel import Channel, sha256
from edgeface.appliance.deploy import roll_back, send_model
from edgeface.door.config_file import Places
from edgeface.door.control import ControlServer
from edgeface.door.people.rules import change_rule
from edgeface.errors import InputError
from edgeface.model import artifact
from edgeface.model.model import SecondOpinion
from edgeface.model.network import Network
from edgeface.vision.networks import locate
from tests.models import LBP_VARIANTS, random_model


@pytest.fixture
def places(door):
    door.model.unlink()
    door.environment["RIG_REAL_RECOGNITION"] = "1"
    return Places(door.state, door.model)


def saved(folder, name, networks=None, **changes):
    """A model file; `networks` is what its networks' files hold, which is not ONNX."""
    model = random_model(LBP_VARIANTS[-1], names=("Ada", "Zoë", name), **changes)
    if networks:
        (folder / "networks").mkdir(exist_ok=True)
        named = []
        for role in ("detector", "verifier", "liveness"):
            content = role.encode() + networks
            (folder / "networks" / f"{role}.onnx").write_bytes(content)
            named.append(Network(f"{role}.onnx", sha256(content)))
        second = SecondOpinion(*named, model.templates, threshold=0.5, floor=0.4)
        model = random_model(model.lbp, names=model.names, second_opinion=second)
    artifact.save(model, folder / f"{name}.onnx")
    return folder / f"{name}.onnx"


def deploy(*arguments, status=0):
    command = [sys.executable, "-m", "edgeface", "deploy", *arguments]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == status and "Traceback" not in done.stderr, done.stderr
    return done.stdout + done.stderr


def models(places):
    paths = (places.model, places.previous_model)
    return [artifact.load(path).names[-1] if path.exists() else None for path in paths]


def answer_to(places, request, content=None, cut=None):
    """What the door does with a request, without ssh in between."""
    wire, answer = io.BytesIO(), io.BytesIO()
    Channel(wire, wire).send(request, content)
    remote.answer(Channel(io.BytesIO(wire.getvalue()[:cut]), answer), places)
    return answer.getvalue().decode()


def put(places, path):
    return answer_to(places, {"command": "deploy"}, path.read_bytes())


def test_a_running_door_switches_refuses_and_rolls_back(door, places, host, tmp_path):
    def running():
        return door.json("status")[0]["people"][-1]

    door.start()
    assert "The door is running" in deploy(saved(tmp_path, "first"), host)
    change_rule(places.rules, "ada", revoked=True)
    said = deploy(saved(tmp_path, "second"), host)
    assert "Added: second\nRemoved: first\nStill revoked: Ada" in said
    assert running() == "second"

    # Its checksums are right, and only the daemon can tell that it does not load.
    assert "keeps the model it had" in deploy(saved(tmp_path, "third", b"?"), host, status=1)
    assert models(places) == ["second", "first"] and running() == "second"

    deploy("--rollback", host)
    assert models(places) == ["first", "second"] and running() == "first"
    assert not any(level for _, level in door.levels())


def test_networks_go_once_and_a_namesake_does_not_spoil_the_rollback(places, host, tmp_path):
    def sent(lines):
        return sum(line.startswith("Sending") for line in list(lines))

    assert sent(send_model(saved(tmp_path, "first", b"1"), host)) == 3
    assert sent(send_model(saved(tmp_path, "second", b"1"), host)) == 0
    assert not any(path.stat().st_mode & 0o077 for path in places.state.rglob("*.onnx"))
    shutil.copy(tmp_path / "networks/verifier.onnx", places.state / "networks")
    assert sent(send_model(saved(tmp_path, "third", b"2"), host)) == 3
    assert sent(roll_back(host)) == 0
    assert models(places) == ["second", "third"]
    for network in artifact.load(places.model).networks:
        assert sha256(locate(network, places.state).read_bytes()) == network.sha256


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


def test_the_door_checks_for_itself_and_leaves_nothing_behind(places, tmp_path):
    assert "no earlier model" in answer_to(places, {"command": "rollback"})
    assert "service is not running" in put(places, saved(tmp_path, "first"))
    before = set(places.state.iterdir())
    good = saved(tmp_path, "second").read_bytes()
    assert "ended early" in answer_to(places, {"command": "deploy"}, good, cut=-1)
    assert "On the door, the model is damaged" in answer_to(
        places, {"command": "deploy"}, good[:-1]
    )
    assert "may not drive" in put(places, saved(tmp_path, "paper", preset="paper"))
    with swap.sole_deployment(places):
        assert "Another deploy" in put(places, tmp_path / "second.onnx")
    assert models(places) == ["first", None] and set(places.state.iterdir()) == before


def test_neither_a_repeat_nor_a_damaged_model_displaces_the_one_to_roll_back_to(places, tmp_path):
    for name in ("first", "second", "second"):
        put(places, saved(tmp_path, name))
    assert models(places) == ["second", "first"]
    places.model.write_bytes(b"worn out")
    put(places, saved(tmp_path, "third"))
    assert models(places) == ["third", "first"]


def test_a_full_disk_changes_nothing(places, tmp_path, monkeypatch):
    for name in ("first", "second"):
        put(places, saved(tmp_path, name))
    path = saved(tmp_path, "third")

    def write(target, content, real=swap.write_private):
        if content == path.read_bytes():
            raise OSError(28, "No space left on device")
        real(target, content)

    monkeypatch.setattr(swap, "write_private", write)
    assert "No space left" in put(places, path)
    assert models(places) == ["second", "first"]


@pytest.mark.parametrize(("dies", "cause"), [(True, "daemon stopped"), (False, "did not load")])
def test_a_daemon_that_dies_or_stalls_gets_its_old_model_back(
    places, tmp_path, monkeypatch, dies, cause
):
    def status(request):
        if dies:
            places.socket.unlink()
        # A complaint about an earlier file is no verdict on this one.
        yield {"model_checksum": "old", "model_problem": "earlier", "model_attempts": 1}

    put(places, saved(tmp_path, "first"))
    monkeypatch.setattr(swap, "LOAD_SECONDS", 0.5)
    with closing(ControlServer(places.socket, status)):
        assert cause in put(places, saved(tmp_path, "second"))
    assert models(places) == ["first", None]
