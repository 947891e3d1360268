import json
import os
import shutil
import signal
import sys
import tempfile
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import pytest

import edgeface
from edgeface.cli import main
from edgeface.demo import stage, story
from edgeface.model import artifact
from edgeface.networks.catalogue import DEFAULTS, SFACE
from rig.broker import Broker, Observer
from rig.door import Door
from tests.houses import House

NETWORKS = os.environ.get("EDGEFACE_MODELS")

# A shell's `&` starts pytest with Ctrl-C ignored, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_itemcollected(item):
    if "door" in item.fixturenames:
        item.add_marker("slow")


@pytest.fixture(autouse=True)
def isolated(monkeypatch, tmp_path_factory):
    """No test sees the user's own state or networks, and none can download."""
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("XDG_STATE_HOME", str(home / "state"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(home / "cache"))
    monkeypatch.setenv("HF_ENDPOINT", "http://127.0.0.1:1")
    monkeypatch.delenv("EDGEFACE_MODELS", raising=False)


@pytest.fixture(scope="session")
def orl_photos(tmp_path_factory):
    """The demo's household: `story.RESIDENTS`, eight photos each. Copy it to change it."""
    story.write_photos(folder := tmp_path_factory.mktemp("photos"))
    return folder


@pytest.fixture(scope="session")
def orl_model(orl_photos, tmp_path_factory):
    """An LBP-only model of that household, fit for a real lock. Copy it to change it."""
    path = tmp_path_factory.mktemp("model") / "home.onnx"
    edgeface.train(orl_photos, path, lbp_only=True)
    return path


@pytest.fixture(scope="session")
def resident_video(tmp_path_factory):
    """About two seconds, in which s28 steps up, turns their head and is let in."""
    path = tmp_path_factory.mktemp("video") / "resident.mp4"
    stage.film(stage.visit(story.poses("s28")), path)
    return path


@pytest.fixture
def verifier(monkeypatch):
    """The default verifier's file, with EDGEFACE_MODELS naming the real networks."""
    if not (NETWORKS and all(Path(NETWORKS, network.file).is_file() for network in DEFAULTS)):
        expected = os.environ.get("CI") and NETWORKS
        (pytest.fail if expected else pytest.skip)("EDGEFACE_MODELS lacks the default networks")
    monkeypatch.setenv("EDGEFACE_MODELS", NETWORKS)
    return Path(NETWORKS, SFACE.file)


@pytest.fixture
def onnxruntime():
    if sys.version_info >= (3, 15):
        return pytest.importorskip("onnxruntime", reason="onnxruntime has no build for Python 3.15")
    import onnxruntime

    return onnxruntime


@pytest.fixture
def photos(orl_photos, tmp_path):
    """A copy of the household's photos."""
    return shutil.copytree(orl_photos, tmp_path / "photos")


@pytest.fixture
def door():
    pytest.importorskip("gpiod", reason="gpiod exists only on Linux")
    # Not tmp_path: a socket's whole path must fit in about 100 bytes.
    with tempfile.TemporaryDirectory(prefix="door") as folder:
        door = Door(Path(folder))
        yield door
        door.close()


@pytest.fixture
def broker(door):
    with closing(Broker(door.folder)) as broker:
        yield broker


@pytest.fixture
def home(broker):
    """Hears everything on the broker."""
    with closing(Observer(broker.port)) as observer:
        yield observer


class Result(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def lines(self):
        return [json.loads(line) for line in self.out.splitlines()]


@pytest.fixture
def cli(monkeypatch, capsys):
    """Runs `edgeface` in this process, as the shell would see it."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["edgeface", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return Result(stop.value.code, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def household(orl_model):
    """That model, loaded."""
    return artifact.load(orl_model)


@pytest.fixture
def house(household, tmp_path):
    """A door's files with that model, and no daemon."""
    return House(tmp_path / "house", household)


@pytest.fixture
def network_model(orl_photos, verifier, tmp_path_factory):
    """The household's model with the default networks, trained once. Copy it to change it."""
    path = tmp_path_factory.getbasetemp() / "with-networks.onnx"
    if not path.exists():
        edgeface.train(orl_photos, path)
    return path
